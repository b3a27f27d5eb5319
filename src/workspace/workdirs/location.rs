//! Where each namespace's working directories lie, and the state of its tracked folder.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::tree::{children, create_private, remove_all};
use crate::model::{Error, Hash, Namespace, Result, random_id};
use crate::storage::Storage;
use crate::storage::disk::{FOLDERS, WORKDIRS};

pub(in crate::workspace) enum Workdirs {
    InStore(PathBuf),
    /// For a store with no directory. They end with it.
    Temporary(OnceLock<PathBuf>),
    /// For what must outlast the process, where the store is on another machine. Each store has a
    /// directory in `all`, named by its id.
    OfUser {
        all: PathBuf,
        storage: Arc<dyn Storage>,
        root: OnceLock<PathBuf>,
    },
}

impl Workdirs {
    pub fn in_store(store: &Path) -> Self {
        Self::InStore(store.join(WORKDIRS))
    }

    pub fn folders_in_store(store: &Path) -> Self {
        Self::InStore(store.join(FOLDERS))
    }

    /// In the user's data directory, if there is one.
    pub fn of_user(storage: Arc<dyn Storage>) -> Self {
        #[cfg(feature = "postgres")]
        let data = dirs::data_dir();
        #[cfg(not(feature = "postgres"))]
        let data = None::<PathBuf>;
        let Some(data) = data else { return Self::temporary() };
        Self::OfUser { all: data.join("cairn-folders"), storage, root: OnceLock::new() }
    }

    /// False if none has ever been created. It does not ask the storage.
    pub fn may_exist(&self) -> bool {
        match self {
            Self::InStore(root) | Self::OfUser { all: root, .. } => root.exists(),
            Self::Temporary(root) => root.get().is_some(),
        }
    }

    pub fn temporary() -> Self {
        Self::Temporary(OnceLock::new())
    }

    fn root(&self) -> Result<PathBuf> {
        let root = match self {
            Self::InStore(root) => root,
            Self::OfUser { all, storage, root } => match root.get() {
                Some(root) => root,
                None => {
                    // A store gets its id with its first write, and has no folders until then.
                    let Some(id) = storage.id()? else { return Ok(all.join("none")) };
                    root.get_or_init(|| all.join(format!("{id:016x}")))
                }
            },
            Self::Temporary(root) => {
                let name = format!("cairn-{:016x}", random_id()?);
                root.get_or_init(|| std::env::temp_dir().join(name))
            }
        };
        Ok(root.clone())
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
        children(&self.root()?).map_err(|e| Error::storage("list the working directories", &e))
    }
}

impl Drop for Workdirs {
    fn drop(&mut self) {
        if let Self::Temporary(root) = self {
            let _ = root.get().map(|root| remove_all(root));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::{SharedStorage, contract};

    #[test]
    fn a_process_that_looked_before_the_first_write_agrees_with_later_ones() {
        let dir = tempfile::tempdir().unwrap();
        let storage = Arc::new(SharedStorage::open(&dir.path().join("store")).unwrap());
        let of_user = || Workdirs::OfUser {
            all: dir.path().join("folders"),
            storage: storage.clone(),
            root: OnceLock::new(),
        };
        let (early, name) = (of_user(), contract::name("a"));
        early.of(&name).unwrap();
        contract::append(&*storage, "a", "first");
        assert_eq!(early.of(&name), of_user().of(&name));
    }
}
