//! The envelope around a stored blob, which says how its bytes are encoded.

use std::cell::RefCell;

use bytes::Bytes;
use zstd::zstd_safe::{self, CCtx, CParameter, DCtx};

use super::delta::Delta;
use crate::model::codec::{self, FORMAT_VERSION};
use crate::model::{Error, ErrorKind, Hash, Result};

const RAW: u8 = 0;
const ZSTD: u8 = 1;
pub(super) const DELTA: u8 = 2;
pub(super) const CHUNKS: u8 = 3;
const LOST: u8 = 4;

const LEVEL: i32 = 3;
/// Up to this size, level 1 takes about two thirds of the time and loses little.
const QUICK_LEVEL_UP_TO: usize = 4 << 10;
/// Shorter content rarely repays a zstd frame's header.
const COMPRESS_FROM: usize = 64;
/// No content blob or tree node expands to more than this.
const EXPANDED_MAX: u64 = 8 << 20;

thread_local! {
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

/// Content and tree nodes are hashed differently, so no file can pass for a node.
#[derive(Clone, Copy)]
pub(super) enum Domain {
    Content,
    Node,
}

impl Domain {
    pub fn hash(self, bytes: &[u8]) -> Hash {
        match self {
            Self::Content => Hash::of(bytes),
            Self::Node => Hash::from_bytes(blake3::derive_key("cairn tree node", bytes)),
        }
    }

    pub fn verify(self, key: Hash, bytes: &[u8]) -> Result<()> {
        if self.hash(bytes) == key {
            return Ok(());
        }
        Err(Error::damaged("stored content does not match its hash"))
    }
}

pub(super) enum Envelope {
    Raw(Bytes),
    Zstd(Bytes),
    Delta(Delta),
    Chunks(Bytes),
}

impl Envelope {
    pub fn parse(stored: Bytes) -> Result<Self> {
        match codec::strip_version(&stored, "a blob")?.first() {
            Some(&RAW) => Ok(Self::Raw(stored.slice(2..))),
            Some(&ZSTD) => Ok(Self::Zstd(stored.slice(2..))),
            Some(&DELTA) => Delta::parse(stored.slice(2..)).map(Self::Delta),
            Some(&CHUNKS) => Ok(Self::Chunks(stored.slice(2..))),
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
            Self::Delta(_) | Self::Chunks(_) => {
                Err(Error::damaged("a blob has the wrong encoding"))
            }
        }
    }
}

pub(super) fn seal(encoding: u8, parts: &[&[u8]]) -> Bytes {
    let mut stored = Vec::with_capacity(2 + parts.iter().map(|part| part.len()).sum::<usize>());
    stored.extend([FORMAT_VERSION, encoding]);
    parts.iter().for_each(|part| stored.extend_from_slice(part));
    stored.into()
}

/// What stands under `key` once the loss of its blob has been accepted.
pub(crate) fn tombstone(key: Hash) -> Bytes {
    seal(LOST, &[key.as_bytes()])
}

/// A self-contained blob: compressed, unless that saves nothing.
pub(super) fn encode_plain(bytes: &[u8]) -> Bytes {
    match (bytes.len() >= COMPRESS_FROM).then(|| compress(bytes, &[])).flatten() {
        Some(frame) if frame.len() < bytes.len() => seal(ZSTD, &[&frame]),
        _ => seal(RAW, &[bytes]),
    }
}

/// One zstd frame that may refer back to `prefix`.
pub(super) fn compress(bytes: &[u8], prefix: &[u8]) -> Option<Vec<u8>> {
    let mut frame = Vec::with_capacity(zstd_safe::compress_bound(bytes.len()));
    COMPRESSOR.with_borrow_mut(|compressor| {
        if prefix.is_empty() {
            let level = if bytes.len() <= QUICK_LEVEL_UP_TO { 1 } else { LEVEL };
            return compressor.compress(&mut frame, bytes, level).ok();
        }
        compressor.set_parameter(CParameter::CompressionLevel(LEVEL)).ok()?;
        compressor.compress_with_prefix(&mut frame, bytes, prefix).ok()
    })?;
    Some(frame)
}

pub(super) fn decompress(frame: &[u8], prefix: Option<&[u8]>) -> Result<Vec<u8>> {
    let broken = || Error::damaged("stored content cannot be decompressed");
    let size = zstd_safe::get_frame_content_size(frame).ok().flatten();
    let size = size.filter(|size| *size <= EXPANDED_MAX).ok_or_else(broken)?;
    let mut bytes = Vec::with_capacity(size as usize);
    match prefix {
        None => DECOMPRESSOR.with_borrow_mut(|context| context.decompress(&mut bytes, frame)),
        Some(prefix) => {
            let mut context = DCtx::create();
            context.ref_prefix(prefix).and_then(|_| context.decompress(&mut bytes, frame))
        }
    }
    .map_err(|_| broken())?;
    Ok(bytes)
}
