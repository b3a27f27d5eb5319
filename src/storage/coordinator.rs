//! Keeps a collection from removing what writers and readers are using.
//!
//! While a collection is open, every key that is stored, needed or pinned is noted as [`News`]. The
//! collector marks those too, and its deletion is refused if it names a key that it has not heard
//! of yet. All this lives in the memory of the process that holds the storage.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use serde::{Deserialize, Serialize};

use super::{Blob, Commit};
use crate::model::{Hash, Namespace, Result};

/// A key to keep, with the blobs that it depends on. The variant tells the collector how to read it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Pin {
    Blob(Hash),
    Files(Hash),
    Notes(Hash),
}

impl Pin {
    pub fn key(self) -> Hash {
        let (Self::Blob(key) | Self::Files(key) | Self::Notes(key)) = self;
        key
    }
}

/// The pins of one call. A large upload has one for each blob, so all who keep them share them.
pub(crate) type Pins = Arc<[Pin]>;

/// Who has a lease, so that a collection can say why content stays.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Holder {
    pub process: u32,
    /// Set by a storage that several machines share.
    pub host: Option<String>,
    /// What it reads; `None` for a write in progress.
    pub namespace: Option<String>,
}

/// One step of a collection.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum GcRequest {
    /// Opens a collection, which lasts until its lease is released.
    Begin,
    News,
    /// Removes all of these keys, which are in order, unless one was touched since the last news.
    /// Storage may also answer with news for reasons of its own.
    Delete(Arc<Vec<Hash>>),
    /// Lists the leases, and changes nothing.
    Leases,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Reply {
    /// Another collection is open.
    Busy,
    News(News),
    Removed,
    Leases(Vec<(Holder, Vec<Pin>)>),
    /// The collection is no longer open, as after a change of owner. It has to begin again.
    Lost,
}

/// What happened since a collection's last news.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct News {
    /// What was stored, needed or pinned. The first news has all that leases pin.
    pub touched: HashSet<Pin>,
    /// The namespaces that commits were sent to.
    pub changed: HashSet<Namespace>,
    /// Whether any of those commits dropped or replaced records.
    pub discarded: bool,
}

#[derive(Default)]
pub(crate) struct Coordinator {
    /// Held for reading by each call that touches keys, so a collector sees none half done.
    gate: RwLock<()>,
    registry: Mutex<Registry>,
}

#[derive(Default)]
struct Registry {
    leases: HashMap<u64, (Holder, Vec<Pins>)>,
    /// The open collection's lease, and what it has not heard yet.
    open: Option<(u64, News)>,
}

/// Holds off collectors until it is dropped.
pub(crate) type Admitted<'a> = RwLockReadGuard<'a, ()>;

impl Coordinator {
    pub fn admit_blobs(&self, blobs: &[Blob]) -> Admitted<'_> {
        self.admit(|news| news.touched.extend(blobs.iter().map(|blob| Pin::Blob(blob.key))))
    }

    pub fn admit_commit(&self, commit: &Commit) -> Admitted<'_> {
        self.admit(|news| {
            let keys = commit.blobs.iter().map(|blob| &blob.key).chain(commit.needs.iter());
            news.touched.extend(keys.copied().map(Pin::Blob));
            news.changed.insert(commit.namespace.clone());
            news.discarded |= !commit.base_is_kept_in(commit.head);
        })
    }

    fn admit(&self, tell: impl FnOnce(&mut News)) -> Admitted<'_> {
        let admitted = self.gate.read();
        if let Some((_, news)) = &mut self.registry.lock().open {
            tell(news);
        }
        admitted
    }

    pub fn pin(&self, lease: u64, holder: &Holder, pins: &Pins) {
        let _admitted = self.admit(|news| news.touched.extend(pins.iter()));
        self.registry
            .lock()
            .leases
            .entry(lease)
            .or_insert((holder.clone(), Vec::new()))
            .1
            .push(pins.clone());
    }

    pub fn release(&self, lease: u64) {
        let mut registry = self.registry.lock();
        registry.leases.remove(&lease);
        registry.open.take_if(|(open, _)| *open == lease);
    }

    /// Writers wait while `remove` runs, so it should be quick.
    pub fn collect(
        &self,
        lease: u64,
        request: &GcRequest,
        remove: impl FnOnce(&[Hash]) -> Result<()>,
    ) -> Result<Reply> {
        if *request == GcRequest::Leases {
            let joined = |(holder, pins): &(Holder, Vec<Pins>)| (holder.clone(), pins.concat());
            return Ok(Reply::Leases(self.registry.lock().leases.values().map(joined).collect()));
        }
        let _alone = self.gate.write();
        let mut registry = self.registry.lock();
        if *request == GcRequest::Begin && registry.open.is_none() {
            let touched = registry.leases.values().flat_map(|(_, pins)| pins.concat()).collect();
            registry.open = Some((lease, News { touched, ..News::default() }));
        }
        let Some((_, news)) = registry.open.as_mut().filter(|(open, _)| *open == lease) else {
            return Ok(if *request == GcRequest::Begin { Reply::Busy } else { Reply::Lost });
        };
        if let GcRequest::Delete(dead) = request
            && !news.touched.iter().any(|pin| dead.binary_search(&pin.key()).is_ok())
        {
            drop(registry);
            return remove(dead).map(|()| Reply::Removed);
        }
        Ok(Reply::News(std::mem::take(news)))
    }
}
