//! What passes over the socket. A message is its length (u32, little-endian) and its encoding.

use std::io::{self, Read, Write};
use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::{Error, Hash, Namespace, Result, codec};
use crate::storage::{Blob, Commit, GcRequest, Holder, Pins, Storage};

/// Counts changes to the messages. Both ends must have the same.
const PROTOCOL: u32 = 4;
const MAX_MESSAGE_BYTES: usize = 1 << 30;

/// Each end's first message. Its bytes never change, so any two versions can tell each other apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Greeting {
    pub protocol: u32,
    /// Tells the connections of one guest from another's.
    pub process: u64,
}

impl Greeting {
    pub fn new(process: u64) -> Self {
        Self { protocol: PROTOCOL, process }
    }

    pub fn is_compatible(self) -> bool {
        self.protocol == PROTOCOL
    }

    pub fn send(self, stream: &mut impl Write) -> io::Result<()> {
        stream.write_all(&[&self.protocol.to_le_bytes()[..], &self.process.to_le_bytes()].concat())
    }

    pub fn receive(stream: &mut impl Read) -> io::Result<Self> {
        let (mut protocol, mut process) = ([0; 4], [0; 8]);
        stream.read_exact(&mut protocol)?;
        stream.read_exact(&mut process)?;
        Ok(Self { protocol: u32::from_le_bytes(protocol), process: u64::from_le_bytes(process) })
    }
}

/// A call of a [`Storage`] method. The answer is that method's result.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Request {
    Head(Namespace),
    ReadLog(Namespace, u64, RangeInclusive<u64>),
    Namespaces(Option<Namespace>, usize),
    GetBlobs(Vec<Hash>),
    PutBlobs(Vec<Blob>),
    Sync,
    Commit(Commit),
    Hold(Namespace, bool),
    Id,
    Check(u64, bool),
    /// Turns the connection into a feed of notices.
    Subscribe,
    Pin(u64, Holder, Pins),
    Release(u64),
    Collect(u64, GcRequest),
    ListBlobs(Option<Hash>, usize),
    RemoveBlobs(Vec<Hash>),
    Compact(bool),
    StoredBytes,
}

impl Request {
    /// Makes the call, and returns the message that answers it.
    pub fn answer(self, storage: &dyn Storage) -> Result<Vec<u8>> {
        match self {
            Self::Head(namespace) => message(&storage.head(&namespace)),
            Self::ReadLog(namespace, incarnation, range) => {
                message(&storage.read_log(&namespace, incarnation, range))
            }
            Self::Namespaces(after, limit) => message(&storage.namespaces(after.as_ref(), limit)),
            Self::GetBlobs(keys) => message(&storage.get_blobs(&keys)),
            Self::PutBlobs(blobs) => message(&storage.put_blobs(blobs)),
            Self::ListBlobs(after, limit) => message(&storage.list_blobs(after, limit)),
            Self::RemoveBlobs(keys) => message(&storage.remove_blobs(&keys)),
            Self::Compact(thorough) => message(&storage.compact(thorough)),
            Self::StoredBytes => message(&storage.stored_bytes()),
            Self::Id => message(&storage.id()),
            Self::Check(part, mend) => message(&storage.check(part, mend)),
            Self::Subscribe => Err(Error::invalid("only a connection can subscribe")),
            Self::Pin(lease, holder, pins) => message(&storage.pin(lease, &holder, &pins)),
            Self::Release(lease) => {
                storage.release(lease);
                message(&Result::<()>::Ok(()))
            }
            Self::Collect(lease, request) => message(&storage.collect(lease, &request)),
            Self::Sync => message(&storage.sync()),
            Self::Commit(commit) => message(&storage.commit(&commit)),
            Self::Hold(namespace, held) => message(&storage.hold(&namespace, held)),
        }
    }
}

pub(crate) fn message(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut message = codec::encode_after(vec![0; 4], value)?;
    let length = message.len() - 4;
    crate::model::limits::Limit::bytes("one call to the store", MAX_MESSAGE_BYTES as u64)
        .check(length)?;
    message[..4].copy_from_slice(&(length as u32).to_le_bytes());
    Ok(message)
}

pub(crate) fn receive<T: DeserializeOwned>(stream: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > MAX_MESSAGE_BYTES {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "a message is too long"));
    }
    // Memory is taken as bytes arrive, whatever length the sender claims.
    let mut body = Vec::with_capacity(length.min(4 << 20));
    if stream.take(length as u64).read_to_end(&mut body)? < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    codec::decode(&body, "a message").map_err(|e| io::Error::new(io::ErrorKind::InvalidData, e))
}
