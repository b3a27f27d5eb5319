//! Bounds on the requests in flight, so that no namespace starves another.

use std::collections::HashMap;
use std::sync::Arc;

use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::failure::{Answer, Failure};

/// How many of one namespace's quick requests run at once. The others wait their turn.
const RUNNING: usize = 8;
const HELD_BYTES: usize = 512 << 20;

/// Each kind of request has limits of its own, so that those which wait lock no others out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Lane {
    Quick,
    /// It may wait for its client, a command or a person.
    Slow,
    Events,
}

#[derive(Default)]
struct Counts {
    lanes: HashMap<Lane, usize>,
    namespaces: HashMap<(Lane, String), (usize, Arc<Semaphore>)>,
}

pub(super) struct Admission {
    most: usize,
    most_in_namespace: usize,
    counts: Arc<Mutex<Counts>>,
    bytes: Arc<Semaphore>,
}

/// A request's place, until it is dropped.
pub(super) struct Place {
    key: (Lane, String),
    counts: Arc<Mutex<Counts>>,
    turns: Arc<Semaphore>,
}

impl Admission {
    pub fn new(most: usize, most_in_namespace: usize) -> Self {
        let bytes = Arc::new(Semaphore::new(HELD_BYTES));
        Self { most, most_in_namespace, counts: Arc::default(), bytes }
    }

    pub fn admit(&self, lane: Lane, namespace: &str) -> Answer<Place> {
        let (mut counts, key) = (self.counts.lock(), (lane, namespace.to_owned()));
        if counts.namespaces.get(&key).is_some_and(|(count, _)| *count >= self.most_in_namespace) {
            let limit = format!(
                "the limit for requests in flight in one namespace is {}",
                self.most_in_namespace
            );
            return Err(Failure::busy(StatusCode::TOO_MANY_REQUESTS, limit));
        }
        let all = counts.lanes.entry(lane).or_default();
        if *all >= self.most {
            let limit = format!("the limit for requests in flight is {}", self.most);
            return Err(Failure::busy(StatusCode::SERVICE_UNAVAILABLE, limit));
        }
        *all += 1;
        let first = || (0, Arc::new(Semaphore::new(RUNNING)));
        let (count, turns) = counts.namespaces.entry(key.clone()).or_insert_with(first);
        *count += 1;
        Ok(Place { key, counts: self.counts.clone(), turns: turns.clone() })
    }

    /// Leave to hold this many bytes of a request in memory.
    pub fn hold(&self, bytes: usize) -> Answer<OwnedSemaphorePermit> {
        let wanted = u32::try_from(bytes).unwrap_or(u32::MAX);
        self.bytes.clone().try_acquire_many_owned(wanted).map_err(|_| {
            let limit = "the limit for all requests in memory is 512 MiB";
            Failure::busy(StatusCode::SERVICE_UNAVAILABLE, limit)
        })
    }

    pub fn in_flight(&self) -> usize {
        self.counts.lock().lanes.values().sum()
    }
}

impl Place {
    /// Waits until few enough of the namespace's requests are running.
    pub async fn turn(&self) -> Option<OwnedSemaphorePermit> {
        self.turns.clone().acquire_owned().await.ok()
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut counts = self.counts.lock();
        counts.lanes.entry(self.key.0).and_modify(|all| *all -= 1);
        match counts.namespaces.get_mut(&self.key) {
            Some((count @ 2.., _)) => *count -= 1,
            _ => drop(counts.namespaces.remove(&self.key)),
        }
    }
}
