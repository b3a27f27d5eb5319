//! [`Store`], and the caches and queues that all its handles share.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use quick_cache::sync::Cache;

use super::commit::write_queue::WriteQueues;
use super::plan::{Plans, Sizes};
use super::retention_rules::RetentionRules;
use super::state::log::{Log, RecordCache};
use super::state::snapshot::Snapshot;
use super::workdirs::Workdirs;
use super::{Quota, blocking};
use crate::content::Content;
use crate::model::{Clock, Error, ErrorKind, Namespace, Result, Timestamp};
use crate::search::{Embedder, Index, Lookups, SharedEmbedder};
use crate::storage::{self, Lease, MemoryStorage, SharedStorage, Storage};

/// How many namespaces keep their current snapshot in memory.
const SNAPSHOTS_KEPT: usize = 1024;

/// One place that holds namespaces and their files. Clones share it.
///
/// ```
/// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
/// let store = cairnfs::Store::memory();
/// store.workspace("alice")?.write("/notes.md", "hello").await?;
/// assert!(!store.workspace("bob")?.exists("/notes.md").await?);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Store {
    pub(super) shared: Arc<Shared>,
    pub(super) quota: Quota,
}

pub(super) struct Shared {
    pub clock: Clock,
    pub content: Content,
    /// `None` for a store in memory or in PostgreSQL.
    pub directory: Option<PathBuf>,
    pub index: Index,
    embedder: parking_lot::RwLock<Option<SharedEmbedder>>,
    pub plans: Plans,
    pub retention: RetentionRules,
    pub sizes: Sizes,
    pub workdirs: Workdirs,
    /// Where each tracked folder's path and state are kept.
    pub folders: Workdirs,
    pub write_queues: WriteQueues,
    records: Arc<RecordCache>,
    snapshots: Cache<Namespace, Arc<Snapshot>>,
}

impl Store {
    /// Opens the store in a directory, or at a `postgres://` URL.
    ///
    /// A missing directory reads as an empty store, and the first write creates it, readable by
    /// its owner alone. A directory that holds other things is refused and left untouched.
    /// Any number of processes may have one store open.
    ///
    /// In PostgreSQL a schema takes the directory's part, and the processes may be on many machines.
    pub async fn open(place: impl AsRef<Path>) -> Result<Self> {
        let text = place.as_ref().to_string_lossy().into_owned();
        if storage::is_address(&text) {
            let storage = blocking(move || storage::connect(&text)).await?;
            return Ok(Self::with_folders(storage.clone(), None, Workdirs::of_user(storage)));
        }
        let dir = std::path::absolute(place)
            .map_err(|e| Error::invalid(format!("the store needs a directory: {e}")))?;
        blocking(move || Ok(Self::in_directory(Arc::new(SharedStorage::open(&dir)?), Some(&dir))))
            .await
    }

    /// A store that lives in memory and ends with its last handle.
    pub fn memory() -> Self {
        Self::on(Arc::new(MemoryStorage::default()))
    }

    pub(crate) fn on(storage: Arc<dyn Storage>) -> Self {
        Self::in_directory(storage, None)
    }

    fn in_directory(storage: Arc<dyn Storage>, dir: Option<&Path>) -> Self {
        let folders = dir.map_or_else(Workdirs::temporary, Workdirs::folders_in_store);
        Self::with_folders(storage, dir, folders)
    }

    fn with_folders(storage: Arc<dyn Storage>, dir: Option<&Path>, folders: Workdirs) -> Self {
        let shared = Shared {
            folders,
            workdirs: dir.map_or_else(Workdirs::temporary, Workdirs::in_store),
            directory: dir.map(Path::to_owned),
            index: Index::new(dir),
            embedder: Default::default(),
            clock: Clock::default(),
            content: Content::new(storage),
            retention: RetentionRules::default(),
            plans: Plans::default(),
            sizes: Sizes::default(),
            records: Arc::default(),
            snapshots: Cache::new(SNAPSHOTS_KEPT),
            write_queues: WriteQueues::default(),
        };
        Self { shared: Arc::new(shared), quota: Quota::new() }
    }

    /// Lets ranked search compare texts by meaning, through all handles on this store. It is not
    /// saved in the store. Passages of the files that a search covers are given to `embedder`.
    #[must_use]
    pub fn with_embedder(&self, embedder: Arc<dyn Embedder>) -> Self {
        *self.shared.embedder.write() = Some(SharedEmbedder::new(embedder));
        self.clone()
    }

    pub(crate) fn embedder(&self) -> Option<SharedEmbedder> {
        self.shared.embedder.read().clone()
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.shared.clock.now()
    }

    #[cfg(all(test, feature = "cli"))]
    pub(crate) fn set_clock(&self, time: Timestamp) {
        self.shared.clock.set(time);
    }

    /// Drops this handle without blocking the runtime. The store closes with its last handle,
    /// workspaces included.
    ///
    /// Every acknowledged write is on disk already, so nothing is lost without this call.
    pub async fn close(self) {
        let _ = tokio::task::spawn_blocking(move || drop(self)).await;
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}

impl Shared {
    /// The namespace's log alone, which is cheaper to open than its files.
    #[cfg(feature = "cli")]
    pub fn log_of(&self, namespace: &Namespace) -> Result<Log> {
        let head = self.content.storage().head(namespace)?;
        Ok(Log::new(self.content.clone(), self.records.clone(), namespace.clone(), head))
    }

    /// The search index, for one search of the files that `log` leads to.
    pub fn lookups(&self, log: &Log) -> Lookups {
        let log = log.clone();
        self.index.lookups(move || log.head.is_some() && log.is_discarded() == Ok(false))
    }

    /// The namespace as it stands in storage, whichever process wrote last.
    pub fn latest(&self, namespace: &Namespace) -> Result<Arc<Snapshot>> {
        let storage = self.content.storage();
        let mut head = storage.head(namespace)?;
        loop {
            let known = self.snapshots.get(namespace).filter(|known| {
                known.is_named_by_head() || known.log.is_rolled_back(known.checksum) == Ok(false)
            });
            if let Some(known) = known.as_ref().filter(|known| known.log.head == head) {
                return Ok(known.clone());
            }
            let log = Log::new(self.content.clone(), self.records.clone(), namespace.clone(), head);
            match Snapshot::load(log, head.map_or(0, |head| head.last), known.as_deref()) {
                Ok(snapshot) => return Ok(self.remember(snapshot)),
                // The records may have been dropped since the head was read.
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Damaged) => {
                    if std::mem::replace(&mut head, storage.head(namespace)?) == head {
                        return Err(error);
                    }
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// [`latest`](Self::latest), if that takes no I/O.
    pub fn cached_latest(&self, namespace: &Namespace) -> Option<Arc<Snapshot>> {
        let head = self.content.storage().cached_head(namespace)?;
        self.last_seen(namespace).filter(|known| known.log.head == Some(head))
    }

    /// The namespace as this process last saw it, if comparing heads can tell whether that is stale.
    pub fn last_seen(&self, namespace: &Namespace) -> Option<Arc<Snapshot>> {
        self.snapshots.get(namespace).filter(|known| known.is_named_by_head())
    }

    pub fn remember(&self, snapshot: Snapshot) -> Arc<Snapshot> {
        let snapshot = Arc::new(snapshot);
        self.snapshots.insert(snapshot.log.namespace.clone(), snapshot.clone());
        snapshot
    }

    /// The state that `choose` finds from the latest, with the lease that keeps its files.
    pub fn leased(
        &self,
        namespace: &Namespace,
        choose: impl Fn(&Arc<Snapshot>) -> Result<Arc<Snapshot>>,
    ) -> Result<(Arc<Snapshot>, Lease)> {
        loop {
            let latest = self.latest(namespace)?;
            let leased = choose(&latest).and_then(|chosen| {
                let log = chosen.log.for_keeping()?;
                Ok((Arc::new(Snapshot { log, ..Snapshot::clone(&chosen) }), chosen.lease()?))
            });
            // Otherwise a collection may have come before the lease.
            if !latest.log.is_discarded()? {
                return leased;
            }
        }
    }
}
