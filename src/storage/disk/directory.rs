//! The store's directory: the names in it, telling it from other folders, and its lock.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::vfs::{ReadOnlyVfs, Vfs, create_private, naming};
use crate::model::{Error, ErrorKind, Result, quoted};

pub(super) const MANIFEST: &str = "manifest";
pub(super) const NEXT_MANIFEST: &str = "manifest.next";
pub(super) const PACKS: &str = "packs";
pub(super) const NEXT_PACK: &str = "packs/next";
pub(super) const INDEX: &str = "index";
pub(super) const NEXT_INDEX: &str = "index.next";
pub(super) const MARKER: &str = "index.state";
pub(super) const RESERVE: &str = "reserve";
pub(crate) const WORKDIRS: &str = "workdirs";
pub(crate) const FOLDERS: &str = "folders";
pub(crate) const FILTERS: &str = "filters";
pub(crate) const SOCKET: &str = "socket";
const LOCK: &str = "lock";
/// A process id is padded to this, so that it replaces the last one without taking space.
const PID_WIDTH: usize = 10;
/// How long a process that can only read waits for one that can write.
const READER_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(super) struct Directory {
    pub vfs: Arc<dyn Vfs>,
    pub root: PathBuf,
    /// Why this process cannot change the store, if it cannot.
    read_only: Option<String>,
}

/// What a directory with no manifest holds.
pub(super) enum Contents {
    /// Nothing, or only what an interrupted creation leaves.
    Nothing,
    Packs,
    Foreign(String),
}

impl Directory {
    pub fn new(vfs: Arc<dyn Vfs>, root: &Path) -> Result<Self> {
        // The process may change its working directory while the store is open.
        let root = std::path::absolute(root)
            .map_err(|e| Error::invalid(format!("a store needs a directory's path: {e}")))?;
        Ok(Self { vfs, root, read_only: None })
    }

    /// The same directory, for a process that `cause` keeps from writing to it.
    pub fn into_read_only(self, cause: &io::Error) -> Self {
        Self { vfs: Arc::new(ReadOnlyVfs), read_only: Some(cause.to_string()), ..self }
    }

    pub fn is_read_only(&self) -> bool {
        self.read_only.is_some()
    }

    pub fn require_writable(&self) -> Result<()> {
        let Some(cause) = &self.read_only else { return Ok(()) };
        let message = format!(
            "the store {} can only be read: {cause}; `cairn backup DEST` makes a copy that takes \
             writes",
            self.shown()
        );
        Err(Error::new(ErrorKind::PermissionDenied, message))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn pack(&self, number: u32) -> PathBuf {
        self.path(PACKS).join(format!("{number:08}.pack"))
    }

    /// The packs that are there, whether or not the manifest lists them.
    pub fn pack_numbers(&self) -> io::Result<Vec<u32>> {
        let mut numbers = Vec::new();
        for entry in fs::read_dir(self.path(PACKS))? {
            let path = entry?.path();
            let number = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
            numbers.extend(number.filter(|number| self.pack(*number) == path));
        }
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// The directory as messages show it.
    pub fn shown(&self) -> String {
        quoted(&self.root.to_string_lossy())
    }

    /// A failure to `verb` the store.
    pub fn error(&self, verb: &str, cause: &io::Error) -> Error {
        Error::storage(format_args!("{verb} the store {}", self.shown()), cause)
    }

    /// Durably puts `bytes` at `path`, all or nothing, by way of the file named `temporary`.
    pub fn replace_file(&self, temporary: &str, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let next = self.vfs.create(&self.path(temporary))?;
        next.resize(0)?;
        next.write_at(bytes, 0)?;
        next.sync()?;
        self.vfs.rename(&self.path(temporary), path)?;
        self.vfs.sync_dir(path.parent().unwrap_or(&self.root))
    }

    pub fn contents(&self) -> io::Result<Contents> {
        let entries = match fs::read_dir(&self.root) {
            Err(e) if e.kind() == io::ErrorKind::NotFound => return Ok(Contents::Nothing),
            entries => entries?,
        };
        let is_used =
            |number| number > 1 || fs::metadata(self.pack(number)).is_ok_and(|pack| pack.len() > 0);
        if self.pack_numbers().unwrap_or_default().into_iter().any(is_used) {
            return Ok(Contents::Packs);
        }
        for entry in entries {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let harmless = match name.as_str() {
                NEXT_MANIFEST | ".DS_Store" | "lost+found" => true,
                // A command may run before the first write.
                WORKDIRS => fs::read_dir(entry.path()).is_ok_and(|mut dirs| {
                    dirs.all(|dir| {
                        dir.is_ok_and(|dir| {
                            dir.file_name()
                                .to_str()
                                .is_some_and(|name| u128::from_str_radix(name, 16).is_ok())
                        })
                    })
                }),
                SOCKET => entry.file_type().is_ok_and(|kind| kind.is_socket()),
                LOCK => fs::read(entry.path()).is_ok_and(|text| {
                    // A power cut can keep the file's size and lose its bytes.
                    let is_blank = text.is_empty() || text == [0; PID_WIDTH];
                    is_blank || (text.len() == PID_WIDTH && parse_pid(&text).is_some())
                }),
                PACKS => fs::read_dir(entry.path()).is_ok_and(|mut packs| {
                    packs.all(|pack| pack.is_ok_and(|pack| pack.path() == self.pack(1)))
                }),
                _ => false,
            };
            if !harmless {
                return Ok(Contents::Foreign(name));
            }
        }
        Ok(Contents::Nothing)
    }

    /// The total size of its files. One that vanishes meanwhile counts for nothing.
    pub fn size(&self) -> io::Result<u64> {
        let (mut size, mut pending) = (0, Vec::from_iter(fs::read_dir(&self.root)?));
        while let Some(entry) = pending.pop() {
            let entry = entry?;
            match entry.metadata() {
                Ok(found) if found.is_dir() => {
                    pending.extend(fs::read_dir(entry.path()).into_iter().flatten());
                }
                Ok(found) => size += found.len(),
                Err(e) if e.kind() == io::ErrorKind::NotFound => {}
                Err(e) => return Err(e),
            }
        }
        Ok(size)
    }

    /// Opens `packs/`.
    pub fn open_packs(&self) -> io::Result<PacksDir> {
        let path = self.path(PACKS);
        let file = File::open(&path)?;
        let found = file.metadata()?;
        Ok(PacksDir { path, identity: (found.dev(), found.ino()), _file: file })
    }

    /// Takes the store's lock, unless another holder has it.
    pub fn try_lock(&self) -> io::Result<Option<Lock>> {
        let file = create_private(&self.path(LOCK))?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(e)) => return Err(e),
        }
        // The id only improves a message, so a full disk must not stop the store from opening.
        let _ = file.write_all_at(format!("{:PID_WIDTH$}", std::process::id()).as_bytes(), 0);
        Ok(Some(Lock(Some(file))))
    }

    /// Takes the lock beside other readers, which keeps writers out. A copy may have no lock file.
    pub fn lock_for_reading(&self) -> io::Result<Lock> {
        let (path, since) = (self.path(LOCK), Instant::now());
        let file = match naming(&path, File::open(&path)) {
            Err(e) if e.kind() == io::ErrorKind::NotFound => return Ok(Lock(None)),
            file => file?,
        };
        loop {
            match file.try_lock_shared() {
                Ok(()) => return Ok(Lock(Some(file))),
                Err(TryLockError::Error(e)) => return Err(e),
                Err(TryLockError::WouldBlock) if since.elapsed() < READER_TIMEOUT => {
                    std::thread::sleep(Duration::from_millis(10));
                }
                Err(TryLockError::WouldBlock) => {
                    return Err(io::Error::other(
                        "it is read-only here, and a process that can write has it open; try again \
                         when that has ended",
                    ));
                }
            }
        }
    }

    /// The process that took the lock last.
    pub fn lock_holder(&self) -> Option<u32> {
        parse_pid(&fs::read(self.path(LOCK)).ok()?)
    }
}

pub(super) struct PacksDir {
    path: PathBuf,
    identity: (u64, u64),
    /// Kept open, so that no other directory can take its inode number.
    _file: File,
}

impl PacksDir {
    /// Whether its path now leads nowhere, or to another directory.
    pub fn is_displaced(&self) -> bool {
        match fs::metadata(&self.path) {
            Ok(now) => (now.dev(), now.ino()) != self.identity,
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }
}

fn parse_pid(text: &[u8]) -> Option<u32> {
    str::from_utf8(text).ok()?.trim().parse().ok()
}

pub(super) struct Lock(Option<File>);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that has not yet called exec shares the descriptor.
        let _ = self.0.as_ref().map(File::unlock);
    }
}
