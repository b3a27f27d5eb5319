//! A namespace's files as a real directory, for commands to work in.
//!
//! Beside the files lies a list of what each held, and its stamp, when it was last written or
//! recorded. Comparing the list with the namespace says what to write before a command; comparing it
//! with the directory says what the command changed.

mod effects;
mod survey;
mod update;

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub(crate) use self::effects::Effects;
use super::checked;
use super::host::shown;
use super::stamp::Stamp;
use crate::Workspace;
use crate::model::{Error, FileKind, FilePath, Hash, Record, Result, codec};
use crate::workspace::Author;
use crate::workspace::state::snapshot::Snapshot;

const FILES: &str = "files";
const LIST: &str = "list";
/// Exists from the start of a command until its changes are recorded, and names its author.
const RUNNING: &str = "running";
/// Exists while the files are being written, when the list cannot be trusted.
const UPDATING: &str = "updating";
const LOCK: &str = "lock";

/// Which of a namespace's paths a working directory has to do with.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Scope {
    /// If there are any, files outside these directories are not written out.
    pub only: Vec<FilePath>,
    unversioned_names: Vec<String>,
    unversioned_paths: Vec<FilePath>,
}

impl Scope {
    pub fn unversion(&mut self, text: &str) -> Result<()> {
        match FilePath::parse(text)? {
            root if root.is_root() => return Err(Error::invalid("the root cannot be unversioned")),
            path if text.trim_end_matches('/').contains('/') => self.unversioned_paths.push(path),
            name => self.unversioned_names.push(name.name().to_owned()),
        }
        Ok(())
    }

    fn is_unversioned(&self, path: &FilePath) -> bool {
        self.unversioned_names.iter().any(|name| path.names().any(|own| own == name))
            || self.unversioned_paths.iter().any(|above| path.is_within(above))
    }

    fn shows(&self, path: &FilePath) -> bool {
        !self.is_unversioned(path)
            && (self.only.is_empty() || self.only.iter().any(|above| path.is_within(above)))
    }
}

/// One path of the directory, as it was last written or recorded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Item {
    kind: FileKind,
    hash: Hash,
    size: u64,
    /// For a directory: whether it is empty.
    flag: bool,
    stamp: Stamp,
}

impl Item {
    fn directory(is_empty: bool) -> Self {
        Self {
            kind: FileKind::Directory,
            hash: Hash::from_bytes([0; 32]),
            size: 0,
            flag: is_empty,
            stamp: Stamp::default(),
        }
    }

    fn holds_the_same(&self, other: &Self) -> bool {
        (self.kind, self.hash, self.flag) == (other.kind, other.hash, other.flag)
    }
}

#[derive(Default, Serialize, Deserialize)]
struct List {
    /// Files are not synced, so the list vouches for them only until the machine restarts.
    boot: Vec<u8>,
    /// The state that the items were written from: incarnation, rewrites and record.
    base: (u64, u64, u64),
    /// Whether the items are exactly that state.
    is_exact: bool,
    /// The latest change time among the items.
    newest: Option<(i64, i64)>,
    /// The items as they are saved. They are decoded while the command starts.
    encoded: Bytes,
    #[serde(skip)]
    items: Items,
}

type Items = BTreeMap<FilePath, Item>;

/// Building a map from sorted items is several times quicker than inserting each.
fn decode_items(encoded: &[u8]) -> Result<Items> {
    codec::decode::<Vec<_>>(encoded, "a working directory's list").map(Items::from_iter)
}

/// A namespace's working directory, held by one command at a time.
pub(crate) struct Checkout {
    root: PathBuf,
    scope: Scope,
    list: List,
    decoding: Option<JoinHandle<Result<Items>>>,
    is_saved: bool,
    /// The state that the files were written from, while this process still has it.
    base: Option<Arc<Snapshot>>,
    _lock: File,
}

impl Checkout {
    /// `None` while another command has the directory.
    pub fn try_open(workspace: &Workspace, scope: Scope) -> Result<Option<Self>> {
        // A directory for each scope, so that none sees or clears another's unversioned files.
        let name = Hash::of(&codec::encode(&scope)?).to_string();
        let root = workspace.working_directory()?.join(&name[..16]);
        let failed =
            |e| Error::storage(format_args!("use the working directory {}", shown(&root)), &e);
        fs::create_dir_all(root.join(FILES)).map_err(failed)?;
        let lock = File::create(root.join(LOCK)).map_err(failed)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked.map_err(|e| failed(e.into()))?,
        }
        let list = checked::load(&root.join(LIST)).filter(|_| !root.join(UPDATING).exists());
        let list = list.filter(|list: &List| list.boot == this_boot());
        let (is_saved, list) = (list.is_some(), list.unwrap_or_default());
        let encoded = is_saved.then(|| list.encoded.clone());
        let decoding =
            encoded.map(|encoded| thread::Builder::new().spawn(move || decode_items(&encoded)));
        let decoding = decoding.transpose().map_err(failed)?;
        Ok(Some(Self { root, scope, list, decoding, is_saved, base: None, _lock: lock }))
    }

    /// Must come before any use of the list's items.
    fn await_items(&mut self) -> Result<()> {
        if let Some(decoding) = self.decoding.take() {
            self.list.items = decoding
                .join()
                .map_err(|_| self.failure(&io::Error::other("its list was not read")))??;
        }
        Ok(())
    }

    pub fn directory(&self) -> PathBuf {
        self.root.join(FILES)
    }

    /// Whose changes the directory may hold, which nobody recorded.
    pub fn interrupted(&self) -> Option<Author> {
        let marker = fs::read(self.root.join(RUNNING)).ok().filter(|_| self.is_saved)?;
        Some(serde_json::from_slice(&marker).unwrap_or_default())
    }

    /// The effects are in the namespace: exactly, if `record` is given and nothing came between.
    pub fn committed(&mut self, record: Option<&Record>) {
        match record {
            Some(record) if self.list.is_exact && record.seq == self.list.base.2 + 1 => {
                self.list.base.2 = record.seq
            }
            _ => self.list.is_exact = false,
        }
        self.is_saved = false;
    }

    pub fn finish(mut self) -> Result<()> {
        self.save().and_then(|()| fs::remove_file(self.root.join(RUNNING))).or_else(|e| {
            match e.kind() {
                // The namespace was deleted meanwhile.
                io::ErrorKind::NotFound => Ok(()),
                _ => Err(self.failure(&e)),
            }
        })
    }

    fn save(&mut self) -> io::Result<()> {
        if !self.is_saved {
            self.list.newest = self.list.items.values().map(|item| item.stamp.changed).max();
            self.list.encoded = codec::encode(&self.list.items).map_err(io::Error::other)?.into();
            checked::save(&self.root.join(LIST), &self.list)?;
            self.is_saved = true;
        }
        Ok(())
    }

    fn failure(&self, cause: &io::Error) -> Error {
        Error::storage(format_args!("use the working directory {}", shown(&self.root)), cause)
    }
}

/// Where the system does not say, every process counts as a restart.
fn this_boot() -> Vec<u8> {
    fs::read("/proc/sys/kernel/random/boot_id")
        .unwrap_or_else(|_| std::process::id().to_le_bytes().into())
}
