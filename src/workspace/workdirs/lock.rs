//! The locks that keep users of a checkout apart, in one process or in several.
//!
//! ```text
//! workdirs/<namespace>/            the gate: locked shared to take a checkout, alone to erase
//!     <checkout>/lock              locked for as long as the checkout is in use; names its holder
//!     <checkout>/end               exists while an eraser asks that holder to finish
//! ```
//!
//! They are `flock` locks, so they end with their process. None is ever waited for in the kernel,
//! where a wait could be neither cancelled nor timed.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fmt, process};

use super::tree::{children, create_private, remove_all};
use crate::model::{Error, quoted};

const LOCK: &str = "lock";
const END_REQUEST: &str = "end";

/// Who has a lock. It prints as a phrase such as "process 4242 (actor 'ann')".
#[derive(Debug, Clone)]
pub(crate) struct LockHolder(String);

impl LockHolder {
    fn of_gate() -> Self {
        Self("a purge or a deletion of the namespace".into())
    }

    fn of_checkout(checkout: &Path) -> Self {
        let name = fs::read_to_string(checkout.join(LOCK)).ok().filter(|name| !name.is_empty());
        Self(name.unwrap_or_else(|| "another command".into()))
    }
}

impl fmt::Display for LockHolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A lock, or who has it.
pub(crate) type Locking<T> = Result<T, LockHolder>;

/// A locked file or directory.
struct Flock(File);

impl Flock {
    fn try_new(
        file: File,
        lock: fn(&File) -> Result<(), TryLockError>,
    ) -> io::Result<Option<Self>> {
        match lock(&file) {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Creates the directory if need be.
    fn try_gate(
        dir: &Path,
        lock: fn(&File) -> Result<(), TryLockError>,
    ) -> io::Result<Option<Self>> {
        // An eraser removes the directory as it leaves, which can happen between any two lines.
        loop {
            create_private(dir)?;
            let file = match File::open(dir) {
                Err(e) if e.kind() == io::ErrorKind::NotFound => continue,
                opened => opened?,
            };
            let inode = file.metadata()?.ino();
            let gate = Self::try_new(file, lock)?;
            if gate.is_none() || fs::metadata(dir).is_ok_and(|now| now.ino() == inode) {
                return Ok(gate);
            }
        }
    }
}

impl Drop for Flock {
    /// Closing is not enough: a child that another thread has just forked shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// The sole use of one checkout.
pub(crate) struct CheckoutLock {
    file: Flock,
    checkout: PathBuf,
}

impl CheckoutLock {
    /// `checkout` is a directory directly inside a namespace's, and is created if need be.
    pub fn try_take(checkout: &Path, actor: Option<&str>) -> io::Result<Locking<Self>> {
        let namespace_dir = checkout.parent().unwrap_or(checkout);
        let Some(_gate) = Flock::try_gate(namespace_dir, File::try_lock_shared)? else {
            return Ok(Err(LockHolder::of_gate()));
        };
        fs::create_dir_all(checkout)?;
        let file = File::options().append(true).create(true).open(checkout.join(LOCK))?;
        let Some(mut file) = Flock::try_new(file, File::try_lock)? else {
            return Ok(Err(LockHolder::of_checkout(checkout)));
        };
        let _ = fs::remove_file(checkout.join(END_REQUEST));
        let actor = actor.map(|actor| format!(" (actor {})", quoted(actor))).unwrap_or_default();
        let name = format!("process {}{actor}", process::id());
        // On a full disk the holder goes unnamed.
        let _ = file.0.set_len(0).and_then(|()| file.0.write_all(name.as_bytes()));
        Ok(Ok(Self { file, checkout: checkout.to_owned() }))
    }

    /// Who is using `checkout` at this moment.
    pub fn holder(checkout: &Path) -> io::Result<Option<LockHolder>> {
        let file = match File::open(checkout.join(LOCK)) {
            Err(e) if e.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let is_free = Flock::try_new(file, File::try_lock_shared)?.is_some();
        Ok((!is_free).then(|| LockHolder::of_checkout(checkout)))
    }

    /// When `checkout` was last taken or let go.
    pub fn last_use(checkout: &Path) -> Option<SystemTime> {
        fs::metadata(checkout.join(LOCK)).and_then(|lock| lock.modified()).ok()
    }

    /// Returns once an eraser asks the holder to finish.
    pub fn end_requested(&self) -> impl Future<Output = ()> + use<> {
        let request = self.checkout.join(END_REQUEST);
        async move {
            while !request.exists() {
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            }
        }
    }

    /// Removes all that the checkout holds, except the lock.
    pub fn empty_checkout(&self) -> io::Result<()> {
        empty_checkout(&self.checkout)
    }
}

impl Drop for CheckoutLock {
    fn drop(&mut self) {
        let _ = self.file.0.set_len(0);
    }
}

/// The state files go first. If a crash left them beside half of the files, the next command would
/// record the other half as deleted.
fn empty_checkout(checkout: &Path) -> io::Result<()> {
    let mut inside = children(checkout)?;
    inside.retain(|path| !path.ends_with(LOCK));
    inside.sort_by_cached_key(|path| path.is_dir());
    inside.iter().try_for_each(|path| remove_all(path))
}

/// Keeps any of a namespace's checkouts from being taken. Those in use stay so until they are let go.
pub(in crate::workspace) struct EraserLock {
    /// `None` if the directory cannot be created. Then no command can start there either.
    _gate: Option<Flock>,
    dir: PathBuf,
}

impl EraserLock {
    pub fn try_take(dir: &Path) -> io::Result<Locking<Self>> {
        let gate = match Flock::try_gate(dir, File::try_lock) {
            Ok(None) => return Ok(Err(LockHolder::of_gate())),
            Err(_) if !dir.exists() => None,
            gate => gate?,
        };
        Ok(Ok(Self { _gate: gate, dir: dir.to_owned() }))
    }

    /// One of those who still use a checkout. With `ask_to_end`, all of them are asked to finish.
    pub fn holder(&self, ask_to_end: bool) -> io::Result<Option<LockHolder>> {
        let mut found = None;
        for checkout in children(&self.dir)?.iter().filter(|path| path.is_dir()) {
            if let Some(holder) = CheckoutLock::holder(checkout)? {
                if ask_to_end {
                    File::create(checkout.join(END_REQUEST))?;
                }
                found = Some(holder);
            }
        }
        Ok(found)
    }

    /// Removes every checkout. None may have a holder.
    pub fn remove_checkouts(&self) -> crate::model::Result<()> {
        self.remove_each().map_err(|e| Error::storage("remove the working directory", &e))
    }

    fn remove_each(&self) -> io::Result<()> {
        for path in children(&self.dir)? {
            if path.is_dir() {
                empty_checkout(&path)?;
            }
            remove_all(&path)?;
        }
        Ok(())
    }
}

impl Drop for EraserLock {
    fn drop(&mut self) {
        for checkout in children(&self.dir).unwrap_or_default() {
            let _ = fs::remove_file(checkout.join(END_REQUEST));
        }
        // It goes only if it is empty.
        let _ = fs::remove_dir(&self.dir);
    }
}
