//! Lets the next user of a checkout finish what a killed one began.
//!
//! The state file is saved after the work, so a kill can leave it behind the namespace or behind
//! the real files. Work is therefore announced first, in a journal that saving the state removes.

use std::collections::BTreeSet;
use std::fs;

use serde::{Deserialize, Serialize};

use super::directory::{Checkout, JOURNAL};
use super::effects::Effects;
use super::item::Item;
use crate::folder::rules::GitPosition;
use crate::folder::{checked, host};
use crate::model::{FilePath, Result, Timestamp};
use crate::storage::is_temporary_name;
use crate::workspace::Draft;
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::workdirs::children;

/// What each path is about to hold.
pub(super) type Items = Vec<(FilePath, Option<Item>)>;

#[derive(Serialize, Deserialize)]
pub(super) enum Journal {
    /// The step with this number and time saves these items, if it was committed.
    Saving { seq: u64, time: Timestamp, git: Option<GitPosition>, items: Items },
    /// Any of these may have been written to the directory.
    Writing(Items),
}

impl Checkout {
    /// Call it before `draft`, which saves `effects`, is committed.
    pub(in crate::folder) fn announce_save(
        &self,
        draft: &Draft,
        effects: &Effects,
        git: Option<GitPosition>,
    ) -> Result<()> {
        let items = effects.changes.iter().map(|(path, it)| (path.clone(), it.after)).collect();
        self.announce(&Journal::Saving { seq: draft.seq(), time: draft.time(), git, items })
    }

    pub(super) fn announce_writes(&self, items: Items) -> Result<()> {
        self.announce(&Journal::Writing(items))
    }

    fn announce(&self, journal: &Journal) -> Result<()> {
        checked::save(&self.state_dir.join(JOURNAL), journal).map_err(|e| self.failure(&e))
    }

    /// Brings the index up to what a killed process did, so that none of it passes for an edit.
    /// Returns whether there was such a process.
    pub(in crate::folder) fn recover(&mut self, latest: Option<&Snapshot>) -> Result<bool> {
        match checked::load(&self.state_dir.join(JOURNAL)).filter(|_| self.has_state()) {
            None => return Ok(false),
            Some(Journal::Writing(items)) => self.recover_writes(items)?,
            Some(Journal::Saving { seq, time, git, items }) => {
                if latest.map_or(Ok(false), |latest| latest.has_save(seq, time))? {
                    (self.state.git, self.state.awaits_first_save) = (git, false);
                    for (path, item) in items {
                        self.set_item(&path, item)?;
                        self.state.stale.insert(path);
                    }
                }
            }
        }
        self.save_state().map(|()| true)
    }

    /// A file is replaced all at once, so it is either as it was, as it was meant to be, or edited
    /// since. The index is changed only in the second case.
    fn recover_writes(&mut self, items: Items) -> Result<()> {
        let parents: BTreeSet<_> = items.iter().filter_map(|(path, _)| path.parent()).collect();
        for parent in parents {
            for file in children(&self.real(&parent)).unwrap_or_default() {
                if file.file_name().and_then(|name| name.to_str()).is_some_and(is_temporary_name) {
                    let _ = fs::remove_file(file);
                }
            }
        }
        for (path, wanted) in items {
            let (real, known) = (self.real(&path), self.item(&path)?);
            let found = fs::symlink_metadata(&real).ok().as_ref().and_then(Item::of_metadata);
            let is_dir = |item: Option<Item>| item.map(|item| item.is_dir());
            let item = match (found, wanted) {
                // Its mode and its files come last, and the next update sees to them.
                (Some(found), _) if found.is_dir() => match wanted.filter(Item::is_dir).or(known) {
                    Some(item) if item.is_dir() => {
                        Some(Item { mode: found.mode, is_empty: host::is_empty(&real), ..item })
                    }
                    _ => known,
                },
                (Some(found), Some(wanted))
                    if (found.kind, found.size, found.mode)
                        == (wanted.kind, wanted.size, wanted.mode)
                        && host::hash_content(&real, found.kind).ok() == Some(wanted.hash) =>
                {
                    Some(wanted)
                }
                (None, _) if is_dir(known) != is_dir(wanted) => None,
                _ => known,
            };
            self.set_item(&path, item)?;
            self.state.stale.insert(path);
        }
        Ok(())
    }
}
