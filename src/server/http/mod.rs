//! A store over HTTP. `docs/reference/http-api.md` describes the API.
//!
//! Start at `routes/`, where each operation is declared as a `Route` with its handler. `listen`
//! accepts connections, `dispatch` authenticates and admits each request, and the handler gets it
//! as a `Call`.

mod admission;
mod app;
mod approvals;
mod body;
mod call;
mod comparison;
mod dispatch;
mod failure;
mod guard;
mod listen;
mod metrics;
mod openapi;
mod origin;
mod policy;
mod review;
mod route;
mod routes;
mod rules;
mod shutdown;
mod toolkits;
mod wire;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use self::app::App;
pub(crate) use self::app::{Settings, ToolNamespaces, runs_no_commands};
pub(crate) use self::listen::Listener;
pub(crate) use self::origin::parse_origin;
pub(crate) use self::policy::SandboxLimits;
use self::shutdown::ShutdownGuard;
pub(crate) use self::toolkits::{CommandsMaker, ToolChoice, ToolkitMaker};
use crate::Store;
use crate::model::Result;

/// Serves until `stopping` is cancelled. `ready` is called once the store is open.
pub(crate) async fn serve(
    store: Store,
    listener: Listener,
    settings: Settings,
    stopping: CancellationToken,
    ready: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (running, all_ended) = ShutdownGuard::new();
    let app = Arc::new(App::new(store, settings, stopping.clone(), running.clone()));
    app.tokens.check().await?;
    ready()?;
    let timeout = app.settings.client_timeout;
    let store = app.store.clone();
    tokio::select! {
        () = listener.serve(dispatch::router(app), timeout, stopping, running) => {}
        () = crate::server::upkeep::run(&store) => {}
    }
    crate::backend::end_processes().await;
    all_ended.await;
    Ok(())
}
