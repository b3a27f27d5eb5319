//! How content is kept: compressed, chunked or as a delta, verified on every read, and cached.
//!
//! Start with [`Content`], which reads blobs. `staged.rs` and `upload.rs` write them, and
//! `writer.rs` cuts large files into chunks. [`Tree`] is the
//! ordered map that snapshots are made of, and [`Files`] is such a tree seen as paths. [`Reach`]
//! follows all of these down to their blobs, for a verify, a backup or a collection.

mod ahead;
mod blob;
mod chunk_list;
mod chunks;
mod delta;
mod envelope;
mod files;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod hasher;
mod reach;
mod reads;
mod resolve;
mod staged;
mod tree;
mod tree_diff;
mod tree_save;
mod tree_search;
mod upload;
mod writer;

use std::any::Any;
use std::sync::Arc;

use bytes::Bytes;
use quick_cache::sync::Cache;

pub(crate) use crate::model::{Difference, SavedFiles};
use crate::model::{Entry, Error, Hash, Pinned, Result};
use crate::storage::Storage;
use blob::Domain;
pub(crate) use blob::placeholder;
pub(crate) use chunks::Layout;
use delta::DeltaChain;
use envelope::Envelope;
pub(crate) use files::{Files, Shown};
pub(crate) use reach::{KeyFlags, Met, Reach, Reached, Sink, salvage, unless_damaged};
pub(crate) use resolve::Follow;
pub(crate) use staged::Staged;
pub(crate) use tree::Tree;
pub(crate) use tree_search::TreeSearch;
pub(crate) use upload::Upload;

/// The most that one content blob holds. Longer content is cut into chunks.
pub(crate) const WHOLE_BLOB_MAX: usize = 1 << 20;

const CACHE_BYTES: u64 = 64 << 20;
const ONE_PASS_CACHE_BYTES: u64 = 4 << 20;

/// Content's identity.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stored {
    pub hash: Hash,
    pub size: u64,
}

impl Stored {
    pub fn of(bytes: &[u8]) -> Self {
        Self { hash: Hash::of(bytes), size: bytes.len() as u64 }
    }

    fn is_chunked(self) -> bool {
        self.size > WHOLE_BLOB_MAX as u64
    }
}

impl From<&Entry> for Stored {
    fn from(entry: &Entry) -> Self {
        Self { hash: entry.hash, size: entry.size }
    }
}

impl From<&Pinned> for Stored {
    fn from(pinned: &Pinned) -> Self {
        Self { hash: pinned.hash, size: pinned.size }
    }
}

/// Reads and prepares the blobs of one store.
#[derive(Clone)]
pub(crate) struct Content {
    storage: Arc<dyn Storage>,
    cache: Arc<Cache<Hash, Cached, ByWeight>>,
    /// What a draft has written and not yet committed. Only that draft sees it.
    unsaved: rpds::RedBlackTreeMapSync<Hash, Unsaved>,
}

#[derive(Clone)]
struct Unsaved {
    bytes: Bytes,
    /// The content that this replaces, as a base for a delta.
    earlier: Option<Stored>,
}

/// Verified content, with the chain of deltas that it was built from.
#[derive(Clone)]
struct Whole {
    bytes: Bytes,
    chain: DeltaChain,
}

#[derive(Clone)]
enum Cached {
    Whole(Whole),
    Node { node: Arc<dyn Any + Send + Sync>, weight: usize },
}

#[derive(Clone)]
struct ByWeight;

impl quick_cache::Weighter<Hash, Cached> for ByWeight {
    fn weight(&self, _: &Hash, cached: &Cached) -> u64 {
        // The cache's own slots, and the allocator's rounding of three small allocations.
        const OVERHEAD: usize = 512;
        let weight = match cached {
            Cached::Whole(whole) => whole.bytes.len() + whole.chain.weight(),
            Cached::Node { weight, .. } => *weight,
        };
        (weight + OVERHEAD) as u64
    }
}

impl Content {
    pub fn new(storage: Arc<dyn Storage>) -> Self {
        let cache = Arc::new(Cache::with_weighter(4096, CACHE_BYTES, ByWeight));
        Self { storage, cache, unsaved: rpds::RedBlackTreeMap::new_sync() }
    }

    /// A handle with a small cache of its own, for work that goes through more tree nodes than are
    /// worth keeping.
    pub fn for_one_pass(&self) -> Self {
        let cache = Arc::new(Cache::with_weighter(256, ONE_PASS_CACHE_BYTES, ByWeight));
        Self { cache, ..self.clone() }
    }

    pub fn storage(&self) -> &Arc<dyn Storage> {
        &self.storage
    }

    /// All of an entry's content.
    pub fn read(&self, entry: &Entry) -> Result<Bytes> {
        self.read_stored(entry.into())
    }

    pub fn read_stored(&self, stored: Stored) -> Result<Bytes> {
        if stored.is_chunked() {
            return self.read_range(&self.layout(stored)?, 0..stored.size);
        }
        match self.unsaved.get(&stored.hash) {
            Some(unsaved) => Ok(unsaved.bytes.clone()),
            None => self.whole(stored.hash).map(|whole| whole.bytes),
        }
    }

    /// Content that was verified and is still in the cache.
    pub fn cached(&self, hash: Hash) -> Option<Bytes> {
        match self.cache.get(&hash)? {
            Cached::Whole(whole) => Some(whole.bytes),
            Cached::Node { .. } => None,
        }
    }

    /// Whether the loss of the blob under `key` has been accepted.
    pub fn is_lost(&self, key: Hash) -> Result<bool> {
        Ok(unless_damaged(self.fetch(key))? == Some(placeholder(key)))
    }

    /// Makes `bytes` readable through this handle until a commit saves them.
    fn hold(&mut self, hash: Hash, bytes: Bytes, earlier: Option<Stored>) {
        self.unsaved.insert_mut(hash, Unsaved { bytes, earlier });
    }

    fn whole(&self, hash: Hash) -> Result<Whole> {
        if let Some(Cached::Whole(whole)) = self.cache.get(&hash) {
            return Ok(whole);
        }
        let whole = self.decode(hash, self.fetch(hash)?)?;
        self.cache.insert(hash, Cached::Whole(whole.clone()));
        Ok(whole)
    }

    fn fetch(&self, key: Hash) -> Result<Bytes> {
        present(self.storage.get_blobs(&[key])?.pop().unwrap_or(Ok(None)))
    }

    /// Rebuilds and verifies content from what storage holds, past the cache.
    fn decode(&self, hash: Hash, stored: Bytes) -> Result<Whole> {
        let (mut deltas, mut missed) = (Vec::new(), None);
        let mut restarts = 0..delta::LONGEST_CHAIN;
        let (mut key, mut envelope) = (hash, Envelope::parse(stored)?);
        while let Envelope::Delta(delta) = envelope {
            if deltas.len() >= delta::LONGEST_CHAIN {
                return Err(Error::damaged("a chain of deltas does not end"));
            }
            let base = delta.base;
            deltas.push((key, delta));
            (key, envelope) = match self.fetch(base) {
                // A collection stores a delta whole before it removes the base, so start again.
                Err(_) if missed.replace(base) != Some(base) && restarts.next().is_some() => {
                    deltas.clear();
                    (hash, Envelope::parse(self.fetch(hash)?)?)
                }
                fetched => (base, Envelope::parse(fetched?)?),
            };
        }
        let mut whole = Whole { bytes: envelope.plain()?, chain: DeltaChain::start(key) };
        for (key, delta) in deltas.into_iter().rev() {
            let chain = whole.chain.then(key, delta.generation);
            whole = Whole { bytes: delta.apply(&whole.bytes)?, chain };
        }
        Domain::Content.verify(hash, &whole.bytes)?;
        Ok(whole)
    }
}

/// A blob that a record names must exist.
fn present(fetched: Result<Option<Bytes>>) -> Result<Bytes> {
    fetched?.ok_or_else(|| Error::damaged("stored content is missing"))
}
