//! The types that a log is made of.

pub(crate) use crate::model::{
    Changes, Note, NoteChange, State, StoredChange, StoredRecord, Tombstone,
};
