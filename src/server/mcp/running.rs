//! The tool calls that run on this HTTP server, so that a later request can cancel one.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::model::Hash;

#[derive(Default)]
pub(in crate::server) struct RunningCalls(Mutex<HashMap<Hash, Weak<CancellationToken>>>);

impl RunningCalls {
    /// The token that cancels the call `key`. The call is known for as long as the `Arc` lives.
    pub fn start(&self, key: Hash, stopping: &CancellationToken) -> Arc<CancellationToken> {
        let mut calls = self.0.lock();
        calls.retain(|_, token| token.strong_count() > 0);
        let running = calls.get(&key).and_then(Weak::upgrade);
        let token = running.unwrap_or_else(|| Arc::new(stopping.child_token()));
        calls.insert(key, Arc::downgrade(&token));
        token
    }

    pub fn cancel(&self, key: Hash) {
        if let Some(token) = self.0.lock().remove(&key).and_then(|token| token.upgrade()) {
            token.cancel();
        }
    }
}
