//! Parses a stored blob, whose first bytes say how the rest is encoded.

use bytes::Bytes;

use super::blob::{CHUNKS, DELTA, LOST, PAGES, RAW, ZSTD, decompress};
use super::delta::Delta;
use crate::model::{Error, ErrorKind, Hash, Result, codec};

pub(super) enum Envelope {
    Raw(Bytes),
    Zstd(Bytes),
    Delta(Delta),
    Chunks(Bytes),
    Pages(Bytes),
}

impl Envelope {
    pub fn parse(stored: Bytes) -> Result<Self> {
        match codec::strip_version(&stored, "a blob")?.first() {
            Some(&RAW) => Ok(Self::Raw(stored.slice(2..))),
            Some(&ZSTD) => Ok(Self::Zstd(stored.slice(2..))),
            Some(&DELTA) => Delta::parse(stored.slice(2..)).map(Self::Delta),
            Some(&CHUNKS) => Ok(Self::Chunks(stored.slice(2..))),
            Some(&PAGES) => Ok(Self::Pages(stored.slice(2..))),
            Some(&LOST) => Err(Error::new(
                ErrorKind::Damaged,
                "this content was damaged, and its loss was accepted; write the same bytes again \
                 to bring it back",
            )),
            _ => Err(Error::damaged("a blob has an unknown encoding")),
        }
    }

    /// What a delta builds on.
    pub fn base(&self) -> Option<Hash> {
        if let Self::Delta(delta) = self { Some(delta.base) } else { None }
    }

    /// The bytes of a blob that depends on no other.
    pub fn plain(self) -> Result<Bytes> {
        match self {
            Self::Raw(bytes) => Ok(bytes),
            Self::Zstd(frame) => decompress(&frame, None).map(Bytes::from),
            Self::Delta(_) | Self::Chunks(_) | Self::Pages(_) => {
                Err(Error::damaged("a blob has the wrong encoding"))
            }
        }
    }
}
