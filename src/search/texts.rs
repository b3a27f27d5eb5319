//! The text that a search sees in a content: decoded, or extracted from a document and kept.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::index::Lookups;
use crate::content::{Content, Layout};
use crate::documents::{self, Extracted, Source};
use crate::model::{Entry, Hash, Result, codec};

/// Bounds how many documents are parsed at once, and so their memory. A content's hash picks the
/// lock, so that two searches do not both parse it.
static PARSERS: [Mutex<()>; 8] = [const { Mutex::new(()) }; 8];

/// The text of a PDF or Office file. `None` if it cannot be read, as with a password.
pub(super) fn document_text(
    index: &Lookups,
    hash: Hash,
    source: &dyn Source,
) -> Result<Option<Arc<Extracted>>> {
    let decode = |kept: &[u8]| codec::decode_body(&zstd::decode_all(kept).ok()?).ok();
    let kept = || match index.documents.get(&hash)? {
        kept if kept.is_empty() => Some(None),
        kept => decode(&kept).map(Some),
    };
    if let Some(text) = kept() {
        return Ok(text);
    }
    let _parsing = PARSERS[usize::from(hash.as_bytes()[0]) % PARSERS.len()].lock();
    if let Some(text) = kept() {
        return Ok(text);
    }
    match documents::extract(source) {
        Ok(text) => {
            if let Ok(packed) = zstd::bulk::compress(&codec::encode_body(Vec::new(), &*text)?, 3) {
                index.documents.add(hash, packed.into());
            }
            Ok(Some(text))
        }
        Err(error) if documents::is_unreadable(&error) => {
            // A build without the readers must not speak for one that has them.
            if cfg!(feature = "documents") {
                index.documents.add(hash, [].into());
            }
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// A file of a snapshot. Nothing is read until it is asked for, and a small file only once.
pub(crate) struct StoredFile<'a> {
    content: &'a Content,
    entry: &'a Entry,
    whole: OnceCell<Bytes>,
    layout: OnceCell<Layout>,
    is_cached: bool,
}

impl<'a> StoredFile<'a> {
    pub fn new(content: &'a Content, entry: &'a Entry) -> Self {
        Self { content, entry, whole: OnceCell::new(), layout: OnceCell::new(), is_cached: false }
    }

    /// Keeps what is parsed from it in memory, for a reader that will ask for more pages.
    pub fn cached(self) -> Self {
        Self { is_cached: true, ..self }
    }
}

impl Source for StoredFile<'_> {
    fn size(&self) -> u64 {
        self.entry.size
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        const SMALL_FILE_BYTES: u64 = 2 << 20;
        if self.size() <= SMALL_FILE_BYTES {
            return kept(&self.whole, || self.content.read(self.entry))?.read(range);
        }
        let layout = kept(&self.layout, || self.content.layout(self.entry.into()))?;
        self.content.read_range(layout, range.start..range.end.min(self.size()))
    }

    fn hash(&self) -> Result<Option<Hash>> {
        Ok(self.is_cached.then_some(self.entry.hash))
    }
}

fn kept<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
