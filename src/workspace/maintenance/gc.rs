//! Removes the blobs that nothing uses, beside writers and readers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::damage::Damage;
use super::held::{self, HeldContent};
use super::mark::Marks;
use crate::content::Content;
use crate::model::{Error, ErrorKind, Hash, Result};
use crate::storage::{GcRequest, Lease, News, Reply, Storage};
use crate::workspace::store::Shared;
use crate::workspace::{Store, SweepOptions, SweepProgress, blocking};

const PAGE: usize = 8192;
/// How often a collection catches up with others before it gives up.
pub(super) const MAX_ROUNDS: usize = 1000;
/// How often it starts again after a change of owner.
const MAX_RESTARTS: usize = 50;
/// How long [`Store::gc`] waits for another collection.
pub(super) const WAIT_LIMIT: Duration = Duration::from_secs(10);

/// Options for [`Store::gc_with`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct GcOptions {
    dry_run: bool,
    sweep: SweepOptions,
}

impl GcOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only reports what would be removed.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// Calls `callback`, from a blocking thread, as the work goes on.
    pub fn on_progress(mut self, callback: impl Fn(SweepProgress) + Send + Sync + 'static) -> Self {
        self.sweep = self.sweep.on_progress(callback);
        self
    }
}

/// What [`Store::gc`] did, or would do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GcReport {
    /// Whether the store was left as it was.
    pub dry_run: bool,
    /// The blobs that are in use.
    pub blobs_kept: u64,
    /// The blobs that nothing uses.
    pub blobs_removed: u64,
    /// The stored size of those.
    pub bytes_removed: u64,
    /// The blobs that are stored whole, because the version that they built on is removed.
    pub blobs_rewritten: u64,
    /// The store's size before.
    pub bytes_before: u64,
    /// The store's size after. A dry run does not change it.
    pub bytes_after: u64,
    /// What no history uses any more, and stays only because a running process still reads it.
    pub held: Vec<HeldContent>,
    /// The files that are in use and cannot be read. What is left of them stays.
    pub damage: Vec<Damage>,
}

impl Store {
    /// Removes all content that no record, checkpoint, open snapshot, reader or write in progress
    /// uses, and gives its space back. It discards no history, and others may work meanwhile.
    ///
    /// It reads all that is in use. A damaged file is [reported](GcReport::damage), and does not
    /// stop it. A lost record or tree hides what is in use, so then it removes nothing and fails
    /// as [damaged](ErrorKind::Damaged) until a [repair](Self::repair).
    pub async fn gc(&self) -> Result<GcReport> {
        self.collect(true).await
    }

    /// [`gc`](Self::gc), as a dry run or with progress.
    pub async fn gc_with(&self, options: GcOptions) -> Result<GcReport> {
        let shared = self.shared.clone();
        blocking(move || collect(&shared, true, &options)).await
    }

    /// Without `thorough`, it takes back only the space that is cheap to take, and fails at once
    /// with `Unavailable` if another collection is running.
    pub(crate) async fn collect(&self, thorough: bool) -> Result<GcReport> {
        let shared = self.shared.clone();
        blocking(move || collect(&shared, thorough, &GcOptions::new())).await
    }
}

fn collect(shared: &Shared, thorough: bool, options: &GcOptions) -> Result<GcReport> {
    let storage = shared.content.storage();
    let mut report = GcReport { dry_run: options.dry_run, ..GcReport::default() };
    if storage.id()?.is_none() {
        return Ok(report);
    }
    report.bytes_before = storage.stored_bytes()?;
    let wait_limit = if thorough { WAIT_LIMIT } else { Duration::ZERO };
    let mut restarts = 0;
    while !remove_dead(storage, wait_limit, options, &mut report)? {
        restarts += 1;
        if restarts == MAX_RESTARTS {
            let message =
                "nothing was collected, because the collection was cut off again and again";
            return Err(Error::new(ErrorKind::Unavailable, message).with_hint("try again later"));
        }
    }
    if !options.dry_run {
        options.sweep.report("giving space back", 0, 1);
        storage.compact(thorough)?;
        if thorough || report.blobs_removed > 0 {
            shared.index.retain(|| {
                let stored = list(&**storage)?;
                Ok(move |key: &Hash| stored.binary_search_by_key(key, |(key, _)| *key).is_ok())
            })?;
        }
    }
    Ok(GcReport { bytes_after: storage.stored_bytes()?, ..report })
}

/// False if storage has forgotten the collection, as a new owner has. Nothing was removed then.
fn remove_dead(
    storage: &Arc<dyn Storage>,
    wait_limit: Duration,
    options: &GcOptions,
    report: &mut GcReport,
) -> Result<bool> {
    let collection = Lease::new(storage);
    let pinned = begin(&collection, wait_limit)?;
    let mut dead = list(&**storage)?;
    let listed = dead.len();
    let mut marks = Marks::of_logs(storage, &options.sweep)?;
    dead.retain(|(key, _)| !marks.is_live(key));
    let unlogged = dead.clone();
    marks.add(pinned)?;
    // Content can move from a log that is not yet marked to one that is, and then be discarded from
    // the first. So the marks are whole only after a round in which nothing was discarded.
    let mut is_whole = false;
    for _ in 0..MAX_ROUNDS {
        let mut ask = GcRequest::News;
        if is_whole {
            dead.retain(|(key, _)| !marks.is_live(key));
            let stranded = marks.take_stranded();
            report.blobs_rewritten += stranded.len() as u64;
            report.blobs_kept = (listed - dead.len()) as u64;
            report.blobs_removed = dead.len() as u64;
            report.bytes_removed = dead.iter().map(|(_, size)| size).sum();
            report.damage = marks.damage();
            let pinned = unlogged.iter().filter(|(key, _)| marks.is_live(key));
            report.held = held::by_holder(storage, &collection, &pinned.copied().collect())?;
            if options.dry_run || dead.is_empty() {
                return Ok(true);
            }
            Content::new(storage.clone()).store_whole(&stranded)?;
            ask = GcRequest::Delete(dead.iter().map(|(key, _)| *key).collect());
        }
        let news = match collection.collect(&ask)? {
            Reply::News(news) => news,
            reply => return Ok(reply == Reply::Removed),
        };
        is_whole |= !news.discarded;
        marks.add(news)?;
    }
    let message = "nothing was collected, because history is being discarded too fast; try again";
    Err(Error::new(ErrorKind::Unavailable, message))
}

pub(super) fn begin(collection: &Lease, wait_limit: Duration) -> Result<News> {
    let since = Instant::now();
    loop {
        match collection.collect(&GcRequest::Begin)? {
            Reply::News(pinned) => return Ok(pinned),
            _ if since.elapsed() < wait_limit => std::thread::sleep(Duration::from_millis(20)),
            _ => {
                let message = "another collection is running; try again when it has ended";
                return Err(Error::new(ErrorKind::Unavailable, message));
            }
        }
    }
}

fn list(storage: &dyn Storage) -> Result<Vec<(Hash, u64)>> {
    let mut all: Vec<(Hash, u64)> = Vec::new();
    loop {
        let page = storage.list_blobs(all.last().map(|(key, _)| *key), PAGE)?;
        if page.is_empty() {
            return Ok(all);
        }
        all.extend(page);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::Pin;

    #[tokio::test]
    async fn a_removal_is_refused_if_a_key_was_touched_or_the_collection_is_unknown() {
        let store = Store::memory();
        store.workspace("a").unwrap().write("/f", "text").await.unwrap();
        let (storage, key) = (store.shared.content.storage(), Hash::of(b"text"));
        let (collection, other) = (Lease::new(storage), Lease::new(storage));
        let delete = GcRequest::Delete(vec![key]);
        begin(&collection, Duration::ZERO).unwrap();
        assert_eq!(other.collect(&GcRequest::Begin), Ok(Reply::Busy));
        assert_eq!(other.collect(&delete), Ok(Reply::Lost));
        other.pin([Pin::Blob(key)]).unwrap();
        assert!(matches!(collection.collect(&delete), Ok(Reply::News(_))));
        assert_eq!(list(&**storage).unwrap().len(), 1);
        assert_eq!(collection.collect(&delete), Ok(Reply::Removed));
        assert_eq!(list(&**storage).unwrap(), []);

        // That key was in use, so the store is damaged.
        drop(collection);
        assert_eq!(store.gc().await.unwrap().damage.len(), 1);
    }
}
