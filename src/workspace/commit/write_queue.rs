//! How a writer gets its turn: in a queue within its process, and by racing other processes.

use std::sync::Arc;

use crate::model::{Namespace, Result};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::store::Shared;
use crate::workspace::{Workspace, blocking};

impl Workspace {
    /// Runs `job` when no other writer of this process has the namespace.
    pub(in crate::workspace) async fn with_write_lock<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.store.shared.writer_queue(&self.namespace).lock_owned().await;
        let this = self.clone();
        blocking(move || {
            let _turn = turn;
            job(&this)
        })
        .await
    }

    /// Repeats `attempt` on the latest state for as long as it answers `None`, for a lost race.
    pub(in crate::workspace) fn retry_on_lost_race<T>(
        &self,
        mut attempt: impl FnMut(&Arc<Snapshot>) -> Result<Option<T>>,
    ) -> Result<T> {
        let shared = &self.store.shared;
        let mut hold = WritePriority { shared, namespace: &self.namespace, races_lost: 0 };
        loop {
            match attempt(&shared.latest(&self.namespace)?)? {
                Some(done) => return Ok(done),
                None => hold.lost_a_race()?,
            }
        }
    }
}

/// Makes other processes wait once they have beaten this step several times.
struct WritePriority<'a> {
    shared: &'a Shared,
    namespace: &'a Namespace,
    races_lost: u32,
}

impl WritePriority<'_> {
    const AFTER_RACES: u32 = 2;

    fn lost_a_race(&mut self) -> Result<()> {
        self.races_lost = self.races_lost.saturating_add(1);
        if self.races_lost < Self::AFTER_RACES {
            return Ok(());
        }
        self.shared.content.storage().hold(self.namespace, true)
    }
}

impl Drop for WritePriority<'_> {
    fn drop(&mut self) {
        if self.races_lost >= Self::AFTER_RACES {
            // A hold that is not released runs out by itself.
            let _ = self.shared.content.storage().hold(self.namespace, false);
        }
    }
}
