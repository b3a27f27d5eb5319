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
const HELD_IN_NAMESPACE: usize = 192 << 20;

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
    namespaces: HashMap<(Lane, String), (usize, Arc<Share>)>,
}

/// What one namespace's requests in one lane have between them.
struct Share {
    turns: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
}

/// Leave to hold some bytes in memory, until it is dropped.
pub(super) type Held = [OwnedSemaphorePermit; 2];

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
    share: Arc<Share>,
    all_bytes: Arc<Semaphore>,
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
        let first = || {
            let [turns, bytes] = [RUNNING, HELD_IN_NAMESPACE].map(Semaphore::new).map(Arc::new);
            (0, Arc::new(Share { turns, bytes }))
        };
        let (count, share) = counts.namespaces.entry(key.clone()).or_insert_with(first);
        *count += 1;
        Ok(Place {
            key,
            counts: self.counts.clone(),
            share: share.clone(),
            all_bytes: self.bytes.clone(),
        })
    }

    pub fn in_flight(&self) -> usize {
        self.counts.lock().lanes.values().sum()
    }
}

impl Place {
    /// Waits, if this is a quick request, until few enough of the namespace's requests are running.
    pub async fn turn(&self) -> Option<OwnedSemaphorePermit> {
        match self.key.0 {
            Lane::Quick => self.share.turns.clone().acquire_owned().await.ok(),
            Lane::Slow | Lane::Events => None,
        }
    }

    pub fn hold(&self, bytes: usize) -> Answer<Held> {
        let take = |from: &Arc<Semaphore>, status, limit| {
            let taken = from.clone().try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX));
            taken.map_err(|_| Failure::busy(status, format_args!("the limit for {limit}")))
        };
        Ok([
            take(
                &self.share.bytes,
                StatusCode::TOO_MANY_REQUESTS,
                "a namespace's requests in memory is 192 MiB",
            )?,
            take(
                &self.all_bytes,
                StatusCode::SERVICE_UNAVAILABLE,
                "all requests in memory is 512 MiB",
            )?,
        ])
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
