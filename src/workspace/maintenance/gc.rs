//! Removes the blobs that nothing uses, beside writers and readers.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::damage::Damage;
use super::held::{self, HeldContent};
use super::mark::Marks;
use super::stranded::store_whole;
use crate::content::KeyFlags;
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
                const STORED: u8 = 1;
                let mut flags = KeyFlags::default();
                each_blob(&**storage, |key, _| {
                    flags.set(&key, STORED);
                })?;
                Ok(move |key: &Hash| flags.has_any(key, STORED))
            })?;
        }
    }
    Ok(GcReport { bytes_after: storage.stored_bytes()?, ..report })
}

/// False if storage has forgotten the collection, as a new owner has. It must then begin again.
fn remove_dead(
    storage: &Arc<dyn Storage>,
    wait_limit: Duration,
    options: &GcOptions,
    report: &mut GcReport,
) -> Result<bool> {
    let collection = Lease::new(storage);
    let mut pins = begin(&collection, wait_limit)?.touched;
    let mut marks = Marks::of_logs(storage, &options.sweep)?;
    // A blob that was stored since the marking is listed as dead, until the news of it comes.
    let (mut dead, mut listed) = (Dead::default(), 0);
    each_blob(&**storage, |key, size| {
        listed += 1;
        if !marks.is_live(&key) {
            dead.push(key, size);
        }
    })?;
    let mut pinned = HashMap::new();
    // Content can move from a log that is not yet marked to one that is, and then be discarded from
    // the first. So the marks are whole only after a round in which nothing was discarded.
    let mut is_whole = false;
    for _ in 0..MAX_ROUNDS {
        let mut request = GcRequest::News;
        if is_whole {
            let stranded = marks.take_stranded();
            report.blobs_rewritten += stranded.len() as u64;
            report.blobs_removed = dead.keys.len() as u64;
            report.blobs_kept = listed - report.blobs_removed;
            report.bytes_removed = dead.sizes.iter().copied().map(u64::from).sum();
            report.damage = marks.damage();
            report.held = held::by_holder(storage, &collection, &pinned)?;
            if options.dry_run || dead.keys.is_empty() {
                return Ok(true);
            }
            store_whole(storage, stranded)?;
            request = GcRequest::Delete(dead.keys.clone());
        }
        let news = match collection.collect(&request)? {
            Reply::News(news) => news,
            reply => return Ok(reply == Reply::Removed),
        };
        // The request shares the list of keys, which would otherwise be copied when it shrinks.
        drop(request);
        is_whole |= !news.discarded;
        marks.add_logs(news.changed)?;
        dead.spare_live(&marks, |_, _| {});
        pins.extend(news.touched);
        marks.add_pins(&std::mem::take(&mut pins))?;
        dead.spare_live(&marks, |key, size| {
            pinned.insert(key, size);
        });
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

/// The blobs that are not known to be live, in order of their keys.
#[derive(Default)]
struct Dead {
    keys: Arc<Vec<Hash>>,
    sizes: Vec<u32>,
}

impl Dead {
    fn push(&mut self, key: Hash, size: u64) {
        Arc::make_mut(&mut self.keys).push(key);
        self.sizes.push(size.try_into().unwrap_or(u32::MAX));
    }

    /// Takes out the blobs that have been marked since, and shows each to `spared`.
    fn spare_live(&mut self, marks: &Marks, mut spared: impl FnMut(Hash, u64)) {
        let (keys, mut left) = (Arc::make_mut(&mut self.keys), 0);
        for place in 0..keys.len() {
            let (key, size) = (keys[place], self.sizes[place]);
            if marks.is_live(&key) {
                spared(key, size.into());
            } else {
                (keys[left], self.sizes[left]) = (key, size);
                left += 1;
            }
        }
        keys.truncate(left);
        self.sizes.truncate(left);
    }
}

/// Calls `each` with every blob's key and size, in order.
pub(super) fn each_blob(storage: &dyn Storage, mut each: impl FnMut(Hash, u64)) -> Result<()> {
    let mut after = None;
    loop {
        let page = storage.list_blobs(after, PAGE)?;
        let Some((last, _)) = page.last() else { return Ok(()) };
        after = Some(*last);
        page.into_iter().for_each(|(key, size)| each(key, size));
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
        let delete = GcRequest::Delete(vec![key].into());
        begin(&collection, Duration::ZERO).unwrap();
        assert_eq!(other.collect(&GcRequest::Begin), Ok(Reply::Busy));
        assert_eq!(other.collect(&delete), Ok(Reply::Lost));
        other.pin([Pin::Blob(key)]).unwrap();
        assert!(matches!(collection.collect(&delete), Ok(Reply::News(_))));
        assert_eq!(storage.list_blobs(None, 9).unwrap().len(), 1);
        assert_eq!(collection.collect(&delete), Ok(Reply::Removed));
        assert_eq!(storage.list_blobs(None, 9).unwrap(), []);

        // That key was in use, so the store is damaged.
        drop(collection);
        assert_eq!(store.gc().await.unwrap().damage.len(), 1);
    }
}
