//! The process-wide cache of parsed documents, keyed by the content's hash, the result's type
//! and the options that it was read with.

use std::any::{Any, TypeId};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use quick_cache::unsync::Cache;

use super::Source;
use crate::model::{Error, ErrorKind, Hash, Result};

const CACHE_BYTES: u64 = 256 << 20;
const ENTRY_OVERHEAD_BYTES: usize = 1024;

type Key = (Hash, TypeId, String);
type Entry = (Arc<dyn Any + Send + Sync>, u64);

// One lock instead of a sharded cache, because a large document would not fit in one shard.
static CACHE: LazyLock<Mutex<Cache<Key, Entry, ByWeight>>> =
    LazyLock::new(|| Mutex::new(Cache::with_weighter(CACHE_BYTES, ByWeight)));

#[derive(Clone)]
struct ByWeight;

impl quick_cache::Weighter<Key, Entry> for ByWeight {
    fn weight(&self, _: &Key, entry: &Entry) -> u64 {
        entry.1
    }
}

pub(super) trait Weighed: Any + Send + Sync {
    /// About how many bytes of memory the value holds.
    fn weight(&self) -> usize;
}

impl<T: Weighed> Weighed for Result<T> {
    fn weight(&self) -> usize {
        self.as_ref().map_or(0, T::weight)
    }
}

/// Empties the cache, so that it holds nothing of content that was erased.
pub(crate) fn forget_all() {
    CACHE.lock().clear();
}

pub(super) fn cached<T: Weighed>(
    source: &dyn Source,
    options: impl std::fmt::Debug,
    work_out: impl FnOnce() -> Result<T>,
) -> Result<Arc<T>> {
    let Some(hash) = source.hash()? else { return work_out().map(Arc::new) };
    let key = (hash, TypeId::of::<T>(), format!("{options:?}"));
    let known = CACHE.lock().get(&key).and_then(|entry| Arc::clone(&entry.0).downcast().ok());
    if let Some(known) = known {
        return Ok(known);
    }
    let value = Arc::new(work_out()?);
    // On a backend without snapshots, the file may have changed while it was parsed.
    if source.hash()? != Some(hash) {
        return Err(Error::new(ErrorKind::Conflict, "it changed while being read; try again"));
    }
    let weight = (ENTRY_OVERHEAD_BYTES + value.weight()) as u64;
    CACHE.lock().insert(key, (value.clone(), weight));
    Ok(value)
}
