//! What became of a call after a person decided on it, so that any server can tell them.
//!
//! Outcomes hold no names and no content, so a purge has nothing to erase in them. Those of one
//! hour share a reserved namespace, which is deleted as a whole once it is old.

use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Store;
use crate::backend::async_trait;
use crate::model::{ErrorKind, Hash, Result, Timestamp, random_id};
use crate::server::http::shutdown::ShutdownGuard;
use crate::server::own_files::{read_json, to_json};
use crate::tools::{Middleware, Next, Output, ToolCall};

const KIND: &str = "outcomes-";
const HOUR_MILLIS: u64 = 3_600_000;
const HOURS_KEPT: u64 = 2;

/// What is known of a call that waited for approval.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub(in crate::server::http) enum CallOutcome {
    /// No call has taken up a decision: there is none yet, or the caller has gone.
    #[default]
    Unknown,
    Refused,
    /// It was approved, and has not ended yet.
    Running,
    /// It was approved and carried out.
    Done,
    /// It was approved, and then failed with this kind of error.
    Failed {
        kind: String,
    },
    /// It was approved, but needs another approval, as when the files changed meanwhile.
    AskedAgain,
    /// It was approved, and its caller left before it ended.
    Interrupted,
}

#[derive(Clone)]
pub(in crate::server::http) struct Outcomes {
    store: Store,
    _running: ShutdownGuard,
}

impl Outcomes {
    pub fn new(store: Store, running: ShutdownGuard) -> Self {
        Self { store, _running: running }
    }

    /// The id for the outcome of a question that is asked at `time`.
    pub fn new_id(time: Timestamp) -> Result<String> {
        Ok(format!("{}-{:016x}", time.as_millis() / HOUR_MILLIS, random_id()?))
    }

    pub async fn get(&self, namespace: &str, id: &str) -> Result<CallOutcome> {
        let Some((hour, path)) = place(namespace, id) else { return Ok(CallOutcome::Unknown) };
        let files = self.store.reserved(&format!("{KIND}{hour}"));
        Ok(read_json(&files, &path).await?.unwrap_or_default())
    }

    /// A failure is only logged, since it must not change the call's own result.
    pub async fn set(&self, namespace: &str, id: &str, outcome: CallOutcome) {
        let Some((hour, path)) = place(namespace, id) else { return };
        let stored = async {
            self.store.reserved(&format!("{KIND}{hour}")).write(&path, to_json(&outcome)?).await?;
            self.delete_before(hour.saturating_sub(HOURS_KEPT)).await
        };
        if let Err(error) = stored.await {
            tracing::warn!(%error, "the outcome of an approval was not stored");
        }
    }

    async fn delete_before(&self, hour: u64) -> Result<()> {
        for name in self.store.reserved_names(KIND, "").await? {
            if name.parse().is_ok_and(|stored: u64| stored < hour) {
                match self.store.reserved(&format!("{KIND}{name}")).delete_namespace().await {
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

/// The hour in which an outcome is kept, and its path. Only its own namespace leads to that path.
fn place(namespace: &str, id: &str) -> Option<(u64, String)> {
    let hour = id.split_once('-')?.0.parse().ok()?;
    Some((hour, format!("/{}", Hash::of(format!("{namespace}\0{id}").as_bytes()))))
}

/// Follows one request's call, and stores how it ends once it has been approved.
#[derive(Clone)]
pub(in crate::server::http) struct Reporter {
    outcomes: Outcomes,
    namespace: String,
    /// The id of the approval that the call is acting on.
    approved: Arc<Mutex<Option<String>>>,
}

impl Reporter {
    pub fn new(outcomes: Outcomes, namespace: &str) -> Self {
        Self { outcomes, namespace: namespace.to_owned(), approved: Arc::default() }
    }

    /// The call has taken up the decision on the question with this outcome id.
    pub async fn decided(&self, id: String, is_approved: bool) {
        let outcome = if is_approved { CallOutcome::Running } else { CallOutcome::Refused };
        self.outcomes.set(&self.namespace, &id, outcome).await;
        *self.approved.lock() = is_approved.then_some(id);
    }

    /// Does nothing unless the call is acting on an approval.
    pub async fn ended(&self, outcome: CallOutcome) {
        let approved = self.approved.lock().take();
        if let Some(id) = approved {
            self.outcomes.set(&self.namespace, &id, outcome).await;
        }
    }

    /// [`ended`](Self::ended) in a task of its own, which outlasts a call that is dropped.
    fn end_in_task(&self, outcome: CallOutcome) -> Option<tokio::task::JoinHandle<()>> {
        let (id, this) = (self.approved.lock().take()?, self.clone());
        let runtime = tokio::runtime::Handle::try_current().ok()?;
        Some(runtime.spawn(async move { this.outcomes.set(&this.namespace, &id, outcome).await }))
    }
}

/// Reports a call that is dropped before it ends.
struct InterruptionGuard<'a>(&'a Reporter);

impl Drop for InterruptionGuard<'_> {
    fn drop(&mut self) {
        self.0.end_in_task(CallOutcome::Interrupted);
    }
}

#[async_trait]
impl Middleware for Reporter {
    async fn call(&self, call: ToolCall, next: Next<'_>) -> Result<Output> {
        let _guard = InterruptionGuard(self);
        let result = next.run(call).await;
        let outcome = match &result {
            Ok(_) => CallOutcome::Done,
            Err(error) => CallOutcome::Failed { kind: error.kind().name() },
        };
        if let Some(storing) = self.end_in_task(outcome) {
            let _ = storing.await;
        }
        result
    }
}
