//! Bounds on the requests in flight, so that no namespace starves another.

use std::collections::HashMap;
use std::sync::Arc;

use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::failure::{Answer, Failure};

/// How many of one namespace's quick requests run at once. The others wait their turn.
const MAX_RUNNING: usize = 8;
const MAX_BODY_BYTES: usize = 512 << 20;
const MAX_NAMESPACE_BODY_BYTES: usize = 192 << 20;

/// Each class has its own limits, so that requests which wait long cannot lock out quick ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum RequestClass {
    Quick,
    /// It may wait for its client, a command or a person.
    Slow,
    Events,
    /// Its own class was full. It is read only in case it cancels another request, and so makes room.
    Overflow,
}

#[derive(Default)]
struct Counts {
    classes: HashMap<RequestClass, usize>,
    namespaces: HashMap<(RequestClass, String), (usize, Arc<NamespaceLimits>)>,
}

/// The limits that one namespace's requests of one class share.
struct NamespaceLimits {
    running: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
}

/// Bytes taken from the namespace's memory budget and from the server's, until it is dropped.
pub(super) type MemoryPermit = [OwnedSemaphorePermit; 2];

pub(super) struct Admission {
    max_requests: usize,
    max_namespace_requests: usize,
    counts: Arc<Mutex<Counts>>,
    bytes: Arc<Semaphore>,
}

/// Counts a request as in flight, until it is dropped.
pub(super) struct RequestPermit {
    key: (RequestClass, String),
    counts: Arc<Mutex<Counts>>,
    limits: Arc<NamespaceLimits>,
    all_bytes: Arc<Semaphore>,
    /// For [`RequestClass::Overflow`], the answer to give unless the request is a cancellation.
    pub refusal: Option<Failure>,
}

impl Admission {
    pub fn new(max_requests: usize, max_namespace_requests: usize) -> Self {
        let bytes = Arc::new(Semaphore::new(MAX_BODY_BYTES));
        Self { max_requests, max_namespace_requests, counts: Arc::default(), bytes }
    }

    pub fn admit(&self, class: RequestClass, namespace: &str) -> Answer<RequestPermit> {
        let (mut counts, key) = (self.counts.lock(), (class, namespace.to_owned()));
        if counts
            .namespaces
            .get(&key)
            .is_some_and(|(count, _)| *count >= self.max_namespace_requests)
        {
            let limit = format!(
                "the limit for requests in flight in one namespace is {}",
                self.max_namespace_requests
            );
            return Err(Failure::busy(StatusCode::TOO_MANY_REQUESTS, limit));
        }
        let all = counts.classes.entry(class).or_default();
        if *all >= self.max_requests {
            let limit = format!("the limit for requests in flight is {}", self.max_requests);
            return Err(Failure::busy(StatusCode::SERVICE_UNAVAILABLE, limit));
        }
        *all += 1;
        let first = || {
            let [running, bytes] =
                [MAX_RUNNING, MAX_NAMESPACE_BODY_BYTES].map(Semaphore::new).map(Arc::new);
            (0, Arc::new(NamespaceLimits { running, bytes }))
        };
        let (count, limits) = counts.namespaces.entry(key.clone()).or_insert_with(first);
        *count += 1;
        Ok(RequestPermit {
            key,
            counts: self.counts.clone(),
            limits: limits.clone(),
            all_bytes: self.bytes.clone(),
            refusal: None,
        })
    }

    /// Admits a request that was just refused with `refusal`, and that may be a cancellation.
    pub fn admit_overflow(&self, namespace: &str, refusal: Failure) -> Answer<RequestPermit> {
        let mut permit = self.admit(RequestClass::Overflow, namespace)?;
        permit.refusal = Some(refusal);
        Ok(permit)
    }

    pub fn in_flight(&self) -> usize {
        self.counts.lock().classes.values().sum()
    }
}

impl RequestPermit {
    /// Waits, if this is a quick request, until few enough of the namespace's requests are running.
    pub async fn wait_to_run(&self) -> Option<OwnedSemaphorePermit> {
        match self.key.0 {
            RequestClass::Quick => self.limits.running.clone().acquire_owned().await.ok(),
            RequestClass::Slow | RequestClass::Events | RequestClass::Overflow => None,
        }
    }

    pub fn reserve_memory(&self, bytes: usize) -> Answer<MemoryPermit> {
        let take = |from: &Arc<Semaphore>, status, limit| {
            let taken = from.clone().try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX));
            taken.map_err(|_| Failure::busy(status, format_args!("the limit for {limit}")))
        };
        Ok([
            take(
                &self.limits.bytes,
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

impl Drop for RequestPermit {
    fn drop(&mut self) {
        let mut counts = self.counts.lock();
        counts.classes.entry(self.key.0).and_modify(|all| *all -= 1);
        match counts.namespaces.get_mut(&self.key) {
            Some((count @ 2.., _)) => *count -= 1,
            _ => {
                counts.namespaces.remove(&self.key);
            }
        }
    }
}
