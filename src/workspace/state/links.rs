//! Chains of steps, by which one turn or one actor is found without reading the whole log.
//!
//! A note names the newest step of each chain. A step that joins the chain changes that note, and
//! its record says what the note held before, which is the link to the step before it:
//!
//! ```text
//! note "last-by:ann" = 9     record 9: 4 -> 9     record 4: nothing -> 4
//! ```
//!
//! Format 1 has no links. The note [`LINKED_FROM`] says where they begin, and older steps are read
//! one by one.

use std::iter;
use std::sync::Arc;

use super::snapshot::Snapshot;
use crate::model::{Note, Operation, Result, StoredRecord};

/// The key of the note that names the first step to have links. Pruning must keep it.
pub(in crate::workspace) const LINKED_FROM: &str = "linked-from";

#[derive(Clone, Copy)]
pub(in crate::workspace) enum Chain<'a> {
    Turn(&'a str),
    Actor(&'a str),
    /// The steps of all turns.
    AnyTurn,
    /// Undos, redos, reverts, restores and rewinds.
    TakingBack,
    /// The saves of a tracked folder.
    Save,
}

impl Chain<'_> {
    fn key(self) -> String {
        match self {
            Self::Turn(turn) => format!("last-in-turn:{turn}"),
            Self::Actor(actor) => format!("last-by:{actor}"),
            Self::AnyTurn => "last-in-turn".to_owned(),
            Self::TakingBack => "last-taking-back".to_owned(),
            Self::Save => "last-save".to_owned(),
        }
    }
}

pub(in crate::workspace) type Steps<'a> = Box<dyn Iterator<Item = Result<Arc<StoredRecord>>> + 'a>;

impl Snapshot {
    /// The keys of the notes in which the next step must put its number.
    pub(in crate::workspace) fn notes_for_next(
        &self,
        op: &Operation,
        actor: Option<&str>,
        turn: Option<&str>,
    ) -> Result<Vec<String>> {
        use Operation::{Redo, Restore, Revert, Rewind, Undo};
        let takes_back =
            matches!(op, Undo { .. } | Redo { .. } | Revert | Restore { .. } | Rewind { .. });
        let chains = [
            actor.map(Chain::Actor),
            turn.map(Chain::Turn),
            turn.map(|_| Chain::AnyTurn),
            takes_back.then_some(Chain::TakingBack),
            (*op == Operation::Save).then_some(Chain::Save),
        ];
        let mut keys: Vec<_> = chains.into_iter().flatten().map(Chain::key).collect();
        for key in turn.map(Note::turn_key).into_iter().chain([LINKED_FROM.to_owned()]) {
            if self.note(&key)?.is_none() {
                keys.push(key);
            }
        }
        Ok(keys)
    }

    /// The steps of `chain` up to step `newest`, newest first. Where the log has no links, all other
    /// steps come too, so the caller must check each.
    pub(in crate::workspace) fn follow(&self, chain: Chain, newest: u64) -> Result<Steps<'_>> {
        let newest = newest.min(self.seq);
        if !self.log.holds(newest) {
            return Ok(Box::new(iter::empty()));
        }
        let key = chain.key();
        let mut next = if newest == self.seq {
            self.step_noted(&key)?
        } else {
            self.at(&newest.into())?.step_noted(&key)?
        };
        let oldest = match chain {
            Chain::Turn(turn) => self.step_noted(&Note::turn_key(turn))?.unwrap_or(u64::MAX),
            _ => 0,
        };
        let linked_from = self.step_noted(LINKED_FROM)?.unwrap_or(u64::MAX);
        let (mut unlinked_to, mut unlinked) = (newest.min(linked_from.saturating_sub(1)), None);
        Ok(Box::new(iter::from_fn(move || {
            if let Some(seq) = next.take().filter(|seq| self.log.holds(*seq)) {
                return Some(self.log.get(seq).inspect(|step| {
                    unlinked_to = unlinked_to.min(seq - 1);
                    match step.notes.iter().find(|change| change.key == key) {
                        Some(link) => next = step_in(link.before.as_ref()).filter(|to| *to < seq),
                        // A repair put this record in the place of a lost one.
                        None => unlinked_to = seq - 1,
                    }
                }));
            }
            if unlinked_to < oldest {
                return None;
            }
            let step = unlinked.get_or_insert_with(|| self.log.backwards(unlinked_to)).next()?;
            unlinked_to = step.as_ref().map_or(0, |step| step.seq - 1);
            Some(step)
        })))
    }

    /// Whether any step has joined `chain`.
    pub(in crate::workspace) fn has_chain(&self, chain: Chain) -> Result<bool> {
        Ok(self.step_noted(&chain.key())?.is_some())
    }

    fn step_noted(&self, key: &str) -> Result<Option<u64>> {
        Ok(step_in(self.note(key)?.as_ref()))
    }
}

fn step_in(note: Option<&Note>) -> Option<u64> {
    if let Some(Note::Turn(seq, _)) = note { Some(*seq) } else { None }
}
