//! Values by hash, in memory and in a directory of segments. It may lose any of them at any time.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use rayon::prelude::*;

use super::segment::{LARGEST_VALUE, Segment, Value};
use super::segment_dir::{self, SegmentDir};
use crate::model::{Hash, Result};

/// What holding a value costs beside its bytes.
const OVERHEAD: usize = 160;
/// A search saves its new values whenever they weigh this much,
const MAX_UNSAVED: usize = 8 << 20;
/// and at its end, unless they are so few that building them again is as quick.
const MIN_SAVED: usize = 8 << 10;
/// How long a collection, or a search with costly values, waits for another that is saving.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// Says whether the searched files are still in the store. A collection that begins after its
/// answer sees what is then saved, so no value outlives its content.
pub(super) type MaySave = Arc<dyn Fn() -> bool + Send + Sync>;

#[derive(Clone)]
struct ByWeight;

fn weight(value: &Value) -> usize {
    value.len() + OVERHEAD
}

impl quick_cache::Weighter<Hash, Value> for ByWeight {
    fn weight(&self, _: &Hash, value: &Value) -> u64 {
        weight(value) as u64
    }
}

pub(super) struct TableSpec {
    /// Its folder within the index's; empty for that itself.
    pub folder: &'static str,
    pub memory_bytes: u64,
    /// Whether even one value is worth saving, and worth a wait.
    pub is_costly: bool,
    /// Values that were saved with another seed fail their checks.
    pub seed: u64,
}

pub(super) struct Table {
    spec: TableSpec,
    memory: Cache<Hash, Value, ByWeight>,
    /// The index's directory, and its own.
    dirs: Option<[PathBuf; 2]>,
    has_had_a_pass: AtomicBool,
}

impl Table {
    pub fn new(spec: TableSpec, index_dir: Option<PathBuf>) -> Arc<Self> {
        // The fewer items it expects, the fewer shards it has, and the larger a value may be.
        let items = if spec.is_costly { 256 } else { 4096 };
        let memory = Cache::with_weighter(items, spec.memory_bytes, ByWeight);
        let dirs = index_dir.map(|dir| [dir.clone(), dir.join(spec.folder)]);
        Arc::new(Self { spec, memory, dirs, has_had_a_pass: AtomicBool::new(false) })
    }

    /// Keeps searches from saving until the result is dropped.
    pub fn lock(&self) -> io::Result<Locked<'_>> {
        let dir = self.dirs.as_ref().map(|[_, dir]| dir).filter(|dir| dir.is_dir());
        let dir = dir.map(|dir| SegmentDir::lock(dir, self.spec.seed, LOCK_TIMEOUT)).transpose()?;
        Ok(Locked { table: self, dir })
    }
}

pub(super) struct Locked<'a> {
    table: &'a Table,
    dir: Option<SegmentDir<'a>>,
}

impl Locked<'_> {
    pub fn is_empty(&self) -> bool {
        self.dir.is_none() && self.table.memory.is_empty()
    }

    pub fn retain(&self, keep: impl Fn(&Hash, &Value) -> bool) -> io::Result<()> {
        self.table.memory.retain(&keep);
        self.dir.as_ref().map_or(Ok(()), |dir| dir.retain(keep))
    }
}

/// One search's use of a [`Table`].
pub(in crate::search) struct Lookup {
    table: Arc<Table>,
    may_save: MaySave,
    segments: OnceLock<Vec<Segment>>,
    unsaved: Mutex<Unsaved>,
}

#[derive(Default)]
struct Unsaved {
    values: Vec<(Hash, Value)>,
    weight: usize,
}

impl Lookup {
    pub(super) fn new(table: &Arc<Table>, may_save: &MaySave) -> Self {
        let (table, may_save) = (table.clone(), may_save.clone());
        Self { table, may_save, segments: OnceLock::new(), unsaved: Mutex::default() }
    }

    pub fn in_memory(&self, key: &Hash) -> Option<Value> {
        self.table.memory.get(key)
    }

    pub fn is_in_memory(&self, key: &Hash) -> bool {
        self.table.memory.contains_key(key)
    }

    pub fn get(&self, key: &Hash) -> Option<Value> {
        self.in_memory(key).or_else(|| {
            let value = self.segments().iter().find_map(|segment| segment.get(key))?;
            self.table.memory.insert(*key, value.clone());
            Some(value)
        })
    }

    /// The segments as they were when this search first needed one.
    fn segments(&self) -> &[Segment] {
        let Some([_, dir]) = &self.table.dirs else { return &[] };
        self.segments.get_or_init(|| segment_dir::open_all(dir, self.table.spec.seed))
    }

    pub fn is_saved(&self, key: &Hash) -> bool {
        self.segments().iter().any(|segment| segment.get(key).is_some())
    }

    pub(super) fn saved_bytes(&self) -> u64 {
        self.segments().iter().map(Segment::bytes).sum()
    }

    /// The digest of every saved value, from one pass over the segments on all cores.
    ///
    /// Most processes search only once, so the values are kept in memory from the second pass on, and
    /// only if they all fit.
    pub(super) fn digest_saved<T: Send>(
        &self,
        digest: impl Fn(&[u8]) -> T + Sync,
    ) -> HashMap<Hash, T> {
        let Table { spec, memory, has_had_a_pass, .. } = &*self.table;
        let count: usize = self.segments().iter().map(Segment::count).sum();
        let fits = self.saved_bytes() + (count * OVERHEAD) as u64 <= spec.memory_bytes;
        let keeps = has_had_a_pass.swap(true, Ordering::Relaxed) && fits;
        let visit = |key: Hash, value: &[u8]| {
            if keeps && !memory.contains_key(&key) {
                memory.insert(key, value.into());
            }
            (key, digest(value))
        };
        let parts: Vec<_> =
            self.segments().par_iter().flat_map(|segment| segment.map_all(&visit)).collect();
        let mut all = HashMap::with_capacity(parts.iter().map(Vec::len).sum());
        parts.into_iter().for_each(|part| all.extend(part));
        all
    }

    pub fn get_or_add(&self, key: Hash, make: impl FnOnce() -> Result<Value>) -> Result<Value> {
        self.get(&key).map_or_else(|| make().inspect(|value| self.add(key, value.clone())), Ok)
    }

    pub fn add(&self, key: Hash, value: Value) {
        // Another file of this search may have had the same content.
        if !self.is_in_memory(&key) {
            self.table.memory.insert(key, value.clone());
            self.add_to_disk(key, value);
        }
    }

    /// For a value that this process may never need.
    pub fn add_to_disk(&self, key: Hash, value: Value) {
        if self.table.dirs.is_some() && value.len() <= LARGEST_VALUE {
            let mut unsaved = self.unsaved.lock();
            unsaved.weight += weight(&value);
            unsaved.values.push((key, value));
            self.save(&mut unsaved, MAX_UNSAVED);
        }
    }

    /// Saves the new values, if they are worth it.
    pub fn flush(&self) {
        self.save(&mut self.unsaved.lock(), if self.table.spec.is_costly { 1 } else { MIN_SAVED });
    }

    pub fn forget_unsaved(&self) {
        *self.unsaved.lock() = Unsaved::default();
    }

    /// Failure costs only a later search's time.
    fn save(&self, unsaved: &mut Unsaved, from_weight: usize) {
        let Table { spec, dirs, .. } = &*self.table;
        let Some(dirs) = dirs.as_ref().filter(|_| unsaved.weight >= from_weight) else { return };
        let Unsaved { values, .. } = std::mem::take(unsaved);
        // Asked first so as to create nothing in vain, and again once no collection can pass.
        if !(self.may_save)() {
            return;
        }
        dirs.iter().for_each(|dir| segment_dir::create(dir));
        let timeout = if spec.is_costly { LOCK_TIMEOUT } else { Duration::ZERO };
        if let Err(error) = SegmentDir::lock(&dirs[1], spec.seed, timeout)
            .and_then(|locked| if (self.may_save)() { locked.add(values) } else { Ok(()) })
        {
            tracing::debug!(%error, "part of the search index was not saved");
        }
    }
}

impl Drop for Lookup {
    fn drop(&mut self) {
        self.flush();
    }
}
