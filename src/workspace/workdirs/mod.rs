//! Where each namespace's working directory for commands lies.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Workspace;
use crate::model::{Error, Hash, Namespace, Result, random_id};
use crate::storage::disk::WORKDIRS;

pub(super) enum Workdirs {
    InStore(PathBuf),
    /// For a store with no directory. They end with it.
    Temporary(OnceLock<PathBuf>),
}

impl Workdirs {
    pub fn in_store(store: &Path) -> Self {
        Self::InStore(store.join(WORKDIRS))
    }

    pub fn temporary() -> Self {
        Self::Temporary(OnceLock::new())
    }

    fn of(&self, namespace: &Namespace) -> Result<PathBuf> {
        let root = match self {
            Self::InStore(root) => root,
            Self::Temporary(root) => {
                let name = format!("cairn-{:016x}", random_id()?);
                root.get_or_init(|| std::env::temp_dir().join(name))
            }
        };
        Ok(root.join(&Hash::of(namespace.as_str().as_bytes()).to_string()[..32]))
    }

    /// For when files that it may hold have been erased.
    pub fn remove(&self, namespace: &Namespace) -> Result<()> {
        remove_all(&self.of(namespace)?)
            .map_err(|e| Error::storage("remove the working directory", &e))
    }
}

impl Drop for Workdirs {
    fn drop(&mut self) {
        if let Self::Temporary(root) = self {
            let _ = root.get().map(|root| remove_all(root));
        }
    }
}

/// Commands leave read-only directories behind, as Go's module cache does.
fn remove_all(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(e) if e.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(e) if e.kind() == io::ErrorKind::PermissionDenied => {
            fs::set_permissions(path, Permissions::from_mode(0o700))?;
            for child in fs::read_dir(path)? {
                let child = child?;
                if child.file_type()?.is_dir() {
                    remove_all(&child.path())?;
                }
            }
            fs::remove_dir_all(path)
        }
        removed => removed,
    }
}

impl Workspace {
    /// Where the working directory is, or would be, if this handle may leave things there for good.
    pub(crate) fn lasting_directory(&self) -> Option<PathBuf> {
        let workdirs = &self.store.shared.workdirs;
        let lasts = self.is_live() && matches!(workdirs, Workdirs::InStore(_));
        lasts.then(|| workdirs.of(&self.namespace).ok())?
    }

    /// The directory that holds this namespace's files for commands, created if need be.
    pub(crate) fn working_directory(&self) -> Result<PathBuf> {
        let dir = self.store.shared.workdirs.of(&self.namespace)?;
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&dir);
        made.map(|()| dir).map_err(|e| Error::storage("create the working directory", &e))
    }
}
