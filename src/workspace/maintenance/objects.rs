//! Claims and moves the objects of a store in PostgreSQL.

use crate::model::{Error, ErrorKind, Result};
use crate::storage::{ClaimedObjects, MovedObjects, ObjectAdmin};
use crate::workspace::{Store, blocking};

impl Store {
    /// Makes this database the owner of all the store's objects, so that [`gc`](Self::gc) deletes
    /// the ones that it does not use.
    ///
    /// Call it after a failover, a restore or an upgrade from format 1. Never call it while another
    /// copy of the database uses the same object store: `gc` would delete that copy's files.
    pub async fn claim_objects(&self) -> Result<ClaimedObjects> {
        let store = self.clone();
        blocking(move || store.object_admin()?.claim_objects()).await
    }

    /// Copies the objects in use to the object store at `url`, unless they are there already, and
    /// then switches every process to it. The old place is left as it is.
    ///
    /// If the old place cannot be reached and the new one lacks objects, it fails unless
    /// `accept_loss` is set.
    pub async fn move_objects(&self, url: &str, accept_loss: bool) -> Result<MovedObjects> {
        let (store, url) = (self.clone(), url.to_owned());
        blocking(move || store.object_admin()?.move_objects(&url, accept_loss)).await
    }

    fn object_admin(&self) -> Result<&dyn ObjectAdmin> {
        let message = "only a store in PostgreSQL has an object store";
        let admin = self.shared.content.storage().object_admin();
        admin.ok_or_else(|| Error::new(ErrorKind::Unsupported, message))
    }
}
