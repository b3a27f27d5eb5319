//! What the last import of a directory read, so that the next one reads only what changed.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use super::packed::PackedList;
use super::read::ImportedFile;
use crate::folder::checked;
use crate::folder::scan::ScannedFile;
use crate::folder::stamp::Stamp;
use crate::model::{FilePath, Hash};
use crate::workspace::Workspace;

const LISTS: &str = "imports";
/// A program that imports one temporary directory after another must not fill the disk.
const MAX_LISTS: usize = 32;

/// Sorted by the path within the directory.
type List = PackedList<(String, Stamp, Hash)>;

/// The list that one import starts from.
pub(super) struct ImportCache {
    /// `None` where no list is kept.
    file: Option<PathBuf>,
    base: FilePath,
    began: SystemTime,
    before: List,
}

impl ImportCache {
    /// Call it before scanning `dir`.
    pub fn load(workspace: &Workspace, dir: &Path, base: &FilePath) -> Self {
        let name = Hash::of(dir.as_os_str().as_encoded_bytes()).to_string();
        let file = workspace.lasting_workdir_path().map(|root| root.join(LISTS).join(name));
        let before = file.as_deref().and_then(checked::load).unwrap_or_default();
        Self { file, base: base.clone(), began: SystemTime::now(), before }
    }

    /// Gives the hash of each file that has not changed since it was noted. Ask in order of path.
    pub fn hashes(&self) -> impl FnMut(&ScannedFile) -> Option<Hash> {
        let mut noted = self.before.iter().flatten().peekable();
        move |file| {
            let relative = file.path.relative_to(&self.base)?;
            while noted.next_if(|(path, ..)| path.as_str() < relative).is_some() {}
            let (_, stamp, hash) = noted.next_if(|(path, ..)| path == relative)?;
            (stamp == file.stamp).then_some(hash)
        }
    }

    /// Leaves `files` as the next import's list. A failure only makes that import read more.
    pub fn save(self, workspace: &Workspace, files: PackedList<ImportedFile>) {
        let Some(list_file) = &self.file else { return };
        let after = files.filter_map(|ImportedFile { file, hash, .. }| {
            let relative = file.path.relative_to(&self.base);
            let relative = relative.filter(|_| file.stamp.is_settled(self.began));
            Ok(relative.map(|relative| (relative.to_owned(), file.stamp, hash)))
        });
        if let Ok(after) = after
            && after != self.before
            && let Ok(root) = workspace.create_workdir()
        {
            let lists = root.join(LISTS);
            let _ = fs::create_dir_all(&lists)
                .and_then(|()| drop_oldest(&lists))
                .and_then(|()| checked::save(list_file, &after));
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
