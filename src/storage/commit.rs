//! What a writer hands to storage, and the rules for it that every kind of storage shares.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Storage;
use crate::model::{Error, ErrorKind, Hash, Head, Namespace, Result};

/// Bytes under a key. Storage does not check that the key is their hash.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Blob {
    pub key: Hash,
    pub bytes: Bytes,
    /// Replace what the key holds. Without this, a key that is taken is reported and left alone.
    pub overwrite: bool,
    /// Many files depend on it, so a storage with no redundancy of its own keeps it twice.
    pub structural: bool,
}

/// One atomic, durable change to one namespace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Commit {
    pub namespace: Namespace,
    /// The head that the change was computed from; `None` if the namespace did not exist.
    pub expected: Option<Head>,
    /// The new head; `None` deletes the namespace. Records below its `first` are dropped.
    pub head: Option<Head>,
    /// Records by number. A number that is taken is replaced.
    pub records: Vec<(u64, Bytes)>,
    pub blobs: Vec<Blob>,
    /// Keys that the records rely on and that `blobs` does not bring. Clones share the list,
    /// which may be long.
    pub needs: Arc<Vec<Hash>>,
}

/// How a commit ended. Only `Committed` changed anything.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Outcome {
    Committed,
    /// The head is no longer the expected one.
    Moved,
    /// These blobs' keys are taken. The caller checks what they hold before it relies on them.
    Taken(Vec<Hash>),
    /// These needed keys hold nothing.
    Missing(Vec<Hash>),
}

impl Commit {
    /// Finds out whether a commit whose answer was lost took effect, by looking for its last record.
    /// That holds a random operation id, so no other writer's record can equal it.
    pub fn is_applied(&self, storage: &dyn Storage) -> Result<bool> {
        let current = storage.head(&self.namespace)?;
        let (Some(head), Some((seq, record))) = (self.head, self.records.last()) else {
            let log = |head: Option<Head>| head.map(|head| (head.incarnation, head.rewrites));
            return Ok(log(current) == log(self.head));
        };
        let stored = storage.read_log(&self.namespace, head.incarnation, *seq..=*seq)?;
        let is_rewritten = current.is_some_and(|current| current.rewrites >= head.rewrites);
        if is_rewritten && stored.is_some_and(|stored| stored.first() == Some(record)) {
            return Ok(true);
        }
        // The record may have been there, and have been dropped or replaced since.
        if !self.discards() && !self.base_is_kept_in(current) {
            let cause = "its answer was lost, and history has been discarded since";
            return Err(Error::new(ErrorKind::Unavailable, cause).in_doubt());
        }
        Ok(false)
    }

    /// Whether the log at `later` still has all the records that it was computed from.
    pub fn base_is_kept_in(&self, later: Option<Head>) -> bool {
        self.expected.is_none_or(|old| old.is_kept_in(later))
    }

    /// Whether it deletes the namespace or rewrites its log, and so lets space be returned.
    pub fn discards(&self) -> bool {
        self.expected.is_some_and(|old| self.head.is_none_or(|new| new.rewrites > old.rewrites))
    }

    /// Why this commit cannot be applied, given the current head and which keys are taken.
    pub fn refusal(
        &self,
        current: Option<Head>,
        mut is_taken: impl FnMut(&Hash) -> Result<bool>,
    ) -> Result<Option<Outcome>> {
        if current != self.expected {
            return Ok(Some(Outcome::Moved));
        }
        let (mut missing, mut taken) = (Vec::new(), Vec::new());
        for key in self.needs.iter() {
            if !is_taken(key)? {
                missing.push(*key);
            }
        }
        for blob in self.blobs.iter().filter(|blob| !blob.overwrite) {
            if is_taken(&blob.key)? {
                taken.push(blob.key);
            }
        }
        Ok(match (missing.is_empty(), taken.is_empty()) {
            (false, _) => Some(Outcome::Missing(missing)),
            (_, false) => Some(Outcome::Taken(taken)),
            _ => None,
        })
    }
}
