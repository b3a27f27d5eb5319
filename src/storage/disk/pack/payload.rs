//! What frames carry.

use std::io::Read;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::frame::{Kind, Location, Position};
use crate::model::limits::Limit;
use crate::model::{Hash, Namespace, Result, codec};
use crate::storage::{Blob, Commit, Head};

const PAYLOAD: Limit = Limit::bytes("one stored blob or commit", 1 << 30);
const COMPRESS_OVER: usize = 512;
const PLAIN: u8 = 0;
const ZSTD: u8 = 1;

/// A payload on its way into a pack: a blob's key if it has one, then the bytes.
#[derive(Clone)]
pub(in crate::storage::disk) struct Payload {
    pub kind: Kind,
    pub twinned: bool,
    key: Option<Hash>,
    bytes: Bytes,
}

impl Payload {
    pub const MARK: Self =
        Self { kind: Kind::Mark, twinned: false, key: None, bytes: Bytes::new() };

    pub fn blob(blob: &Blob) -> Result<Self> {
        PAYLOAD.check(blob.bytes.len())?;
        let (key, bytes) = (Some(blob.key), blob.bytes.clone());
        Ok(Self { kind: Kind::Blob, twinned: blob.structural, key, bytes })
    }

    pub fn log(step: &LogStep) -> Result<Self> {
        Ok(Self { kind: Kind::Log, twinned: true, key: None, bytes: pack(step)? })
    }

    pub fn footer(entries: &[Entry]) -> Result<Self> {
        Ok(Self { kind: Kind::Footer, twinned: false, key: None, bytes: pack(entries)? })
    }

    pub fn parts(&self) -> [&[u8]; 2] {
        [self.key.as_ref().map_or(&[], |key| key.as_bytes()), &self.bytes]
    }

    pub fn location(&self, start: Position) -> Location {
        // The constructors' limit keeps this within 32 bits.
        let size = self.parts().iter().map(|part| part.len()).sum::<usize>() as u32;
        Location { start, size, twinned: self.twinned }
    }
}

/// A blob frame's key and bytes.
pub(super) fn split_blob(payload: &[u8]) -> Option<(Hash, &[u8])> {
    payload.split_first_chunk().map(|(key, bytes)| (Hash::from_bytes(*key), bytes))
}

/// A log frame's content: all that one commit does to its namespace.
#[derive(Serialize, Deserialize)]
pub(in crate::storage::disk) struct LogStep {
    pub namespace: Namespace,
    pub head: Option<Head>,
    pub records: Vec<(u64, Bytes)>,
}

impl LogStep {
    pub fn of(commit: &Commit) -> Self {
        let (namespace, records) = (commit.namespace.clone(), commit.records.clone());
        Self { namespace, head: commit.head, records }
    }

    pub fn entry(&self, at: Location) -> Entry {
        let numbers = self.records.iter().map(|(number, _)| *number).collect();
        Entry::Log { at, namespace: self.namespace.clone(), head: self.head, numbers }
    }
}

/// What a part of a pack means to the index. A footer lists these.
#[derive(Debug, Serialize, Deserialize)]
pub(in crate::storage::disk) enum Entry {
    Blob {
        at: Location,
        key: Hash,
    },
    Log {
        at: Location,
        namespace: Namespace,
        head: Option<Head>,
        numbers: Vec<u64>,
    },
    /// Damage that may have swallowed a commit.
    Lost(Position),
}

impl Entry {
    pub fn namespace(&self) -> Option<&Namespace> {
        match self {
            Self::Log { namespace, .. } => Some(namespace),
            _ => None,
        }
    }

    pub fn is_loss(&self) -> bool {
        matches!(self, Self::Lost(_))
    }

    pub fn position(&self) -> Position {
        match self {
            Self::Blob { at, .. } | Self::Log { at, .. } => at.start,
            Self::Lost(position) => *position,
        }
    }
}

fn pack(value: &(impl Serialize + ?Sized)) -> Result<Bytes> {
    let plain = codec::encode(value)?;
    PAYLOAD.check(plain.len())?;
    let compressed = (plain.len() > COMPRESS_OVER).then(|| zstd::bulk::compress(&plain, 1));
    Ok(match compressed {
        Some(Ok(small)) if small.len() < plain.len() => [&[ZSTD], &small[..]].concat().into(),
        _ => [&[PLAIN], &plain[..]].concat().into(),
    })
}

/// Decodes a log frame's or a footer's payload.
pub(in crate::storage::disk) fn unpack<T: DeserializeOwned>(payload: &[u8]) -> Option<T> {
    let mut expanded = Vec::new();
    let plain = match payload.split_first()? {
        (&PLAIN, plain) => plain,
        (&ZSTD, small) => {
            let decoder = zstd::Decoder::with_buffer(small).ok()?;
            decoder.take(PAYLOAD.most).read_to_end(&mut expanded).ok()?;
            &expanded
        }
        _ => return None,
    };
    codec::decode(plain, "a frame").ok()
}
