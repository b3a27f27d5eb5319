//! Runs the blocking `Storage` calls on a private async runtime.

use std::ops::RangeInclusive;
use std::sync::{Arc, Once, mpsc};
use std::time::Duration;

use bytes::Bytes;
use tokio::runtime::{Handle, Runtime};

use super::address::Address;
use super::background::Background;
use super::database::{Database, Timeouts};
use super::failure::interrupted;
use super::tables::Tables;
use super::{setup, watching};
use crate::model::{Error, ErrorKind, Hash, Namespace, Result};
use crate::storage::{
    Blob, Checked, ClaimedObjects, Commit, GcRequest, Head, Holder, MovedObjects, ObjectAdmin,
    Outcome, Pins, Reply, Storage, Subscription,
};

pub(crate) struct PostgresStorage {
    tables: Arc<Tables>,
    background: Arc<Background>,
    watching: Once,
    handle: Handle,
    /// A private runtime, so that connections neither end with the caller's runtime nor block it.
    runtime: Option<Runtime>,
}

impl PostgresStorage {
    pub fn open(url: &str) -> Result<Self> {
        let db = Database::new(Address::parse(url, |name| std::env::var(name).ok())?)?;
        let (background, tables) = (Arc::new(Background::new(db.clone())), Tables::new(db)?);
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).thread_name("cairn-postgres").enable_all().build();
        let runtime = runtime.map_err(|e| Error::storage("start a thread", &e))?;
        runtime.spawn(background.clone().run());
        let (tables, handle) = (Arc::new(tables), runtime.handle().clone());
        let storage =
            Self { tables, background, watching: Once::new(), handle, runtime: Some(runtime) };
        let tables = storage.tables.clone();
        storage.wait(async move { tables.exists(Timeouts::OPENING).await })?;
        Ok(storage)
    }

    fn wait<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (sender, answer) = mpsc::sync_channel(1);
        self.handle.spawn(async move { sender.send(work.await).is_ok() });
        answer.recv().map_err(|_| interrupted())?
    }

    /// Runs `work` if the store exists.
    fn read<T: Send + 'static, F: Future<Output = Result<T>> + Send>(
        &self,
        work: impl FnOnce(Arc<Tables>) -> F + Send + 'static,
    ) -> Result<Option<T>> {
        let tables = self.tables.clone();
        self.wait(async move {
            if tables.exists(Timeouts::USUAL).await? {
                work(tables).await.map(Some)
            } else {
                Ok(None)
            }
        })
    }

    /// Runs `work`, in a store that is created if need be.
    fn write<T: Send + 'static, F: Future<Output = Result<T>> + Send>(
        &self,
        work: impl FnOnce(Arc<Tables>) -> F + Send + 'static,
    ) -> Result<T> {
        let tables = self.tables.clone();
        self.wait(async move {
            tables.create_if_missing().await?;
            work(tables).await
        })
    }
}

#[deny(clippy::missing_trait_methods)]
impl Storage for PostgresStorage {
    fn head(&self, namespace: &Namespace) -> Result<Option<Head>> {
        let namespace = namespace.clone();
        Ok(self.read(|tables| async move { tables.head(&namespace).await })?.flatten())
    }

    fn cached_head(&self, _: &Namespace) -> Option<Head> {
        None
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn read_log(
        &self,
        namespace: &Namespace,
        incarnation: u64,
        range: RangeInclusive<u64>,
    ) -> Result<Option<Vec<Bytes>>> {
        let name = namespace.clone();
        Ok(self
            .read(move |tables| async move { tables.read_log(&name, incarnation, range).await })?
            .flatten())
    }

    fn namespaces(&self, after: Option<&Namespace>, limit: usize) -> Result<Vec<Namespace>> {
        let after = after.cloned();
        let names =
            self.read(move |tables| async move { tables.namespaces(after.as_ref(), limit).await });
        Ok(names?.unwrap_or_default())
    }

    fn heads_under(&self, prefix: &str) -> Result<Vec<(Namespace, Head)>> {
        let prefix = prefix.to_owned();
        Ok(self
            .read(|tables| async move { tables.heads_under(&prefix).await })?
            .unwrap_or_default())
    }

    fn get_blobs(&self, keys: &[Hash]) -> Result<Vec<Result<Option<Bytes>>>> {
        let wanted = keys.to_vec();
        let found = self.read(|tables| async move { tables.get_blobs(&wanted).await })?;
        Ok(found.unwrap_or_else(|| vec![Ok(None); keys.len()]))
    }

    fn put_blobs(&self, blobs: Vec<Blob>) -> Result<Vec<Hash>> {
        self.write(|tables| async move { tables.put_blobs(&blobs).await })
    }

    /// Blobs are durable as they are put.
    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn commit(&self, commit: &Commit) -> Result<Outcome> {
        let own = commit.clone();
        let (outcome, in_doubt) = self.write(|tables| async move {
            let mut in_doubt = false;
            Ok((tables.commit(&own, &mut in_doubt).await, in_doubt))
        })?;
        let outcome = match outcome {
            Ok(Outcome::Moved) if in_doubt => (commit.is_applied(self))
                .map(|is_applied| if is_applied { Outcome::Committed } else { Outcome::Moved }),
            outcome => outcome,
        };
        if outcome == Ok(Outcome::Committed) {
            self.background.announce(&commit.namespace);
        }
        outcome.map_err(|error| if in_doubt { error.in_doubt() } else { error })
    }

    fn list_blobs(&self, after: Option<Hash>, limit: usize) -> Result<Vec<(Hash, u64)>> {
        Ok(self
            .read(move |tables| async move { tables.list_blobs(after, limit).await })?
            .unwrap_or_default())
    }

    fn remove_blobs(&self, keys: &[Hash]) -> Result<()> {
        let keys = keys.to_vec();
        self.read(|tables| async move { tables.remove_blobs(&keys).await }).map(drop)
    }

    fn compact(&self, thorough: bool) -> Result<()> {
        self.read(move |tables| async move { tables.compact(thorough).await }).map(drop)
    }

    fn stored_bytes(&self) -> Result<u64> {
        Ok(self.read(|tables| async move { tables.stored_bytes().await })?.unwrap_or_default())
    }

    fn subscribe(&self, namespace: &Namespace) -> Result<Subscription> {
        self.write(|_| async { Ok(()) })?;
        let subscription = self.background.notices.subscribe(namespace);
        let watch = watching::watch(self.tables.db.clone(), self.background.clone());
        self.watching.call_once(|| drop(self.handle.spawn(watch)));
        Ok(subscription)
    }

    fn pin(&self, lease: u64, holder: &Holder, pins: &Pins) -> Result<()> {
        self.background.hold(lease);
        let holder = Holder { host: whoami::hostname().ok(), ..holder.clone() };
        let pins = pins.clone();
        if !self.write(move |tables| async move { tables.pin(lease, &holder, &pins).await })? {
            self.background.forget(lease);
        }
        Ok(())
    }

    fn release(&self, lease: u64) {
        self.background.release(lease);
    }

    fn collect(&self, lease: u64, request: &GcRequest) -> Result<Reply> {
        self.background.hold(lease);
        let (request, background) = (request.clone(), self.background.clone());
        self.write(move |tables| async move {
            // Leases that have just ended should keep nothing.
            background.report(false).await;
            tables.collect(lease, &request).await
        })
    }

    fn id(&self) -> Result<Option<u64>> {
        self.read(|tables| async move { Ok(setup::read(&tables.db).await?.id as u64) })
    }

    /// PostgreSQL looks after its own files.
    fn check(&self, _: u64, _: bool) -> Result<Checked> {
        Ok(Checked::default())
    }

    fn hold(&self, namespace: &Namespace, held: bool) -> Result<()> {
        let namespace = namespace.clone();
        self.read(move |tables| async move { tables.hold(&namespace, held).await }).map(drop)
    }

    fn object_admin(&self) -> Option<&dyn ObjectAdmin> {
        Some(self)
    }
}

impl ObjectAdmin for PostgresStorage {
    fn claim_objects(&self) -> Result<ClaimedObjects> {
        self.read(|tables| async move { tables.claim_objects().await })?.ok_or_else(no_store)
    }

    fn foreign_objects(&self) -> Result<Vec<(Hash, String)>> {
        Ok(self.read(|tables| async move { tables.foreign_objects().await })?.unwrap_or_default())
    }

    fn delete_unused(&self, names: Vec<String>) -> Result<u64> {
        Ok(self
            .read(|tables| async move { tables.delete_unused(&names).await })?
            .unwrap_or_default())
    }

    fn move_objects(&self, url: &str, accept_loss: bool) -> Result<MovedObjects> {
        let url = url.to_owned();
        self.read(move |tables| async move { tables.move_objects(&url, accept_loss).await })?
            .ok_or_else(no_store)
    }
}

fn no_store() -> Error {
    Error::new(ErrorKind::NotFound, "there is no store in this schema")
}

impl Drop for PostgresStorage {
    fn drop(&mut self) {
        let background = self.background.clone();
        let last = async move {
            Ok(tokio::time::timeout(Duration::from_secs(2), background.report(false)).await)
        };
        let _ = self.wait(last);
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::contract::{Check, contract_tests};

    fn variable(name: &str) -> String {
        std::env::var(name).unwrap_or_else(|_| panic!("set {name}; see .ci/services.sh"))
    }

    fn in_new_schema(check: Check, parameters: &str) {
        let (url, schema) = (variable("CAIRN_TEST_POSTGRES"), fastrand::u64(..));
        check(&PostgresStorage::open(&format!("{url}?schema=test_{schema}{parameters}")).unwrap());
    }

    mod alone {
        super::contract_tests!(
            #[ignore = "needs .ci/services.sh"]
            |check| super::in_new_schema(check, "")
        );
    }

    mod with_objects {
        super::contract_tests!(
            #[ignore = "needs .ci/services.sh"]
            |check| {
                super::in_new_schema(
                    check,
                    &format!("&objects={}", super::variable("CAIRN_TEST_OBJECTS")),
                )
            }
        );
    }
}
