//! The retention rules of a store's namespaces. The module `retention` applies them.

use std::collections::HashMap;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use serde::{Deserialize, Deserializer};

use super::plan::{Key, Settings};
use super::state::snapshot::Snapshot;
use crate::model::{Namespace, Timestamp, parse_age};

/// Pruning waits for at least this many spare records, so that its cost is spread over them.
const SLACK_MIN: u64 = 32;

/// Which records [`Workspace::prune`](crate::Workspace::prune) discards. Given both limits, it
/// discards what is past either.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use]
pub struct PruneOptions {
    pub(super) keep_last: Option<u64>,
    pub(super) older_than: Option<Duration>,
}

impl PruneOptions {
    /// No record.
    pub fn new() -> Self {
        Self::default()
    }

    /// All but the newest `records`.
    pub fn keep_last(mut self, records: u64) -> Self {
        self.keep_last = Some(records);
        self
    }

    /// Those made more than `age` ago. A record that follows a more recent one is kept, whatever
    /// time its writer's clock gave it.
    pub fn older_than(mut self, age: Duration) -> Self {
        self.older_than = Some(age);
        self
    }
}

/// How long history and files are kept. It applies by itself while the store is open.
///
/// In a configuration file, an age is text such as `"30d"`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "RetentionTable")]
#[must_use]
pub struct Retention {
    pub(super) prune: PruneOptions,
    pub(super) time_to_live: Option<Duration>,
}

/// A [`Retention`] as a configuration file has it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RetentionTable {
    keep_last: Option<u64>,
    #[serde(deserialize_with = "age")]
    older_than: Option<Duration>,
    #[serde(deserialize_with = "age")]
    time_to_live: Option<Duration>,
}

impl From<RetentionTable> for Retention {
    fn from(RetentionTable { keep_last, older_than, time_to_live }: RetentionTable) -> Self {
        Self { prune: PruneOptions { keep_last, older_than }, time_to_live }
    }
}

fn age<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?;
    text.as_deref().map(parse_age).transpose().map_err(serde::de::Error::custom)
}

impl Retention {
    /// Everything is kept.
    pub fn new() -> Self {
        Self::default()
    }

    /// Prunes all but a namespace's newest `records`.
    pub fn keep_last(mut self, records: u64) -> Self {
        self.prune = self.prune.keep_last(records);
        self
    }

    /// Prunes the records made more than `age` ago.
    pub fn older_than(mut self, age: Duration) -> Self {
        self.prune = self.prune.older_than(age);
        self
    }

    /// Deletes the files that have not changed for `age`, finalized artifacts excepted. A namespace
    /// that has been idle as long, and is left with no file or checkpoint, is deleted.
    pub fn time_to_live(mut self, age: Duration) -> Self {
        self.time_to_live = Some(age);
        self
    }

    fn overridden_by(self, stored: &Settings) -> Self {
        let prune = PruneOptions {
            keep_last: stored.number(Key::KEEP_LAST, self.prune.keep_last),
            older_than: stored.age(Key::OLDER_THAN, self.prune.older_than),
        };
        Self { prune, time_to_live: stored.age(Key::TIME_TO_LIVE, self.time_to_live) }
    }

    pub(super) fn keeps_all(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the write that led to `after` should start a pass. A pass costs more in a larger
    /// namespace, so there it comes after more writes.
    pub(super) fn is_due(&self, after: &Snapshot) -> bool {
        let held = after.seq.saturating_sub(after.log.first());
        let mut size = self.prune.keep_last.unwrap_or(held).min(held);
        if self.time_to_live.is_some() {
            size = size.max(after.files.totals().0);
        }
        after.seq.is_multiple_of((size / 8).max(SLACK_MIN).next_power_of_two())
    }
}

/// How far each log was found to be old, so that a pass reads only the records after that.
pub(super) struct KnownOld(pub Cache<Namespace, OldRecords>);

/// The records of one log up to `last`, none of which is later than `newest`.
#[derive(Clone, Copy)]
pub(super) struct OldRecords {
    pub last: u64,
    /// The checksum of record `last`.
    pub checksum: u64,
    pub newest: Timestamp,
}

impl Default for KnownOld {
    fn default() -> Self {
        Self(Cache::new(1 << 16))
    }
}

#[derive(Default)]
pub(super) struct RetentionRules {
    table: Mutex<Table>,
    pub known_old: KnownOld,
}

/// Tells the worker thread which namespaces are due.
type Worker = SyncSender<Namespace>;

#[derive(Default)]
struct Table {
    store: Retention,
    namespaces: HashMap<Namespace, Retention>,
    worker: Option<Worker>,
}

impl RetentionRules {
    /// This process's rule, with the `stored` values in place of its own.
    pub fn of(&self, namespace: &Namespace, stored: &Settings) -> Retention {
        let table = self.table.lock();
        let otherwise = if namespace.is_reserved() { Retention::new() } else { table.store };
        table.namespaces.get(namespace).copied().unwrap_or(otherwise).overridden_by(stored)
    }

    /// Whether this process has been given any rule.
    pub fn has_any(&self) -> bool {
        let table = self.table.lock();
        !table.store.keeps_all() || !table.namespaces.is_empty()
    }

    /// Sets a namespace's rule, or the store's.
    pub fn set(&self, namespace: Option<Namespace>, retention: Retention) {
        let mut table = self.table.lock();
        match namespace {
            Some(namespace) => drop(table.namespaces.insert(namespace, retention)),
            None => table.store = retention,
        }
    }

    /// The worker, which `start` makes if there is none yet.
    pub fn worker(&self, start: impl FnOnce() -> Option<Worker>) -> Option<Worker> {
        let mut table = self.table.lock();
        if table.worker.is_none() {
            table.worker = start();
        }
        table.worker.clone()
    }
}
