//! One store's tables. `log`, `blobs`, `collection` and `ownership` add the operations on them.
//!
//! A restore or a failover can change any row under a running process, so nothing that the rows say
//! is trusted for longer than one operation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio_postgres::Row;

use super::columns::column;
use super::database::{Call, Database, Timeouts};
use super::failure::interrupted;
use super::objects::Objects;
use super::setup::{self, StoreRow};
use crate::model::{Error, Result, quoted, random_id};

pub(super) struct Tables {
    pub db: Arc<Database>,
    /// Tells this process from others.
    pub process: i64,
    /// It is never cleared: a schema that vanishes is being restored, and must not be created anew.
    exists: AtomicBool,
    /// Whether the store has yet to be given the URL's `objects`.
    must_adopt: AtomicBool,
    /// The client that was opened last.
    objects: Mutex<Option<Arc<Objects>>>,
    /// The lease of this process's collection, and what that has put in the table `condemned`.
    pub condemned: Mutex<Option<(i64, Vec<CondemnedRange>)>>,
}

/// The condemned keys that follow the range before.
pub(super) struct CondemnedRange {
    pub below: Vec<u8>,
    /// Of the keys that were sent.
    pub digest: Option<u128>,
}

impl Tables {
    pub fn new(db: Arc<Database>) -> Result<Self> {
        let (process, must_adopt) = (random_id()? as i64, db.address.objects.is_some().into());
        let (objects, condemned) = Default::default();
        Ok(Self { db, process, exists: false.into(), must_adopt, objects, condemned })
    }

    /// Whether there is a store. Changes nothing.
    pub async fn exists(&self, timeouts: Timeouts) -> Result<bool> {
        if self.exists.load(Ordering::Relaxed) {
            return Ok(true);
        }
        let Some(row) = setup::find(&self.db, timeouts).await? else { return Ok(false) };
        if let Some(kept) = &row.objects {
            self.agree_on_objects(kept)?;
        }
        self.exists.store(true, Ordering::Relaxed);
        Ok(true)
    }

    pub async fn create_if_missing(&self) -> Result<()> {
        if !self.exists(Timeouts::USUAL).await? {
            setup::create(&self.db).await?;
            self.adopt_objects().await?;
            self.exists.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Gives the store the URL's `objects`, if it has no object store yet.
    pub async fn adopt_objects(&self) -> Result<()> {
        let wanted = self.db.address.objects.as_ref();
        let Some(url) = wanted.filter(|_| self.must_adopt.load(Ordering::Relaxed)) else {
            return Ok(());
        };
        let row = setup::read(&self.db).await?;
        if let Some(kept) = &row.objects {
            return self.agree_on_objects(kept);
        }
        // First, so that a mistyped URL is not remembered.
        self.open_objects(url, row.id).await?.mark("").await?;
        let kept = self.write(Call::new("$schema.adopt_objects($1)", &[url])).await?;
        self.agree_on_objects(column(&kept, 0)?)
    }

    fn agree_on_objects(&self, kept: &str) -> Result<()> {
        if self.db.address.objects.as_ref().is_some_and(|wanted| wanted != kept) {
            return Err(Error::invalid(format!(
                "this store keeps its objects in {}; leave `objects` out of the URL, \
                and change the place with `cairn objects move`",
                quoted(kept)
            )));
        }
        self.must_adopt.store(false, Ordering::Relaxed);
        Ok(())
    }

    /// Calls a function of the present format, after upgrading the store if it lacks that function.
    pub async fn write(&self, call: Call<'_>) -> Result<Row> {
        self.write_noting_doubt(call, &mut false).await
    }

    /// Sets `in_doubt` if an attempt whose answer was lost may have been carried out.
    pub async fn write_noting_doubt(&self, call: Call<'_>, in_doubt: &mut bool) -> Result<Row> {
        let mut outcome = self.db.call(call, in_doubt).await;
        if outcome.as_ref().is_err_and(|failure| failure.is_other_format) {
            setup::upgrade(&self.db).await?;
            outcome = self.db.call(call, in_doubt).await;
        }
        outcome.map_err(|failure| failure.error)
    }

    /// The object store that the table `store` names now.
    pub async fn current_objects(&self) -> Result<Option<Arc<Objects>>> {
        match setup::read(&self.db).await? {
            StoreRow { id, objects: Some(url), .. } => self.open_objects(&url, id).await.map(Some),
            _ => Ok(None),
        }
    }

    /// The object store that was used last. The store may have left it since.
    pub fn last_objects(&self) -> Option<Arc<Objects>> {
        self.objects.lock().clone()
    }

    pub async fn open_objects(&self, url: &str, id: i64) -> Result<Arc<Objects>> {
        if let Some(last) = self.last_objects().filter(|last| last.url == url && last.id == id) {
            return Ok(last);
        }
        // It loads the system's certificates, which takes a while.
        let url = url.to_owned();
        let opened = tokio::task::spawn_blocking(move || Objects::open(url, id)).await;
        let objects = Arc::new(opened.map_err(|_| interrupted())??);
        Ok(self.objects.lock().insert(objects).clone())
    }
}
