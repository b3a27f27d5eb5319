//! Lets a stopping server wait for its tasks.

use std::time::Duration;

use tokio::sync::mpsc;

/// How long requests in flight have to finish once the server is told to stop.
const GRACE_PERIOD: Duration = Duration::from_secs(30);

/// The server does not return while a task holds a clone of this.
#[derive(Clone)]
pub(super) struct ShutdownGuard {
    _sender: mpsc::Sender<()>,
}

impl ShutdownGuard {
    /// The future waits until every clone has been dropped, for the grace period at most.
    pub fn new() -> (Self, impl Future<Output = ()>) {
        let (_sender, mut receiver) = mpsc::channel(1);
        let all_dropped = async move {
            if tokio::time::timeout(GRACE_PERIOD, receiver.recv()).await.is_err() {
                tracing::warn!("requests that were still in flight are cut off");
            }
        };
        (Self { _sender }, all_dropped)
    }
}
