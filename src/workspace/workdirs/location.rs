//! Where each namespace's working directories lie.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::tree::{children, create_private, remove_all};
use crate::model::{Error, Hash, Namespace, Result, random_id};
use crate::storage::disk::WORKDIRS;

pub(in crate::workspace) enum Workdirs {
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

    fn root(&self) -> Result<&Path> {
        Ok(match self {
            Self::InStore(root) => root,
            Self::Temporary(root) => {
                let name = format!("cairn-{:016x}", random_id()?);
                root.get_or_init(|| std::env::temp_dir().join(name))
            }
        })
    }

    pub fn of(&self, namespace: &Namespace) -> Result<PathBuf> {
        Ok(self.root()?.join(&Hash::of(namespace.as_str().as_bytes()).to_string()[..32]))
    }

    pub fn create(&self, namespace: &Namespace) -> Result<PathBuf> {
        let dir = self.of(namespace)?;
        create_private(&dir).map_err(|e| Error::storage("create the working directory", &e))?;
        Ok(dir)
    }

    pub fn all(&self) -> Result<Vec<PathBuf>> {
        children(self.root()?).map_err(|e| Error::storage("list the working directories", &e))
    }
}

impl Drop for Workdirs {
    fn drop(&mut self) {
        if let Self::Temporary(root) = self {
            let _ = root.get().map(|root| remove_all(root));
        }
    }
}
