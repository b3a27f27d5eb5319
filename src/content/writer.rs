//! Takes one file's content piece by piece, and cuts it into chunks if it is large.
//!
//! Cuts depend only on the bytes, so equal content has equal chunks, whether it was written whole
//! or grew by appends. A chunk that replaces one of the earlier version is stored as its delta.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;

use bytes::Bytes;

use super::chunk_list::{Chunk, ChunkList, Pages};
use super::chunks::Layout;
use super::hasher::{self, ResumableHasher};
use super::{Content, Stored, Upload, WHOLE_BLOB_MAX};
use crate::model::{Error, Hash, Result, limits};

const FIRST_READ: usize = 4 << 10;

const CHUNK_MIN: usize = 32 << 10;
const CHUNK_AVERAGE: usize = 96 << 10;
const CHUNK_MAX: usize = 256 << 10;

/// After this many new chunks in a row, the content is taken to be unrelated to the earlier one.
const MAX_DELTAS_IN_A_ROW: usize = 4;

pub(crate) struct ContentWriter {
    upload: Upload,
    /// The bytes that follow `chunks`.
    buffer: Vec<u8>,
    chunks: Vec<Chunk>,
    /// Has hashed all of `chunks`, and possibly the start of `buffer`.
    hasher: ResumableHasher,
    earlier: Option<Earlier>,
}

/// The version that is being replaced, and how far the new one has followed it.
struct Earlier {
    list: ChunkList,
    /// Each chunk's index in `list`, to line the versions up again after an insertion or deletion.
    places: HashMap<Hash, usize>,
    next: usize,
    new_in_a_row: usize,
}

impl Earlier {
    /// Advances past the new version's next chunk, `hash`. Returns the old chunk that it replaces,
    /// if it should be stored as a delta of that one.
    fn replaced_by(&mut self, hash: Hash, is_last: bool) -> Option<Hash> {
        let replaced = self.list.chunks.get(self.next).map(|chunk| chunk.hash);
        let same =
            if replaced == Some(hash) { Some(self.next) } else { self.places.get(&hash).copied() };
        if let Some(place) = same {
            (self.next, self.new_in_a_row) = (place + 1, 0);
            return None;
        }
        self.next += 1;
        self.new_in_a_row += 1;
        // Once appends have filled the last chunk, store it whole. Otherwise, reading a file that
        // grew by appends would have to apply a delta for each of them.
        let is_filled = self.next == self.list.chunks.len() && !is_last;
        replaced.filter(|_| !is_filled && self.new_in_a_row <= MAX_DELTAS_IN_A_ROW)
    }
}

impl Upload {
    /// A writer for content that replaces `earlier`, whose chunks can serve as delta bases. If
    /// `earlier` cannot be read, the content is stored without them.
    pub fn writer(&self, earlier: Option<Stored>) -> ContentWriter {
        let earlier = earlier.filter(|earlier| earlier.is_chunked());
        let earlier =
            earlier.and_then(|earlier| self.content.chunk_list(earlier).ok()).map(|list| {
                let places =
                    list.chunks.iter().enumerate().map(|(place, chunk)| (chunk.hash, place));
                let places = places.collect();
                Earlier { list, places, next: 0, new_in_a_row: 0 }
            });
        let (buffer, chunks, hasher) = Default::default();
        ContentWriter { upload: self.clone(), buffer, chunks, hasher, earlier }
    }

    /// A writer that appends to `current`. If that is large, only its end is read and its other
    /// chunks are reused unread, so the commit must be made on a state that still holds `current`.
    pub fn appender(&self, current: Stored) -> Result<ContentWriter> {
        let mut writer = self.writer(None);
        if !current.is_chunked() {
            writer.push(self.content.read_stored(current)?)?;
            return Ok(writer);
        }
        let list = self.content.chunk_list(current)?;
        let misfit = || Error::damaged("stored content has the wrong length");
        let (last, before) = list.chunks.split_last().ok_or_else(misfit)?;
        let end = self.content.whole(last.hash)?.bytes;
        (writer.chunks, writer.buffer) = (before.to_vec(), end.to_vec());
        if writer.size() != current.size {
            return Err(misfit());
        }
        writer.hasher = self.content.hasher_after(current, &list, &end)?;
        let next = before.len();
        writer.earlier = Some(Earlier { list, places: HashMap::new(), next, new_in_a_row: 0 });
        self.rely_on(current.hash);
        Ok(writer)
    }
}

impl Content {
    /// The hasher's state after all of `stored`. `end` is the content of its last chunk.
    fn hasher_after(
        &self,
        stored: Stored,
        list: &ChunkList,
        end: &Bytes,
    ) -> Result<ResumableHasher> {
        let Stored { hash, size } = stored;
        let (layout, covered) = (Layout::of(stored, list), hasher::covered(size));
        let rest = match end.len().checked_sub((size - covered) as usize) {
            Some(start) => end.slice(start..),
            None => self.read_range(&layout, covered..size)?,
        };
        if let Some(hasher) = ResumableHasher::resume(hash, size, &list.subtrees, &rest) {
            return Ok(hasher);
        }
        // A flat list keeps no state, so the first append to it reads everything.
        let mut hasher = ResumableHasher::default();
        for piece in self.pieces_of(layout, 0..size) {
            hasher.update(&piece?);
        }
        if hasher.hash() != hash {
            return Err(Error::damaged("stored content does not match its hash"));
        }
        Ok(hasher)
    }
}

impl ContentWriter {
    /// Writes all that `reader` gives, and finishes. `size` is only a hint for sizing buffers.
    pub fn read_from(mut self, mut reader: impl Read, size: u64) -> Result<Stored> {
        let (mut left, most) = (size, WHOLE_BLOB_MAX + 1);
        loop {
            // One spare byte lets the read find the end of the input without growing the buffer.
            let room = left.min(WHOLE_BLOB_MAX as u64) as usize + 1;
            let piece = read_piece(&mut reader, room, most)
                .map_err(|e| Error::io("read the content", &e))?;
            let ended = piece.len() < most;
            left = left.checked_sub(piece.len() as u64).unwrap_or(u64::MAX);
            self.push(piece)?;
            if ended {
                return self.finish();
            }
        }
    }

    pub fn push(&mut self, piece: impl Into<Vec<u8>> + AsRef<[u8]>) -> Result<()> {
        limits::FILE.check(self.size() + piece.as_ref().len() as u64)?;
        if self.buffer.is_empty() {
            self.buffer = piece.into();
        } else {
            self.buffer.extend_from_slice(piece.as_ref());
        }
        if self.buffer.len() > WHOLE_BLOB_MAX {
            // A cut depends on the next CHUNK_MAX bytes, so keep that many until more arrive.
            self.cut_down_to(CHUNK_MAX)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Stored> {
        let size = self.size();
        if size <= WHOLE_BLOB_MAX as u64 {
            let stored = Stored::of(&self.buffer);
            self.buffer.shrink_to_fit();
            self.upload.add_whole(stored.hash, self.buffer.into(), None)?;
            return Ok(stored);
        }
        self.cut_down_to(0)?;
        let mut replaced = self.earlier.iter().flat_map(|earlier| &earlier.list.pages).copied();
        let mut keys = Vec::new();
        for page in ChunkList::encode_pages(&self.chunks, self.hasher.subtrees()) {
            let key = Hash::of(&page);
            self.upload.add_whole(key, page, replaced.next().filter(|old| *old != key))?;
            keys.push(key);
        }
        let (hash, chunks) = (self.hasher.hash(), Arc::from(&self.chunks[..]));
        self.upload.add_list(hash, Pages { size, keys }.encode(hash), chunks)?;
        Ok(Stored { hash, size })
    }

    fn size(&self) -> u64 {
        self.chunked() + self.buffer.len() as u64
    }

    fn chunked(&self) -> u64 {
        self.chunks.last().map_or(0, |chunk| chunk.end)
    }

    /// Cuts chunks from the front of the buffer and stores them, until at most `left` bytes remain.
    fn cut_down_to(&mut self, left: usize) -> Result<()> {
        let buffer = Bytes::from(std::mem::take(&mut self.buffer));
        let hashed = (self.hasher.size() - self.chunked()) as usize;
        self.hasher.update(&buffer[hashed..]);
        let chunker = fastcdc::v2020::FastCDC::new(&buffer, CHUNK_MIN, CHUNK_AVERAGE, CHUNK_MAX);
        let mut start = 0;
        while buffer.len() - start > left {
            let (_, end) = chunker.cut(start, buffer.len() - start);
            let (hash, is_last) = (Hash::of(&buffer[start..end]), end == buffer.len());
            self.chunks.push(Chunk { hash, end: self.chunked() + (end - start) as u64 });
            let replaced = self.earlier.as_mut().and_then(|old| old.replaced_by(hash, is_last));
            self.upload.add_whole(hash, buffer.slice(start..end), replaced)?;
            start = end;
        }
        self.buffer = buffer[start..].to_vec();
        Ok(())
    }
}

/// Reads to the end, or `most` bytes. Unlike `read_to_end`, it asks for all of `room` at once.
fn read_piece(reader: &mut impl Read, room: usize, most: usize) -> io::Result<Vec<u8>> {
    let (mut piece, mut filled) = (vec![0; room], 0);
    while filled < most {
        if filled == piece.len() {
            piece.resize((filled * 2).clamp(FIRST_READ, most), 0);
        }
        match reader.read(&mut piece[filled..]) {
            Ok(0) => break,
            Ok(read) => filled += read,
            Err(e) if e.kind() == io::ErrorKind::Interrupted => {}
            Err(e) => return Err(e),
        }
    }
    piece.truncate(filled);
    Ok(piece)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::{Blob, MemoryStorage};

    #[test]
    fn a_list_of_format_1_stays_as_it_is_and_can_be_appended_to() {
        let content = Content::new(Arc::new(MemoryStorage::default()));
        let mut bytes = vec![0; WHOLE_BLOB_MAX + 5000];
        blake3::Hasher::new().finalize_xof().fill(&mut bytes);
        let write = |writer: fn(&Upload, Stored) -> ContentWriter, old: &[u8], new: &[u8]| {
            let upload = content.upload();
            let stored = writer(&upload, Stored::of(old)).read_from(new, 0).unwrap();
            upload.finish().unwrap();
            stored
        };
        let (start, end) = bytes.split_at(WHOLE_BLOB_MAX + 4000);
        let old = write(|upload, _| upload.writer(None), b"", start);
        let flat = ChunkList::encode_flat(old.hash, &content.chunk_list(old).unwrap().chunks);
        let blob = Blob { key: old.hash, bytes: flat.clone(), overwrite: true, structural: true };
        content.storage.put_blobs(vec![blob]).unwrap();

        assert_eq!(write(|upload, old| upload.writer(Some(old)), start, start), old);
        assert_eq!(content.fetch(old.hash).unwrap(), flat);
        let new = write(|upload, old| upload.appender(old).unwrap(), start, end);
        assert_eq!(new, Stored::of(&bytes));
        assert!(Content::new(content.storage.clone()).read_stored(new).unwrap() == bytes);

        // The next append needs only the end of the file.
        let first = content.chunk_list(new).unwrap().chunks[0].hash;
        content.storage.remove_blobs(&[first]).unwrap();
        let newest = write(|upload, old| upload.appender(old).unwrap(), &bytes, b"more");
        assert_eq!(newest, Stored::of(&[&bytes[..], b"more"].concat()));
    }

    #[test]
    fn a_wrong_size_changes_nothing_that_is_stored() {
        let upload = Content::new(Arc::new(MemoryStorage::default())).upload();
        for length in [0, 1, 5000, WHOLE_BLOB_MAX, WHOLE_BLOB_MAX + 1, WHOLE_BLOB_MAX + 5000] {
            let bytes = vec![7; length];
            for size in [0, 4999, length as u64, u64::MAX] {
                assert_eq!(upload.writer(None).read_from(&bytes[..], size), Ok(Stored::of(&bytes)));
            }
        }
    }
}
