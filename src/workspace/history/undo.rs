//! Undo and redo.
//!
//! Each path has a stack of steps to undo and a stack of undos to redo, threaded through the
//! records by `previous` and `resume`. The namespace has two more, threaded by `undo_below` and
//! `redo_below`, which only say where to look: a record's change to a path can be reversed exactly
//! when that record is on top of the path's stack.

use std::collections::BTreeMap;

use crate::content::Follow;
use crate::model::{Error, ErrorKind, FilePath, Operation, Record, Result};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::state::stored::{StoredChange, StoredRecord};
use crate::workspace::{Draft, Workspace};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stack {
    Undo,
    Redo,
}

impl Stack {
    fn verb(self) -> &'static str {
        match self {
            Self::Undo => "undo",
            Self::Redo => "redo",
        }
    }
}

impl Workspace {
    /// Reverses the newest step that is not undone yet. Repeating it walks further back.
    ///
    /// The undo is a record of its own; history loses nothing.
    pub async fn undo(&self) -> Result<Record> {
        self.reverse(Stack::Undo, None).await
    }

    /// Reverses the newest change to one file, or inside one directory, and leaves the rest of a
    /// larger step alone. It follows the file through renames and works on a deleted path.
    pub async fn undo_path(&self, path: &str) -> Result<Record> {
        self.reverse(Stack::Undo, Some(FilePath::parse(path)?)).await
    }

    /// Reverses the newest undo. A new change to a file ends that file's redo.
    pub async fn redo(&self) -> Result<Record> {
        self.reverse(Stack::Redo, None).await
    }

    /// Reverses the newest undo of one file, or inside one directory.
    pub async fn redo_path(&self, path: &str) -> Result<Record> {
        self.reverse(Stack::Redo, Some(FilePath::parse(path)?)).await
    }

    async fn reverse(&self, stack: Stack, path: Option<FilePath>) -> Result<Record> {
        self.step(Operation::Undo { of: 0 }, move |draft| match &path {
            Some(path) if !path.is_root() => draft.reverse_path(stack, path),
            _ => draft.reverse_newest(stack),
        })
        .await
    }
}

impl Draft {
    fn reverse_newest(&mut self, stack: Stack) -> Result<()> {
        let base = self.base.clone();
        let mut seq = if stack == Stack::Undo { base.undo_top } else { base.redo_top };
        while base.log.holds(seq) {
            let record = base.log.get(seq)?;
            let changes = base.log.changes(&record, &FilePath::root())?;
            let (mut ready, mut blocked) = (BTreeMap::new(), Vec::new());
            for change in changes {
                if base.top(stack, &change.difference.path)? == seq {
                    ready.insert(change.difference.path.clone(), change);
                } else {
                    blocked.push(change);
                }
            }
            // Both ends of a rename go, or neither.
            while let Some(change) = blocked.pop() {
                blocked.extend(linked(&change).filter_map(|path| ready.remove(path)));
            }
            let below = if stack == Stack::Undo { record.undo_below } else { record.redo_below };
            if !ready.is_empty() {
                match stack {
                    Stack::Undo => self.undo_below = Some(below),
                    Stack::Redo => self.redo_below = Some(below),
                }
                self.take_back_bases(&record)?;
                return self.reverse(stack, seq, ready.into_values());
            }
            seq = below.min(seq - 1);
        }
        Err(base.nothing_to(stack, "")?)
    }

    fn reverse_path(&mut self, stack: Stack, asked: &FilePath) -> Result<()> {
        let base = self.base.clone();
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
        let part = base.part(&record, seeds)?;
        let mut blocked = Vec::new();
        for path in part.keys() {
            if base.top(stack, path)? != seq {
                blocked.push(path.as_str().to_owned());
            }
        }
        if !blocked.is_empty() {
            let reason = format!(
                "cannot {} record {seq} for {asked}, because of later changes to",
                stack.verb()
            );
            return Err(Error::conflict(&reason, blocked));
        }
        if !record.notes.is_empty()
            && part.len() == base.log.changes(&record, &FilePath::root())?.len()
        {
            self.take_back_bases(&record)?;
        }
        self.reverse(stack, seq, part.into_values())
    }

    fn reverse(
        &mut self,
        stack: Stack,
        of: u64,
        changes: impl Iterator<Item = StoredChange>,
    ) -> Result<()> {
        self.op =
            if stack == Stack::Undo { Operation::Undo { of } } else { Operation::Redo { of } };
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
        Ok(())
    }
}

fn linked(change: &StoredChange) -> impl Iterator<Item = &FilePath> {
    change.difference.moved_from.iter().chain(&change.difference.moved_to)
}

impl Snapshot {
    fn nothing_to(&self, stack: Stack, what: &str) -> Result<Error> {
        let pruned = self.log.pruned_to()?.filter(|_| stack == Stack::Undo);
        let pruned = pruned.map(|seq| format!("; history up to record {seq} was pruned"));
        let (verb, pruned) = (stack.verb(), pruned.unwrap_or_default());
        Ok(Error::new(
            ErrorKind::NothingToUndo,
            format!("there is nothing to {verb}{what}{pruned}"),
        ))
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
    fn part(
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
