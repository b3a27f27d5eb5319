//! Undo and redo.
//!
//! Each path has a stack of steps to undo and a stack of undos to redo. A step's change to a path
//! can be reversed exactly when that step is on top of the path's stack. For one file:
//!
//! ```text
//! step  what        content  undo stack  redo stack  previous  resume
//! 1     write       v1       1                       -         -
//! 2     write       v2       1 2                     1         -
//! 3     undo of 2   v1       1           3           2         1
//! 4     undo of 1   (none)               3 4         3         -
//! 5     redo of 4   v1       5           3           4         3
//! 6     write       v3       5 6                     5         -
//! ```
//!
//! No stack is stored as a list. Its top follows from the path's newest change: a write is on top
//! itself and empties the redo stack, while an undo or redo names in `resume` what it uncovered.
//! What lies below a step is found in the same way from that step's `previous` change.
//!
//! The namespace has two more stacks, linked by `undo_below` and `redo_below`. They only tell a bare
//! undo or redo which steps to look at, and may still hold steps that were reversed by path.

use std::collections::{BTreeMap, HashSet};

use super::merge::Clash;
use super::tracked::{is_only_generated, left_alone};
use crate::content::Follow;
use crate::model::{
    ConflictKind, Error, ErrorKind, FilePath, LeftAlone, LeftAloneReason, Operation, Record,
    Result, StoredChange, StoredRecord, TakenBack,
};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{Draft, Workspace};

/// Which step [`Workspace::undo_with`] or [`Workspace::redo_with`] reverses.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct UndoOptions {
    pub(crate) path: Option<String>,
    pub(crate) actor: Option<String>,
}

impl UndoOptions {
    /// The newest, whoever made it.
    pub fn new() -> Self {
        Self::default()
    }

    /// The newest change to this file, or inside this directory. The rest of its step stays.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.path = Some(path.into());
        self
    }

    /// The newest that this actor made. What others did later stays.
    pub fn of_actor(mut self, actor: impl Into<String>) -> Self {
        self.actor = Some(actor.into());
        self
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stack {
    Undo,
    Redo,
}

impl Stack {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Undo => "undo",
            Self::Redo => "redo",
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Reversing {
    pub stack: Stack,
    pub force: bool,
}

impl Reversing {
    pub fn check(self, snapshot: &Snapshot, step: &StoredRecord) -> Result<()> {
        if self.force { Ok(()) } else { snapshot.check_can_take_back(step) }
    }
}

impl Workspace {
    /// Reverses the newest step that is not undone yet. Repeating it walks further back.
    ///
    /// The undo is a record of its own; history loses nothing.
    ///
    /// In a tracked folder it passes over the person's own edits, and keeps them by three-way merge.
    /// The record's `left_alone` lists them. It stops at the first save.
    pub async fn undo(&self) -> Result<Record> {
        self.undo_with(UndoOptions::new()).await
    }

    /// Reverses the newest change to one file, or inside one directory, and leaves the rest of a
    /// larger step alone. It follows the file through renames and works on a deleted path.
    pub async fn undo_path(&self, path: &str) -> Result<Record> {
        self.undo_with(UndoOptions::new().path(path)).await
    }

    /// [`undo`](Self::undo) for one path, one actor or both. The record's `took_back` names the
    /// step that was reversed.
    ///
    /// If others have changed an actor's files since, their work is kept by three-way merge, and
    /// the record is a [revert](Self::revert). Repeating the call walks further back either way.
    pub async fn undo_with(&self, options: UndoOptions) -> Result<Record> {
        self.reverse(Stack::Undo, options).await
    }

    /// Reverses the newest undo. A new change to a file ends that file's redo.
    pub async fn redo(&self) -> Result<Record> {
        self.redo_with(UndoOptions::new()).await
    }

    /// Reverses the newest undo of one file, or inside one directory.
    pub async fn redo_path(&self, path: &str) -> Result<Record> {
        self.redo_with(UndoOptions::new().path(path)).await
    }

    /// [`redo`](Self::redo) for one path, one actor or both. Only a new change by that actor ends
    /// an actor's redo.
    pub async fn redo_with(&self, options: UndoOptions) -> Result<Record> {
        self.reverse(Stack::Redo, options).await
    }

    async fn reverse(
        &self,
        stack: Stack,
        UndoOptions { path, actor }: UndoOptions,
    ) -> Result<Record> {
        let path = path.as_deref().map(FilePath::parse).transpose()?.filter(|path| !path.is_root());
        let force = self.is_forced();
        let reverse = move |draft: &mut Draft| {
            let reversing = Reversing { stack, force };
            match (&actor, &path) {
                (Some(actor), path) => draft.reverse_for_actor(reversing, actor, path.as_ref()),
                (None, path) => draft.reverse_for_anyone(reversing, path.as_ref()),
            }
        };
        let (left_alone, record) = self.mutate(Operation::Undo { of: 0 }, reverse).await?;
        let nothing = || Error::new(ErrorKind::NothingToUndo, "there is nothing to change");
        Ok(Record { left_alone, ..record.ok_or_else(nothing)? })
    }
}

impl Draft {
    /// Returns the steps that it passed over.
    fn reverse_for_anyone(
        &mut self,
        reversing: Reversing,
        path: Option<&FilePath>,
    ) -> Result<Vec<LeftAlone>> {
        let undoes_saves = reversing.stack == Stack::Undo && self.base.has_saves()?;
        let Some(path) = path else {
            return if undoes_saves {
                self.undo_among_saves(reversing, None)
            } else {
                self.reverse_newest(reversing)
            };
        };
        match self.reverse_path(reversing, path) {
            // An undo that merged with a hand edit has emptied the path's own stack.
            Err(error) if undoes_saves && error.kind() == ErrorKind::NothingToUndo => {
                self.undo_among_saves(reversing, Some(path))
            }
            reversed => reversed.map(|()| Vec::new()),
        }
    }

    fn reverse_newest(&mut self, reversing: Reversing) -> Result<Vec<LeftAlone>> {
        let (base, stack, mut left) = (self.base.clone(), reversing.stack, Vec::new());
        let mut seq = if stack == Stack::Undo { base.undo_top } else { base.redo_top };
        while base.log.holds(seq) {
            let record = base.log.get(seq)?;
            let changes = base.log.changes(&record, &FilePath::root())?;
            // A merge that kept all our files changed only the merge base.
            let is_bare_merge = changes.is_empty() && self.take_back_bases(&record)?;
            if stack == Stack::Undo && is_only_generated(&changes) {
                left.push(left_alone(&record, LeftAloneReason::Generated, &changes));
                seq = record.undo_below.min(seq - 1);
                continue;
            }
            let ready = base.reversible(stack, seq, changes)?;
            let below = if stack == Stack::Undo { record.undo_below } else { record.redo_below };
            if is_bare_merge || !ready.is_empty() {
                reversing.check(&base, &record)?;
                match stack {
                    Stack::Undo => self.undo_below = Some(below),
                    Stack::Redo => self.redo_below = Some(below),
                }
                self.take_back_bases(&record)?;
                return self.reverse(stack, &record, ready.into_iter()).map(|()| left);
            }
            seq = below.min(seq - 1);
        }
        Err(base.nothing_to(stack, "")?)
    }

    fn reverse_path(&mut self, reversing: Reversing, asked: &FilePath) -> Result<()> {
        let (base, stack) = (self.base.clone(), reversing.stack);
        let (mut seq, mut seeds, mut known) = (0, Vec::new(), false);
        for (path, last) in base.paths_meant_by(asked)? {
            let top = base.top_after(stack, &path, last)?;
            known = true;
            if top > seq {
                (seq, seeds) = (top, Vec::new());
            }
            if top == seq {
                seeds.push(path);
            }
        }
        if seq == 0 {
            if !known {
                base.files.require(asked, Follow::Parents)?;
            }
            return Err(base.nothing_to(stack, &format!(" for {asked}"))?);
        }
        let record = base.log.get(seq)?;
        reversing.check(&base, &record)?;
        let part = base.part(&record, seeds)?;
        let blocked = base.not_on_top(stack, seq, part.keys())?;
        if !blocked.is_empty() {
            let verb = stack.verb();
            let reason =
                format!("cannot {verb} record {seq} for {asked}, because of later changes to");
            let clash = |path: &FilePath| Clash::new(path.clone(), ConflictKind::BothChanged, seq);
            let conflicts = base.explain(blocked.into_iter().map(clash), |_| false)?;
            return Err(Error::conflicts(&reason, conflicts).with_hint(revert_instead(seq)));
        }
        self.take_back_bases_if_whole(&record, part.len())?;
        self.reverse(stack, &record, part.into_values())
    }

    /// A merge of which only some changes are reversed still counts as made.
    pub(super) fn take_back_bases_if_whole(
        &mut self,
        record: &StoredRecord,
        changes_reversed: usize,
    ) -> Result<()> {
        let (_, count) = self.base.log.first_changes(record, &FilePath::root(), 0)?;
        if changes_reversed as u64 == count {
            self.take_back_bases(record)?;
        }
        Ok(())
    }

    /// Reverses changes of `record` that are on top of their paths' stacks.
    pub(super) fn reverse(
        &mut self,
        stack: Stack,
        record: &StoredRecord,
        changes: impl Iterator<Item = StoredChange>,
    ) -> Result<()> {
        let of = record.seq;
        self.op =
            if stack == Stack::Undo { Operation::Undo { of } } else { Operation::Redo { of } };
        self.details.took_back = Some(TakenBack::new([of..=of], None));
        let base = self.base.clone();
        for StoredChange { difference, previous, .. } in changes {
            let path = &difference.path;
            self.reinstate(
                path,
                difference.before.as_deref(),
                difference.moved_to.as_ref().unwrap_or(path),
            )?;
            let resume = base.top_after(stack, path, previous)?;
            self.touched.entry(path.clone()).and_modify(|touched| touched.resume = resume);
        }
        self.note_directories_moved_back(record)
    }
}

/// The way on from an undo or redo that later work is in the way of.
pub(super) fn revert_instead(seq: u64) -> String {
    format!("to go on, revert it instead, as in `cairn revert {seq} --on-conflict markers`")
}

fn linked(change: &StoredChange) -> impl Iterator<Item = &FilePath> {
    change.difference.moved_from.iter().chain(&change.difference.moved_to)
}

impl Snapshot {
    pub(super) fn nothing_to(&self, stack: Stack, what: &str) -> Result<Error> {
        let pruned = self.log.pruned_to()?.filter(|_| stack == Stack::Undo);
        let pruned = pruned.map(|seq| format!("; history up to record {seq} was pruned"));
        let (verb, pruned) = (stack.verb(), pruned.unwrap_or_default());
        Ok(Error::new(
            ErrorKind::NothingToUndo,
            format!("there is nothing to {verb}{what}{pruned}"),
        ))
    }

    /// Those of `paths` that do not have step `seq` on top of their stack.
    pub(super) fn not_on_top<'a>(
        &self,
        stack: Stack,
        seq: u64,
        paths: impl Iterator<Item = &'a FilePath>,
    ) -> Result<Vec<&'a FilePath>> {
        let mut blocked = Vec::new();
        for path in paths {
            if self.top(stack, path)? != seq {
                blocked.push(path);
            }
        }
        Ok(blocked)
    }

    /// Those of step `seq`'s `changes` that can be reversed. `changes` must be sorted by path.
    fn reversible(
        &self,
        stack: Stack,
        seq: u64,
        mut changes: Vec<StoredChange>,
    ) -> Result<Vec<StoredChange>> {
        let paths = changes.iter().map(|change| &change.difference.path);
        let (mut waiting, mut blocked) = (self.not_on_top(stack, seq, paths)?, HashSet::new());
        // Both ends of a rename are reversed, or neither.
        while let Some(path) = waiting.pop() {
            if blocked.insert(path.clone())
                && let Ok(at) = changes.binary_search_by(|change| change.difference.path.cmp(path))
            {
                waiting.extend(linked(&changes[at]));
            }
        }
        changes.retain(|change| !blocked.contains(&change.difference.path));
        Ok(changes)
    }

    /// The record on top of `path`'s stack; 0 if the stack is empty.
    fn top(&self, stack: Stack, path: &FilePath) -> Result<u64> {
        self.top_after(stack, path, self.last_change(path)?)
    }

    /// What was on top of `path`'s stack once record `seq` had changed the path.
    fn top_after(&self, stack: Stack, path: &FilePath, seq: u64) -> Result<u64> {
        if !self.log.holds(seq) {
            return Ok(0);
        }
        let record = self.log.get(seq)?;
        let top = match (stack, &record.op) {
            (Stack::Undo, Operation::Undo { .. }) | (Stack::Redo, Operation::Redo { .. }) => {
                self.log.change(&record, path)?.map_or(0, |change| change.resume)
            }
            (Stack::Undo, _) | (Stack::Redo, Operation::Undo { .. }) => seq,
            (Stack::Redo, _) => 0,
        };
        Ok(if self.log.holds(top) && self.log.pruned_to()? != Some(top) { top } else { 0 })
    }

    /// The changes of `record` to `seeds`, and to every path that a rename ties to them.
    pub(super) fn part(
        &self,
        record: &StoredRecord,
        mut seeds: Vec<FilePath>,
    ) -> Result<BTreeMap<FilePath, StoredChange>> {
        let mut part = BTreeMap::new();
        while let Some(path) = seeds.pop() {
            if !part.contains_key(&path)
                && let Some(change) = self.log.change(record, &path)?
            {
                seeds.extend(linked(&change).cloned());
                part.insert(path, change);
            }
        }
        Ok(part)
    }
}
