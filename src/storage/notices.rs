//! Wakes watchers when a namespace's head may have moved. A notice carries no data, so a watcher
//! reads the log to see what happened.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::model::{Namespace, Scope};

const ANY_IN: &str = "any in ";

/// A name to subscribe to, which stands for every namespace in `scope`.
pub(crate) fn any_in(scope: &Scope) -> Namespace {
    Namespace::reserved(&format!("{ANY_IN}{}", scope.as_str()))
}

#[cfg(feature = "postgres")]
pub(super) fn stands_for_scope(name: &Namespace) -> bool {
    name.as_str().starts_with(Namespace::reserved(ANY_IN).as_str())
}

/// The subscriptions that wait for their notice, in one process.
#[derive(Default)]
pub(crate) struct Notices(Mutex<HashMap<Namespace, watch::Sender<()>>>);

/// Waits for one notice.
pub(crate) struct Subscription(watch::Receiver<()>);

impl Notices {
    pub fn subscribe(&self, namespace: &Namespace) -> Subscription {
        let mut waiting = self.0.lock();
        // Sweeping only when the map would grow keeps the cost per call constant.
        if waiting.len() == waiting.capacity() {
            waiting.retain(|_, sender| !sender.is_closed());
            let live = waiting.len();
            waiting.reserve(live);
        }
        Subscription(waiting.entry(namespace.clone()).or_default().subscribe())
    }

    /// The namespaces that have a subscription.
    #[cfg(feature = "postgres")]
    pub fn watched(&self) -> Vec<Namespace> {
        let waiting = self.0.lock();
        let open = waiting.iter().filter(|(_, sender)| !sender.is_closed());
        open.map(|(namespace, _)| namespace.clone()).collect()
    }

    /// Wakes the subscriptions to `moved`, or all of them. Dropping `self` wakes all of them too.
    pub fn announce(&self, moved: Option<&Namespace>) {
        let mut waiting = self.0.lock();
        let Some(moved) = moved else { return waiting.clear() };
        waiting.remove(moved);
        if !waiting.is_empty() && !moved.is_reserved() {
            for scope in Scope::all_covering(moved.as_str()) {
                waiting.remove(&any_in(&scope));
            }
        }
    }
}

impl Subscription {
    /// Returns at once if the notice has come already.
    pub async fn notice(mut self) {
        // No value is ever sent. `announce` drops the sender, which ends this wait.
        let _ = self.0.changed().await;
    }
}
