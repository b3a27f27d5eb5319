//! The encodings of a stored blob, and how a blob is hashed and compressed.

use bytes::Bytes;
use parking_lot::Mutex;
use zstd::zstd_safe::{self, CCtx, CParameter, DCtx};

use crate::model::codec::FORMAT_VERSION;
use crate::model::{Error, Hash, Result};

pub(super) const RAW: u8 = 0;
pub(super) const ZSTD: u8 = 1;
pub(super) const DELTA: u8 = 2;
pub(super) const CHUNKS: u8 = 3;
pub(super) const LOST: u8 = 4;
pub(super) const PAGES: u8 = 5;

/// What each page of a list of chunks starts with. It is as long as what two versions must share
/// before a delta is tried, since an edit can change a page's first chunk and its end at once.
pub(super) const PAGE_MARK: &[u8] = b"cairn chunk list\0";

const LEVEL: i32 = 3;
/// Up to this size, level 1 takes about two thirds of the time and loses little.
const QUICK_LEVEL_UP_TO: usize = 4 << 10;
/// Shorter content rarely repays a zstd frame's header.
const COMPRESS_FROM: usize = 64;
/// No content blob or tree node expands to more than this.
const EXPANDED_MAX: u64 = 8 << 20;

static COMPRESSORS: Contexts<CCtx<'static>> = Contexts(Mutex::new(Vec::new()));
static DECOMPRESSORS: Contexts<DCtx<'static>> = Contexts(Mutex::new(Vec::new()));

/// zstd's idle contexts. A server has hundreds of threads, and a context for each would take up to
/// a megabyte and never be in the processor's cache.
struct Contexts<T>(Mutex<Vec<T>>);

impl<T> Contexts<T> {
    const MAX_IDLE: usize = 16;

    fn lend<R>(&self, create: fn() -> T, work: impl FnOnce(&mut T) -> R) -> R {
        let idle = self.0.lock().pop();
        let mut context = idle.unwrap_or_else(create);
        let result = work(&mut context);
        let mut idle = self.0.lock();
        if idle.len() < Self::MAX_IDLE {
            idle.push(context);
        }
        result
    }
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

pub(super) fn seal(encoding: u8, parts: &[&[u8]]) -> Bytes {
    let mut stored = Vec::with_capacity(2 + parts.iter().map(|part| part.len()).sum::<usize>());
    stored.extend([FORMAT_VERSION, encoding]);
    parts.iter().for_each(|part| stored.extend_from_slice(part));
    stored.into()
}

/// Whether content is a page of a list of chunks. A whole file depends on it, so it is kept twice.
pub(super) fn is_page(content: &[u8]) -> bool {
    content.starts_with(PAGE_MARK)
}

/// What stands under `key` once the loss of its blob has been accepted.
pub(crate) fn placeholder(key: Hash) -> Bytes {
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
    COMPRESSORS.lend(CCtx::create, |compressor| {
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
        None => DECOMPRESSORS.lend(DCtx::create, |context| context.decompress(&mut bytes, frame)),
        Some(prefix) => {
            let mut context = DCtx::create();
            context.ref_prefix(prefix).and_then(|_| context.decompress(&mut bytes, frame))
        }
    }
    .map_err(|_| broken())?;
    Ok(bytes)
}
