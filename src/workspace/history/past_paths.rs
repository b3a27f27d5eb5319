//! What history knows of paths that may hold nothing any more.

use std::sync::Arc;

use crate::content::Follow;
use crate::model::{Entry, FileKind, FilePath, Result, StoredChange};
use crate::workspace::state::snapshot::Snapshot;

impl Snapshot {
    /// Whether something was removed from `directory` or from inside it.
    pub fn has_emptied(&self, directory: &FilePath) -> Result<bool> {
        let mut inside = self.notes.scan(&self.log.content, &directory.dir_prefix(), "");
        Ok(self.gone(directory)?.is_some() || inside.next().transpose()?.is_some())
    }

    /// Shows `visit` every file that the namespace holds, or has held in the history that it keeps,
    /// until it returns `false`. A file may come more than once.
    pub fn visit_held_files(
        &self,
        mut visit: impl FnMut(&FilePath, &Arc<Entry>) -> bool,
    ) -> Result<()> {
        let root = FilePath::root();
        for found in self.files.walk(&root, None) {
            let (path, entry) = found?;
            if entry.kind != FileKind::Directory && !visit(&path, &entry) {
                return Ok(());
            }
        }
        for record in self.log.backwards(self.log.last()) {
            for StoredChange { difference, .. } in self.log.changes(&*record?, &root)? {
                let entries = difference.before.iter().chain(&difference.after);
                let mut files = entries.filter(|entry| entry.kind != FileKind::Directory);
                if !files.all(|entry| visit(&difference.path, entry)) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Every path that a user may mean by `asked` when undoing, each with its last change: the
    /// file wherever it went, a symlink's target, and whatever is or was inside a directory.
    pub(super) fn paths_meant_by(&self, asked: &FilePath) -> Result<Vec<(FilePath, u64)>> {
        let (own, target) =
            (self.as_stored(asked, Follow::Parents)?, self.as_stored(asked, Follow::All)?);
        let mut paths = self.changed_inside(&own)?;
        for path in [self.where_it_went(own)?, self.where_it_went(target)?] {
            let last = self.last_change(&path)?;
            paths.extend((last != 0).then_some((path, last)));
        }
        Ok(paths)
    }

    /// `path` resolved, or as it is given where only history knows it.
    pub(in crate::workspace) fn as_stored(
        &self,
        path: &FilePath,
        follow: Follow,
    ) -> Result<FilePath> {
        match self.files.resolve(path, follow) {
            Ok(_) if self.gone(path)?.is_some() => Ok(path.clone()),
            Err(error) if !error.is_storage_failure() => Ok(path.clone()),
            resolved => resolved,
        }
    }

    /// Where the file that was last at `path` is, or was last, if renames took it away.
    pub(super) fn where_it_went(&self, path: FilePath) -> Result<FilePath> {
        let Some(mut gone) = self.gone(&path)? else { return Ok(path) };
        while let Some(next) = gone.moved_to.take() {
            if self.files.get(&next)?.is_some_and(|entry| entry.id == gone.id) {
                return Ok(next);
            }
            match self.gone(&next)? {
                Some(later) if later.id == gone.id && later.seq > gone.seq => {
                    if later.moved_to.is_none() {
                        return Ok(next);
                    }
                    gone = later;
                }
                _ => break,
            }
        }
        Ok(path)
    }
}
