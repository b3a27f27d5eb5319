//! A background process that knows which paths of a large folder have changed, so that a save need
//! not look at every file.
//!
//! It is only an accelerator. Whenever it is missing, slow or in doubt, the caller scans the folder.
//!
//! Start with [`Watcher`], the caller's side. `server.rs` answers it over a socket, `tree.rs` keeps
//! a watch on each directory, and `journal.rs` remembers what changed.

#[cfg(feature = "cli")]
mod health;
mod journal;
mod server;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod tree;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

#[cfg(feature = "cli")]
pub(crate) use self::health::WatcherHealth;
pub(crate) use self::journal::{Changes, WatchToken};
use self::server::{Request, Server};
use super::system::CAN_WATCH;
use crate::storage::shared::{socket, wire};

/// The hidden command with which the `cairn` program becomes a watcher.
pub(crate) const WATCHER_COMMAND: &str = "watch-folder";
/// Scanning fewer files than this takes about as long as starting a command.
const MIN_FILES: usize = 2_000;
/// Long enough to put watches on a large tree again.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);

/// The program to start watchers with. Without one, a watcher is a thread of this process.
static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// The way to one folder's watcher, whether or not it is running.
pub(crate) struct Watcher {
    /// Holds its socket and its lock.
    dir: PathBuf,
}

impl Watcher {
    pub fn at(state_dir: &Path) -> Self {
        Self { dir: state_dir.join("watcher") }
    }

    /// Whether a folder of this size should have a watcher. `CAIRN_WATCHER=on` or `off` overrides
    /// the size.
    pub fn is_wanted(files: usize) -> bool {
        CAN_WATCH && Self::setting().unwrap_or(files >= MIN_FILES)
    }

    fn setting() -> Option<bool> {
        match std::env::var("CAIRN_WATCHER").as_deref() {
            Ok("on") => Some(true),
            Ok("off") => Some(false),
            _ => None,
        }
    }

    /// Makes watchers outlive this process, which must be the `cairn` program.
    #[cfg(feature = "cli")]
    pub fn run_as_processes() {
        if let Ok(program) = std::env::current_exe() {
            let _ = PROGRAM.set(program);
        }
    }

    /// What changed since the answer that gave `since`, up to the moment of this call at least.
    /// `None` if no watcher answers.
    pub fn changes(&self, since: Option<WatchToken>) -> Option<Changes> {
        self.ask(&Request::Changes(since)).ok().flatten()
    }

    pub fn is_running(&self) -> bool {
        socket::connect(&self.dir).is_ok()
    }

    /// Starts a watcher unless one is running, and does not wait for it. It does not look inside
    /// directories with a name in `unwatched`, and lists them in every answer.
    pub fn start(&self, root: &Path, unwatched: &[&str]) {
        if self.is_running() {
            return;
        }
        let unwatched: Vec<String> = unwatched.iter().map(|&name| name.to_owned()).collect();
        if let Err(error) = self.spawn(root.to_owned(), unwatched) {
            tracing::debug!("could not start a watcher: {error}");
        }
    }

    /// Returns when the watcher has given up its watches and its socket.
    pub fn stop(&self) {
        let _ = self.ask(&Request::Stop);
    }

    /// Is the watcher, until it is stopped or idle, or its folder is gone. `dir` is the first
    /// argument of [`WATCHER_COMMAND`].
    pub fn serve(dir: &Path, root: &Path, unwatched: Vec<String>) -> io::Result<()> {
        Server::open(dir, root, unwatched)?.map_or(Ok(()), Server::run)
    }

    fn spawn(&self, root: PathBuf, unwatched: Vec<String>) -> io::Result<()> {
        let dir = std::path::absolute(&self.dir)?;
        let Some(program) = PROGRAM.get() else {
            return socket::spawn(move || drop(Self::serve(&dir, &root, unwatched)));
        };
        // An agent waits until its hook's pipes close, so the watcher must hold none of them.
        let mut process = Command::new(program)
            .args([WATCHER_COMMAND, "--"])
            .args([dir, root])
            .args(unwatched)
            .env_clear()
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        socket::spawn(move || drop(process.wait()))
    }

    fn ask(&self, request: &Request) -> io::Result<Option<Changes>> {
        let mut stream = socket::connect(&self.dir)?;
        stream.set_read_timeout(Some(ANSWER_TIMEOUT))?;
        server::send(&stream, request)?;
        wire::receive(&mut stream)
    }
}
