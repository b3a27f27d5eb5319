//! What a namespace discards as time passes.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

use super::age::Cutoff;
use super::merge_bases::Unnamed;
use super::prune::PruneOptions;
use crate::model::{FilePath, Operation, Result, parse_age};
use crate::workspace::commit::rewrite::Rewrite;
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::state::stored::Note;
use crate::workspace::{Draft, Store, Workspace};

/// Pruning waits for at least this many spare records, so that its cost is spread over them.
const SLACK_MIN: u64 = 32;

/// How long history and files are kept. It applies by itself while the store is open.
///
/// In a configuration file, an age is text such as `"30d"`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Retention {
    keep_last: Option<u64>,
    #[serde(deserialize_with = "age")]
    older_than: Option<Duration>,
    #[serde(deserialize_with = "age")]
    time_to_live: Option<Duration>,
}

fn age<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?;
    text.as_deref().map(parse_age).transpose().map_err(serde::de::Error::custom)
}

impl Retention {
    /// Everything is kept.
    pub fn new() -> Self {
        Self::default()
    }

    /// Prunes all but a namespace's newest `records`.
    pub fn keep_last(mut self, records: u64) -> Self {
        self.keep_last = Some(records);
        self
    }

    /// Prunes the records made more than `age` ago.
    pub fn older_than(mut self, age: Duration) -> Self {
        self.older_than = Some(age);
        self
    }

    /// Deletes the files that have not changed for `age`, finalized artifacts excepted. A namespace
    /// that has been idle as long, and is left with no file or checkpoint, is deleted.
    pub fn time_to_live(mut self, age: Duration) -> Self {
        self.time_to_live = Some(age);
        self
    }

    pub(super) fn keeps_all(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the write that led to `after` is one of the few that set off a pass.
    pub(super) fn is_due(&self, after: &Snapshot) -> bool {
        let held = after.seq.saturating_sub(after.log.first());
        let mut size = self.keep_last.unwrap_or(held).min(held);
        if self.time_to_live.is_some() {
            size = size.max(after.files.totals().0);
        }
        !self.keeps_all() && after.seq.is_multiple_of((size / 8).max(SLACK_MIN).next_power_of_two())
    }
}

impl Store {
    /// Applies `retention` to every namespace from here on, through all handles on this store.
    /// It is not saved in the store.
    #[must_use]
    pub fn with_retention(&self, retention: Retention) -> Self {
        self.shared.retention.set(&self.shared, None, retention);
        self.clone()
    }
}

impl Workspace {
    /// Applies `retention` to this namespace in place of the store's, until the store closes.
    /// A dry-run, read-only or transaction handle sets nothing.
    #[must_use]
    pub fn with_retention(&self, retention: Retention) -> Self {
        if self.is_live() {
            let shared = &self.store.shared;
            shared.retention.set(shared, Some(self.namespace.clone()), retention);
        }
        self.clone()
    }

    /// Applies `retention` once. Returns whether it discarded history.
    pub(in crate::workspace) async fn retain(&self, retention: Retention) -> Result<bool> {
        if let Some(cutoff) = retention.time_to_live.map(|age| Cutoff::new(self.store.now(), age)) {
            self.mutate(Operation::Expire, move |draft| draft.expire(cutoff)).await?;
            let delete = move |base: &Snapshot| {
                let is_over = base.is_abandoned(cutoff)?;
                Ok((is_over, is_over.then(Rewrite::deletion)))
            };
            // A namespace in which a command runs is not abandoned.
            if self.dry_run().rewrite(delete).await?
                && let Some(lock) = self.lock_if_no_command_runs().await?
                && self.rewrite_holding(Some(lock), delete).await?
            {
                return Ok(true);
            }
        }
        let options =
            PruneOptions { keep_last: retention.keep_last, older_than: retention.older_than };
        let has_pruned = self.prune_records(options).await?.discarded > 0;
        if has_pruned {
            self.release_merge_bases(Unnamed::Keep).await?;
        }
        Ok(has_pruned)
    }
}

impl Draft {
    /// Deletes the files that no step has touched since `cutoff`.
    fn expire(&mut self, cutoff: Cutoff) -> Result<()> {
        let base = self.base.clone();
        // A rename, an undo or a fork touches a file and leaves its modification time alone, so
        // the record that last touched it must be old too.
        let last_old = cutoff.last_old(&base.log)?;
        // If that record was pruned, the file's own time decides. But a recent fork or merge may
        // have brought the file in, and then its time says nothing.
        let is_recent = |note: &Note| note.kept().is_some_and(|kept| !cutoff.is_old(kept.time));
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
    fn is_abandoned(&self, cutoff: Cutoff) -> Result<bool> {
        if self.files.has_children(&FilePath::root())?
            || self.has_note(&Note::checkpoint_key(""), |_| true)?
        {
            return Ok(false);
        }
        for record in self.log.backwards(self.seq) {
            let record = record?;
            if record.op != Operation::Expire {
                return Ok(cutoff.is_old(record.time) && record.seq <= cutoff.last_old(&self.log)?);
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
