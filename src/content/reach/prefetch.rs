//! Reads the blobs of a walk in batches, since each call to storage may cross a network.
//!
//! A walk, such as that of `gc` or `verify`, announces the keys that it expects to read. When it
//! reads a blob that is not in memory, the next expected blobs are fetched in the same call.

use std::collections::{BTreeSet, HashMap};

use bytes::Bytes;

use crate::content::envelope::Envelope;
use crate::content::{Content, Stored, WHOLE_BLOB_MAX};
use crate::model::{ErrorKind, Hash, Result};

const BATCH_KEYS: usize = 1024;
const BATCH_BYTES: u64 = 8 << 20;
/// The size that is assumed for a blob whose size is unknown.
pub(super) const GUESSED_SIZE: u64 = 128 << 10;
const BASES_AT_ONCE: usize = (BATCH_BYTES / GUESSED_SIZE) as usize;
/// What holding a blob costs beside its bytes.
const OVERHEAD: usize = 160;

#[derive(Default)]
pub(super) struct Prefetch {
    /// A stack: the last item is the next to be read.
    expected: Vec<Stored>,
    /// Once `recent` holds a batch's worth of bytes, it takes the place of `older`.
    recent: HashMap<Hash, Bytes>,
    recent_bytes: u64,
    older: HashMap<Hash, Bytes>,
}

impl Prefetch {
    /// Announces that `upcoming` will be read next, in this order, before any keys announced
    /// earlier.
    pub fn expect(&mut self, upcoming: impl Iterator<Item = Stored>) {
        let upcoming: Vec<_> =
            upcoming.filter(|stored| self.held(&stored.hash).is_none()).collect();
        self.expected.extend(upcoming.into_iter().rev());
    }

    /// The blob under `key`, possibly from an earlier batch. A new batch leaves out the expected
    /// keys for which `is_done` is true.
    pub fn fetch(
        &mut self,
        content: &Content,
        key: Hash,
        is_done: impl Fn(&Hash) -> bool,
    ) -> Result<Bytes> {
        if let Some(bytes) = self.held(&key) {
            return Ok(bytes.clone());
        }
        if self.recent_bytes >= BATCH_BYTES {
            (self.older, self.recent_bytes) = (std::mem::take(&mut self.recent), 0);
        }
        let (mut keys, mut size) = (BTreeSet::from([key]), 0);
        while keys.len() < BATCH_KEYS
            && size < BATCH_BYTES
            && let Some(next) = self.expected.pop()
        {
            if !is_done(&next.hash) && self.held(&next.hash).is_none() && keys.insert(next.hash) {
                size += next.size.min(WHOLE_BLOB_MAX as u64);
            }
        }
        let mut bases = self.load(content, Vec::from_iter(keys))?;
        while !bases.is_empty() && self.recent_bytes < 2 * BATCH_BYTES {
            let some = bases.split_off(bases.len().saturating_sub(BASES_AT_ONCE));
            // Queue the bases of these bases behind the rest, so that each call gets a full batch.
            bases = [self.load(content, some)?, bases].concat();
        }
        // If the batch did not bring the blob, read it alone to get the right error.
        self.held(&key).cloned().map_or_else(|| content.fetch(key), Ok)
    }

    /// The next read of `key` goes to storage.
    pub fn forget(&mut self, key: &Hash) {
        self.recent.remove(key);
        self.older.remove(key);
    }

    fn held(&self, key: &Hash) -> Option<&Bytes> {
        self.recent.get(key).or_else(|| self.older.get(key))
    }

    /// Fetches `keys`, and returns the keys of their delta bases that are not in memory yet.
    fn load(&mut self, content: &Content, keys: Vec<Hash>) -> Result<Vec<Hash>> {
        let fetched = match content.storage.get_blobs(&keys) {
            Err(error) if error.kind() == ErrorKind::Damaged => Vec::new(),
            fetched => fetched?,
        };
        let mut bases = BTreeSet::new();
        for (key, fetched) in keys.into_iter().zip(fetched) {
            let Ok(Some(bytes)) = fetched else { continue };
            bases.extend(Envelope::parse(bytes.clone()).ok().and_then(|blob| blob.base()));
            self.recent_bytes += (bytes.len() + OVERHEAD) as u64;
            self.recent.insert(key, bytes);
        }
        bases.retain(|base| self.held(base).is_none() && !content.cache.contains_key(base));
        Ok(Vec::from_iter(bases))
    }
}
