//! Opens and closes a checkout, and keeps the state files that lie beside its files.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use super::filter::PathFilter;
use super::list::{Items, List, decode_items, this_boot};
use crate::folder::checked;
use crate::folder::host::shown;
use crate::model::{Error, Hash, Record, Result, codec};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::workdirs::{CheckoutLock, Locking};
use crate::workspace::{Author, Workspace};

pub(super) const FILES: &str = "files";
pub(super) const LIST: &str = "list";
/// Exists from the start of a command until its changes are recorded, and names its author.
pub(super) const RUNNING: &str = "running";
/// Exists while the files are being written, when the list cannot be trusted.
pub(super) const UPDATING: &str = "updating";

/// A namespace's working directory, held by one command at a time.
pub(crate) struct Checkout {
    pub(super) root: PathBuf,
    pub(super) filter: PathFilter,
    pub(super) list: List,
    decoding: Option<JoinHandle<Result<Items>>>,
    pub(super) is_saved: bool,
    /// The state that the files were written from, while this process still has it.
    pub(super) base: Option<Arc<Snapshot>>,
    pub lock: CheckoutLock,
}

impl Checkout {
    /// Takes the checkout of `workspace` for `filter`, unless someone else has it.
    pub fn try_open(workspace: &Workspace, filter: PathFilter) -> Result<Locking<Self>> {
        // A directory for each filter, so that none sees or clears another's unversioned files.
        let name = Hash::of(&codec::encode(&filter)?).to_string();
        let root = workspace.workdir_path()?.join(&name[..16]);
        CheckoutLock::try_take(&root, workspace.author().actor.as_deref())
            .and_then(|locking| match locking {
                Ok(lock) => Self::load(root.clone(), filter, lock).map(Ok),
                Err(holder) => Ok(Err(holder)),
            })
            .map_err(|e| failure(&root, &e))
    }

    fn load(root: PathBuf, filter: PathFilter, lock: CheckoutLock) -> io::Result<Self> {
        fs::create_dir_all(root.join(FILES))?;
        let list = checked::load(&root.join(LIST)).filter(|_| !root.join(UPDATING).exists());
        let list = list.filter(|list: &List| list.boot == this_boot());
        let (is_saved, list) = (list.is_some(), list.unwrap_or_default());
        let encoded = is_saved.then(|| list.encoded.clone());
        let decoding =
            encoded.map(|encoded| thread::Builder::new().spawn(move || decode_items(&encoded)));
        let decoding = decoding.transpose()?;
        Ok(Self { root, filter, list, decoding, is_saved, base: None, lock })
    }

    /// Must come before any use of the list's items.
    pub(super) fn await_items(&mut self) -> Result<()> {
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

    /// The author of a command that was cut off before its changes were recorded, if there was one.
    pub fn interrupted(&self) -> Option<Author> {
        let marker = fs::read(self.root.join(RUNNING)).ok().filter(|_| self.is_saved)?;
        Some(serde_json::from_slice(&marker).unwrap_or_default())
    }

    /// Notes that the effects were dealt with. The files match the namespace exactly only if
    /// `record` holds all of them and directly follows the state that they were written from.
    pub fn committed(&mut self, record: Option<&Record>) {
        match record {
            Some(record) if self.list.is_exact && record.follows(self.list.base.1) => {
                self.list.base = (self.list.base.0, record.checksum, record.seq);
            }
            _ => self.list.is_exact = false,
        }
        self.is_saved = false;
    }

    /// Notes that no command is running.
    pub fn finish(&mut self) -> Result<()> {
        let finished = self.save().and_then(|()| fs::remove_file(self.root.join(RUNNING)));
        finished.map_err(|e| self.failure(&e))
    }

    pub(super) fn save(&mut self) -> io::Result<()> {
        if !self.is_saved {
            self.list.newest = self.list.items.values().map(|item| item.stamp.changed).max();
            self.list.encoded = codec::encode(&self.list.items).map_err(io::Error::other)?.into();
            checked::save(&self.root.join(LIST), &self.list)?;
            self.is_saved = true;
        }
        Ok(())
    }

    pub(super) fn failure(&self, cause: &io::Error) -> Error {
        failure(&self.root, cause)
    }
}

fn failure(root: &Path, cause: &io::Error) -> Error {
    Error::storage(format_args!("use the working directory {}", shown(root)), cause)
}
