//! Reversing chosen records while keeping later work.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::three_way::Conflicts;
use crate::content::Difference;
use crate::model::{Error, ErrorKind, FilePath, Operation, Record, Result, quoted};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::state::stored::StoredRecord;
use crate::workspace::{Draft, Workspace};

/// Which records [`Workspace::revert`] reverses.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// The records with these numbers.
    Records(Vec<u64>),
    /// Every record of this turn.
    Turn(String),
    /// Every record by this actor that the history still holds.
    Actor(String),
}

impl Workspace {
    /// Reverses the selected records as one step, and keeps all other work by three-way merge,
    /// following files through renames. `None` if their effect is gone already.
    ///
    /// If later work overlaps theirs, nothing changes and the error names the files.
    pub async fn revert(&self, selection: Selection) -> Result<Option<Record>> {
        let revert = move |draft: &mut Draft| {
            let (base, mut conflicts) = (draft.base.clone(), Conflicts::default());
            for record in base.selected(&selection)? {
                let changes = base.log.changes(&record, &FilePath::root())?.into_iter();
                let reversed: Vec<_> = changes.map(|change| reversed(change.difference)).collect();
                let after = || Ok(base.at(&record.seq.into())?.files.clone());
                draft.three_way(&reversed, after, &mut conflicts)?;
                draft.take_back_bases(&record)?;
            }
            conflicts.refuse("nothing was reverted, because later changes overlap in")
        };
        Ok(self.mutate(Operation::Revert, revert).await?.1)
    }
}

fn reversed(Difference { path, before, after, moved_from, moved_to }: Difference) -> Difference {
    Difference { path, before: after, after: before, moved_from: moved_to, moved_to: moved_from }
}

impl Snapshot {
    /// Newest first.
    fn selected(&self, selection: &Selection) -> Result<Vec<Arc<StoredRecord>>> {
        let matching = |oldest: u64, is_wanted: &dyn Fn(&StoredRecord) -> bool| {
            let records = self.log.backwards(self.seq);
            let records = records
                .take_while(|record| record.as_ref().map_or(true, |record| record.seq >= oldest));
            records
                .filter(|record| record.as_ref().map_or(true, |record| is_wanted(record)))
                .collect::<Result<Vec<_>>>()
        };
        match selection {
            Selection::Records(numbers) => numbers
                .iter()
                .collect::<BTreeSet<_>>()
                .into_iter()
                .rev()
                .map(|seq| self.log.get(*seq))
                .collect(),
            Selection::Turn(turn) => {
                let start = self.turn_start(turn)?;
                // Half a turn must not pass for all of it.
                if self.log.get(start)?.op == Operation::Prune {
                    return Err(self.log.no_such(start));
                }
                matching(start, &|record| record.turn.as_deref() == Some(turn))
            }
            Selection::Actor(actor) => {
                match matching(0, &|record| record.actor.as_deref() == Some(actor))? {
                    none if none.is_empty() => Err(Error::new(
                        ErrorKind::NotFound,
                        format!("the history has no change by {}", quoted(actor)),
                    )),
                    records => Ok(records),
                }
            }
        }
    }
}
