//! A commit that discards history: it replaces or drops records, and adds none.

use bytes::Bytes;

use crate::content::Staged;
use crate::model::{Result, StoredRecord};
use crate::storage::Head;
use crate::workspace::state::snapshot::Snapshot;

/// What one commit does to a log.
#[derive(Clone, Default)]
pub(in crate::workspace) struct Rewrite {
    /// The oldest record to keep; `None` deletes the namespace.
    first: Option<u64>,
    records: Vec<(u64, Bytes)>,
    pub staged: Staged,
}

impl Rewrite {
    pub fn keeping_from(first: u64) -> Self {
        Self { first: Some(first), ..Self::default() }
    }

    pub fn deletion() -> Self {
        Self::default()
    }

    /// `record` must keep its operation id, by which a backup knows it for the same step.
    pub fn replace(&mut self, record: &StoredRecord) -> Result<()> {
        self.records.push((record.seq, record.encode()?));
        Ok(())
    }

    /// False if another writer came first.
    pub fn commit(self, base: &Snapshot) -> Result<bool> {
        let log = &base.log;
        let next = log.head.zip(self.first).map(|(head, first)| Head { first, ..head }.rewritten());
        let next = next.transpose()?;
        log.content.commit(&log.namespace, (log.head, next), self.records, self.staged, [])
    }
}
