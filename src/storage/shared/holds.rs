//! Lets a process that keeps losing the race for a namespace have it to itself for one step.

use std::collections::HashMap;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

use crate::model::Namespace;
use crate::storage::LONGEST_HOLD;

/// The owner's process number. Guests have random ones.
pub(super) const OWNER: u64 = 0;

#[derive(Default)]
pub(super) struct Holds {
    holds: Mutex<HashMap<Namespace, (u64, Instant)>>,
    released: Condvar,
}

impl Holds {
    /// Returns once no other process holds `namespace`.
    pub fn wait(&self, namespace: &Namespace, process: u64) {
        drop(self.when_free(namespace, process));
    }

    pub fn hold(&self, namespace: &Namespace, process: u64, held: bool) {
        if held {
            let mut holds = self.when_free(namespace, process);
            holds.insert(namespace.clone(), (process, Instant::now() + LONGEST_HOLD));
        } else {
            self.release(|name, holder| name == namespace && holder == process);
        }
    }

    /// The process has ended.
    pub fn forget(&self, process: u64) {
        self.release(|_, holder| holder == process);
    }

    pub fn forget_all(&self) {
        self.release(|_, _| true);
    }

    fn release(&self, ends: impl Fn(&Namespace, u64) -> bool) {
        self.holds.lock().retain(|namespace, (holder, _)| !ends(namespace, *holder));
        self.released.notify_all();
    }

    fn when_free(
        &self,
        namespace: &Namespace,
        process: u64,
    ) -> parking_lot::MutexGuard<'_, HashMap<Namespace, (u64, Instant)>> {
        let mut holds = self.holds.lock();
        while let Some(&(holder, until)) = holds.get(namespace)
            && holder != process
            && Instant::now() < until
        {
            self.released.wait_until(&mut holds, until);
        }
        holds
    }
}
