//! Which steps a turn, an actor or a list of numbers stands for.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::model::{
    Contributor, Error, ErrorKind, Note, Operation, Result, Revision, StoredRecord, quoted,
};
use crate::workspace::state::links::{Chain, Steps};
use crate::workspace::state::snapshot::Snapshot;

/// Stands for the newest turn, unless a turn has this name.
const LAST_TURN: &str = "last";

/// Which records to show or to reverse.
///
/// The turn `last` is the newest one, unless a turn has that name. It holds only the records of
/// the actor who worked in it last, since another actor's turn may have the same name. In a
/// tracked folder it is the newest turn that changed files.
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
    #[cfg(feature = "cli")]
    pub(crate) fn of(turn: Option<String>, actor: Option<String>) -> Option<Self> {
        match (turn, actor) {
            (Some(turn), Some(actor)) => Some(Self::TurnOfActor { turn, actor }),
            (turn, actor) => turn.map(Self::Turn).or(actor.map(Self::Actor)),
        }
    }
}

/// Whose steps a log or a watch gives.
#[derive(Debug, Clone, Default)]
pub(super) struct AuthorFilter {
    pub turn: Option<String>,
    pub actor: Option<String>,
    pub only_in_turns: bool,
}

impl AuthorFilter {
    fn new(turn: Option<&str>, actor: Option<&str>) -> Self {
        let [turn, actor] = [turn, actor].map(|label| label.map(str::to_owned));
        Self { turn, actor, only_in_turns: false }
    }

    pub fn admits(&self, step: &StoredRecord) -> bool {
        self.turn.as_deref().is_none_or(|turn| step.turn.as_deref() == Some(turn))
            && self.actor.as_deref().is_none_or(|actor| step.actor.as_deref() == Some(actor))
            && (step.turn.is_some() || !self.only_in_turns)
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
    pub(super) fn steps_by(&self, turn: Option<&str>, actor: Option<&str>) -> Result<Steps<'_>> {
        self.admitted(AuthorFilter::new(turn, actor))
    }

    /// The steps up to `newest` that `filter` admits, newest first, perhaps among others.
    pub(super) fn candidates(&self, filter: &AuthorFilter, newest: u64) -> Result<Steps<'_>> {
        match (&filter.turn, &filter.actor) {
            (Some(turn), _) => self.follow(Chain::Turn(turn), newest),
            (None, Some(actor)) => self.follow(Chain::Actor(actor), newest),
            (None, None) if filter.only_in_turns => self.follow(Chain::AnyTurn, newest),
            (None, None) => Ok(Box::new(self.log.backwards(newest.min(self.seq)))),
        }
    }

    /// `filter` with the newest turn, and that turn's actor, in place of the turn `last`.
    pub(super) fn resolved(&self, filter: &AuthorFilter) -> Result<AuthorFilter> {
        if filter.turn.as_deref() != Some(LAST_TURN)
            || self.note(&Note::turn_key(LAST_TURN))?.is_some()
        {
            return Ok(filter.clone());
        }
        let in_any_turn = AuthorFilter { turn: None, only_in_turns: true, ..filter.clone() };
        let newest = match self.newest_work_in_folder(&in_any_turn)? {
            None => self.admitted(in_any_turn)?.next().transpose()?,
            found => found,
        };
        Ok(match newest {
            Some(newest) => AuthorFilter::new(newest.turn.as_deref(), newest.actor.as_deref()),
            None => filter.clone(),
        })
    }

    /// In a tracked folder, the newest step of a turn that changed files. Each prompt begins a turn
    /// there, also one that only asks a question, or asks for the last turn to be reverted.
    fn newest_work_in_folder(&self, filter: &AuthorFilter) -> Result<Option<Arc<StoredRecord>>> {
        if !self.has_saves()? {
            return Ok(None);
        }
        for step in self.admitted(filter.clone())? {
            let step = step?;
            let is_in_turn = |by: &Contributor| by.turn.as_deref() == step.turn.as_deref();
            let shares =
                |shared: &Arc<StoredRecord>| shared.details.shared_by.iter().any(is_in_turn);
            if self.has_changed_files(&step)? || self.shared_steps(step.seq)?.iter().any(shares) {
                return Ok(Some(step));
            }
        }
        Ok(None)
    }

    /// The number of the step whose state `revision` names.
    pub(super) fn seq_of(&self, revision: &Revision) -> Result<u64> {
        match revision {
            Revision::Seq(seq) if self.log.holds(*seq) => Ok(*seq),
            Revision::Checkpoint(name) => Ok(self.checkpoint(name)?.seq),
            _ => Ok(self.at(revision)?.seq),
        }
    }

    fn admitted(&self, filter: AuthorFilter) -> Result<Steps<'_>> {
        let steps = self.candidates(&filter, self.seq)?;
        Ok(Box::new(steps.filter(move |step| !step.as_ref().is_ok_and(|s| !filter.admits(s)))))
    }

    fn whole_turn(&self, turn: &str, actor: Option<&str>) -> Result<Vec<Arc<StoredRecord>>> {
        let filter = self.resolved(&AuthorFilter::new(Some(turn), actor))?;
        // Half a turn must not pass for all of it.
        let start = self.turn_start(filter.turn.as_deref().unwrap_or(turn))?;
        if self.log.get(start)?.op == Operation::Prune {
            return Err(self.log.no_such(start));
        }
        let steps: Vec<_> = self.admitted(filter)?.collect::<Result<_>>()?;
        if steps.is_empty() && actor.is_some() {
            return Err(missing(&format!("turn {}", quoted(turn)), actor));
        }
        Ok(steps)
    }
}

fn missing(what: &str, actor: Option<&str>) -> Error {
    let by = actor.map(|actor| format!(" by {}", quoted(actor))).unwrap_or_default();
    Error::new(ErrorKind::NotFound, format!("the history has no {what}{by}"))
}
