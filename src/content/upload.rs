//! Stores content ahead of its commit, in batches, so that memory stays bounded.

use std::collections::HashSet;
use std::io::{self, Read};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::chunks::{Chunk, Layout};
use super::{Content, Staged, Stored, WHOLE_BLOB_MAX, blob};
use crate::model::{Error, ErrorKind, Hash, Result, limits};
use crate::storage::{Blob, Lease, Pin};

const BATCH_BYTES: usize = 2 << 20;
const BATCH_BLOBS: usize = 1024;

const FIRST_READ: usize = 4 << 10;

const CHUNK_MIN: usize = 32 << 10;
const CHUNK_AVERAGE: usize = 96 << 10;
const CHUNK_MAX: usize = 256 << 10;

/// Collects the content of one step. Any number of threads may add to it.
#[derive(Clone)]
pub(crate) struct Upload {
    content: Content,
    state: Arc<Mutex<State>>,
    lease: Lease,
}

#[derive(Default)]
struct State {
    seen: HashSet<Hash>,
    batch: Vec<Waiting>,
    batch_bytes: usize,
}

#[derive(Clone)]
enum Waiting {
    Content(Hash, Bytes),
    ChunkList(Hash, Bytes),
}

impl Waiting {
    fn key(&self) -> Hash {
        let (Self::Content(key, _) | Self::ChunkList(key, _)) = self;
        *key
    }
}

impl Content {
    pub fn upload(&self) -> Upload {
        Upload { content: self.clone(), state: Arc::default(), lease: Lease::new(&self.storage) }
    }
}

impl Upload {
    /// Stores all that `reader` gives.
    pub fn add(&self, reader: impl Read) -> Result<Stored> {
        self.add_about(reader, FIRST_READ as u64)
    }

    /// [`add`](Self::add), with fewer reads and copies if `size` is right.
    pub fn add_about(&self, mut reader: impl Read, size: u64) -> Result<Stored> {
        let (mut writer, most) = (self.writer(), WHOLE_BLOB_MAX + 1);
        let mut left = size;
        loop {
            // The spare byte lets the end be seen without growing.
            let room = left.min(WHOLE_BLOB_MAX as u64) as usize + 1;
            let piece = read_piece(&mut reader, room, most)
                .map_err(|e| Error::io("read the content", &e))?;
            let ended = piece.len() < most;
            left = left.checked_sub(piece.len() as u64).unwrap_or(u64::MAX);
            writer.push(piece)?;
            if ended {
                return writer.finish();
            }
        }
    }

    pub fn writer(&self) -> ContentWriter {
        ContentWriter {
            upload: self.clone(),
            buffer: Vec::new(),
            chunks: Vec::new(),
            hasher: blake3::Hasher::new(),
        }
    }

    /// Stores what is still waiting, and returns what the commit must find in storage.
    pub fn finish(self) -> Result<Staged> {
        let State { seen, batch, .. } = std::mem::take(&mut *self.state.lock());
        self.send(batch)?;
        Ok(Staged::needing(seen, self.lease))
    }

    pub(super) fn add_whole(&self, hash: Hash, bytes: Bytes) -> Result<()> {
        self.queue(Waiting::Content(hash, bytes))
    }

    fn queue(&self, waiting: Waiting) -> Result<()> {
        let (Waiting::Content(key, bytes) | Waiting::ChunkList(key, bytes)) = &waiting;
        let mut state = self.state.lock();
        if !state.seen.insert(*key) {
            return Ok(());
        }
        state.batch_bytes += bytes.len();
        state.batch.push(waiting);
        if state.batch_bytes < BATCH_BYTES && state.batch.len() < BATCH_BLOBS {
            return Ok(());
        }
        state.batch_bytes = 0;
        let batch = std::mem::take(&mut state.batch);
        drop(state);
        self.send(batch)
    }

    fn send(&self, mut batch: Vec<Waiting>) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let keys: Vec<_> = batch.iter().map(Waiting::key).collect();
        self.lease.pin(keys.iter().copied().map(Pin::Blob))?;
        let work: Vec<_> =
            batch.iter().cloned().zip(self.content.storage.get_blobs(&keys)?).collect();
        let prepare = |(waiting, held)| self.unless_intact(waiting, held).transpose();
        // On rayon's threads the cores are busy already, and stolen work would pile up batches.
        let blobs: Result<Vec<_>> = match rayon::current_thread_index() {
            None if work.len() > 1 => work.into_par_iter().filter_map(prepare).collect(),
            _ => work.into_iter().filter_map(prepare).collect(),
        };
        let blobs = blobs?;
        if blobs.is_empty() {
            return Ok(());
        }
        // A key that was taken since it was looked at may hold a placeholder, so it is checked again.
        let taken: HashSet<_> = self.content.storage.put_blobs(blobs)?.into_iter().collect();
        batch.retain(|waiting| taken.contains(&waiting.key()));
        self.send(batch)
    }

    /// The blob to store, or `None` if storage holds a sound copy. A damaged copy is replaced.
    fn unless_intact(&self, waiting: Waiting, held: Result<Option<Bytes>>) -> Result<Option<Blob>> {
        let check = held.and_then(|held| match (held, &waiting) {
            (None, _) => Ok(false),
            (Some(held), Waiting::Content(key, _)) => self.content.decode(*key, held).map(|_| true),
            (Some(held), Waiting::ChunkList(_, list)) if held == *list => Ok(true),
            (Some(_), Waiting::ChunkList(..)) => Err(Error::damaged("a list of chunks differs")),
        });
        let overwrite = match check {
            Ok(true) => return Ok(None),
            Ok(false) => false,
            Err(error) if error.kind() == ErrorKind::Damaged => true,
            Err(error) => return Err(error),
        };
        let (key, bytes, structural) = match waiting {
            Waiting::Content(key, bytes) => (key, blob::encode_plain(&bytes), false),
            Waiting::ChunkList(key, list) => (key, list, true),
        };
        Ok(Some(Blob { key, bytes, overwrite, structural }))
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

/// Takes one file's content piece by piece.
pub(crate) struct ContentWriter {
    upload: Upload,
    buffer: Vec<u8>,
    chunks: Vec<Chunk>,
    hasher: blake3::Hasher,
}

impl ContentWriter {
    pub fn push(&mut self, piece: impl Into<Vec<u8>> + AsRef<[u8]>) -> Result<()> {
        limits::FILE.check(self.chunked() + (self.buffer.len() + piece.as_ref().len()) as u64)?;
        if self.buffer.is_empty() {
            self.buffer = piece.into();
        } else {
            self.buffer.extend_from_slice(piece.as_ref());
        }
        if self.buffer.len() > WHOLE_BLOB_MAX {
            // A cut depends on the next CHUNK_MAX bytes, so the last of them wait for more.
            self.cut_down_to(CHUNK_MAX)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Stored> {
        if self.chunks.is_empty() {
            let stored = Stored::of(&self.buffer);
            self.buffer.shrink_to_fit();
            self.upload.add_whole(stored.hash, self.buffer.into())?;
            return Ok(stored);
        }
        self.cut_down_to(0)?;
        let hash = Hash::from_bytes(self.hasher.finalize().into());
        self.upload.queue(Waiting::ChunkList(hash, Layout::encode(hash, &self.chunks)))?;
        Ok(Stored { hash, size: self.chunked() })
    }

    fn chunked(&self) -> u64 {
        self.chunks.last().map_or(0, |chunk| chunk.end)
    }

    fn cut_down_to(&mut self, left: usize) -> Result<()> {
        let buffer = Bytes::from(std::mem::take(&mut self.buffer));
        let chunker = fastcdc::v2020::FastCDC::new(&buffer, CHUNK_MIN, CHUNK_AVERAGE, CHUNK_MAX);
        let mut start = 0;
        while buffer.len() - start > left {
            let (_, end) = chunker.cut(start, buffer.len() - start);
            let hash = Hash::of(&buffer[start..end]);
            self.chunks.push(Chunk { hash, end: self.chunked() + (end - start) as u64 });
            self.upload.add_whole(hash, buffer.slice(start..end))?;
            start = end;
        }
        self.hasher.update(&buffer[..start]);
        self.buffer = buffer[start..].to_vec();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::MemoryStorage;

    #[test]
    fn a_wrong_size_changes_nothing_that_is_stored() {
        let upload = Content::new(Arc::new(MemoryStorage::default())).upload();
        for length in [0, 1, 5000, WHOLE_BLOB_MAX, WHOLE_BLOB_MAX + 1, WHOLE_BLOB_MAX + 5000] {
            let bytes = vec![7; length];
            for size in [0, 4999, length as u64, u64::MAX] {
                assert_eq!(upload.add_about(&bytes[..], size).unwrap(), Stored::of(&bytes));
            }
        }
    }
}
