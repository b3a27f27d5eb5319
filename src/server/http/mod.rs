//! A store over HTTP. `docs/server.md` describes it.

mod admission;
mod approvals;
mod assets;
mod body;
mod call;
mod dispatch;
mod failure;
mod listen;
mod metrics;
mod openapi;
mod origin;
mod route;
mod routes;
mod toolkits;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::admission::Admission;
use self::approvals::Approvals;
pub(crate) use self::listen::Listener;
use self::metrics::Metrics;
use self::toolkits::Toolkits;
pub(crate) use self::toolkits::{ToolChoice, ToolkitMaker};
use super::tokens::{Grant, Tokens};
use crate::Store;
use crate::model::{Error, ErrorKind, Hash, Result};
use crate::tools::Commands;

/// How long requests in flight have to finish once the server is told to stop.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(30);

pub(crate) struct Settings {
    pub toolkit: ToolkitMaker,
    /// The namespaces that the tools work in, beside a request's own.
    pub tool_namespaces: Vec<String>,
    /// How commands run, if they may.
    pub commands: Option<Commands>,
    /// A token that is stored nowhere, by its digest.
    pub own_token: Option<(Hash, Grant)>,
    pub allowed_hosts: Vec<String>,
    pub max_requests: usize,
    pub max_namespace_requests: usize,
    pub client_timeout: Duration,
}

pub(crate) fn runs_no_commands() -> Error {
    let message = "this server runs no commands; start it with --enable exec";
    Error::new(ErrorKind::PermissionDenied, message)
}

struct App {
    store: Store,
    settings: Settings,
    tokens: Tokens,
    approvals: Approvals,
    toolkits: Toolkits,
    admission: Admission,
    metrics: Metrics,
    stopping: CancellationToken,
}

/// MemoryPermit by each task that the server waits for before it returns.
#[derive(Clone)]
struct ShutdownGuard {
    _sender: mpsc::Sender<()>,
}

/// Serves until `stopping` is cancelled. `ready` is called once the store is open.
pub(crate) async fn serve(
    store: Store,
    listener: Listener,
    settings: Settings,
    stopping: CancellationToken,
    ready: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (_sender, mut all_ended) = mpsc::channel(1);
    let running = ShutdownGuard { _sender };
    let app = Arc::new(App {
        tokens: Tokens::of(&store),
        approvals: Approvals::new(store.clone(), running.clone()),
        toolkits: Toolkits::new(),
        admission: Admission::new(settings.max_requests, settings.max_namespace_requests),
        metrics: Metrics::new(),
        store,
        settings,
        stopping: stopping.clone(),
    });
    app.tokens.check().await?;
    ready()?;
    let timeout = app.settings.client_timeout;
    listener.serve(dispatch::router(app), timeout, stopping, running).await;
    if tokio::time::timeout(SHUTDOWN_GRACE, all_ended.recv()).await.is_err() {
        tracing::warn!("requests that were still in flight are cut off");
    }
    Ok(())
}
