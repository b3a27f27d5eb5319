//! Claims and moves the objects of a store in PostgreSQL.

use super::mark::Marks;
use crate::model::{Error, ErrorKind, Namespace, Result};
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

    /// The objects that hold the content of `namespaces` and that this database does not own.
    pub(in crate::workspace) async fn foreign_objects_of(
        &self,
        namespaces: Vec<Namespace>,
    ) -> Result<Vec<String>> {
        let storage = self.shared.content.storage().clone();
        blocking(move || {
            let Some(admin) = storage.object_admin() else { return Ok(Vec::new()) };
            let (foreign, mut marks) = (admin.foreign_objects()?, Marks::new(&storage));
            if !foreign.is_empty() {
                marks.add_logs(namespaces)?;
            }
            Ok(foreign
                .into_iter()
                .filter(|(key, _)| marks.is_live(key))
                .map(|(_, name)| name)
                .collect())
        })
        .await
    }

    /// Deletes those of `names` that are unused, whoever owns them. Returns how many unused objects
    /// of other owners are left.
    pub(in crate::workspace) async fn delete_unused_objects(
        &self,
        names: Vec<String>,
    ) -> Result<u64> {
        let storage = self.shared.content.storage().clone();
        blocking(move || storage.object_admin().map_or(Ok(0), |admin| admin.delete_unused(names)))
            .await
    }

    fn object_admin(&self) -> Result<&dyn ObjectAdmin> {
        let message = "only a store in PostgreSQL has an object store";
        let admin = self.shared.content.storage().object_admin();
        admin.ok_or_else(|| Error::new(ErrorKind::Unsupported, message))
    }
}
