//! The server's settings, and the state that all requests share.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::admission::Admission;
use super::approvals::{Approvals, HeldCalls};
use super::metrics::Metrics;
use super::shutdown::ShutdownGuard;
use super::toolkits::{CommandsMaker, ToolkitMaker, Toolkits};
use crate::Store;
use crate::model::{Error, ErrorKind, Hash, Scope};
use crate::server::audit::AuditLog;
use crate::server::mcp::RunningCalls;
use crate::server::tokens::{Grant, Tokens};
use crate::tools::Commands;

/// Gives the namespaces that a token of this scope must cover, to use the tools of that namespace.
pub(crate) type ToolNamespaces = Box<dyn Fn(&Scope, &str) -> Vec<String> + Send + Sync>;

pub(crate) struct Settings {
    pub toolkit: ToolkitMaker,
    pub tool_namespaces: ToolNamespaces,
    /// How commands run. `None` if the server runs none.
    pub commands: Option<Commands>,
    pub limited_commands: CommandsMaker,
    /// Whether its own token may read and write the real folders of this host.
    pub allows_folders: bool,
    /// The digest and grant of the token in the printed link, which is not in the store.
    pub own_token: Option<(Hash, Grant)>,
    pub allowed_hosts: Vec<String>,
    /// The other origins whose pages may call the API.
    pub allowed_origins: Vec<axum::http::HeaderValue>,
    pub audit_log: Option<AuditLog>,
    pub max_requests: usize,
    pub max_namespace_requests: usize,
    pub client_timeout: Duration,
}

pub(crate) fn runs_no_commands() -> Error {
    let message = "this server runs no commands; start it with --enable exec";
    Error::new(ErrorKind::PermissionDenied, message)
}

pub(super) struct App {
    pub store: Store,
    pub settings: Settings,
    pub tokens: Tokens,
    pub approvals: Approvals,
    pub held: HeldCalls,
    pub mcp_calls: RunningCalls,
    pub toolkits: Toolkits,
    pub admission: Admission,
    pub metrics: Metrics,
    pub stopping: CancellationToken,
}

impl App {
    pub fn new(
        store: Store,
        settings: Settings,
        stopping: CancellationToken,
        running: ShutdownGuard,
    ) -> Self {
        Self {
            tokens: Tokens::of(&store),
            approvals: Approvals::new(store.clone(), running),
            held: HeldCalls::new(stopping.clone()),
            mcp_calls: RunningCalls::default(),
            toolkits: Toolkits::new(settings.toolkit.clone(), settings.limited_commands.clone()),
            admission: Admission::new(settings.max_requests, settings.max_namespace_requests),
            metrics: Metrics::new(),
            store,
            settings,
            stopping,
        }
    }

    /// Whether `digest` is that of the token in the printed link, which is not in the store.
    pub fn is_own_token(&self, digest: Hash) -> bool {
        self.settings.own_token.as_ref().is_some_and(|(own, _)| *own == digest)
    }
}
