//! Where the file of an earlier state has gone since.

use crate::model::{Difference, FileInfo, FilePath, Result};
use crate::workspace::Workspace;
use crate::workspace::state::snapshot::Snapshot;

impl Workspace {
    /// The path to which later renames took `file`: where it is now, or where it was deleted.
    pub(crate) async fn last_path_of(&self, file: &FileInfo) -> Result<FilePath> {
        let (start, version) = (FilePath::from_key(&file.path), file.version);
        self.view(move |snapshot| {
            let (mut path, mut changes) = (start.clone(), snapshot.changes_after(&start, version)?);
            // The first change after that version is the one that replaced it.
            let id = changes.last().and_then(|(_, change)| Some(change.before.as_ref()?.id));
            loop {
                let newest_move = changes.into_iter().find_map(|(seq, change)| {
                    let is_same_file = change.before.is_some_and(|entry| Some(entry.id) == id);
                    change.moved_to.filter(|_| is_same_file).map(|to| (seq, to))
                });
                let Some((seq, to)) = newest_move else { return Ok(path) };
                changes = snapshot.changes_after(&to, seq)?;
                path = to;
            }
        })
        .await
    }
}

impl Snapshot {
    /// The changes to `path` in the records after `start`, newest first, with their numbers.
    fn changes_after(&self, path: &FilePath, start: u64) -> Result<Vec<(u64, Difference)>> {
        let (mut seq, mut changes) = (self.last_change(path)?, Vec::new());
        while seq > start && self.log.holds(seq) {
            let record = self.log.get(seq)?;
            let Some(change) = self.log.change(&record, path)? else { break };
            changes.push((seq, change.difference));
            seq = change.previous.min(seq - 1);
        }
        Ok(changes)
    }
}
