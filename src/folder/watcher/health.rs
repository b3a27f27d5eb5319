//! Finds out whether a folder's watcher does its job, for `cairn doctor`.

use std::path::Path;
use std::time::{Duration, Instant};

use super::server::Request;
use super::tree::reports_every_change;
use super::{ANSWER_TIMEOUT, Watcher};
use crate::folder::system::CAN_WATCH;

pub(crate) enum WatcherHealth {
    Watching,
    /// The folder is small.
    NotNeeded,
    SwitchedOff,
    /// This system has no watcher.
    Unsupported,
    /// The folder's file system does not report every change.
    NotLocal,
    /// It answers, but the system gave it no watches.
    Refused,
    /// It does not start, or does not answer.
    Silent,
}

impl WatcherHealth {
    /// Checks the watcher of the folder `root`, and waits for it if it is still starting. `watcher`
    /// is `None` if the folder does not use one.
    pub(in crate::folder) fn of(watcher: Option<&Watcher>, root: &Path) -> Self {
        let watcher = match watcher {
            None if !CAN_WATCH => return Self::Unsupported,
            None if Watcher::setting() == Some(false) => return Self::SwitchedOff,
            None => return Self::NotNeeded,
            Some(_) if !reports_every_change(root) => return Self::NotLocal,
            Some(watcher) => watcher,
        };
        let began = Instant::now();
        while !watcher.is_running() && began.elapsed() < ANSWER_TIMEOUT {
            std::thread::sleep(Duration::from_millis(10));
        }
        match watcher.ask(&Request::Changes(None)) {
            Ok(Some(_)) => Self::Watching,
            Ok(None) => Self::Refused,
            Err(_) => Self::Silent,
        }
    }
}
