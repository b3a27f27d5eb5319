//! The two stored forms of a large content's list of chunks.
//!
//! A *flat* list is one blob under the content's key, as format 1 wrote it. In a *paged* list, that
//! blob holds only the keys of *pages*, and the pages hold the list. A page is stored as ordinary
//! content, so it can be a delta of the same page in the file's previous version, and `gc`,
//! `verify` and `backup` treat it like any other delta.

use std::sync::Arc;

use blake3::hazmat::ChainingValue;
use bytes::{Buf, Bytes};

use super::blob::{self, PAGE_MARK};
use super::envelope::Envelope;
use super::{Content, Stored, hasher};
use crate::model::{Error, Hash, Result};

/// The bytes that one chunk takes in a stored list: its hash, and its length as a `u32`.
const LISTED_CHUNK: usize = 32 + 4;
/// One page lists about 1.4 GB of content.
const PAGE_BYTES: usize = 512 << 10;
/// The largest allowed file needs 37 pages, even if all its chunks have the minimum size.
const MAX_PAGES: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Chunk {
    pub hash: Hash,
    /// The offset just past the chunk.
    pub end: u64,
}

pub(super) struct ChunkList {
    pub chunks: Arc<[Chunk]>,
    /// The saved state of a [`hasher::ResumableHasher`], for appends. Empty for a flat list.
    pub subtrees: Vec<ChainingValue>,
    /// The keys of the pages that hold this list. Empty for a flat list.
    pub pages: Vec<Hash>,
}

/// What a paged list keeps under the content's key.
pub(super) struct Pages {
    pub size: u64,
    pub keys: Vec<Hash>,
}

impl Pages {
    pub fn encode(&self, hash: Hash) -> Bytes {
        let mut body = self.size.to_le_bytes().to_vec();
        self.keys.iter().for_each(|key| body.extend(key.as_bytes()));
        seal_checked(blob::PAGES, hash, &body)
    }

    pub fn parse(hash: Hash, body: &[u8]) -> Result<Self> {
        let (size, keys) = checked(hash, body)?.split_first_chunk().ok_or_else(misfit)?;
        match keys.as_chunks::<32>() {
            (keys, []) if keys.len() <= MAX_PAGES => Ok(Self {
                size: u64::from_le_bytes(*size),
                keys: keys.iter().copied().map(Hash::from_bytes).collect(),
            }),
            _ => Err(misfit()),
        }
    }
}

impl ChunkList {
    pub fn encode_flat(hash: Hash, chunks: &[Chunk]) -> Bytes {
        seal_checked(blob::CHUNKS, hash, &listed(chunks))
    }

    pub fn parse_flat(hash: Hash, body: &[u8]) -> Result<Self> {
        let chunks = parse_listed(checked(hash, body)?);
        Ok(Self { chunks, subtrees: Vec::new(), pages: Vec::new() })
    }

    /// The content of each page.
    pub fn encode_pages(chunks: &[Chunk], subtrees: &[ChainingValue]) -> Vec<Bytes> {
        let mut all = listed(chunks);
        all.extend_from_slice(subtrees.as_flattened());
        all.chunks(PAGE_BYTES).map(|page| [PAGE_MARK, page].concat().into()).collect()
    }

    pub fn size(&self) -> u64 {
        self.chunks.last().map_or(0, |chunk| chunk.end)
    }
}

impl Content {
    pub(super) fn chunk_list(&self, stored: Stored) -> Result<ChunkList> {
        let list = self.open_chunk_list(stored.hash, Envelope::parse(self.fetch(stored.hash)?)?)?;
        if list.size() == stored.size { Ok(list) } else { Err(misfit()) }
    }

    /// Decodes the list in `envelope`, the blob stored under `hash`, and reads its pages if any.
    pub(super) fn open_chunk_list(&self, hash: Hash, envelope: Envelope) -> Result<ChunkList> {
        let Pages { size, keys } = match envelope {
            Envelope::Chunks(body) => return ChunkList::parse_flat(hash, &body),
            Envelope::Pages(body) => Pages::parse(hash, &body)?,
            _ => return Err(misfit()),
        };
        let mut all = Vec::new();
        for key in &keys {
            let page = self.whole(*key)?.bytes;
            let page = page.strip_prefix(PAGE_MARK).filter(|page| page.len() <= PAGE_BYTES);
            all.extend_from_slice(page.ok_or_else(misfit)?);
        }
        let state = hasher::covered(size).count_ones() as usize * size_of::<ChainingValue>();
        let length = all.len().checked_sub(state).filter(|length| length % LISTED_CHUNK == 0);
        let (listed, state) = all.split_at(length.ok_or_else(misfit)?);
        let subtrees = state.as_chunks::<32>().0.to_vec();
        let list = ChunkList { chunks: parse_listed(listed), subtrees, pages: keys };
        if list.size() == size { Ok(list) } else { Err(misfit()) }
    }
}

fn listed(chunks: &[Chunk]) -> Vec<u8> {
    let (mut list, mut start) = (Vec::with_capacity(chunks.len() * LISTED_CHUNK), 0);
    for chunk in chunks {
        list.extend_from_slice(chunk.hash.as_bytes());
        list.extend_from_slice(&((chunk.end - start) as u32).to_le_bytes());
        start = chunk.end;
    }
    list
}

fn parse_listed(list: &[u8]) -> Arc<[Chunk]> {
    let mut size = 0;
    let chunks = list.chunks_exact(LISTED_CHUNK).map(|mut listed| {
        let mut hash = [0; 32];
        listed.copy_to_slice(&mut hash);
        size += u64::from(listed.get_u32_le());
        Chunk { hash: Hash::from_bytes(hash), end: size }
    });
    chunks.collect()
}

/// Encodes `body` as a blob with a checksum. The blob's key is the hash of the whole file, which
/// could only be checked by reading every chunk. So the checksum is keyed with that hash, which
/// also detects a list that is stored under the wrong key.
fn seal_checked(encoding: u8, hash: Hash, body: &[u8]) -> Bytes {
    blob::seal(encoding, &[blake3::keyed_hash(hash.as_bytes(), body).as_bytes(), body])
}

/// Verifies the checksum that [`seal_checked`] added, and returns the bytes after it.
fn checked(hash: Hash, body: &[u8]) -> Result<&[u8]> {
    match body.split_first_chunk::<32>() {
        Some((check, rest)) if blake3::keyed_hash(hash.as_bytes(), rest) == *check => Ok(rest),
        _ => Err(Error::damaged("a list of chunks does not match its check")),
    }
}

fn misfit() -> Error {
    Error::damaged("a list of chunks does not match its file")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ErrorKind;
    use crate::storage::{Blob, MemoryStorage};

    #[test]
    fn a_list_of_several_pages_comes_back_and_is_bound_to_its_key() {
        let content = Content::new(Arc::new(MemoryStorage::default()));
        let put = |key, bytes| {
            let blob = Blob { key, bytes, overwrite: true, structural: true };
            content.storage.put_blobs(vec![blob]).unwrap();
            key
        };
        let chunk = |n: u64| Chunk { hash: Hash::of(&n.to_le_bytes()), end: n * 100_000 };
        let chunks: Vec<_> = (1..=15_000).map(chunk).collect();
        let (hash, size) = (Hash::of(b"a long file"), 1_500_000_000);
        let subtrees = vec![[7; 32]; hasher::covered(size).count_ones() as usize];
        let pages = ChunkList::encode_pages(&chunks, &subtrees);
        let keys = pages.iter().map(|page| put(Hash::of(page), blob::encode_plain(page))).collect();
        let encoded = Pages { size, keys }.encode(hash);

        let list = content.chunk_list(Stored { hash: put(hash, encoded.clone()), size }).unwrap();
        assert_eq!((&*list.chunks, list.subtrees, list.pages.len()), (&*chunks, subtrees, 2));
        assert!(content.chunk_list(Stored { hash, size: size + 1 }).is_err());
        let elsewhere = Stored { hash: put(Hash::of(b"another"), encoded), size };
        assert!(content.chunk_list(elsewhere).is_err());

        // A page is checked against its hash before any length in it is believed.
        let mut damaged = pages[0].to_vec();
        damaged[PAGE_MARK.len() + LISTED_CHUNK - 1] ^= 0xff;
        put(Hash::of(&pages[0]), blob::encode_plain(&damaged));
        let refusal = Content::new(content.storage.clone()).chunk_list(Stored { hash, size });
        assert_eq!(refusal.err().map(|error| error.kind()), Some(ErrorKind::Damaged));
    }
}
