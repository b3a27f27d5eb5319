//! Storage in a directory: append-only packs that hold everything, indexed by sled.
//!
//! Start with [`DiskStorage`], then `writer.rs`. `pack/` holds the data, `index/` finds it, and
//! `upkeep/` checks and compacts it. `docs/reference/format.md` describes the files, and what a
//! crash at each step leaves.

mod directory;
mod envelope;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod group;
mod index;
mod manifest;
mod ownership;
mod pack;
#[cfg(test)]
pub(crate) mod simulated;
#[cfg(test)]
mod tests;
mod upkeep;
mod vfs;
mod writer;

use std::collections::HashMap;
use std::io;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use parking_lot::{Mutex, RwLock};

use self::directory::{Directory, Lock, PacksDir};
pub(crate) use self::directory::{FILTERS, FOLDERS, SOCKET, WORKDIRS};
use self::group::Group;
use self::index::current::{Index, Lookup};
use self::index::marker::Marker;
#[cfg(feature = "cli")]
pub(crate) use self::index::replay::observe_rebuilds;
use self::manifest::Manifest;
pub(crate) use self::ownership::{give_all_to_owner, give_to_store_owner};
use self::pack::frame::{Location, Position};
use self::pack::packs::Packs;
use self::pack::tail::Tail;
use self::vfs::OsVfs;
use self::writer::{Prepared, Writer};
use super::{
    Blob, Checked, Commit, Coordinator, GcRequest, Head, Holder, Outcome, Pins, Reply, Storage,
};
use crate::model::{Error, ErrorKind, Hash, Namespace, Result};

/// Whether `dir` holds a store. Changes nothing.
///
/// A folder that holds other things, or a store of a newer format, is an error.
pub(crate) fn exists(dir: &Path) -> Result<bool> {
    Ok(Manifest::load(&Directory::new(Arc::new(OsVfs), dir)?)?.is_some())
}

/// Whether any directory at all is a store, even a damaged or newer one. Cheap for most.
pub(crate) fn is_store(dir: &Path) -> bool {
    dir.join(directory::PACKS).is_dir()
        && dir.join(directory::MANIFEST).is_file()
        && exists(dir).unwrap_or_else(|e| e.kind() != ErrorKind::InvalidInput)
}

/// A store's directory, held by this process alone until it is dropped.
pub(crate) struct DiskStorage {
    coordinator: Coordinator,
    packs: Arc<Packs>,
    packs_dir: PacksDir,
    /// Held while packs are checked or compacted, and taken before `tail`.
    upkeep: Mutex<()>,
    /// Taken before `index` by whoever takes both.
    tail: Mutex<Tail>,
    index: RwLock<Index>,
    commits: Group<Prepared, Result<Outcome>>,
    /// Tells compaction that writers are about.
    commits_received: AtomicU64,
    /// Last, so that it is released after everything else has closed.
    _lock: Lock,
}

/// The right to open a store: its lock.
pub(crate) struct Locked {
    dir: Directory,
    lock: Lock,
}

/// Takes the lock of the store in `dir`, making the directory if need be. `None` if it is taken.
pub(crate) fn try_lock(dir: &Path) -> Result<Option<Locked>> {
    Locked::try_take(Directory::new(Arc::new(OsVfs), dir)?)
}

/// Makes the store in `dir` open again after it lost its manifest or its open pack.
pub(crate) fn salvage(dir: &Path) -> Result<()> {
    upkeep::salvage::salvage(&Directory::new(Arc::new(OsVfs), dir)?)
}

/// The process that took the store's lock last.
pub(crate) fn lock_holder(dir: &Path) -> Option<u32> {
    Directory::new(Arc::new(OsVfs), dir).ok()?.lock_holder()
}

impl Locked {
    fn try_take(dir: Directory) -> Result<Option<Self>> {
        // Looked at before the lock file is made, so that a refused folder stays untouched.
        let exists = Manifest::load(&dir)?.is_some();
        if !exists {
            dir.vfs.create_dir(&dir.root).map_err(|e| dir.error("create", &e))?;
        }
        match dir.try_lock() {
            Ok(lock) => Ok(lock.map(|lock| Self { dir, lock })),
            Err(e) if exists && forbids_writing(&e) => {
                let lock = dir.lock_for_reading().map_err(|e| dir.error("lock", &e))?;
                Ok(Some(Self { dir: dir.into_read_only(&e), lock }))
            }
            Err(e) => Err(dir.error("lock", &e)),
        }
    }

    /// Whether the store can only be read. Other readers may then hold the lock too.
    pub fn is_read_only(&self) -> bool {
        self.dir.is_read_only()
    }

    /// Opens the store, creating it if there is none.
    pub fn open(self) -> Result<DiskStorage> {
        DiskStorage::recover(self)
    }
}

fn forbids_writing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::PermissionDenied)
}

#[cfg(test)]
impl DiskStorage {
    pub fn open(dir: &Path) -> Result<Self> {
        try_lock(dir)?
            .ok_or_else(|| Error::new(ErrorKind::Unavailable, "the store is locked"))?
            .open()
    }

    fn try_open_in(dir: Directory) -> Result<Option<Self>> {
        Locked::try_take(dir)?.map(Locked::open).transpose()
    }
}

impl DiskStorage {
    fn recover(Locked { dir, lock }: Locked) -> Result<Self> {
        let manifest = Manifest::load(&dir)?.map_or_else(|| Manifest::create(&dir), Ok)?;
        let marker = Marker::load(&dir, manifest.store_id);
        if marker.as_ref().is_some_and(|marker| marker.progress.generation > manifest.generation) {
            let shown = dir.shown();
            let message = format!("the manifest of the store {shown} is older than its index");
            return Err(Error::new(ErrorKind::Damaged, message + "; run `cairn repair`"));
        }
        if manifest.generation > 1
            && marker.as_ref().is_none_or(|m| m.progress.generation < manifest.generation)
        {
            // The last owner may have died before this manifest's name was durable.
            dir.vfs.sync_dir(&dir.root).map_err(|e| dir.error("recover", &e))?;
        }
        let reached = marker.as_ref().map_or(Position::default(), |m| m.progress.position);
        let packs = Arc::new(Packs::new(dir, manifest.store_id));
        let tail = Tail::recover(packs.clone(), manifest, reached)?;
        let index = RwLock::new(index::replay::open_index(&packs, &tail, marker)?);
        let packs_dir = packs.dir.open_packs();
        Ok(Self {
            packs_dir: packs_dir.map_err(|e| packs.dir.error("open", &e))?,
            packs,
            upkeep: Mutex::new(()),
            tail: Mutex::new(tail),
            index,
            coordinator: Coordinator::default(),
            commits: Group::new(),
            commits_received: AtomicU64::new(0),
            _lock: lock,
        })
    }

    /// Whether the store has been moved, removed or replaced, as by a restore, since it was opened.
    /// Writes would then go to files that no later process will see.
    pub fn is_displaced(&self) -> bool {
        self.packs_dir.is_displaced()
    }

    fn writer(&self) -> Writer<'_> {
        Writer { tail: self.tail.lock(), packs: &self.packs, index: &self.index }
    }

    /// Asks the index. Only if it is at fault, or must open sled, does this wait for the writer.
    fn lookup<T>(&self, ask: impl Fn(&Index) -> Lookup<T>) -> Result<T> {
        let answer = ask(&self.index.read());
        answer.unwrap_or_else(|_| {
            // The index at its path belongs to another store.
            if self.is_displaced() {
                let message = "the store was moved or replaced while it was being read; try again";
                return Err(Error::new(ErrorKind::Unavailable, message));
            }
            self.writer().lookup(ask)
        })
    }

    /// Where the blobs to remove are. Writers go on meanwhile, and the caller keeps compaction out.
    fn locate(&self, keys: &[Hash]) -> Result<HashMap<Hash, Location>> {
        self.packs.dir.require_writable()?;
        // A removal names a location, and only a synced one is never used again.
        let mut writer = self.writer();
        let synced = writer.sync().map(|()| writer.tail.synced())?;
        drop(writer);
        let mut found = HashMap::with_capacity(keys.len());
        for key in keys {
            let at = self.lookup(|index| index.blob(key).map(Ok))?;
            found.extend(at.filter(|at| at.start < synced).map(|at| (*key, at)));
        }
        Ok(found)
    }

    /// Finds something and reads it, again if compaction moved it in between.
    fn read_found<At: PartialEq, T>(
        &self,
        find: impl Fn(&Index) -> Lookup<Option<At>>,
        read: impl Fn(&At) -> Result<T>,
    ) -> Result<Result<Option<T>>> {
        let mut found = self.lookup(&find)?;
        loop {
            let outcome = found.as_ref().map(&read).transpose();
            if outcome.is_ok() {
                return Ok(outcome);
            }
            let again = self.lookup(&find)?;
            if again == found {
                return Ok(outcome);
            }
            found = again;
        }
    }

    fn read_records(
        &self,
        numbers: RangeInclusive<u64>,
        frames: &[Location],
    ) -> Result<Vec<Bytes>> {
        // One frame may hold many records, and is read once for all of them.
        let mut read: HashMap<(u64, Position), Bytes> = HashMap::new();
        let records = numbers.clone().zip(frames).map(|(number, at)| {
            if !read.contains_key(&(number, at.start)) {
                let records = self.packs.log_step(*at)?.records.into_iter();
                let wanted = records.filter(|(number, _)| numbers.contains(number));
                read.extend(wanted.map(|(number, record)| ((number, at.start), record)));
            }
            read.remove(&(number, at.start))
                .ok_or_else(|| pack::packs::damaged("a record", at.start))
        });
        records.collect()
    }
}

impl Storage for DiskStorage {
    fn head(&self, namespace: &Namespace) -> Result<Option<Head>> {
        self.lookup(|index| index.head(namespace))
    }

    fn cached_head(&self, namespace: &Namespace) -> Option<Head> {
        self.index.try_read()?.cached_head(namespace)
    }

    fn read_log(
        &self,
        namespace: &Namespace,
        incarnation: u64,
        range: RangeInclusive<u64>,
    ) -> Result<Option<Vec<Bytes>>> {
        self.read_found(
            |index| index.records(namespace, incarnation, range.clone()),
            |frames| self.read_records(range.clone(), frames),
        )?
    }

    fn namespaces(&self, after: Option<&Namespace>, limit: usize) -> Result<Vec<Namespace>> {
        self.lookup(|index| index.namespaces(after, limit))
    }

    fn get_blobs(&self, keys: &[Hash]) -> Result<Vec<Result<Option<Bytes>>>> {
        let get =
            |key| self.read_found(|index| index.blob(key).map(Ok), |at| self.packs.blob(key, *at));
        keys.iter().map(get).collect()
    }

    fn put_blobs(&self, blobs: Vec<Blob>) -> Result<Vec<Hash>> {
        self.packs.dir.require_writable()?;
        let _admitted = self.coordinator.admit_blobs(&blobs);
        self.writer().put_blobs(&blobs)
    }

    fn list_blobs(&self, after: Option<Hash>, limit: usize) -> Result<Vec<(Hash, u64)>> {
        self.lookup(|index| index.blobs(after, limit).map(Ok))
    }

    fn remove_blobs(&self, keys: &[Hash]) -> Result<()> {
        let _packs_stay = self.upkeep.lock();
        let found = self.locate(keys)?;
        let _no_commit = self.writer();
        self.index.write().remove_blobs(found);
        Ok(())
    }

    fn compact(&self, thorough: bool) -> Result<()> {
        self.packs.dir.require_writable()?;
        self.compact_packs(thorough)
    }

    fn stored_bytes(&self) -> Result<u64> {
        self.packs.dir.size().map_err(|e| self.packs.dir.error("measure", &e))
    }

    fn id(&self) -> Result<Option<u64>> {
        Ok(Some(self.packs.framing.store_id))
    }

    fn check(&self, part: u64, mend: bool) -> Result<Checked> {
        if mend {
            self.packs.dir.require_writable()?;
        }
        self.check_part(part, mend)
    }

    fn pin(&self, lease: u64, holder: &Holder, pins: &Pins) -> Result<()> {
        self.coordinator.pin(lease, holder, pins);
        Ok(())
    }

    fn release(&self, lease: u64) {
        self.coordinator.release(lease);
    }

    fn collect(&self, lease: u64, request: &GcRequest) -> Result<Reply> {
        let GcRequest::Delete(dead) = request else {
            return self.coordinator.collect(lease, request, |_| Ok(()));
        };
        let _packs_stay = self.upkeep.lock();
        // A blob that is stored again after this is news, which stops the removal.
        let mut found = self.locate(dead)?;
        self.coordinator.collect(lease, request, |_| {
            self.index.write().remove_blobs(std::mem::take(&mut found));
            Ok(())
        })
    }

    fn sync(&self) -> Result<()> {
        self.writer().sync()
    }

    fn commit(&self, commit: &Commit) -> Result<Outcome> {
        self.packs.dir.require_writable()?;
        let _admitted = self.coordinator.admit_commit(commit);
        self.commits_received.fetch_add(1, Ordering::Relaxed);
        let serve = |group: Vec<Prepared>| self.writer().commit(&group);
        let interrupted =
            || Err(Error::new(ErrorKind::Unavailable, "a write was interrupted; reopen the store"));
        let prepared = Prepared::new(commit)?;
        if !commit.discards() {
            return self.commits.submit(prepared, serve).unwrap_or_else(interrupted);
        }
        // It goes alone, so that no ordinary write shares the reserve with it.
        let (mut writer, alone) = (self.writer(), [prepared]);
        let outcome =
            writer.with_reserve(|writer| writer.commit(&alone).pop().unwrap_or_else(interrupted));
        writer.tail.fit_reserve();
        outcome
    }
}

impl Drop for DiskStorage {
    fn drop(&mut self) {
        // If it is displaced, the index at its path belongs to another store.
        if !self.packs.dir.is_read_only()
            && !self.is_displaced()
            && let Err(error) = self.writer().close()
        {
            tracing::warn!(%error, "blobs that no commit needed were not saved");
        }
    }
}
