//! Keeps each namespace's plan for as long as the settings stay as they are.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use quick_cache::sync::Cache;

use super::stored::{NAMESPACE, Plan};
use crate::model::{Namespace, Result};
use crate::workspace::state::snapshot::Snapshot;

const PLANS_KEPT: usize = 4096;

/// Where storage is remote, a process that found no settings at all does not look again for this
/// long, so a store without any pays no round trip for them. Whoever stores the first setting waits
/// as long before it answers, so no later step misses it.
pub(in crate::workspace) const ABSENCE_TRUSTED_FOR: Duration = Duration::from_millis(500);

/// Identifies the state of the settings from which a plan was read.
type SettingsVersion = (u64, u64, u64);

pub(in crate::workspace) struct Plans {
    namespace: Namespace,
    known: Cache<Namespace, (SettingsVersion, Arc<Plan>)>,
    found_none_at: Mutex<Option<Instant>>,
    empty: Arc<Plan>,
}

impl Default for Plans {
    fn default() -> Self {
        Self {
            namespace: Namespace::reserved(NAMESPACE),
            known: Cache::new(PLANS_KEPT),
            found_none_at: Mutex::default(),
            empty: Arc::default(),
        }
    }
}

impl Plans {
    /// `latest` reads a namespace from storage.
    pub fn of(
        &self,
        namespace: &Namespace,
        latest: impl Fn(&Namespace) -> Result<Arc<Snapshot>>,
    ) -> Result<Arc<Plan>> {
        // What Cairn keeps for a namespace has no limits, but ends with that one's erasure.
        if let Some(owner) = namespace.owner() {
            let plan = self.of(&owner, latest)?;
            return Ok(if plan.erased.is_some() { plan } else { self.empty.clone() });
        }
        let found_none_at = *self.found_none_at.lock();
        if namespace.is_reserved()
            || found_none_at.is_some_and(|at| at.elapsed() < ABSENCE_TRUSTED_FOR)
        {
            return Ok(self.empty.clone());
        }
        let (asked_at, stored) = (Instant::now(), latest(&self.namespace)?);
        if stored.log.head.is_none() {
            let is_remote = stored.log.content.storage().is_remote();
            *self.found_none_at.lock() = is_remote.then_some(asked_at);
            return Ok(self.empty.clone());
        }
        if let Some((identity, plan)) = self.known.get(namespace)
            && identity == stored.identity()
        {
            return Ok(plan);
        }
        let plan = match Plan::read(&stored.files, namespace.as_str()) {
            // Old settings are discarded, and may have been collected while they were being read.
            Err(_) if stored.log.is_discarded()? => return self.of(namespace, latest),
            read => Arc::new(read?),
        };
        self.known.insert(namespace.clone(), (stored.identity(), plan.clone()));
        Ok(plan)
    }

    /// The plan that was last read, however old.
    pub fn last_known(&self, namespace: &Namespace) -> Arc<Plan> {
        self.known.get(namespace).map_or_else(|| self.empty.clone(), |(_, plan)| plan)
    }
}
