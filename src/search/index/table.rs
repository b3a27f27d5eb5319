//! Values by hash, in memory and in a directory of segments. It may lose any of them at any time.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::Cache;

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
}

impl Table {
    pub fn new(spec: TableSpec, index_dir: Option<PathBuf>) -> Arc<Self> {
        // The fewer items it expects, the fewer shards it has, and the larger a value may be.
        let items = if spec.is_costly { 256 } else { 4096 };
        let memory = Cache::with_weighter(items, spec.memory_bytes, ByWeight);
        let dirs = index_dir.map(|dir| [dir.clone(), dir.join(spec.folder)]);
        Arc::new(Self { spec, memory, dirs })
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

    pub fn get(&self, key: &Hash) -> Option<Value> {
        self.in_memory(key).or_else(|| {
            let [_, dir] = self.table.dirs.as_ref()?;
            let open = || segment_dir::open_all(dir, self.table.spec.seed);
            let value = self.segments.get_or_init(open).iter().find_map(|s| s.get(key))?;
            self.table.memory.insert(*key, value.clone());
            Some(value)
        })
    }

    pub fn get_or_add(&self, key: Hash, make: impl FnOnce() -> Result<Value>) -> Result<Value> {
        self.get(&key).map_or_else(|| make().inspect(|value| self.add(key, value.clone())), Ok)
    }

    pub fn add(&self, key: Hash, value: Value) {
        // Another file of this search may have had the same content.
        if self.table.memory.contains_key(&key) {
            return;
        }
        self.table.memory.insert(key, value.clone());
        if self.table.dirs.is_some() && value.len() <= LARGEST_VALUE {
            let mut unsaved = self.unsaved.lock();
            unsaved.weight += weight(&value);
            unsaved.values.push((key, value));
            self.save(&mut unsaved, MAX_UNSAVED);
        }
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
        self.save(&mut self.unsaved.lock(), if self.table.spec.is_costly { 1 } else { MIN_SAVED });
    }
}
