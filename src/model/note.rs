//! Notes: what a namespace keeps beside its files, so that it need not scan its log.

use std::sync::Arc;

use super::{Entry, Extensions, FileId, FilePath, SavedFiles, Timestamp};

/// One value in a namespace's tree of notes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Note {
    /// Under a path that holds nothing: the change that emptied it.
    Gone(Tombstone),
    /// Under `turn_key`: the first record of that turn. Under the key of a chain of steps, such as
    /// one actor's: the newest record in that chain.
    Turn(u64, Extensions),
    /// Under `checkpoint_key`.
    Checkpoint(SavedState),
    /// Under `base_key`: the state that this namespace last had in common with that one.
    Base(SavedState),
    /// Under `indexed_key`: text for ranked search that is not a file.
    Indexed(Arc<Entry>),
    /// Under `receipt_key`.
    Receipt(Receipt),
    /// A kind that a later Cairn added. It is kept and passed over.
    Unknown(Extensions),
}

/// What is remembered of a file that was deleted or moved away.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Tombstone {
    /// The record that emptied the path.
    pub seq: u64,
    pub id: FileId,
    pub moved_to: Option<FilePath>,
    pub extensions: Extensions,
}

/// What a request with an idempotency key did.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Receipt {
    pub seq: u64,
    /// The start of the request's hash.
    pub request: [u8; 8],
    pub replacements: u64,
    pub extensions: Extensions,
}

/// The files of a checkpoint or a merge base. They stay when the record that made them is pruned.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct SavedState {
    /// The record whose state it is, in the log that it came from.
    pub seq: u64,
    /// The record that made the note, in this log.
    pub noted_at: u64,
    pub time: Timestamp,
    /// The file or directory that it is for.
    pub path: FilePath,
    pub files: SavedFiles,
    /// In a merge base: the other namespace. Format 1 does not name it.
    pub namespace: Option<String>,
    pub extensions: Extensions,
}

/// What one record did to one note.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct NoteChange {
    pub key: String,
    pub before: Option<Note>,
    pub after: Option<Note>,
}

impl Tombstone {
    pub fn new(seq: u64, id: FileId, moved_to: Option<FilePath>) -> Self {
        Self { seq, id, moved_to, extensions: Extensions::default() }
    }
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
    pub fn saved_state(&self) -> Option<&SavedState> {
        if let Self::Checkpoint(state) | Self::Base(state) = self { Some(state) } else { None }
    }

    /// `None` for an indexed text, whose extensions are those of its entry.
    pub fn extensions(&self) -> Option<&Extensions> {
        match self {
            Self::Gone(Tombstone { extensions, .. })
            | Self::Turn(_, extensions)
            | Self::Checkpoint(SavedState { extensions, .. })
            | Self::Base(SavedState { extensions, .. })
            | Self::Receipt(Receipt { extensions, .. })
            | Self::Unknown(extensions) => Some(extensions),
            Self::Indexed(_) => None,
        }
    }
}
