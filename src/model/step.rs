//! A step as the log holds it. `format` turns it into bytes, and [`Record`] is its public form.

use std::sync::Arc;

use super::{Details, Difference, Hash, NoteChange, Operation, Record, SavedFiles, Timestamp};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct StoredRecord {
    pub seq: u64,
    pub time: Timestamp,
    pub op: Operation,
    pub actor: Option<Arc<str>>,
    pub turn: Option<Arc<str>>,
    /// Random, so that a writer whose answer was lost can tell its own record from another's.
    pub operation_id: [u8; 8],
    /// Names the history up to this record: see [`chain`](super::chain). A rewrite leaves it alone.
    pub checksum: u64,
    pub details: Details,
    pub changes: Changes,
    /// What it did to the notes, apart from the `Gone` ones, which follow from its changes.
    pub notes: Vec<NoteChange>,
    /// The tops of the undo and redo stacks, not counting this record; 0 for an empty stack.
    pub undo_below: u64,
    pub redo_below: u64,
    pub state: State,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Changes {
    /// Sorted by path.
    Listed(Vec<StoredChange>),
    /// The root of a tree of changes by path, so that one is found without reading them all,
    /// and how many it holds.
    Tree(Hash, u64),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct StoredChange {
    pub difference: Difference,
    /// The record that last changed this path before; 0 for none.
    pub previous: u64,
    /// In an undo, the step that the path's next undo reverses. In a redo, the undo that its
    /// next redo reverses. Otherwise 0.
    pub resume: u64,
}

/// How to get the namespace's state after a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    /// Replay the records after this one, which has saved trees. 0 stands for the empty state.
    Since(u64),
    Saved {
        files: SavedFiles,
        notes: Option<Hash>,
    },
}

impl StoredRecord {
    /// The newest record that a bare undo may reverse, once this one is in the log.
    pub fn undo_top(&self) -> u64 {
        if self.op.is_step() { self.seq } else { self.undo_below }
    }

    pub fn saves_trees(&self) -> bool {
        matches!(self.state, State::Saved { .. })
    }

    pub fn redo_top(&self) -> u64 {
        if matches!(self.op, Operation::Undo { .. }) { self.seq } else { self.redo_below }
    }

    pub fn public<'a>(&self, changes: impl IntoIterator<Item = &'a StoredChange>) -> Record {
        Record {
            actor: self.actor.as_deref().map(str::to_owned),
            turn: self.turn.as_deref().map(str::to_owned),
            changes: changes.into_iter().map(|change| change.difference.change()).collect(),
            checksum: self.checksum,
            operation_id: self.operation_id,
            ..Record::new(self.seq, self.time, self.op.clone(), &self.details)
        }
    }
}
