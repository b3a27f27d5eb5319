//! Discards the oldest records.

use std::collections::HashSet;

use serde::Serialize;

use super::age::{self, Cutoff};
use super::merge_bases::Unnamed;
use crate::content::Tree;
use crate::model::{Changes, Details, Note, Operation, Result, State, StoredRecord, Timestamp};
use crate::workspace::commit::rewrite::Rewrite;
use crate::workspace::retention_rules::KnownOld;
use crate::workspace::state::links::LINKED_FROM;
use crate::workspace::state::log::Log;
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{PruneOptions, Workspace};

impl PruneOptions {
    /// The newest record to discard; below the log's first for none.
    fn horizon(self, log: &Log, now: Timestamp, known: &KnownOld) -> Result<u64> {
        let by_count = self.keep_last.map_or(0, |kept| log.last().saturating_sub(kept));
        let by_age =
            self.older_than.map(|age| Cutoff::new(now, age).last_old(log, known)).transpose()?;
        Ok(by_count.max(by_age.unwrap_or(0)))
    }
}

/// What [`Workspace::prune`] did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PruneReport {
    /// The records discarded.
    pub discarded: u64,
    /// The records left, each of which can still be undone.
    pub kept: u64,
}

impl Workspace {
    /// Discards old records for good. The files, checkpoints and pinned artifact versions stay.
    ///
    /// The space comes back at the next collection.
    pub async fn prune(&self, options: PruneOptions) -> Result<PruneReport> {
        let report = self.prune_records(options).await?;
        self.release_merge_bases(Unnamed::Search).await?;
        Ok(report)
    }

    pub(super) async fn prune_records(&self, options: PruneOptions) -> Result<PruneReport> {
        let (now, shared) = (self.store.now(), self.store.shared.clone());
        let mut started: Option<Plan> = None;
        self.rewrite(move |base| {
            let log = &base.log;
            let pruned_to = log.pruned_to()?.unwrap_or(log.first() - 1);
            // After a lost race only the records that won it are left to do.
            let mut plan = match started.take().filter(|plan| log.continues(&plan.log)) {
                Some(plan) => plan,
                None => match options.horizon(log, now, &shared.retention.known_old)? {
                    horizon if horizon > pruned_to => Plan::new(log, horizon, now)?,
                    _ => {
                        let kept = log.last() - pruned_to;
                        return Ok((PruneReport { discarded: 0, kept }, None));
                    }
                },
            };
            plan.catch_up(log)?;
            let report = PruneReport {
                discarded: plan.horizon - pruned_to,
                kept: log.last() - plan.horizon,
            };
            Ok((report, Some(started.insert(plan).rewrite.clone())))
        })
        .await
    }
}

struct Plan {
    /// The log as far as the plan covers it.
    log: Log,
    horizon: u64,
    covered: u64,
    /// The notes that speak only of discarded records.
    stale: Vec<(String, Note)>,
    rewrite: Rewrite,
}

impl Plan {
    fn new(log: &Log, horizon: u64, now: Timestamp) -> Result<Self> {
        // A turn that straddles the horizon keeps its note, so that a rewind to it is refused
        // rather than done by half.
        let mut turns = HashSet::from([LINKED_FROM.to_owned()]);
        for record in log.forwards(horizon) {
            turns.extend(record?.turn.as_deref().map(Note::turn_key));
        }
        let Snapshot { mut files, mut notes, .. } = Snapshot::load(log.clone(), horizon, None)?;
        let mut stale = Vec::new();
        for item in notes.scan(&log.content, "", "") {
            let (key, note) = item?;
            let is_of_a_record = matches!(note, Note::Gone(_) | Note::Turn(..) | Note::Receipt(_));
            if is_of_a_record && !turns.contains(&*key) {
                stale.push((key.to_string(), note));
            }
        }
        stale.iter().for_each(|(key, _)| notes.set(key.as_str(), None));

        let mut rewrite = Rewrite::keeping_from(horizon);
        let files = files.save(&mut rewrite.staged)?;
        let notes = notes.save(&log.content, &mut rewrite.staged)?;
        rewrite.replace(&StoredRecord {
            op: Operation::Prune,
            time: age::time_of_history(log, horizon, now)?,
            actor: None,
            turn: None,
            details: Details {
                pruned_checksums: log.checksums_before(horizon)?,
                ..Details::default()
            },
            changes: Changes::Listed(Vec::new()),
            notes: Vec::new(),
            undo_below: 0,
            redo_below: 0,
            state: State::Saved { files, notes },
            ..StoredRecord::clone(&*log.get(horizon)?)
        })?;
        Ok(Self { log: log.clone(), horizon, covered: horizon, stale, rewrite })
    }

    /// Takes the stale notes out of the trees that later records saved.
    fn catch_up(&mut self, log: &Log) -> Result<()> {
        for record in log.forwards(self.covered + 1).take_while(|_| !self.stale.is_empty()) {
            let record = record?;
            let State::Saved { files, notes } = record.state else { continue };
            let mut tree = Tree::<Note>::open(notes);
            for (key, note) in &self.stale {
                if tree.get(&log.content, key)?.as_ref() == Some(note) {
                    tree.set(key.as_str(), None);
                }
            }
            if tree.unsaved_keys() > 0 {
                let notes = tree.save(&log.content, &mut self.rewrite.staged)?;
                let state = State::Saved { files, notes };
                self.rewrite.replace(&StoredRecord { state, ..StoredRecord::clone(&record) })?;
            }
        }
        (self.log, self.covered) = (log.clone(), log.last());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn no_saved_tree_keeps_a_note_of_pruned_paths_or_turns() {
        let files = crate::Store::memory().workspace("a").unwrap();
        files.with_turn("over").write("/gone", "").await.unwrap();
        files.with_turn("straddles").delete("/gone").await.unwrap();
        for _ in 0..130 {
            files.with_turn("straddles").append("/log", "x").await.unwrap();
        }
        files.prune(PruneOptions::new().keep_last(130)).await.unwrap();
        for seq in [2, 132] {
            let keys = files.view(move |now| {
                let then = now.at(&seq.into())?;
                let notes = then.notes.scan(&then.log.content, "", "");
                notes.map(|item| Ok(item?.0.to_string())).collect::<Result<Vec<_>>>()
            });
            let links = ["last-in-turn", "last-in-turn:straddles"];
            let links = if seq == 2 { &[][..] } else { &links };
            assert_eq!(keys.await.unwrap(), [links, &["linked-from", "turn:straddles"]].concat());
        }
    }
}
