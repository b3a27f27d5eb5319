//! The filters of a store's contents: a cache that searches fill, and that may be lost at any time.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::Cache;

use super::filter::Filter;
use super::segment::Segment;
use super::segment_dir::{self, SegmentDir};
use crate::model::{Error, Hash, Result};
use crate::storage::disk::FILTERS;

const MEMORY_BYTES: u64 = 64 << 20;
/// What holding a filter costs beside its bytes.
const OVERHEAD: usize = 160;
/// A search saves its new filters whenever they weigh this much,
const MAX_UNSAVED: usize = 8 << 20;
/// and at its end, unless they are so few that building them again is as quick.
const MIN_SAVED: usize = 8 << 10;
/// How long a collection waits for a search that is saving.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
struct ByWeight;

fn weight(filter: &Filter) -> usize {
    filter.as_bytes().len() + OVERHEAD
}

impl quick_cache::Weighter<Hash, Filter> for ByWeight {
    fn weight(&self, _: &Hash, filter: &Filter) -> u64 {
        weight(filter) as u64
    }
}

pub(crate) struct Index {
    memory: Cache<Hash, Filter, ByWeight>,
    dir: Option<PathBuf>,
}

impl Index {
    /// Without the directory of a store, filters stay in memory.
    pub fn new(store: Option<&Path>) -> Self {
        let memory = Cache::with_weighter(4096, MEMORY_BYTES, ByWeight);
        Self { memory, dir: store.map(|store| store.join(FILTERS)) }
    }

    /// Drops the filter of all content that is not stored. `stored` is asked only if there are any.
    pub fn retain<F: Fn(&Hash) -> bool>(&self, stored: impl FnOnce() -> Result<F>) -> Result<()> {
        let failed = |error: io::Error| Error::storage("remove unused search filters", &error);
        let dir = self.dir.as_deref().filter(|dir| dir.is_dir());
        let locked =
            dir.map(|dir| SegmentDir::lock(dir, LOCK_TIMEOUT)).transpose().map_err(failed)?;
        if locked.is_none() && self.memory.is_empty() {
            return Ok(());
        }
        let is_stored = stored()?;
        self.memory.retain(|key, _| is_stored(key));
        locked.map_or(Ok(()), |locked| locked.retain(is_stored).map_err(failed))
    }
}

/// One search's use of an [`Index`].
pub(crate) struct Filters<'a> {
    index: &'a Index,
    may_save: &'a (dyn Fn() -> bool + Sync),
    segments: OnceLock<Vec<Segment>>,
    unsaved: Mutex<Unsaved>,
}

#[derive(Default)]
struct Unsaved {
    filters: Vec<(Hash, Filter)>,
    weight: usize,
}

impl<'a> Filters<'a> {
    /// `may_save` says whether the searched files are still in the store. A collection that begins
    /// after its answer sees what is then saved, so no filter outlives its content.
    pub fn new(index: &'a Index, may_save: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { index, may_save, segments: OnceLock::new(), unsaved: Mutex::default() }
    }

    pub(super) fn in_memory(&self, key: &Hash) -> Option<Filter> {
        self.index.memory.get(key)
    }

    pub(super) fn load(&self, key: &Hash) -> Option<Filter> {
        let dir = self.index.dir.as_deref()?;
        let segments = self.segments.get_or_init(|| segment_dir::open_all(dir));
        let filter = segments.iter().find_map(|segment| segment.get(key))?;
        self.index.memory.insert(*key, filter.clone());
        Some(filter)
    }

    pub(super) fn add(&self, key: Hash, filter: Filter) {
        // Another file of this search may have had the same content.
        if self.index.memory.contains_key(&key) {
            return;
        }
        self.index.memory.insert(key, filter.clone());
        if self.index.dir.is_some() {
            let mut unsaved = self.unsaved.lock();
            unsaved.weight += weight(&filter);
            unsaved.filters.push((key, filter));
            self.save(&mut unsaved, MAX_UNSAVED);
        }
    }

    /// Failure costs only a later search's time.
    fn save(&self, unsaved: &mut Unsaved, from_weight: usize) {
        let Some(dir) = self.index.dir.as_deref().filter(|_| unsaved.weight >= from_weight) else {
            return;
        };
        let Unsaved { filters, .. } = std::mem::take(unsaved);
        // Asked first so as to create nothing in vain, and again once no collection can pass.
        if (self.may_save)()
            && let Err(error) = SegmentDir::create(dir)
                .and_then(|locked| if (self.may_save)() { locked.add(filters) } else { Ok(()) })
        {
            tracing::debug!(%error, "search filters were not saved");
        }
    }
}

impl Drop for Filters<'_> {
    fn drop(&mut self) {
        self.save(&mut self.unsaved.lock(), MIN_SAVED);
    }
}
