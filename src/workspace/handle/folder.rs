//! What a write asks of a namespace's real folder, if one is tracked.
//!
//! Real folders are a later layer's concern. It implements these traits, in `folder/tracking/`.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Mode, Workspace};
use crate::model::{Record, Result};
use crate::workspace::commit::options::{Author, CommitOptions};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{Draft, Store};

pub(crate) trait Tracking {
    type Folder: FolderSync;

    /// Locks the folder and saves its changes. The caller holds the write queue.
    fn hold_saved_folder(&self) -> Result<Option<Self::Folder>>;

    /// Saves the folder's changes, for an operation that reads before it calls `mutate`.
    /// If that fails, the operation goes on with what was saved before, and a warning.
    fn notice_folder(&self) -> impl Future<Output = ()> + Send;

    fn has_folder(&self) -> Result<bool>;

    /// Ends the tracking. No real file is touched.
    fn forget_folder(&self) -> Result<()>;
}

/// A folder that is locked, and matches its namespace.
pub(crate) trait FolderSync {
    /// Adds what the folder knows to a step, or refuses one that the folder cannot take.
    fn prepare(&self, draft: &mut Draft) -> Result<()>;

    /// Writes the real files once `step` is committed.
    fn write_step(self, step: &Record) -> Result<()>;
}

impl Store {
    /// The [`Workspace::folder_dir`] of every namespace that has one.
    pub(crate) fn folder_dirs(&self) -> Result<Vec<PathBuf>> {
        let folders = &self.shared.folders;
        if folders.may_exist() { folders.all() } else { Ok(Vec::new()) }
    }

    pub(crate) fn is_in_directory(&self) -> bool {
        self.shared.directory.is_some()
    }
}

impl Workspace {
    /// Where all that concerns this namespace's tracked folder is kept. It may not exist.
    pub(crate) fn folder_dir(&self) -> Result<PathBuf> {
        self.store.shared.folders.of(&self.namespace)
    }

    /// [`folder_dir`](Self::folder_dir), unless it surely does not exist.
    pub(crate) fn folder_dir_if_any(&self) -> Result<Option<PathBuf>> {
        self.may_have_folder().then(|| self.folder_dir()).transpose()
    }

    /// False, at the cost of at most one `stat`, in a store that has never tracked a folder.
    pub(crate) fn may_have_folder(&self) -> bool {
        !self.namespace.is_reserved() && self.store.shared.folders.may_exist()
    }

    /// False for a fixed handle and a transaction, which no later change shows in.
    pub(crate) fn shows_the_present(&self) -> bool {
        matches!(self.mode, Mode::Live | Mode::DryRun)
    }

    /// The namespace as it stands in storage. It blocks.
    pub(crate) fn latest(&self) -> Result<Arc<Snapshot>> {
        self.store.shared.latest(&self.namespace)
    }

    /// A handle for recording what `author` has already done to the real files. Nothing that
    /// restricts this handle's own changes applies to that.
    pub(crate) fn noticing_for(&self, author: Author) -> Self {
        let options = CommitOptions { author, ..CommitOptions::default() };
        Self { options, ..Self::new(self.store.clone(), self.namespace.clone()) }
    }
}
