//! A record as it is stored. Field and variant order is the format; `docs/format.md` describes it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Difference, Entry, FileId, FilePath, Hash, Operation, Record, SavedFiles, Timestamp};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StoredRecord {
    pub seq: u64,
    pub time: Timestamp,
    pub op: Operation,
    pub actor: Option<Arc<str>>,
    pub turn: Option<Arc<str>>,
    /// Random, so that a writer whose answer was lost can tell its own record from another's.
    pub operation_id: [u8; 8],
    pub changes: Changes,
    /// What it did to the notes, apart from the `Gone` ones, which follow from its changes.
    pub notes: Vec<NoteChange>,
    /// Where a bare undo and a bare redo look next, not counting this record; 0 for nowhere.
    pub undo_below: u64,
    pub redo_below: u64,
    pub state: State,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Changes {
    /// Sorted by path.
    Listed(Vec<StoredChange>),
    /// The root of a tree of changes by path, so that one is found without reading them all,
    /// and how many it holds.
    Tree(Hash, u64),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StoredChange {
    pub difference: Difference,
    /// The record that last changed this path before; 0 for none.
    pub previous: u64,
    /// In an undo, the step that the path's next undo reverses. In a redo, the undo that its
    /// next redo reverses. Otherwise 0.
    pub resume: u64,
}

/// How to get the namespace's state after a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum State {
    /// Replay the records after this one, which has saved trees. 0 stands for the empty state.
    Since(u64),
    Saved {
        files: SavedFiles,
        notes: Option<Hash>,
    },
}

/// What a snapshot keeps beside its files, to spare a scan of the log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Note {
    /// Under a path that holds nothing: the change that emptied it.
    Gone(Tombstone),
    /// Under `turn_key`: the first record of that turn.
    Turn(u64),
    /// Under `checkpoint_key`.
    Checkpoint(SavedState),
    /// Under `base_key`: the state that this namespace last had in common with that one.
    Base(SavedState),
    /// Under `indexed_key`: text for ranked search that is not a file.
    Indexed(Arc<Entry>),
    /// Under `receipt_key`.
    Receipt(Receipt),
}

/// What a request with an idempotency key did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub seq: u64,
    /// The start of the request's hash.
    pub request: [u8; 8],
    pub replacements: u64,
}

/// A state that outlives the record that made it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SavedState {
    /// The record whose state it is, in the log that it came from.
    pub seq: u64,
    /// The record that made the note, in this log.
    pub noted_at: u64,
    pub time: Timestamp,
    /// The file or directory that it is for.
    pub path: FilePath,
    pub files: SavedFiles,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct NoteChange {
    pub key: String,
    pub before: Option<Note>,
    pub after: Option<Note>,
}

impl Note {
    pub const BASE_PREFIX: &str = "base:";
    pub const INDEXED_PREFIX: &str = "indexed:";

    pub fn turn_key(turn: &str) -> String {
        format!("turn:{turn}")
    }

    pub fn receipt_key(key: &str) -> String {
        format!("request:{key}")
    }

    pub fn checkpoint_key(name: &str) -> String {
        format!("checkpoint:{name}")
    }

    pub fn base_key(incarnation: u64) -> String {
        format!("{}{incarnation:016x}", Self::BASE_PREFIX)
    }

    pub fn indexed_key(path: &FilePath) -> String {
        format!("{}{}", Self::INDEXED_PREFIX, path.as_str())
    }

    /// The path that `indexed_key` made `key` from.
    pub fn indexed_path(key: &str) -> Option<FilePath> {
        key.strip_prefix(Self::INDEXED_PREFIX).map(FilePath::from_key)
    }

    /// The content that this note keeps alive.
    pub fn indexed(&self) -> Option<&Entry> {
        if let Self::Indexed(entry) = self { Some(entry) } else { None }
    }

    pub fn into_gone(self) -> Option<Tombstone> {
        if let Self::Gone(gone) = self { Some(gone) } else { None }
    }

    /// The state that this note keeps alive.
    pub fn kept(&self) -> Option<&SavedState> {
        if let Self::Checkpoint(kept) | Self::Base(kept) = self { Some(kept) } else { None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tombstone {
    pub seq: u64,
    pub id: FileId,
    pub moved_to: Option<FilePath>,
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
            seq: self.seq,
            time: self.time,
            op: self.op.clone(),
            actor: self.actor.as_deref().map(str::to_owned),
            turn: self.turn.as_deref().map(str::to_owned),
            changes: changes.into_iter().map(|change| change.difference.change()).collect(),
            changes_omitted: 0,
        }
    }
}
