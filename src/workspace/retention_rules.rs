//! The retention rules of a store's namespaces. The room `retention` applies them.

use std::collections::HashMap;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Deserializer};

use super::state::snapshot::Snapshot;
use crate::model::{Namespace, parse_age};

/// Pruning waits for at least this many spare records, so that its cost is spread over them.
const SLACK_MIN: u64 = 32;

/// How long history and files are kept. It applies by itself while the store is open.
///
/// In a configuration file, an age is text such as `"30d"`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Retention {
    pub(super) keep_last: Option<u64>,
    #[serde(deserialize_with = "age")]
    pub(super) older_than: Option<Duration>,
    #[serde(deserialize_with = "age")]
    pub(super) time_to_live: Option<Duration>,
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
        self.keep_last = Some(records);
        self
    }

    /// Prunes the records made more than `age` ago.
    pub fn older_than(mut self, age: Duration) -> Self {
        self.older_than = Some(age);
        self
    }

    /// Deletes the files that have not changed for `age`, finalized artifacts excepted. A namespace
    /// that has been idle as long, and is left with no file or checkpoint, is deleted.
    pub fn time_to_live(mut self, age: Duration) -> Self {
        self.time_to_live = Some(age);
        self
    }

    pub(super) fn keeps_all(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the write that led to `after` should start a pass. A pass costs more in a larger
    /// namespace, so there it comes after more writes.
    fn is_due(&self, after: &Snapshot) -> bool {
        let held = after.seq.saturating_sub(after.log.first());
        let mut size = self.keep_last.unwrap_or(held).min(held);
        if self.time_to_live.is_some() {
            size = size.max(after.files.totals().0);
        }
        !self.keeps_all() && after.seq.is_multiple_of((size / 8).max(SLACK_MIN).next_power_of_two())
    }
}

#[derive(Default)]
pub(super) struct RetentionRules(Mutex<Table>);

#[derive(Default)]
struct Table {
    store: Retention,
    namespaces: HashMap<Namespace, Retention>,
    /// Tells the worker thread which namespaces are due.
    worker: Option<SyncSender<Namespace>>,
}

impl Table {
    fn of(&self, namespace: &Namespace) -> Retention {
        let otherwise = if namespace.is_reserved() { Retention::new() } else { self.store };
        self.namespaces.get(namespace).copied().unwrap_or(otherwise)
    }
}

impl RetentionRules {
    pub fn of(&self, namespace: &Namespace) -> Retention {
        self.0.lock().of(namespace)
    }

    /// Sets a namespace's rule, or the store's. The first rule calls `start_worker`.
    pub fn set(
        &self,
        namespace: Option<Namespace>,
        retention: Retention,
        start_worker: impl FnOnce() -> Option<SyncSender<Namespace>>,
    ) {
        let mut table = self.0.lock();
        match namespace {
            Some(namespace) => drop(table.namespaces.insert(namespace, retention)),
            None => table.store = retention,
        }
        if table.worker.is_none() && !retention.keeps_all() {
            table.worker = start_worker();
        }
    }

    /// Wakes the worker if a pass is due. It never waits for it.
    pub fn after_write(&self, after: &Snapshot) {
        let (table, namespace) = (self.0.lock(), &after.log.namespace);
        if let Some(worker) = table.worker.as_ref().filter(|_| table.of(namespace).is_due(after)) {
            let _ = worker.try_send(namespace.clone());
        }
    }
}
