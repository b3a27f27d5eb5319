//! A directory on the host as a backend.
//!
//! Start with the backend's methods in this file. They read through `root.rs`, which cannot reach
//! outside the directory, and write through `change.rs`.

mod change;
mod root;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use tokio::sync::Mutex;

use self::root::Root;
use super::{Context, FilesystemBackend, async_trait};
use crate::model::{Error, FileInfo, FilePath, Result};
use crate::workspace::blocking;
use crate::{Edit, Edited, MoveOptions, WriteOptions};

/// The files of a real directory, which is the backend's `/`. It keeps no history.
///
/// No path leaves the directory: a symlink that is absolute or climbs out of it is refused. A write
/// replaces the whole file at once, keeps its permissions, and is on disk when it returns. Changes
/// made in this process take turns; other processes are not locked out.
#[derive(Clone)]
pub struct LocalDirectory {
    root: Arc<Root>,
    turn: Arc<Mutex<()>>,
}

impl LocalDirectory {
    /// Opens `directory`, which must exist.
    pub async fn open(directory: impl AsRef<Path>) -> Result<Self> {
        let directory = directory.as_ref().to_owned();
        blocking(move || {
            let failed = |e| Error::io("open the backend's directory", &e);
            let real = directory.canonicalize().map_err(failed)?;
            Ok(Self { root: Arc::new(Root::open(&real).map_err(failed)?), turn: turn_of(real) })
        })
        .await
    }

    async fn look<T: Send + 'static>(
        &self,
        path: &str,
        context: &Context,
        job: impl FnOnce(&Root, &FilePath) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (root, path) = (self.root.clone(), FilePath::parse(path)?);
        context.until_cancelled(blocking(move || job(&root, &path))).await
    }

    async fn change<T: Send + 'static>(
        &self,
        path: &str,
        context: &Context,
        job: impl FnOnce(&Root, &FilePath) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (root, path) = (self.root.clone(), FilePath::parse(path)?);
        let turn = context.until_cancelled(async { Ok(self.turn.clone().lock_owned().await) });
        let turn = turn.await?;
        context.check_cancelled()?;
        blocking(move || {
            // The job holds the lock itself, because it runs on if its caller is cancelled.
            let _turn = turn;
            job(&root, &path)
        })
        .await
    }
}

/// The lock that every backend on `directory` shares.
fn turn_of(directory: PathBuf) -> Arc<Mutex<()>> {
    type Turns = std::collections::BTreeMap<PathBuf, Weak<Mutex<()>>>;
    static TURNS: parking_lot::Mutex<Turns> = parking_lot::Mutex::new(Turns::new());
    let mut turns = TURNS.lock();
    turns.retain(|_, turn| turn.strong_count() > 0);
    let turn = turns.get(&directory).and_then(Weak::upgrade).unwrap_or_default();
    turns.insert(directory, Arc::downgrade(&turn));
    turn
}

#[async_trait]
impl FilesystemBackend for LocalDirectory {
    async fn stat(&self, path: &str, context: &Context) -> Result<FileInfo> {
        self.look(path, context, |root, path| root.require(&root.resolve(path)?)).await
    }

    async fn list_dir(&self, path: &str, context: &Context) -> Result<Vec<FileInfo>> {
        self.look(path, context, Root::children).await
    }

    async fn read_range(&self, path: &str, range: Range<u64>, context: &Context) -> Result<Bytes> {
        self.look(path, context, |root, path| root.read(path, range)).await
    }

    async fn real_path(&self, path: &str, context: &Context) -> Result<String> {
        self.look(path, context, |root, path| Ok(root.resolve(path)?.as_str().to_owned())).await
    }

    async fn write(
        &self,
        path: &str,
        content: Bytes,
        options: WriteOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        self.change(path, context, move |root, path| root.write(path, &content, &options)).await
    }

    async fn edit(
        &self,
        path: &str,
        edits: Vec<Edit>,
        options: WriteOptions,
        context: &Context,
    ) -> Result<Edited> {
        self.change(path, context, move |root, path| root.edit(path, &edits, options)).await
    }

    async fn rename(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        let to = FilePath::parse(to)?;
        self.change(from, context, move |root, from| root.rename(from, &to, options.overwrite))
            .await
    }

    async fn delete(&self, path: &str, recursive: bool, context: &Context) -> Result<()> {
        self.change(path, context, move |root, path| root.delete(path, recursive)).await
    }

    async fn mkdir(&self, path: &str, context: &Context) -> Result<FileInfo> {
        self.change(path, context, Root::mkdir).await
    }

    async fn touch(&self, path: &str, context: &Context) -> Result<FileInfo> {
        self.change(path, context, Root::touch).await
    }
}

impl std::fmt::Debug for LocalDirectory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LocalDirectory").finish_non_exhaustive()
    }
}
