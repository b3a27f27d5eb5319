//! The background processes of this program, and the signs by which other programs know of them.
//!
//! ```text
//! workdirs/<namespace>/
//!     process-<n>/lock      one is held for each process, so that a purge finds it and can end it
//!     process-epoch         a random number. A purge removes it, and ended processes are forgotten
//! ```

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use parking_lot::Mutex;

use super::background::{Process, Recording};
use crate::model::limits::{self, Limit};
use crate::model::{Error, ErrorKind, Result, random_id};
use crate::workspace::workdirs::CheckoutLock;

const EPOCH: &str = "process-epoch";
/// How many ended processes keep their output, in one namespace and in all.
const ENDED_KEPT: (usize, usize) = (16, 128);
/// How long killed processes have to record their changes when the program ends.
const END_TIMEOUT: Duration = Duration::from_secs(20);

/// Oldest first.
static ALL: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

struct Entry {
    namespace_dir: PathBuf,
    epoch: String,
    process: Process,
}

/// Kills every background process that this program has started, in any store, and waits until
/// their changes are recorded. Call it before the runtime shuts down.
///
/// Without it they are killed all the same, and the namespace's next command records their changes.
pub async fn end_processes() {
    let all: Vec<_> = ALL.lock().iter().map(|entry| entry.process.clone()).collect();
    all.iter().for_each(|process| process.kill_token().cancel());
    let released = futures_util::future::join_all(all.iter().map(Process::released));
    if !all.is_empty() && tokio::time::timeout(END_TIMEOUT, released).await.is_err() {
        tracing::warn!("the next command will record what the background processes changed");
    }
}

/// Adds `process`, which must hold the returned lock until it is released. It blocks.
pub(super) fn add(namespace_dir: &Path, process: &Process) -> Result<CheckoutLock> {
    let failed = |e: io::Error| Error::storage("note the background process", &e);
    let actor = process.info().actor;
    let mut free = slots(namespace_dir).map(|slot| CheckoutLock::try_take(&slot, actor.as_deref()));
    let lock =
        free.find_map(|taken| taken.map(Result::ok).transpose()).transpose().map_err(failed)?;
    let lock = lock.ok_or_else(|| too_many(limits::NAMESPACE_PROCESSES))?;

    let mut all = ALL.lock();
    if all.iter().filter(|entry| entry.process.is_recording()).count() as u64
        >= limits::PROCESSES.most
    {
        return Err(too_many(limits::PROCESSES));
    }
    let mut epoch = epoch_of(namespace_dir);
    if epoch.is_empty() {
        epoch = random_id()?.to_string();
        fs::write(namespace_dir.join(EPOCH), &epoch).map_err(failed)?;
    }
    forget_oldest(&mut all, ENDED_KEPT.0, |entry| entry.namespace_dir == namespace_dir);
    forget_oldest(&mut all, ENDED_KEPT.1, |_| true);
    all.push(Entry { namespace_dir: namespace_dir.to_owned(), epoch, process: process.clone() });
    Ok(lock)
}

pub(super) fn remove(process: &Process) {
    let id = process.id();
    ALL.lock().retain(|entry| entry.process.id() != id);
}

/// A namespace's processes, oldest first. It blocks.
pub(super) fn list(namespace_dir: &Path) -> Vec<Process> {
    let mut all = ALL.lock();
    let epoch = epoch_of(namespace_dir);
    let is_own = |entry: &Entry| entry.namespace_dir == namespace_dir;
    all.retain(|entry| !is_own(entry) || entry.epoch == epoch || entry.process.is_recording());
    all.iter().filter(|entry| is_own(entry)).map(|entry| entry.process.clone()).collect()
}

/// The process that gets the changes found in `directory`: of several, the newest.
pub(super) fn writing_in(directory: &Path) -> Option<(Process, Recording)> {
    ALL.lock().iter().rev().find_map(|Entry { process, .. }| {
        let recording = process.recording().filter(|it| it.directory == directory)?;
        Some((process.clone(), recording))
    })
}

/// Whether any program has a background process in the namespace. It blocks.
pub(super) fn is_any_running(namespace_dir: &Path) -> bool {
    slots(namespace_dir).any(|slot| matches!(CheckoutLock::holder(&slot), Ok(Some(_))))
}

fn slots(namespace_dir: &Path) -> impl Iterator<Item = PathBuf> {
    (0..limits::NAMESPACE_PROCESSES.most).map(|n| namespace_dir.join(format!("process-{n}")))
}

fn epoch_of(namespace_dir: &Path) -> String {
    fs::read_to_string(namespace_dir.join(EPOCH)).unwrap_or_default()
}

fn forget_oldest(all: &mut Vec<Entry>, kept: usize, counts: impl Fn(&Entry) -> bool) {
    let has_ended = |entry: &Entry| counts(entry) && !entry.process.is_recording();
    while all.iter().filter(|entry| has_ended(entry)).count() > kept {
        let Some(oldest) = all.iter().position(has_ended) else { return };
        all.remove(oldest);
    }
}

fn too_many(limit: Limit) -> Error {
    limit.exceeded().with_hint("kill one first")
}

pub(super) fn no_such_process(id: &str) -> Error {
    let message = format!("there is no process {}", crate::model::quoted(id));
    Error::new(ErrorKind::NotFound, message)
        .with_hint("list the processes; they end, and are forgotten, when Cairn ends")
}
