//! Reads one namespace's records.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use quick_cache::sync::Cache;

use crate::content::{Content, Tree};
use crate::model::{
    Changes, Error, ErrorKind, FilePath, Head, Namespace, Operation, Result, StoredChange,
    StoredRecord, chain,
};

const RECORDS_CACHED: usize = 4096;
/// A longer list of changes would fill much of the cache of tree nodes, so it bypasses that cache.
const CHANGES_CACHED: u64 = 32_768;
/// How many records one call to storage fetches while the log is scanned.
const PAGE: u64 = 128;

/// Records by their series' id and their number.
pub(in crate::workspace) struct RecordCache(Cache<(u64, u64), Arc<StoredRecord>>);

impl Default for RecordCache {
    fn default() -> Self {
        Self(Cache::new(RECORDS_CACHED))
    }
}

/// A series of heads of which each is proved to continue the one before. Their logs agree on every
/// record number, so they share cached records.
struct HeadSeries {
    /// Unique within the process.
    id: u64,
    /// The checksum of the newest head. Only that head can be continued, so a series never forks.
    newest: AtomicU64,
}

impl HeadSeries {
    fn starting_at(head: Option<Head>) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let newest = head.map_or(0, |head| head.checksum).into();
        Arc::new(Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), newest })
    }
}

/// A namespace's log as of one head.
#[derive(Clone)]
pub(crate) struct Log {
    pub content: Content,
    cache: Arc<RecordCache>,
    series: Arc<HeadSeries>,
    /// If set, each read from storage also proves that the newest record still has this checksum.
    expected_checksum: Option<u64>,
    pub namespace: Namespace,
    pub head: Option<Head>,
}

impl Log {
    pub(in crate::workspace) fn new(
        content: Content,
        cache: Arc<RecordCache>,
        namespace: Namespace,
        head: Option<Head>,
    ) -> Self {
        let series = HeadSeries::starting_at(head);
        Self { content, cache, series, expected_checksum: None, namespace, head }
    }

    /// This log, for a caller who keeps it for long. If storage is rolled back meanwhile, reads
    /// fail instead of giving the records that have taken the same numbers.
    pub fn for_keeping(&self) -> Result<Self> {
        Ok(Self { expected_checksum: Some(self.checksum()?), ..self.clone() })
    }

    /// Whether storage now has another record, or none, where this log's newest had `checksum`.
    /// Damage proves nothing either way, so it counts as no.
    pub fn is_rolled_back(&self, checksum: u64) -> Result<bool> {
        match self.fetch(self.last()..=self.last()) {
            Ok(newest) => Ok(newest.iter().any(|record| record.checksum != checksum)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(true),
            Err(error) if error.kind() == ErrorKind::Damaged => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// The log at `head`, which the caller knows to be this one with records added.
    pub fn extended_to(&self, head: Head) -> Self {
        let (own, order) = (self.head.map_or(0, |own| own.checksum), Ordering::Relaxed);
        let series = match self.series.newest.compare_exchange(own, head.checksum, order, order) {
            Err(newest) if newest != head.checksum => HeadSeries::starting_at(Some(head)),
            _ => self.series.clone(),
        };
        Self { series, expected_checksum: None, head: Some(head), ..self.clone() }
    }

    /// The log of the same namespace at any other head.
    pub fn at_head(&self, head: Option<Head>) -> Self {
        Self::new(self.content.clone(), self.cache.clone(), self.namespace.clone(), head)
    }

    /// This log, sharing the cached records of `earlier`. `None` unless it continues `earlier`.
    pub fn continuing(&self, earlier: &Self) -> Option<Self> {
        let head = self.head.filter(|_| self.continues(earlier))?;
        if Arc::ptr_eq(&self.series, &earlier.series) {
            return Some(self.clone());
        }
        let log = earlier.extended_to(head);
        // The proof read this record, and the caller is about to replay it.
        self.cached(earlier.last() + 1).inspect(|record| log.remember(record));
        Some(log)
    }

    /// The oldest record kept.
    pub fn first(&self) -> u64 {
        self.head.map_or(1, |head| head.first)
    }

    pub fn last(&self) -> u64 {
        self.head.map_or(0, |head| head.last)
    }

    pub fn holds(&self, seq: u64) -> bool {
        (self.first()..=self.last()).contains(&seq)
    }

    /// Whether this log is `earlier` with, at most, records added. The proof may read one record.
    /// The answer is no if that record cannot be read, or is of format 1, which has no chain.
    pub fn continues(&self, earlier: &Self) -> bool {
        let Some(then) = earlier.head.filter(|then| then.is_kept_in(self.head)) else {
            return false;
        };
        if self.head == earlier.head || Arc::ptr_eq(&self.series, &earlier.series) {
            return true;
        }
        let (Ok(previous), Ok(next)) = (earlier.checksum(), self.get(then.last + 1)) else {
            return false;
        };
        next.checksum == chain(previous, next.operation_id)
    }

    /// The newest record's checksum; 0 if there is no record.
    pub fn checksum(&self) -> Result<u64> {
        match self.head {
            Some(Head { checksum: 0, last, .. }) => Ok(self.get(last)?.checksum),
            head => Ok(head.map_or(0, |head| head.checksum)),
        }
    }

    pub fn get(&self, seq: u64) -> Result<Arc<StoredRecord>> {
        if let Some(record) = self.cached(seq) {
            return Ok(record);
        }
        let record = self.read(seq..=seq)?.pop().ok_or_else(|| self.no_such(seq))?;
        self.remember(&record);
        Ok(record)
    }

    /// `None` if the record is not among those kept.
    pub fn get_if_held(&self, seq: u64) -> Result<Option<Arc<StoredRecord>>> {
        self.holds(seq).then(|| self.get(seq)).transpose()
    }

    fn cached(&self, seq: u64) -> Option<Arc<StoredRecord>> {
        self.cache.0.get(&(self.series.id, seq)).filter(|_| self.holds(seq))
    }

    pub fn remember(&self, record: &Arc<StoredRecord>) {
        self.cache.0.insert((self.series.id, record.seq), record.clone());
    }

    pub fn read(&self, range: RangeInclusive<u64>) -> Result<Vec<Arc<StoredRecord>>> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        let records = self.fetch(range)?;
        match self.expected_checksum {
            Some(checksum) if self.is_rolled_back(checksum)? => Err(discarded(&self.namespace)),
            _ => Ok(records),
        }
    }

    fn fetch(&self, range: RangeInclusive<u64>) -> Result<Vec<Arc<StoredRecord>>> {
        let outside = [*range.start(), *range.end()].into_iter().find(|seq| !self.holds(*seq));
        let (Some(head), None) = (self.head, outside) else {
            return Err(self.no_such(outside.unwrap_or_default()));
        };
        let stored =
            self.content.storage().read_log(&self.namespace, head.incarnation, range.clone())?;
        let stored = stored.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, "this part of the history has just been discarded")
        })?;
        (range.zip(stored))
            .map(|(seq, bytes)| match StoredRecord::decode(&bytes)? {
                record if record.seq == seq => Ok(Arc::new(record)),
                _ => Err(Error::damaged(format_args!("record {seq} is out of place"))),
            })
            .collect()
    }

    /// The records from `newest` back to the oldest kept.
    pub fn backwards(&self, newest: u64) -> impl Iterator<Item = Result<Arc<StoredRecord>>> {
        let (mut next, mut page, mut size) = (newest.min(self.last()), Vec::new(), 4);
        std::iter::from_fn(move || {
            if page.is_empty() && self.holds(next) {
                // Most callers want only the newest few.
                size = PAGE.min(size * 2);
                let start = self.first().max(next.saturating_sub(size - 1));
                let read = self.read(start..=next);
                next = if read.is_ok() { start.saturating_sub(1) } else { 0 };
                match read {
                    Ok(records) => page = records,
                    Err(error) => return Some(Err(error)),
                }
            }
            page.pop().map(Ok)
        })
    }

    /// The records from `oldest` on.
    pub fn forwards(&self, oldest: u64) -> impl Iterator<Item = Result<Arc<StoredRecord>>> {
        (oldest..=self.last()).step_by(PAGE as usize).flat_map(|start| {
            match self.read(start..=self.last().min(start.saturating_add(PAGE - 1))) {
                Ok(records) => records.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            }
        })
    }

    /// The record that stands for pruned history, if there is one.
    pub fn pruned_to(&self) -> Result<Option<u64>> {
        let first = self.first();
        Ok((self.holds(first) && self.get(first)?.op == Operation::Prune).then_some(first))
    }

    /// Whether this log began as a fork of another's state after record `seq`.
    pub fn is_forked_at(&self, seq: u64) -> Result<bool> {
        let first = self.first();
        Ok(first > 1 && seq == first - 1 && self.get(first)?.op == Operation::Fork)
    }

    /// What `record` did to exactly `path`.
    pub fn change(&self, record: &StoredRecord, path: &FilePath) -> Result<Option<StoredChange>> {
        self.change_among(&record.changes, path)
    }

    /// The change to exactly `path` among a record's `changes`.
    pub fn change_among(&self, changes: &Changes, path: &FilePath) -> Result<Option<StoredChange>> {
        match changes {
            Changes::Listed(changes) => {
                Ok(changes.iter().find(|change| change.difference.path == *path).cloned())
            }
            Changes::Tree(root, _) => Tree::open(Some(*root)).get(&self.content, path.as_str()),
        }
    }

    /// What `record` did to `path` and inside it, sorted by path.
    pub fn changes(&self, record: &StoredRecord, path: &FilePath) -> Result<Vec<StoredChange>> {
        Ok(self.first_changes(record, path, usize::MAX)?.0)
    }

    /// The first `most` of those changes, and how many more there are.
    pub fn first_changes(
        &self,
        record: &StoredRecord,
        path: &FilePath,
        most: usize,
    ) -> Result<(Vec<StoredChange>, u64)> {
        match &record.changes {
            Changes::Listed(changes) => {
                let mut all =
                    changes.iter().filter(|change| change.difference.path.is_within(path));
                Ok((all.by_ref().take(most).cloned().collect(), all.count() as u64))
            }
            Changes::Tree(root, count) => {
                let tree = Tree::open(Some(*root));
                let is_long = path.is_root() && (*count).min(most as u64) > CHANGES_CACHED;
                let content = if is_long { &self.content.for_one_pass() } else { &self.content };
                let inside = tree.scan(content, &path.dir_prefix(), "");
                let own = self.change(record, path).transpose();
                let mut all = own.into_iter().chain(inside.map(|item| Ok(item?.1)));
                let first: Vec<_> = all.by_ref().take(most).collect::<Result<_>>()?;
                let more = if path.is_root() && first.len() == most {
                    count.saturating_sub(most as u64)
                } else {
                    all.try_fold(0, |more, change| change.map(|_| more + 1))?
                };
                Ok((first, more))
            }
        }
    }

    pub fn no_such(&self, seq: u64) -> Error {
        let kept = match self.head {
            Some(head) => format!("the log holds records {} to {}", head.first, head.last),
            None => "the log is empty".to_owned(),
        };
        // `pruned_to` reads only a record that the log holds, so it cannot call this again.
        let message = if seq < self.first() && self.pruned_to().is_ok_and(|to| to.is_some()) {
            format!("record {seq} was pruned; {kept}")
        } else {
            format!("there is no record {seq}; {kept}")
        };
        Error::new(ErrorKind::NotFound, message)
    }
}

pub(in crate::workspace) fn discarded(namespace: &Namespace) -> Error {
    let message = format!("history in {namespace} was discarded meanwhile; try again");
    Error::new(ErrorKind::Conflict, message)
}
