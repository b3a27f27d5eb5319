//! A claim on keys that no collection may remove.

use std::sync::{Arc, OnceLock};

use super::{GcRequest, Holder, Pin, Pins, Reply, Storage};
use crate::model::{Error, Namespace, Result, random_id};

/// A lease is released when its last clone is dropped. Storage hears of it only once it is used.
#[derive(Clone)]
pub(crate) struct Lease(Arc<Claim>);

struct Claim {
    holder: Holder,
    storage: Arc<dyn Storage>,
    id: OnceLock<u64>,
}

impl Lease {
    /// A lease for a write or a collection.
    pub fn new(storage: &Arc<dyn Storage>) -> Self {
        Self::named(storage, None)
    }

    /// A lease for reading `namespace`.
    pub fn for_reading(storage: &Arc<dyn Storage>, namespace: &Namespace) -> Self {
        Self::named(storage, Some(namespace.as_str().to_owned()))
    }

    fn named(storage: &Arc<dyn Storage>, namespace: Option<String>) -> Self {
        let holder = Holder { process: std::process::id(), host: None, namespace };
        Self(Arc::new(Claim { holder, storage: storage.clone(), id: OnceLock::new() }))
    }

    /// Once this returns, no collection removes these keys or the blobs that they depend on.
    pub fn pin(&self, pins: impl IntoIterator<Item = Pin>) -> Result<()> {
        let pins = Pins::from_iter(pins);
        if pins.is_empty() { Ok(()) } else { self.0.storage.pin(self.id()?, &self.0.holder, &pins) }
    }

    /// Takes one step of the collection that lasts as long as this lease.
    pub fn collect(&self, request: &GcRequest) -> Result<Reply> {
        if matches!(request, GcRequest::Delete(dead) if !dead.is_sorted()) {
            return Err(Error::invalid("the keys to remove are out of order"));
        }
        self.0.storage.collect(self.id()?, request)
    }

    fn id(&self) -> Result<u64> {
        let fresh = self.0.id.get().copied().map_or_else(random_id, Ok)?;
        Ok(*self.0.id.get_or_init(|| fresh))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(id) = self.id.get() {
            self.storage.release(*id);
        }
    }
}
