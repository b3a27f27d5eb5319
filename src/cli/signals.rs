//! The signals that ask a command to end. Once heard, they no longer end the process themselves.

use std::task::Poll;

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::{Error, Result};

pub(super) struct Signals(Vec<(SignalKind, Signal)>);

impl Signals {
    /// SIGINT and SIGTERM. Without SIGHUP, `nohup` keeps its effect.
    pub fn listen() -> Result<Self> {
        Self(Vec::new()).and(SignalKind::interrupt())?.and(SignalKind::terminate())
    }

    /// For a process that runs commands, whose changes a hangup would leave unrecorded.
    pub fn and_hangup(self) -> Result<Self> {
        self.and(SignalKind::hangup())
    }

    fn and(mut self, kind: SignalKind) -> Result<Self> {
        self.0.push((kind, signal(kind).map_err(|e| Error::io("listen for signals", &e))?));
        Ok(self)
    }

    /// The number of the next one.
    pub async fn next(&mut self) -> i32 {
        std::future::poll_fn(|task| {
            let mut all = self.0.iter_mut();
            let heard = all.find_map(|(kind, own)| own.poll_recv(task).is_ready().then_some(*kind));
            heard.map_or(Poll::Pending, |kind| Poll::Ready(kind.as_raw_value()))
        })
        .await
    }
}
