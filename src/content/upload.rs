//! Stores content ahead of its commit, in batches, so that memory stays bounded.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::chunk_list::{Chunk, ChunkList};
use super::delta::{Base, DeltaChain};
use super::{Cached, Content, Staged, Whole, blob};
use crate::model::{ErrorKind, Hash, Result};
use crate::storage::{Blob, Lease, Pin};

const BATCH_BYTES: usize = 2 << 20;
const BATCH_BLOBS: usize = 1024;
/// A smaller batch, such as an append's, is not worth waking other threads.
const PARALLEL_FROM: usize = 5;
/// Beyond this many keys, a repeated one is found in storage and verified, like any older content.
const KEYS_REMEMBERED: usize = 100_000;

/// Collects the content of one step. Any number of threads may add to it.
#[derive(Clone)]
pub(crate) struct Upload {
    pub(super) content: Content,
    state: Arc<Mutex<State>>,
    lease: Lease,
}

#[derive(Default)]
struct State {
    seen: HashSet<Hash>,
    /// The keys of each batch that has left.
    sent: Vec<Arc<[Hash]>>,
    /// What was stored before, and new content rests on.
    relied_on: HashSet<Hash>,
    batch: Vec<Waiting>,
    batch_bytes: usize,
}

impl State {
    fn take_batch(&mut self) -> Vec<Waiting> {
        self.sent.push(self.batch.iter().map(|waiting| waiting.key).collect());
        // Only between batches, so that none has a key twice.
        if self.seen.len() >= KEYS_REMEMBERED {
            self.seen.clear();
        }
        self.batch_bytes = 0;
        std::mem::take(&mut self.batch)
    }
}

#[derive(Clone)]
struct Waiting {
    key: Hash,
    bytes: Bytes,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    /// With what it may be stored as a delta of.
    Content(Option<Base>),
    /// The encoded blob that leads to these chunks.
    List(Arc<[Chunk]>),
}

impl Waiting {
    fn base(&self) -> Option<Base> {
        if let Kind::Content(base) = self.kind { base } else { None }
    }
}

/// A blob to store and, for a delta, what the cache may then hold.
type Prepared = (Blob, Option<Whole>);

impl Content {
    pub fn upload(&self) -> Upload {
        Upload { content: self.clone(), state: Arc::default(), lease: Lease::new(&self.storage) }
    }
}

impl Upload {
    /// Stores what is still waiting, and returns what the commit must find in storage.
    pub fn finish(self) -> Result<Staged> {
        let batch = self.state.lock().take_batch();
        self.send(batch)?;
        let State { mut sent, relied_on, .. } = std::mem::take(&mut *self.state.lock());
        sent.push(relied_on.into_iter().collect());
        Ok(Staged::needing(sent, self.lease))
    }

    /// Adds content that fits one blob. It may be stored as a delta of the content `replaced`.
    pub(super) fn add_whole(&self, key: Hash, bytes: Bytes, replaced: Option<Hash>) -> Result<()> {
        let base = replaced.and_then(|replaced| self.content.base_after(replaced, &bytes));
        self.queue(Waiting { key, bytes, kind: Kind::Content(base) })
    }

    pub(super) fn add_list(&self, key: Hash, bytes: Bytes, chunks: Arc<[Chunk]>) -> Result<()> {
        self.queue(Waiting { key, bytes, kind: Kind::List(chunks) })
    }

    /// Makes the commit fail if `key` has been collected.
    pub(super) fn rely_on(&self, key: Hash) {
        self.state.lock().relied_on.insert(key);
    }

    fn queue(&self, waiting: Waiting) -> Result<()> {
        let mut state = self.state.lock();
        if !state.seen.insert(waiting.key) {
            return Ok(());
        }
        state.batch_bytes += waiting.bytes.len();
        state.batch.push(waiting);
        if state.batch_bytes < BATCH_BYTES && state.batch.len() < BATCH_BLOBS {
            return Ok(());
        }
        let batch = state.take_batch();
        drop(state);
        self.send(batch)
    }

    fn send(&self, mut batch: Vec<Waiting>) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let keys: Vec<_> = batch.iter().map(|waiting| waiting.key).collect();
        // A base is pinned before it is checked, so it is still there when its delta is stored.
        let bases = batch.iter().filter_map(Waiting::base).map(|base| base.key);
        self.lease.pin(keys.iter().copied().chain(bases).map(Pin::Blob))?;
        let work: Vec<_> =
            batch.iter().cloned().zip(self.content.storage.get_blobs(&keys)?).collect();
        let prepare = |(waiting, held)| self.unless_intact(waiting, held).transpose();
        // On rayon's threads the cores are busy already, and stolen work would pile up batches.
        let prepared: Result<Vec<_>> = match rayon::current_thread_index() {
            None if work.len() >= PARALLEL_FROM => {
                work.into_par_iter().filter_map(prepare).collect()
            }
            _ => work.into_iter().filter_map(prepare).collect(),
        };
        let (mut blobs, mut deltas) = (Vec::new(), Vec::new());
        for (blob, whole) in prepared? {
            deltas.extend(whole.map(|whole| (blob.key, whole)));
            blobs.push(blob);
        }
        if blobs.is_empty() {
            return Ok(());
        }
        // A key that was taken since it was looked at may hold a placeholder, so it is checked again.
        let taken: HashSet<_> = self.content.storage.put_blobs(blobs)?.into_iter().collect();
        // The next version is likely to change the same chunk.
        for (key, whole) in deltas.into_iter().filter(|(key, _)| !taken.contains(key)) {
            self.content.cache.insert(key, Cached::Whole(whole));
        }
        batch.retain(|waiting| taken.contains(&waiting.key));
        self.send(batch)
    }

    /// What to store, or `None` if storage holds a sound copy. A damaged copy is replaced by one
    /// that rests on nothing new. Format 1 has that form too, and mending upgrades no store.
    fn unless_intact(
        &self,
        waiting: Waiting,
        held: Result<Option<Bytes>>,
    ) -> Result<Option<Prepared>> {
        let Waiting { key, bytes, kind } = waiting;
        // `None` if the key is free, and otherwise whether it holds a sound copy.
        let is_sound = held.and_then(|held| match (held, &kind) {
            (None, _) => Ok(None),
            (Some(held), Kind::Content(_)) => self.content.decode(key, held).map(|_| Some(true)),
            (Some(held), Kind::List(chunks)) => {
                Ok(Some(held == bytes || held == ChunkList::encode_flat(key, chunks)))
            }
        });
        let overwrite = match is_sound {
            Ok(Some(true)) => return Ok(None),
            Ok(None) => false,
            Ok(Some(false)) => true,
            Err(error) if error.kind() == ErrorKind::Damaged => true,
            Err(error) => return Err(error),
        };
        let structural = matches!(kind, Kind::List(_)) || blob::is_page(&bytes);
        let (bytes, whole) = match kind {
            Kind::List(chunks) if overwrite => (ChunkList::encode_flat(key, &chunks), None),
            Kind::List(_) => (bytes, None),
            Kind::Content(base) => {
                match base.filter(|_| !overwrite).and_then(|base| self.as_delta(key, &bytes, base))
                {
                    // A copy, because a chunk is a view of a larger buffer.
                    Some((delta, chain)) => {
                        (delta, Some(Whole { bytes: Bytes::copy_from_slice(&bytes), chain }))
                    }
                    None => (blob::encode_plain(&bytes), None),
                }
            }
        };
        Ok(Some((Blob { key, bytes, overwrite, structural }, whole)))
    }

    fn as_delta(&self, key: Hash, bytes: &[u8], base: Base) -> Option<(Bytes, DeltaChain)> {
        self.content.as_delta(key, bytes, base).inspect(|_| self.rely_on(base.key))
    }
}
