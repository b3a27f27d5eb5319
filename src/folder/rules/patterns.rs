//! The patterns of the ignore files that are in force in one directory.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use gix_glob::pattern::{Case, Mode};
use gix_glob::{Pattern, wildmatch};

use crate::folder::host;
use crate::model::FileKind;

/// Git passes over a larger ignore file too.
const MAX_FILE_BYTES: u64 = 100 << 20;

/// The bytes of an ignore file. Like git, this does not follow a symlink, and takes a file that
/// cannot be read for an empty one.
pub(super) fn read(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    let read = host::open_content(path, FileKind::File)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.is_ok_and(|size| size as u64 <= MAX_FILE_BYTES) { bytes } else { Vec::new() }
}

/// A stack of ignore files. Paths are absolute bytes, so that files above a folder need no special
/// treatment.
#[derive(Clone, Default)]
pub(super) struct Patterns(Option<Arc<Layer>>);

struct Layer {
    /// The length of the path of the directory that the patterns are relative to, with its `/`.
    base: usize,
    patterns: Vec<Pattern>,
    below: Patterns,
}

impl Patterns {
    /// These patterns, overridden by those in `text`, which are relative to `directory`.
    pub fn with(&self, text: &[u8], directory: &Path) -> Self {
        let patterns: Vec<_> = gix_ignore::parse(text, false).map(|line| line.0).collect();
        if patterns.is_empty() {
            return self.clone();
        }
        let base = prefix_length(directory);
        Self(Some(Arc::new(Layer { base, patterns, below: self.clone() })))
    }

    /// What the last pattern for `path` itself says: `true` to ignore it, and `false` for a `!`.
    pub fn verdict(&self, path: &Path, is_dir: bool, case: Case) -> Option<bool> {
        self.layers(path).find_map(|(layer, relative)| {
            let name_at = relative.iter().rposition(|byte| *byte == b'/').map(|slash| slash + 1);
            let matches = |pattern: &&Pattern| {
                let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
                let relative = relative.into();
                pattern.matches_repo_relative_path(relative, name_at, Some(is_dir), case, mode)
            };
            layer.patterns.iter().rev().find(matches).map(|pattern| !pattern.is_negative())
        })
    }

    /// Whether a `!` pattern spells out a way into `directory`, as `!target/notes/*.md` does for
    /// `target` and `target/notes`.
    pub fn keeps_something_in(&self, directory: &Path, case: Case) -> bool {
        let mut mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
        mode.set(wildmatch::Mode::IGNORE_CASE, case == Case::Fold);
        self.layers(directory).any(|(layer, relative)| {
            let with_path = |pattern: &&Pattern| {
                pattern.is_negative() && !pattern.mode.contains(Mode::NO_SUB_DIR)
            };
            layer.patterns.iter().filter(with_path).any(|pattern| {
                let text: &[u8] = &pattern.text;
                let mut parents = (0..text.len()).filter(|at| text[*at] == b'/');
                parents.any(|end| gix_glob::wildmatch(text[..end].into(), relative.into(), mode))
            })
        })
    }

    /// Each file, nearest first, with `path` as its patterns see it.
    fn layers<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (&'a Layer, &'a [u8])> {
        let path = path.as_os_str().as_encoded_bytes();
        std::iter::successors(self.0.as_deref(), |layer| layer.below.0.as_deref())
            .filter_map(move |layer| Some((layer, path.get(layer.base..)?)))
    }
}

/// Where, in the path of something inside `directory`, its relative path starts.
pub(super) fn prefix_length(directory: &Path) -> usize {
    let bytes = directory.as_os_str().as_encoded_bytes();
    bytes.len() + usize::from(!bytes.ends_with(b"/"))
}
