//! How a writer gets its turn: in a queue within its process, and by racing other processes.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::model::{Namespace, Result};
use crate::storage::Storage;

/// One queue for each namespace that this process is writing to.
#[derive(Default)]
pub(in crate::workspace) struct WriteQueues(
    parking_lot::Mutex<HashMap<Namespace, Weak<Mutex<()>>>>,
);

impl WriteQueues {
    pub async fn lock(&self, namespace: &Namespace) -> OwnedMutexGuard<()> {
        self.queue(namespace).lock_owned().await
    }

    fn queue(&self, namespace: &Namespace) -> Arc<Mutex<()>> {
        let mut queues = self.0.lock();
        if let Some(queue) = queues.get(namespace).and_then(Weak::upgrade) {
            return queue;
        }
        // Dropping unused queues only when the map would grow keeps the cost per call constant.
        if queues.len() == queues.capacity() {
            queues.retain(|_, queue| queue.strong_count() > 0);
            let live = queues.len();
            queues.reserve(live);
        }
        let queue = Arc::default();
        queues.insert(namespace.clone(), Arc::downgrade(&queue));
        queue
    }
}

/// Makes other processes wait once they have beaten a step several times, so that a slow step gets
/// through beside quick ones.
pub(in crate::workspace) struct WritePriority<'a> {
    storage: &'a dyn Storage,
    namespace: &'a Namespace,
    races_lost: u32,
}

impl<'a> WritePriority<'a> {
    const AFTER_RACES: u32 = 2;

    pub fn new(storage: &'a dyn Storage, namespace: &'a Namespace) -> Self {
        Self { storage, namespace, races_lost: 0 }
    }

    pub fn lost_a_race(&mut self) -> Result<()> {
        self.races_lost = self.races_lost.saturating_add(1);
        if self.races_lost < Self::AFTER_RACES {
            return Ok(());
        }
        self.storage.hold(self.namespace, true)
    }
}

impl Drop for WritePriority<'_> {
    fn drop(&mut self) {
        if self.races_lost >= Self::AFTER_RACES {
            // A hold that is not released runs out by itself.
            let _ = self.storage.hold(self.namespace, false);
        }
    }
}
