//! Large content as a list of chunks, and reading any part of it.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::chunk_list::{Chunk, ChunkList};
use super::{Content, Stored, WHOLE_BLOB_MAX, present};
use crate::model::{Entry, Error, ErrorKind, Result};

/// Twice as many chunks as a sound list has in one piece. A wrong list could claim a million, and
/// all would be fetched before the first one's length was checked.
const MAX_CHUNKS_IN_PIECE: usize = 64;

/// Where each part of some content is stored.
#[derive(Clone)]
pub(crate) struct Layout {
    stored: Stored,
    /// Empty for content in one blob.
    chunks: Arc<[Chunk]>,
}

impl Layout {
    pub(super) fn of(stored: Stored, list: &ChunkList) -> Self {
        Self { stored, chunks: list.chunks.clone() }
    }
}

impl Content {
    pub fn layout(&self, stored: Stored) -> Result<Layout> {
        if !stored.is_chunked() {
            return Ok(Layout { stored, chunks: Arc::new([]) });
        }
        Ok(Layout::of(stored, &self.chunk_list(stored)?))
    }

    /// The first part of `range`, which must not be empty: at least a byte, at most 1 MiB.
    ///
    /// Chunks bypass the cache, so one large file does not empty it.
    pub fn read_piece(&self, layout: &Layout, range: Range<u64>) -> Result<Bytes> {
        let misfit = || Error::damaged("stored content has the wrong length");
        let (start, bytes) = if layout.stored.is_chunked() {
            let first = layout.chunks.partition_point(|chunk| chunk.end <= range.start);
            let start = first.checked_sub(1).map_or(0, |before| layout.chunks[before].end);
            let mut keys = Vec::new();
            for chunk in layout.chunks[first..].iter().take(MAX_CHUNKS_IN_PIECE) {
                if !keys.is_empty() && chunk.end - start > WHOLE_BLOB_MAX as u64 {
                    break;
                }
                keys.push(chunk.hash);
                if chunk.end >= range.end {
                    break;
                }
            }
            let mut joined = Vec::new();
            for (chunk, blob) in layout.chunks[first..].iter().zip(self.storage.get_blobs(&keys)?) {
                joined.extend_from_slice(&self.decode(chunk.hash, present(blob)?)?.bytes);
                if start + joined.len() as u64 != chunk.end {
                    return Err(misfit());
                }
            }
            (start, joined.into())
        } else {
            (0, self.read_stored(layout.stored)?)
        };
        let (from, to) = (range.start - start, (range.end - start).min(bytes.len() as u64));
        (from < to).then(|| bytes.slice(from as usize..to as usize)).ok_or_else(misfit)
    }

    pub fn read_range(&self, layout: &Layout, range: Range<u64>) -> Result<Bytes> {
        let length = range.end.saturating_sub(range.start);
        let mut all = Vec::new();
        for piece in self.pieces_of(layout.clone(), range) {
            let piece = piece?;
            if piece.len() as u64 == length {
                return Ok(piece);
            }
            if all.is_empty() && !usize::try_from(length).is_ok_and(|n| all.try_reserve(n).is_ok())
            {
                let message = format!("{length} bytes do not fit in memory; read them as a stream");
                return Err(Error::new(ErrorKind::LimitExceeded, message));
            }
            all.extend_from_slice(&piece);
        }
        Ok(all.into())
    }

    /// An entry's content in verified pieces of at most 1 MiB.
    pub fn pieces(&self, entry: &Entry) -> Result<impl Iterator<Item = Result<Bytes>> + use<>> {
        Ok(self.pieces_of(self.layout(entry.into())?, 0..entry.size))
    }

    pub fn pieces_of(
        &self,
        layout: Layout,
        mut range: Range<u64>,
    ) -> impl Iterator<Item = Result<Bytes>> + use<> {
        let content = self.clone();
        std::iter::from_fn(move || {
            let piece = (!range.is_empty()).then(|| content.read_piece(&layout, range.clone()))?;
            range.start =
                piece.as_ref().map_or(range.end, |piece| range.start + piece.len() as u64);
            Some(piece)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::content::blob;
    use crate::model::Hash;
    use crate::storage::{Blob, MemoryStorage};

    fn holding_four() -> (Content, Hash) {
        let content = Content::new(Arc::new(MemoryStorage::default()));
        let (hash, bytes) = (Hash::of(b"four"), blob::encode_plain(b"four"));
        let blob = Blob { key: hash, bytes, overwrite: false, structural: false };
        content.storage.put_blobs(vec![blob]).unwrap();
        (content, hash)
    }

    #[test]
    fn a_chunk_of_another_length_than_listed_is_damage() {
        let (content, hash) = holding_four();
        let read = |first: u64| {
            let chunks = Arc::new([first, first + 4].map(|end| Chunk { hash, end }));
            let layout = Layout { stored: Stored { hash, size: 2 << 20 }, chunks };
            content.read_piece(&layout, 0..first + 4).map_err(|error| error.kind())
        };
        assert_eq!(read(4).unwrap(), "fourfour");
        assert_eq!([read(3), read(5)], [Err(ErrorKind::Damaged), Err(ErrorKind::Damaged)]);
    }

    #[test]
    fn a_list_of_tiny_chunks_is_fetched_a_few_at_a_time() {
        let (content, hash) = holding_four();
        let chunks = (1..=100_000).map(|n| Chunk { hash, end: 4 * n }).collect();
        let layout = Layout { stored: Stored { hash, size: 2 << 20 }, chunks };
        assert_eq!(content.read_piece(&layout, 0..400_000).unwrap().len(), 4 * MAX_CHUNKS_IN_PIECE);
    }
}
