//! Which steps a turn, an actor or a list of numbers stands for.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::model::{Error, ErrorKind, Operation, Result, quoted};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::state::stored::{Note, StoredRecord};

/// Stands for the newest turn, unless a turn has this name.
const LAST_TURN: &str = "last";

/// Which records to show or to reverse.
///
/// The turn `last` is the newest one, unless a turn has that name. It holds only the records of
/// the actor who worked in it last, since another actor's turn may have the same name.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// The records with these numbers.
    Records(Vec<u64>),
    /// Every record of this turn.
    Turn(String),
    /// Every record by this actor that the history still holds.
    Actor(String),
    /// One actor's records in one turn. Two actors may give their turns the same name.
    TurnOfActor {
        /// The turn.
        turn: String,
        /// The actor.
        actor: String,
    },
}

impl Selection {
    /// The selection for a turn, an actor or both. `None` if neither is given.
    pub(crate) fn of(turn: Option<String>, actor: Option<String>) -> Option<Self> {
        match (turn, actor) {
            (Some(turn), Some(actor)) => Some(Self::TurnOfActor { turn, actor }),
            (turn, actor) => turn.map(Self::Turn).or(actor.map(Self::Actor)),
        }
    }
}

impl Snapshot {
    /// The selected records, newest first. A turn or an actor without any is an error.
    pub(super) fn selected(&self, selection: &Selection) -> Result<Vec<Arc<StoredRecord>>> {
        match selection {
            Selection::Records(numbers) => {
                let numbers = BTreeSet::from_iter(numbers);
                numbers.into_iter().rev().map(|seq| self.log.get(*seq)).collect()
            }
            Selection::Turn(turn) => self.whole_turn(turn, None),
            Selection::TurnOfActor { turn, actor } => self.whole_turn(turn, Some(actor)),
            Selection::Actor(actor) => {
                let steps: Vec<_> = self.steps_by(None, Some(actor))?.collect::<Result<_>>()?;
                if steps.is_empty() {
                    return Err(missing("change", Some(actor)));
                }
                Ok(steps)
            }
        }
    }

    /// The records of `turn` and by `actor`, where those are given, newest first.
    pub(super) fn steps_by<'a>(
        &'a self,
        turn: Option<&'a str>,
        actor: Option<&'a str>,
    ) -> Result<impl Iterator<Item = Result<Arc<StoredRecord>>> + 'a> {
        let is_wanted = move |step: &StoredRecord| {
            turn.is_none_or(|turn| step.turn.as_deref() == Some(turn))
                && actor.is_none_or(|actor| step.actor.as_deref() == Some(actor))
        };
        let oldest = turn.map_or(Ok(0), |turn| self.turn_start(turn))?;
        let steps = self.log.backwards(self.seq);
        let steps = steps.take_while(move |step| !step.as_ref().is_ok_and(|s| s.seq < oldest));
        Ok(steps.filter(move |step| step.as_ref().map_or(true, |step| is_wanted(step))))
    }

    fn whole_turn(&self, turn: &str, actor: Option<&str>) -> Result<Vec<Arc<StoredRecord>>> {
        let newest;
        let (mut turn, mut actor) = (turn, actor);
        if turn == LAST_TURN && self.note(&Note::turn_key(turn))?.is_none() {
            newest = self.newest_in_a_turn(actor)?;
            (turn, actor) = (newest.turn.as_deref().unwrap_or(turn), newest.actor.as_deref());
        }
        // Half a turn must not pass for all of it.
        let start = self.turn_start(turn)?;
        if self.log.get(start)?.op == Operation::Prune {
            return Err(self.log.no_such(start));
        }
        let steps: Vec<_> = self.steps_by(Some(turn), actor)?.collect::<Result<_>>()?;
        if steps.is_empty() && actor.is_some() {
            return Err(missing(&format!("turn {}", quoted(turn)), actor));
        }
        Ok(steps)
    }

    fn newest_in_a_turn(&self, actor: Option<&str>) -> Result<Arc<StoredRecord>> {
        for step in self.steps_by(None, actor)? {
            let step = step?;
            if step.turn.is_some() {
                return Ok(step);
            }
        }
        Err(missing("turn", actor))
    }
}

fn missing(what: &str, actor: Option<&str>) -> Error {
    let by = actor.map(|actor| format!(" by {}", quoted(actor))).unwrap_or_default();
    Error::new(ErrorKind::NotFound, format!("the history has no {what}{by}"))
}
