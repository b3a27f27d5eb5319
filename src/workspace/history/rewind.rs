//! Rewinds a thread together with namespaces that it shares with other threads, such as a memory.
//!
//! The thread goes back to its state before the turn. In a shared namespace that would also wipe out
//! what other threads did since, so there only this thread's steps are reverted.

use std::collections::HashSet;
use std::sync::Arc;

use super::merge::{MergeOptions, OnConflict};
use super::selection::Selection;
use super::taken_back::TakenBackMarks;
use crate::model::{
    Conflict, Error, ErrorKind, FilePath, Note, Operation, Record, Result, StoredRecord, Timestamp,
};
use crate::workspace::Workspace;
use crate::workspace::state::snapshot::Snapshot;

/// Options for [`Workspace::rewind_with`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct RewindOptions {
    also: Vec<String>,
    keep_uploads: bool,
    keep_actor: Option<String>,
    on_conflict: OnConflict,
}

impl RewindOptions {
    /// As [`Workspace::rewind`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Also takes back what these turns did in `namespace`, and keeps all other work there. Call it
    /// again to add another.
    pub fn also(mut self, namespace: impl Into<String>) -> Self {
        self.also.push(namespace.into());
        self
    }

    /// Keeps the later steps that belong to no turn, as a user's uploads do.
    pub fn keep_uploads(mut self, keep: bool) -> Self {
        self.keep_uploads = keep;
        self
    }

    /// Keeps the later steps of `actor`.
    pub fn keep_actor(mut self, actor: impl Into<String>) -> Self {
        self.keep_actor = Some(actor.into());
        self
    }

    /// What to do where work that is kept overlaps work that is taken back.
    pub fn on_conflict(mut self, on_conflict: OnConflict) -> Self {
        self.on_conflict = on_conflict;
        self
    }

    fn keeps(&self, step: &StoredRecord) -> bool {
        (self.keep_uploads && step.turn.is_none())
            || (self.keep_actor.is_some() && self.keep_actor.as_deref() == step.actor.as_deref())
    }
}

/// What a rewind did in one namespace.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rewound {
    /// The namespace.
    pub namespace: String,
    /// Its step. `None` if there was nothing to change.
    pub record: Option<Record>,
    /// The conflicts that were dealt with as [`OnConflict`] said.
    pub conflicts: Vec<Conflict>,
}

/// What takes one namespace back.
#[derive(Clone)]
enum Action {
    Rewind(String),
    Restore(u64),
    Revert(Vec<u64>),
}

/// The part of a thread's history that is taken back.
#[derive(Clone)]
struct Span {
    thread: String,
    turns: HashSet<String>,
    began: Timestamp,
}

impl Workspace {
    /// [`rewind`](Self::rewind) in several namespaces, or keeping some later work. It returns what it
    /// did in this namespace, and then in each of the others.
    ///
    /// The turn need have written in only one of them. A conflict in any changes none. Each gets a
    /// step of its own, so after a crash between two, call it again: it skips what is taken back.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
    /// # let store = cairnfs::Store::memory();
    /// let thread = store.workspace("user/42/thread/1")?;
    /// let memory = store.workspace("user/42/memory")?.with_origin(&thread);
    /// thread.begin_turn("t1").await?.write("/draft.md", "text").await?;
    /// memory.with_turn("t1").write("/likes.md", "tea").await?;
    /// thread.write("/upload.pdf", "bytes").await?;
    /// let options = cairnfs::RewindOptions::new().also(memory.namespace()).keep_uploads(true);
    /// thread.rewind_with("t1", options).await?;
    /// assert!(!memory.exists("/likes.md").await? && thread.exists("/upload.pdf").await?);
    /// # Ok(()) }
    /// ```
    pub async fn rewind_with(&self, turn: &str, options: RewindOptions) -> Result<Vec<Rewound>> {
        self.check_outside_transaction("rewind with options")?;
        let mut others: Vec<Self> = Vec::new();
        for name in &options.also {
            if name == self.namespace() || others.iter().any(|other| other.namespace() == name) {
                return Err(Error::invalid("a rewind names each namespace once"));
            }
            let other = self.store.workspace(name)?.on_behalf_of(self.author().clone());
            others.push(if self.is_live() { other } else { other.dry_run() });
        }
        let mut firsts = Vec::new();
        for other in &others {
            let (turn, thread) = (turn.to_owned(), self.namespace().to_owned());
            firsts.push(other.view(move |now| now.first_step_from(&thread, &turn)).await?);
        }
        let began = firsts.iter().flatten().map(|step| step.time).min();
        let (name, chosen) = (turn.to_owned(), options.clone());
        let (span, own) = self.view(move |now| now.plan_rewind(&name, began, &chosen)).await?;
        let mut plan = Vec::new();
        for (other, first) in others.into_iter().zip(firsts) {
            let (span, chosen) = (span.clone(), options.clone());
            let steps =
                other.view(move |now| now.steps_of(&span, first.map(|step| step.seq), &chosen));
            let steps = steps.await?;
            plan.push((other, Action::Revert(steps)));
        }
        // Last, so that the receipt of a request means that all of it was done.
        plan.push((self.clone(), own));
        if plan.len() > 1 && self.is_live() {
            for (files, action) in &plan {
                let rehearsal = files.on_behalf_of(self.author().clone()).dry_run();
                rehearsal.take_back(action.clone(), options.on_conflict).await?;
            }
        }
        let mut done = Vec::new();
        for (files, action) in plan {
            done.push(files.take_back(action, options.on_conflict).await?);
        }
        done.rotate_right(1);
        Ok(done)
    }

    async fn take_back(&self, action: Action, on_conflict: OnConflict) -> Result<Rewound> {
        let (record, conflicts) = match action {
            Action::Rewind(turn) => (self.rewind(&turn).await?, Vec::new()),
            Action::Restore(seq) => (self.restore(seq).await?, Vec::new()),
            Action::Revert(steps) => {
                let options = MergeOptions::new().on_conflict(on_conflict);
                let outcome = self.revert_with(Selection::Records(steps), options).await?;
                (outcome.record, outcome.conflicts)
            }
        };
        Ok(Rewound { namespace: self.namespace().to_owned(), record, conflicts })
    }
}

impl Snapshot {
    fn knows_turn(&self, turn: &str) -> Result<bool> {
        Ok(self.note(&Note::turn_key(turn))?.is_some())
    }

    /// The first step of `turn`, unless it is known to come from another thread.
    fn first_step_from(&self, thread: &str, turn: &str) -> Result<Option<Arc<StoredRecord>>> {
        if !self.knows_turn(turn)? {
            return Ok(None);
        }
        let steps = self.selected(&Selection::Turn(turn.to_owned()))?;
        Ok(steps
            .into_iter()
            .rfind(|step| step.details.origin.as_deref().is_none_or(|from| from == thread)))
    }

    /// `elsewhere` is when the turn first wrote in another namespace.
    fn plan_rewind(
        &self,
        turn: &str,
        elsewhere: Option<Timestamp>,
        options: &RewindOptions,
    ) -> Result<(Span, Action)> {
        let (mut later, start) = (Vec::new(), self.turn_start(turn));
        let start = match (start, elsewhere) {
            (Err(error), Some(_)) if error.kind() == ErrorKind::NotFound => None,
            (start, _) => Some(start?),
        };
        for step in self.log.backwards(self.seq) {
            let step = step?;
            if start.map_or(Some(step.time) <= elsewhere, |start| step.seq < start) {
                break;
            }
            later.push(step);
        }
        let oldest = later.last().cloned();
        let is_cut = |step: &Arc<StoredRecord>| {
            step.op == Operation::Prune || start.is_some_and(|start| start < step.seq)
        };
        if let Some(oldest) = oldest.clone().filter(is_cut) {
            return Err(self.log.no_such(start.unwrap_or(oldest.seq).min(oldest.seq - 1)));
        }
        let turns = later.iter().filter_map(|step| step.turn.as_deref()).chain([turn]);
        let began = oldest.as_ref().map(|step| step.time).into_iter().chain(elsewhere).min();
        let span = Span {
            thread: self.log.namespace.as_str().to_owned(),
            turns: turns.map(str::to_owned).collect(),
            began: began.unwrap_or_default(),
        };
        let action = match oldest {
            Some(_) if options.keep_uploads || options.keep_actor.is_some() => {
                later.retain(|step| !options.keeps(step) && step.op != Operation::Fork);
                Action::Revert(self.still_standing(later)?)
            }
            Some(_) if start.is_some() => Action::Rewind(turn.to_owned()),
            Some(oldest) => Action::Restore(oldest.seq - u64::from(oldest.op != Operation::Fork)),
            None => Action::Revert(Vec::new()),
        };
        Ok((span, action))
    }

    /// The steps that the thread of `span` made here. `first` is that of its first turn, if any.
    fn steps_of(
        &self,
        span: &Span,
        first: Option<u64>,
        options: &RewindOptions,
    ) -> Result<Vec<u64>> {
        let mut starts = Vec::new();
        for turn in &span.turns {
            starts.extend(self.first_step_from(&span.thread, turn)?.map(|step| step.seq));
        }
        let (oldest, mut steps) = (starts.into_iter().min().unwrap_or(u64::MAX), Vec::new());
        for step in self.log.backwards(self.seq) {
            let step = step?;
            let is_later = first.map_or(step.time > span.began, |first| step.seq >= first);
            if step.seq < oldest && !is_later {
                break;
            }
            let is_in_span = step.turn.as_deref().is_some_and(|turn| span.turns.contains(turn));
            let is_own = match &step.details.origin {
                // A later turn may have written only here.
                Some(origin) => *origin == span.thread && (is_in_span || is_later),
                None => is_in_span,
            };
            if is_own && !options.keeps(&step) {
                steps.push(step);
            }
        }
        self.still_standing(steps)
    }

    /// Leaves out the steps that an earlier rewind has taken back. `steps` are newest first.
    fn still_standing(&self, steps: Vec<Arc<StoredRecord>>) -> Result<Vec<u64>> {
        let chosen: HashSet<_> = steps.iter().map(|step| step.seq).collect();
        let mut marks = TakenBackMarks::new(self, Box::new(self.log.backwards(self.seq)));
        let mut standing = Vec::new();
        for step in steps {
            let by = marks.of(step.seq, || self.log.changes(&step, &FilePath::root()))?;
            // An undo among them is reverted too, so what it took back must be reverted with it.
            if by.is_none_or(|by| by.partly || chosen.contains(&by.seq)) {
                standing.push(step.seq);
            }
        }
        Ok(standing)
    }
}
