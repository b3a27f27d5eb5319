//! The options and the progress of a job that goes over a whole store.

use std::fmt;
use std::sync::Arc;

use super::walk::each_log;
use crate::model::Result;
use crate::storage::Storage;

/// How far one stage of a verify, a repair, a backup or a collection has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct SweepProgress {
    /// What is being done, in a few words for people.
    pub stage: &'static str,
    /// The work done in this stage, in the stage's own unit.
    pub done: u64,
    /// All the work in this stage.
    pub total: u64,
}

/// Options for a verify, a repair or a backup.
#[derive(Clone, Default)]
#[must_use]
pub struct SweepOptions {
    on_progress: Option<Arc<dyn Fn(SweepProgress) + Send + Sync>>,
    pub(super) trust_source: bool,
}

impl SweepOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `callback`, from a blocking thread, as the work goes on.
    pub fn on_progress(mut self, callback: impl Fn(SweepProgress) + Send + Sync + 'static) -> Self {
        self.on_progress = Some(Arc::new(callback));
        self
    }

    /// Lets a backup update the namespaces that it would leave alone as
    /// [unproven](crate::BackupReport::unproven). One that is known to have diverged still stays.
    /// A mirror also removes the [missing](crate::BackupReport::missing) ones that it copied.
    pub fn trust_source(mut self, trust: bool) -> Self {
        self.trust_source = trust;
        self
    }

    pub(in crate::workspace) fn report(&self, stage: &'static str, done: u64, total: u64) {
        if let Some(callback) = &self.on_progress {
            callback(SweepProgress { stage, done, total: total.max(done) });
        }
    }

    /// Starts a stage that goes over every record. The result takes the count of those just done.
    pub(super) fn counting_records(
        &self,
        stage: &'static str,
        storage: &Arc<dyn Storage>,
    ) -> Result<impl FnMut(u64)> {
        let (mut done, mut total) = (0, 0);
        if self.on_progress.is_some() {
            each_log(storage, |_, head| {
                total += head.last.saturating_sub(head.first) + 1;
                Ok(())
            })?;
        }
        self.report(stage, done, total);
        Ok(move |records| {
            done += records;
            self.report(stage, done, total);
        })
    }
}

impl fmt::Debug for SweepOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SweepOptions").finish_non_exhaustive()
    }
}
