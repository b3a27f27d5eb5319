//! Reads one namespace's records.

use std::ops::RangeInclusive;
use std::sync::Arc;

use quick_cache::sync::Cache;

use super::stored::{Changes, StoredChange, StoredRecord};
use crate::content::{Content, Tree};
use crate::model::{Error, ErrorKind, FilePath, Namespace, Operation, Result, Timestamp, codec};
use crate::storage::Head;

const RECORDS_CACHED: usize = 4096;
/// How many records one call to storage fetches while the log is scanned.
const PAGE: u64 = 128;

/// Records by incarnation, rewrite count and number.
pub(in crate::workspace) struct RecordCache(Cache<(u64, u64, u64), Arc<StoredRecord>>);

impl Default for RecordCache {
    fn default() -> Self {
        Self(Cache::new(RECORDS_CACHED))
    }
}

/// A namespace's log as of one head.
#[derive(Clone)]
pub(crate) struct Log {
    pub content: Content,
    cache: Arc<RecordCache>,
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
        Self { content, cache, namespace, head }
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

    /// Whether this log is `earlier` with, at most, records added.
    pub fn continues(&self, earlier: &Self) -> bool {
        self.head.zip(earlier.head).is_some_and(|(now, then)| {
            (now.incarnation, now.rewrites) == (then.incarnation, then.rewrites)
                && now.last >= then.last
        })
    }

    pub fn get(&self, seq: u64) -> Result<Arc<StoredRecord>> {
        if let Some(record) =
            self.head.filter(|_| self.holds(seq)).and_then(|head| self.cache.0.get(&key(head, seq)))
        {
            return Ok(record);
        }
        let record = self.read(seq..=seq)?.pop().ok_or_else(|| self.no_such(seq))?;
        self.remember(&record);
        Ok(record)
    }

    pub fn remember(&self, record: &Arc<StoredRecord>) {
        if let Some(head) = self.head {
            self.cache.0.insert(key(head, record.seq), record.clone());
        }
    }

    pub fn read(&self, range: RangeInclusive<u64>) -> Result<Vec<Arc<StoredRecord>>> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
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
            .map(|(seq, bytes)| match codec::decode::<StoredRecord>(&bytes, "a record")? {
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

    /// The newest record made before `time`; one below the oldest kept if there is none.
    pub fn last_before(&self, time: Timestamp) -> Result<u64> {
        let (mut old, mut young) = (self.first() - 1, self.last() + 1);
        while old + 1 < young {
            let middle = old.midpoint(young);
            *(if self.get(middle)?.time < time { &mut old } else { &mut young }) = middle;
        }
        Ok(old)
    }

    /// The record that stands for pruned history, if there is one.
    pub fn pruned_to(&self) -> Result<Option<u64>> {
        let first = self.first();
        Ok((self.holds(first) && self.get(first)?.op == Operation::Prune).then_some(first))
    }

    /// What `record` did to exactly `path`.
    pub fn change(&self, record: &StoredRecord, path: &FilePath) -> Result<Option<StoredChange>> {
        match &record.changes {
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
                let inside = tree.scan(&self.content, &path.dir_prefix(), "");
                let own = self.change(record, path).transpose();
                let mut all = own.into_iter().chain(inside.map(|item| Ok(item?.1)));
                let first: Vec<_> = all.by_ref().take(most).collect::<Result<_>>()?;
                let more = match path.is_root() && first.len() == most {
                    true => count.saturating_sub(most as u64),
                    false => all.try_fold(0, |more, change| change.map(|_| more + 1))?,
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
        // Only a record that is held is read here, so this does not recur.
        let message = if seq < self.first() && self.pruned_to().is_ok_and(|to| to.is_some()) {
            format!("record {seq} was pruned; {kept}")
        } else {
            format!("there is no record {seq}; {kept}")
        };
        Error::new(ErrorKind::NotFound, message)
    }
}

fn key(head: Head, seq: u64) -> (u64, u64, u64) {
    (head.incarnation, head.rewrites, seq)
}
