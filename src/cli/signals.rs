//! The signals that ask a command to end. Listening for one turns off its default of ending the
//! process.

use std::task::Poll;

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::{Error, Result};

pub(super) struct Signals(Vec<(SignalKind, Signal)>);

impl Signals {
    /// Listens for SIGINT and SIGTERM. SIGHUP is left alone, so that `nohup` still works.
    pub fn listen() -> Result<Self> {
        Self(Vec::new()).and(SignalKind::interrupt())?.and(SignalKind::terminate())
    }

    /// Also listens for SIGHUP, which would otherwise end the process before a command is recorded.
    pub fn and_hangup(self) -> Result<Self> {
        self.and(SignalKind::hangup())
    }

    /// Also listens for SIGQUIT, which the keyboard sends to every process in the foreground.
    pub fn and_quit(self) -> Result<Self> {
        self.and(SignalKind::quit())
    }

    fn and(mut self, kind: SignalKind) -> Result<Self> {
        self.0.push((kind, signal(kind).map_err(|e| Error::io("listen for signals", &e))?));
        Ok(self)
    }

    /// Waits for a signal, and gives its number.
    pub async fn next(&mut self) -> i32 {
        std::future::poll_fn(|task| {
            let mut all = self.0.iter_mut();
            let heard = all.find_map(|(kind, own)| own.poll_recv(task).is_ready().then_some(*kind));
            heard.map_or(Poll::Pending, |kind| Poll::Ready(kind.as_raw_value()))
        })
        .await
    }
}
