//! Stores deltas whole, so that a collection can remove their bases.

use std::sync::Arc;

use crate::content::{Reach, Reached, Sink, Stored};
use crate::model::{Error, Hash, Result};
use crate::storage::{Blob, Storage};

/// Writers on a directory wait while one batch is written.
const BATCH_BYTES: usize = 256 << 10;

/// Stores the content of each delta in `keys` whole, under the same key, and syncs.
pub(super) fn store_whole(storage: &Arc<dyn Storage>, mut keys: Vec<Hash>) -> Result<()> {
    keys.sort_unstable();
    let rewriter = Rewriter { storage: &**storage, keys: &keys, waiting: Vec::new(), bytes: 0 };
    let mut reach = Reach::new(storage.clone(), rewriter);
    reach.expect_keys(keys.iter().copied());
    for hash in keys.iter().copied() {
        // The real size is not needed: 0 will do for any content that fits in one blob.
        if !reach.content(Stored { hash, size: 0 })? {
            return Err(Error::damaged("content that was sound a moment ago cannot be read"));
        }
    }
    reach.sink.flush()?;
    storage.sync()
}

struct Rewriter<'a> {
    storage: &'a dyn Storage,
    /// Sorted, for binary search.
    keys: &'a [Hash],
    waiting: Vec<Blob>,
    bytes: usize,
}

impl Rewriter<'_> {
    fn flush(&mut self) -> Result<()> {
        self.bytes = 0;
        let blobs = std::mem::take(&mut self.waiting);
        if blobs.is_empty() { Ok(()) } else { self.storage.put_blobs(blobs).map(drop) }
    }
}

impl Sink for Rewriter<'_> {
    fn take(&mut self, reached: Reached) -> Result<()> {
        if self.keys.binary_search(&reached.blob.key).is_ok() {
            let blob = reached.without_base();
            self.bytes += blob.bytes.len();
            self.waiting.push(blob);
        }
        if self.bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }
}
