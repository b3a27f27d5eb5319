//! One store's tables. `log.rs`, `blobs.rs` and `collection.rs` add the operations on them.

use std::sync::{Arc, OnceLock};

use super::address::Address;
use super::database::{Database, Timeouts};
use super::failure::closed;
use super::objects::Objects;
use super::setup;
use crate::model::Result;

pub(super) struct Tables {
    pub address: Arc<Address>,
    pub db: Database,
    /// Tells this process from others.
    pub process: i64,
    /// Set once the store is known to exist.
    pub id: OnceLock<u64>,
    pub objects: OnceLock<Objects>,
}

impl Tables {
    /// `None` while there is no store and none is to be created.
    pub async fn find(&self, create: bool, timeouts: Timeouts) -> Result<Option<u64>> {
        if let Some(id) = self.id.get() {
            return Ok(Some(*id));
        }
        let Address { schema, objects, .. } = &*self.address;
        let identity = match setup::find(&self.db, schema, timeouts).await? {
            Some(found) => found,
            None if create => setup::create(&self.db, schema).await?,
            None => return Ok(None),
        };
        if let Some(url) = objects.as_ref().filter(|url| identity.objects.as_ref() != Some(url)) {
            if identity.objects.is_none() {
                // A mistyped one must not be remembered for good.
                Objects::open(url)?.of_store(identity.id).check().await?;
            }
            setup::adopt_objects(&self.db, url).await?;
        }
        Ok(Some(*self.id.get_or_init(|| identity.id)))
    }

    /// Another process may give the store an object store at any time.
    pub async fn find_objects(&self) -> Result<Option<&Objects>> {
        if self.objects.get().is_none()
            && let setup::Identity { id, objects: Some(url) } = setup::identity(&self.db).await?
        {
            // It loads the system's certificates, which takes a while.
            let opened = tokio::task::spawn_blocking(move || Objects::open(&url)).await;
            let _ = self.objects.set(opened.map_err(|_| closed())??.of_store(id));
        }
        Ok(self.objects.get())
    }
}
