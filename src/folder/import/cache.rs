//! What the last import of a directory read, so that the next one reads only what changed.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use crate::folder::checked;
use crate::folder::scan::ScannedFile;
use crate::folder::stamp::Stamp;
use crate::model::{FilePath, Hash};
use crate::workspace::Workspace;

const LISTS: &str = "imports";
/// A program that imports one temporary directory after another must not fill the disk.
const MAX_LISTS: usize = 32;

/// By path within the directory.
type List = HashMap<String, (Stamp, Hash)>;

/// The list that one import starts from, and the list that it leaves.
pub(super) struct ImportCache {
    /// `None` where no list is kept.
    file: Option<PathBuf>,
    base: FilePath,
    began: SystemTime,
    before: List,
    after: List,
}

impl ImportCache {
    /// Call it before scanning `dir`.
    pub fn load(workspace: &Workspace, dir: &Path, base: &FilePath) -> Self {
        let name = Hash::of(dir.as_os_str().as_encoded_bytes()).to_string();
        let file = workspace.lasting_workdir_path().map(|root| root.join(LISTS).join(name));
        let before = file.as_deref().and_then(checked::load).unwrap_or_default();
        Self { file, base: base.clone(), began: SystemTime::now(), before, after: List::new() }
    }

    /// The hash of `file`, if it has not changed since it was noted.
    pub fn hash_of(&self, file: &ScannedFile) -> Option<Hash> {
        let (stamp, hash) = self.before.get(file.path.relative_to(&self.base)?)?;
        (*stamp == file.stamp).then_some(*hash)
    }

    pub fn note(&mut self, file: &ScannedFile, hash: Hash) {
        if self.file.is_some()
            && file.stamp.is_settled(self.began)
            && let Some(relative) = file.path.relative_to(&self.base)
        {
            self.after.insert(relative.to_owned(), (file.stamp, hash));
        }
    }

    /// A failure only makes the next import read more.
    pub fn save(self, workspace: &Workspace) {
        if let Some(file) = self.file.filter(|_| self.after != self.before)
            && let Ok(root) = workspace.create_workdir()
        {
            let lists = root.join(LISTS);
            let _ = fs::create_dir_all(&lists)
                .and_then(|()| drop_oldest(&lists))
                .and_then(|()| checked::save(&file, &self.after));
        }
    }
}

/// Leaves room for one more list.
fn drop_oldest(lists: &Path) -> io::Result<()> {
    let mut found = fs::read_dir(lists)?.collect::<io::Result<Vec<_>>>()?;
    found.sort_by_cached_key(|list| Reverse(list.metadata().and_then(|it| it.modified()).ok()));
    found.iter().skip(MAX_LISTS - 1).try_for_each(|list| fs::remove_file(list.path()))
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn the_oldest_lists_make_room() {
        let lists = tempfile::tempdir().unwrap();
        for age in 0..MAX_LISTS as u64 + 3 {
            let list = fs::File::create(lists.path().join(age.to_string())).unwrap();
            list.set_modified(UNIX_EPOCH + Duration::from_secs(1000 - age)).unwrap();
        }
        drop_oldest(lists.path()).unwrap();
        assert_eq!(fs::read_dir(&lists).unwrap().count(), MAX_LISTS - 1);
        assert!((0..MAX_LISTS - 1).all(|age| lists.path().join(age.to_string()).exists()));
    }
}
