//! What a server does by itself, beside answering requests.

use std::time::Duration;

use super::tokens::Tokens;
use crate::Store;

const INTERVAL: Duration = Duration::from_secs(60);

/// Runs until it is dropped.
pub(super) async fn run(store: &Store) {
    store.start_retention();
    loop {
        tokio::time::sleep(INTERVAL).await;
        if let Err(error) = Tokens::of(store).remove_expired().await {
            tracing::warn!(%error, "expired tokens were not removed; the next pass tries again");
        }
        if let Err(error) = store.remove_erased_workdirs().await {
            tracing::warn!(%error, "an erased working directory stays; the next pass tries again");
        }
    }
}
