//! The types that a log is made of.

pub(crate) use crate::model::{
    Changes, Note, NoteChange, SavedState, State, StoredChange, StoredRecord, Tombstone,
};
