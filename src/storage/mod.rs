//! Where bytes are kept: blobs by key, and a log of opaque records for each namespace.
//!
//! Nothing here knows about paths, undo or tools. Calls block; the workspace makes them from
//! tokio's blocking threads.
//!
//! Start with the [`Storage`] trait below, then `commit.rs`. `memory.rs` is the simplest
//! implementation. `disk/` keeps a directory, `shared/` lets several processes use one, and
//! `postgres/` keeps a database. `contract.rs` has the tests that they must all pass.

mod check;
mod commit;
#[cfg(test)]
pub(crate) mod contract;
mod coordinator;
pub(crate) mod disk;
mod lease;
mod memory;
mod notices;
mod object_admin;
#[cfg(feature = "postgres")]
mod postgres;
mod replace;
pub(crate) mod shared;
pub(crate) mod system;

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

pub(crate) use crate::model::Head;
use crate::model::{Error, ErrorKind, Hash, Namespace, Result};
pub(crate) use check::Checked;
pub use check::Flaw;
pub(crate) use commit::{Blob, Commit, Outcome};
use coordinator::Coordinator;
pub(crate) use coordinator::{GcRequest, Holder, News, Pin, Pins, Reply};
pub(crate) use lease::Lease;
pub(crate) use memory::MemoryStorage;
pub(crate) use notices::{Notices, Subscription, any_in};
pub(crate) use object_admin::ObjectAdmin;
pub use object_admin::{ClaimedObjects, MovedObjects};
pub(crate) use replace::{is_temporary_name, replace_file, temporary_name, with_temporary_name};
pub(crate) use shared::SharedStorage;
#[cfg(feature = "cli")]
pub(crate) use shared::without_owning_stores;

/// How long a [`Storage::hold`] lasts at most, so that a suspended process cannot block the others.
const LONGEST_HOLD: Duration = Duration::from_secs(10);

/// Whether a store's place is a server's address, and not a directory.
pub(crate) fn is_address(place: &str) -> bool {
    // libpq's other form must not become a directory's name, password and all.
    let is_setting =
        |word: &str| ["host=", "dbname=", "password="].iter().any(|key| word.starts_with(key));
    place.contains("://") || place.split(' ').any(is_setting)
}

/// The storage at `url`. The URL stays out of every message: it may hold a password.
pub(crate) fn connect(url: &str) -> Result<Arc<dyn Storage>> {
    let why = match url.split_once("://") {
        #[cfg(feature = "postgres")]
        Some(("postgres" | "postgresql", _)) => {
            return Ok(Arc::new(postgres::PostgresStorage::open(url)?));
        }
        #[cfg(not(feature = "postgres"))]
        Some(("postgres" | "postgresql", _)) => {
            "this Cairn was built without the feature `postgres`"
        }
        _ => "a store is a directory or a postgres:// URL",
    };
    Err(Error::new(ErrorKind::Unsupported, why))
}

/// [`Storage::heads_under`] for a storage whose calls are cheap.
fn heads_one_by_one(
    storage: &(impl Storage + ?Sized),
    prefix: &str,
) -> Result<Vec<(Namespace, Head)>> {
    const PAGE: usize = 64;
    let (mut page, mut heads) = (vec![Namespace::unchecked(prefix)], Vec::new());
    while let Some(last) = page.last().cloned() {
        for name in page {
            if !name.as_str().starts_with(prefix) {
                return Ok(heads);
            }
            heads.extend(storage.head(&name)?.map(|head| (name, head)));
        }
        page = storage.namespaces(Some(&last), PAGE)?;
    }
    Ok(heads)
}

pub(crate) trait Storage: Send + Sync {
    /// The durable head, or `None` if the namespace does not exist.
    fn head(&self, namespace: &Namespace) -> Result<Option<Head>>;

    /// The head of a namespace that exists, if it is known without I/O or waiting.
    fn cached_head(&self, _namespace: &Namespace) -> Option<Head> {
        None
    }

    /// Whether each call crosses a network, so that it pays to make fewer.
    fn is_remote(&self) -> bool {
        false
    }

    /// The records numbered `range`, oldest first.
    ///
    /// `None` if the namespace's log is not `incarnation` or does not span all of `range`.
    fn read_log(
        &self,
        namespace: &Namespace,
        incarnation: u64,
        range: RangeInclusive<u64>,
    ) -> Result<Option<Vec<Bytes>>>;

    /// Up to `limit` namespaces after `after`, in byte order.
    fn namespaces(&self, after: Option<&Namespace>, limit: usize) -> Result<Vec<Namespace>>;

    /// Every namespace that starts with `prefix`, with its head, in byte order.
    fn heads_under(&self, prefix: &str) -> Result<Vec<(Namespace, Head)>> {
        heads_one_by_one(self, prefix)
    }

    /// What each key holds. Damage to one blob fails that item alone.
    fn get_blobs(&self, keys: &[Hash]) -> Result<Vec<Result<Option<Bytes>>>>;

    /// Stores blobs ahead of the commit that needs them, and returns the keys that were taken.
    ///
    /// They are readable at once, and durable once any later commit or `sync` returns.
    fn put_blobs(&self, blobs: Vec<Blob>) -> Result<Vec<Hash>>;

    /// Makes every stored blob durable.
    fn sync(&self) -> Result<()>;

    /// Applies `commit` whole or not at all. `Committed` means that it survives a power cut.
    fn commit(&self, commit: &Commit) -> Result<Outcome>;

    /// Up to `limit` keys after `after`, in order, each with the size of the bytes under it.
    fn list_blobs(&self, after: Option<Hash>, limit: usize) -> Result<Vec<(Hash, u64)>>;

    /// Removes blobs, atomically against commits: they read as absent, and `needs` misses them.
    /// It heeds no lease, so `gc` goes through [`collect`](Self::collect). Tests use it to lose blobs.
    ///
    /// Until a thorough `compact`, they may come back when the store is next opened.
    fn remove_blobs(&self, keys: &[Hash]) -> Result<()>;

    /// Frees the space of removed and replaced blobs and records. Reads and writes go on meanwhile.
    ///
    /// With `thorough`, no trace of them remains. Without, it frees only what is cheap to free.
    fn compact(&self, thorough: bool) -> Result<()>;

    /// The space that the store takes.
    fn stored_bytes(&self) -> Result<u64>;

    /// Subscribes to the next change of the head, whichever process makes it.
    ///
    /// With a name from [`any_in`], any head of that scope counts.
    /// Wake-ups may be spurious (after a change of owner, for example), but none is missed.
    fn subscribe(&self, _namespace: &Namespace) -> Result<Subscription> {
        Err(Error::new(ErrorKind::Unsupported, "this storage cannot be watched"))
    }

    /// Keeps `pins` from collection until `lease` is released or its process ends.
    fn pin(&self, lease: u64, holder: &Holder, pins: &Pins) -> Result<()>;

    /// Ends a lease, and the collection that it began.
    fn release(&self, lease: u64);

    /// One step of the collection that `lease` names. Only one is open at a time.
    fn collect(&self, lease: u64, request: &GcRequest) -> Result<Reply>;

    /// The store's random id, the same by whatever path or URL it is opened. `None` until it exists.
    fn id(&self) -> Result<Option<u64>>;

    /// Checks one part of the storage's own files, starting from part 0.
    ///
    /// With `mend`, the flaws that it returns are durably gone, and the last part rebuilds any index.
    fn check(&self, part: u64, mend: bool) -> Result<Checked>;

    /// Asks that other processes' commits to `namespace` wait for a while, or stop waiting.
    ///
    /// It keeps a slow step from losing every race. Correctness does not depend on it.
    fn hold(&self, _namespace: &Namespace, _held: bool) -> Result<()> {
        Ok(())
    }

    /// `None` unless this kind of storage can keep blobs in an object store.
    fn object_admin(&self) -> Option<&dyn ObjectAdmin> {
        None
    }
}
