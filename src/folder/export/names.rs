//! Different paths that name the same file on a disk that ignores case or Unicode form.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

use crate::folder::host::relative;
use crate::model::FilePath;

/// The same text for all paths that such a disk cannot tell apart.
pub(super) fn fold(path: &str) -> String {
    if path.is_ascii() {
        return path.to_ascii_lowercase();
    }
    path.nfd().default_case_fold().nfd().collect()
}

/// Those of `paths` that fold to the same text as another.
pub(super) fn twins<'a>(paths: impl Iterator<Item = &'a FilePath>) -> HashSet<&'a FilePath> {
    let (mut first_of, mut twins) = (HashMap::new(), HashSet::new());
    for path in paths {
        if let Some(other) = first_of.insert(fold(path.as_str()), path) {
            twins.extend([path, other]);
        }
    }
    twins
}

/// Whether `path` leads to something that the disk lists under another spelling.
pub(super) fn is_taken(dir: &Path, path: &FilePath) -> bool {
    let real = dir.join(relative(path));
    let is_listed = |real: &Path| {
        let siblings = real.parent().into_iter().flat_map(fs::read_dir).flatten();
        siblings.flatten().any(|sibling| Some(&*sibling.file_name()) == real.file_name())
    };
    real.symlink_metadata().is_ok() && !real.ancestors().take(path.names().count()).all(is_listed)
}
