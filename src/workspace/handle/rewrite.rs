//! Runs the changes that discard history.

use super::Workspace;
use crate::model::Result;
use crate::workspace::commit::rewrite::Rewrite;
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::workdirs::EraserLock;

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
