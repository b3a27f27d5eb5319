//! One pass of retention over one namespace.

use super::age::Cutoff;
use super::merge_bases::Unnamed;
use crate::model::{FilePath, Note, Operation, Result};
use crate::workspace::commit::rewrite::Rewrite;
use crate::workspace::retention_rules::KnownOld;
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{Draft, Retention, Tracking, Workspace};

impl Workspace {
    /// Applies `retention` once. Returns whether it discarded history.
    pub(in crate::workspace) async fn retain(&self, retention: Retention) -> Result<bool> {
        // A person's real files never expire.
        if let Some(cutoff) = retention.time_to_live.map(|age| Cutoff::new(self.store.now(), age))
            && !self.has_folder()?
        {
            let shared = self.store.shared.clone();
            let expire = move |draft: &mut Draft| draft.expire(cutoff, &shared.retention.known_old);
            self.mutate(Operation::Expire, expire).await?;
            let shared = self.store.shared.clone();
            let delete = move |base: &Snapshot| {
                let is_over = base.is_abandoned(cutoff, &shared.retention.known_old)?;
                Ok((base.log.head.filter(|_| is_over), is_over.then(Rewrite::deletion)))
            };
            // A namespace in which a command runs is not abandoned.
            if self.dry_run().rewrite(delete.clone()).await?.is_some()
                && let Some(lock) = self.lock_if_no_command_runs().await?
                && let Some(head) = self.rewrite_holding(Some(lock), delete).await?
            {
                self.store.note_deletion(head).await;
                return Ok(true);
            }
        }
        let has_pruned = self.prune_records(retention.prune).await?.discarded > 0;
        if has_pruned {
            self.release_merge_bases(Unnamed::Keep).await?;
        }
        Ok(has_pruned)
    }
}

impl Draft {
    /// Deletes the files that no step has touched since `cutoff`.
    fn expire(&mut self, cutoff: Cutoff, known: &KnownOld) -> Result<()> {
        let base = self.base.clone();
        // A rename, an undo or a fork touches a file and leaves its modification time alone, so
        // the record that last touched it must be old too.
        let last_old = cutoff.last_old(&base.log, known)?;
        // If that record was pruned, the file's own time decides. But a recent fork or merge may
        // have brought the file in, and then its time says nothing.
        let is_recent =
            |note: &Note| note.saved_state().is_some_and(|kept| !cutoff.is_old(kept.time));
        let pruned_to = match base.log.pruned_to()? {
            Some(seq) if !base.has_note(Note::BASE_PREFIX, is_recent)? => seq,
            _ => 0,
        };
        if last_old.max(pruned_to) < base.log.first() {
            return Ok(());
        }
        for item in base.files.walk(&FilePath::root(), None) {
            let (path, entry) = item?;
            let is_idle = (entry.version <= last_old && !cutoff.is_recent(entry.modified))
                || (entry.version <= pruned_to && cutoff.is_old(entry.modified));
            if is_idle && entry.pinned().is_none() {
                self.remove(&path)?;
            }
        }
        Ok(())
    }
}

impl Snapshot {
    /// Whether it has no file or checkpoint, and nothing but expiry has happened since `cutoff`.
    fn is_abandoned(&self, cutoff: Cutoff, known: &KnownOld) -> Result<bool> {
        if self.files.has_children(&FilePath::root())?
            || self.has_note(&Note::checkpoint_key(""), |_| true)?
        {
            return Ok(false);
        }
        for record in self.log.backwards(self.seq) {
            let record = record?;
            if record.op != Operation::Expire {
                return Ok(cutoff.is_old(record.time)
                    && record.seq <= cutoff.last_old(&self.log, known)?);
            }
        }
        Ok(false)
    }

    fn has_note(&self, prefix: &str, wanted: impl Fn(&Note) -> bool) -> Result<bool> {
        for item in self.notes.scan(&self.log.content, prefix, "") {
            if wanted(&item?.1) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
