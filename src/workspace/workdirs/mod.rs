//! The real directories that a store keeps for each namespace, to hold its checkouts.
//!
//! `location.rs` says where they lie, and `lock.rs` who may use one. `erase.rs` waits for the
//! commands in them on behalf of a purge or a deletion. What a checkout holds is `folder`'s concern.

mod erase;
mod location;
mod lock;
mod tree;

use std::path::PathBuf;

pub(super) use location::Workdirs;
pub(super) use lock::EraserLock;
pub(crate) use lock::{CheckoutLock, Locking};
pub(crate) use tree::children;

use super::{Store, Workspace};
use crate::model::Result;

impl Workspace {
    /// The directory that holds this namespace's checkouts. It may not exist yet.
    pub(crate) fn workdir_path(&self) -> Result<PathBuf> {
        self.store.shared.workdirs.of(&self.namespace)
    }

    /// [`workdir_path`](Self::workdir_path), if what this handle leaves there outlasts the process.
    pub(crate) fn lasting_workdir_path(&self) -> Option<PathBuf> {
        let lasts = self.is_live() && matches!(self.store.shared.workdirs, Workdirs::InStore(_));
        self.workdir_path().ok().filter(|_| lasts)
    }

    pub(crate) fn create_workdir(&self) -> Result<PathBuf> {
        self.store.shared.workdirs.create(&self.namespace)
    }
}

impl Store {
    /// The [`Workspace::workdir_path`] of every namespace that has one.
    pub(crate) fn workdir_paths(&self) -> Result<Vec<PathBuf>> {
        self.shared.workdirs.all()
    }
}
