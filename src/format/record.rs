//! A record. Format 2 has format 1's fields, then a checksum and optional fields.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::fields;
use super::version::{VERSION, check_version, too_new};
use crate::model::{
    self, Changes, Difference, Entry, Error, Extensions, FilePath, Hash, NoteChange, Operation,
    SavedFiles, State, StoredChange, StoredRecord, Timestamp, codec,
};

#[derive(Serialize, Deserialize)]
struct RecordV1<'a> {
    seq: u64,
    time: Timestamp,
    #[serde(with = "OperationLayout")]
    op: Operation,
    actor: Option<Arc<str>>,
    turn: Option<Arc<str>>,
    operation_id: [u8; 8],
    changes: Cow<'a, Changes>,
    notes: Cow<'a, [NoteChange]>,
    undo_below: u64,
    redo_below: u64,
    #[serde(with = "StateLayout")]
    state: State,
}

#[derive(Serialize, Deserialize)]
struct RecordV2<'a> {
    v1: RecordV1<'a>,
    checksum: [u8; 8],
    fields: Extensions,
}

impl StoredRecord {
    pub fn encode(&self) -> model::Result<Bytes> {
        let (checksum, fields) = (self.checksum.to_le_bytes(), fields::of_details(&self.details)?);
        let mut bytes = Vec::with_capacity(256);
        bytes.push(VERSION);
        Ok(codec::encode_body(bytes, &RecordV2 { v1: self.v1(), checksum, fields })?.into())
    }

    /// As Cairn 0.1 would have written it, without its checksum and details.
    #[cfg(test)]
    pub fn encode_in_format_1(&self) -> Bytes {
        codec::encode(&self.v1()).unwrap().into()
    }

    fn v1(&self) -> RecordV1<'_> {
        RecordV1 {
            seq: self.seq,
            time: self.time,
            op: self.op.clone(),
            actor: self.actor.clone(),
            turn: self.turn.clone(),
            operation_id: self.operation_id,
            changes: Cow::Borrowed(&self.changes),
            notes: Cow::Borrowed(&self.notes),
            undo_below: self.undo_below,
            redo_below: self.redo_below,
            state: self.state,
        }
    }

    /// Storage has checked `bytes` against a checksum, so a record of format 2 that cannot be
    /// decoded is taken for a later Cairn's, and not for damage. Format 1 can gain nothing.
    pub fn decode(bytes: &[u8]) -> model::Result<Self> {
        let Some((&version @ 1.., body)) = bytes.split_first() else {
            return Err(Error::damaged("a record has no format version"));
        };
        check_version(version.into(), "a record")?;
        let RecordV2 { v1, checksum, fields } = if version == 1 {
            codec::decode::<RecordV1>(bytes, "a record")?.into()
        } else {
            codec::decode_body(body).map_err(|_| too_new("a record"))?
        };
        Ok(Self {
            seq: v1.seq,
            time: v1.time,
            op: v1.op,
            actor: v1.actor,
            turn: v1.turn,
            operation_id: v1.operation_id,
            checksum: u64::from_le_bytes(checksum),
            details: fields::to_details(fields)?,
            changes: v1.changes.into_owned(),
            notes: v1.notes.into_owned(),
            undo_below: v1.undo_below,
            redo_below: v1.redo_below,
            state: v1.state,
        })
    }
}

impl<'a> From<RecordV1<'a>> for RecordV2<'a> {
    /// The operation id is random, so it names the history up to this record as a checksum does.
    fn from(v1: RecordV1<'a>) -> Self {
        Self { checksum: v1.operation_id, fields: Extensions::default(), v1 }
    }
}

/// A new operation goes at the end, and needs a required feature.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Operation")]
enum OperationLayout {
    Write,
    Append,
    Edit,
    Rename,
    Copy,
    Delete,
    Mkdir,
    Touch,
    Import,
    Undo { of: u64 },
    Redo { of: u64 },
    Repair,
    Transaction,
    Finalize,
    Checkpoint { name: String },
    DeleteCheckpoint { name: String },
    BeginTurn,
    Restore { to: u64 },
    Rewind { turn: String },
    Revert,
    Fork,
    Merge,
    Prune,
    Expire,
    Index,
    Exec,
    Offload,
    Save,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Changes")]
enum ChangesLayout {
    Listed(Vec<StoredChange>),
    Tree(Hash, u64),
}
stored_as!(Changes, ChangesLayout);

#[derive(Serialize, Deserialize)]
#[serde(remote = "StoredChange")]
struct ChangeLayout {
    #[serde(with = "DifferenceLayout")]
    difference: Difference,
    previous: u64,
    resume: u64,
}
stored_as!(StoredChange, ChangeLayout);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Difference")]
struct DifferenceLayout {
    path: FilePath,
    before: Option<Arc<Entry>>,
    after: Option<Arc<Entry>>,
    moved_from: Option<FilePath>,
    moved_to: Option<FilePath>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "State")]
enum StateLayout {
    Since(u64),
    Saved { files: SavedFiles, notes: Option<Hash> },
}
