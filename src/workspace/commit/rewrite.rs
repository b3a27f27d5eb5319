//! The road of the changes that discard history: they replace or drop records, and add none.

use bytes::Bytes;

use crate::content::Staged;
use crate::model::Result;
use crate::storage::Head;
use crate::workspace::Workspace;
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::state::stored::StoredRecord;
use crate::workspace::workdirs::EraserLock;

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

    fn commit(self, base: &Snapshot) -> Result<bool> {
        let log = &base.log;
        let next = log.head.zip(self.first).map(|(head, first)| Head { first, ..head }.rewritten());
        let next = next.transpose()?;
        log.content.commit(&log.namespace, (log.head, next), self.records, self.staged, [])
    }
}

impl Workspace {
    /// Commits what `plan` makes of the present state. It runs again if another process commits
    /// first.
    pub(in crate::workspace) async fn rewrite<T: Send + 'static>(
        &self,
        plan: impl FnMut(&Snapshot) -> Result<(T, Option<Rewrite>)> + Send + 'static,
    ) -> Result<T> {
        self.rewrite_holding(None, plan).await
    }

    /// [`rewrite`](Self::rewrite) for a plan that erases files. The working directories may hold
    /// copies of them, so it waits for running commands and removes those too.
    pub(in crate::workspace) async fn rewrite_erasing<T: Send + 'static>(
        &self,
        plan: impl FnMut(&Snapshot) -> Result<(T, Option<Rewrite>)> + Clone + Send + 'static,
    ) -> Result<T> {
        if !self.is_live() {
            return self.rewrite(plan).await;
        }
        let (dry_run, rehearsed) = (self.dry_run(), plan.clone());
        let rehearsal = async move { dry_run.rewrite(rehearsed).await.map(drop) };
        let lock = self.wait_for_commands(rehearsal).await?;
        self.rewrite_holding(Some(lock), plan).await
    }

    /// With `workdirs`, those are removed before the commit, so that a crash leaves no copy behind.
    pub(in crate::workspace) async fn rewrite_holding<T: Send + 'static>(
        &self,
        workdirs: Option<EraserLock>,
        mut plan: impl FnMut(&Snapshot) -> Result<(T, Option<Rewrite>)> + Send + 'static,
    ) -> Result<T> {
        self.check_writable()?;
        self.check_outside_transaction("discard history")?;
        self.with_write_lock(move |this| {
            this.retry_on_lost_race(|base| {
                let (value, rewrite) = match plan(base) {
                    Ok(planned) => planned,
                    // Another process discarded records while they were being read.
                    Err(_) if base.log.is_discarded()? => return Ok(None),
                    Err(error) => return Err(error),
                };
                let Some(rewrite) = rewrite.filter(|_| this.is_live()) else {
                    return Ok(Some(value));
                };
                if let Some(workdirs) = &workdirs {
                    workdirs.remove_checkouts()?;
                }
                Ok(rewrite.commit(base)?.then_some(value))
            })
        })
        .await
    }
}
