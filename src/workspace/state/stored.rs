//! The types that a log is made of.

pub(crate) use crate::model::{
    Changes, Gone, Kept, Note, NoteChange, Receipt, State, StoredChange, StoredRecord,
};
