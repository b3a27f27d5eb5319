//! Tells the client that a slow call is still alive, so that it does not time the call out.

use std::convert::Infallible;
use std::future;
use std::time::{Duration, Instant};

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::time::sleep;

const FIRST_DELAY: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_secs(5);

/// Sends progress until it is dropped, if the request asked for it. The figure is the seconds spent.
pub(super) async fn report(request: &RequestContext<RoleServer>) -> Infallible {
    if let Some(token) = request.meta.get_progress_token() {
        let start = Instant::now();
        sleep(FIRST_DELAY).await;
        while !request.ct.is_cancelled() {
            let seconds = start.elapsed().as_secs() as f64;
            let progress = ProgressNotificationParam::new(token.clone(), seconds)
                .with_message("The call is still running, or waiting for approval.");
            if request.peer.notify_progress(progress).await.is_err() {
                break;
            }
            sleep(INTERVAL).await;
        }
    }
    future::pending().await
}
