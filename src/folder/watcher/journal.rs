//! Which paths changed, and in what order.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::model::{FilePath, Result, random_id};

/// Bounds the watcher's memory. With this many changes, a scan is no slower than the list.
const MAX_PATHS: usize = 50_000;

/// A point in a journal. The caller keeps it with the state that it has saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct WatchToken {
    /// Random, so that a token means nothing to another journal.
    journal: u64,
    position: u64,
}

/// A watcher's answer.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Changes {
    /// What to ask with next time, once these changes are saved.
    pub token: WatchToken,
    /// What may have changed. A directory stands for everything inside it, and `None` for the whole
    /// folder.
    pub paths: Option<BTreeSet<FilePath>>,
}

pub(super) struct Journal {
    now: WatchToken,
    /// Changes up to this position are no longer listed.
    forgotten: u64,
    last_changed: HashMap<FilePath, u64>,
    /// Paths whose changes raise no event.
    unobserved: BTreeSet<FilePath>,
}

impl Journal {
    pub fn new() -> Result<Self> {
        let now = WatchToken { journal: random_id()?, position: 0 };
        Ok(Self { now, forgotten: 0, last_changed: HashMap::new(), unobserved: BTreeSet::new() })
    }

    pub fn record(&mut self, path: FilePath) {
        self.now.position += 1;
        if path.is_root() || self.last_changed.len() == MAX_PATHS {
            self.last_changed = HashMap::new();
            self.forgotten = self.now.position;
        } else {
            self.last_changed.insert(path, self.now.position);
        }
    }

    /// Lists `path` in every answer from now on.
    pub fn add_unobserved(&mut self, path: FilePath) {
        self.unobserved.insert(path);
    }

    pub fn remove_unobserved(&mut self, path: &FilePath) {
        self.unobserved.remove(path);
    }

    pub fn is_unobserved(&self, path: &FilePath) -> bool {
        self.unobserved.contains(path)
    }

    pub fn since(&self, token: Option<WatchToken>) -> Changes {
        let is_known = |token: &WatchToken| {
            token.journal == self.now.journal && token.position >= self.forgotten
        };
        let paths = token.filter(is_known).map(|token| {
            let changed = self.last_changed.iter().filter(|(_, at)| **at > token.position);
            changed.map(|(path, _)| path).chain(&self.unobserved).cloned().collect()
        });
        Changes { token: self.now, paths }
    }
}
