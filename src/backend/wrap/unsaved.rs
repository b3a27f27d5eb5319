//! A workspace together with the files beside it that are never saved, such as `node_modules`.
//!
//! Those are read from the real directory. A change to one is refused: it could not be undone, and
//! in the namespace alone it would never reach the disk.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::hook::{Hook, Request};
use super::wrapper::Wrapper;
use crate::backend::{Context, FilesystemBackend, LocalDirectory, async_trait};
use crate::folder::UnsavedPaths;
use crate::model::{Error, ErrorKind, FileInfo, FilePath, Result};
use crate::workspace::blocking;
use crate::{GlobOptions, GrepOptions, GrepResult, ListOptions, Listing};

#[derive(Clone)]
pub(crate) struct WithUnsaved {
    saved: Arc<dyn FilesystemBackend>,
    paths: Arc<UnsavedPaths>,
    /// `None` until a command has run.
    disk: Option<LocalDirectory>,
    /// Whether a saved directory's children include those that are unsaved or ignored.
    lists_all: bool,
}

impl WithUnsaved {
    pub async fn new(
        saved: Arc<dyn FilesystemBackend>,
        paths: UnsavedPaths,
        lists_all: bool,
    ) -> Self {
        let disk = LocalDirectory::open(paths.root()).await.ok();
        Self { saved, paths: Arc::new(paths), disk, lists_all }
    }

    async fn is_unsaved(&self, path: &str, context: &Context) -> Result<bool> {
        let (parsed, paths) = (FilePath::parse(path)?, self.paths.clone());
        let stored = self.saved.stat(path, context).await;
        if stored.as_ref().is_ok_and(|file| !file.ignored) && !paths.is_unversioned(&parsed) {
            return Ok(false);
        }
        if !blocking(move || Ok(paths.holds(&parsed))).await? {
            return Ok(false);
        }
        Ok(match (&self.disk, stored) {
            (_, Err(_)) => true,
            (Some(disk), Ok(_)) => disk.stat(path, context).await.is_ok(),
            (None, Ok(_)) => false,
        })
    }

    /// The backend that holds `path`.
    async fn holder(&self, path: &str, context: &Context) -> Result<&dyn FilesystemBackend> {
        let Some(disk) = &self.disk else { return Ok(&*self.saved) };
        if !self.is_unsaved(path, context).await? {
            return Ok(&*self.saved);
        }
        let (real, paths) =
            (FilePath::parse(&disk.real_path(path, context).await?)?, self.paths.clone());
        let is_in_store = blocking(move || Ok(paths.is_in_store(&real))).await?;
        Ok(if is_in_store { &*self.saved } else { disk as &dyn FilesystemBackend })
    }

    async fn top_holder(
        &self,
        top: Option<&str>,
        context: &Context,
    ) -> Result<&dyn FilesystemBackend> {
        self.holder(top.unwrap_or("/"), context).await
    }
}

#[async_trait]
impl Wrapper for WithUnsaved {
    const TRANSPARENT: bool = true;

    fn inner(&self) -> &dyn FilesystemBackend {
        &*self.saved
    }

    fn around(&self, saved: Arc<dyn FilesystemBackend>) -> Self {
        Self { saved, ..self.clone() }
    }

    fn hook(&self) -> Option<&dyn Hook> {
        Some(self)
    }

    async fn stat(&self, path: &str, context: &Context) -> Result<FileInfo> {
        self.holder(path, context).await?.stat(path, context).await
    }

    async fn real_path(&self, path: &str, context: &Context) -> Result<String> {
        self.holder(path, context).await?.real_path(path, context).await
    }

    async fn read_range(&self, path: &str, range: Range<u64>, context: &Context) -> Result<Bytes> {
        self.holder(path, context).await?.read_range(path, range, context).await
    }

    async fn read(&self, path: &str, max_bytes: u64, context: &Context) -> Result<Bytes> {
        self.holder(path, context).await?.read(path, max_bytes, context).await
    }

    async fn list(&self, path: &str, options: ListOptions, context: &Context) -> Result<Listing> {
        self.holder(path, context).await?.list(path, options, context).await
    }

    async fn glob(
        &self,
        pattern: &str,
        options: GlobOptions,
        context: &Context,
    ) -> Result<Listing> {
        let holder = self.top_holder(options.path.as_deref(), context).await?;
        holder.glob(pattern, options, context).await
    }

    async fn grep(
        &self,
        pattern: &str,
        options: GrepOptions,
        context: &Context,
    ) -> Result<GrepResult> {
        let holder = self.top_holder(options.path.as_deref(), context).await?;
        holder.grep(pattern, options, context).await
    }

    async fn list_dir(&self, path: &str, context: &Context) -> Result<Vec<FileInfo>> {
        let listed = self.holder(path, context).await?.list_dir(path, context).await?;
        let Some(disk) = self.disk.as_ref().filter(|_| self.lists_all) else { return Ok(listed) };
        let mut children: BTreeMap<_, _> =
            listed.into_iter().map(|child| (child.name().to_owned(), child)).collect();
        // A working directory may be behind the namespace, so a file there proves nothing alone.
        for child in disk.list_dir(path, context).await.unwrap_or_default() {
            if !children.contains_key(child.name())
                && Wrapper::stat(self, &child.path, context).await.is_ok()
            {
                children.insert(child.name().to_owned(), child);
            }
        }
        Ok(children.into_values().collect())
    }
}

#[async_trait]
impl Hook for WithUnsaved {
    async fn before(
        &self,
        request: Request<'_>,
        _files: &dyn FilesystemBackend,
        context: &Context,
    ) -> Result<Option<Context>> {
        let (written, existing) = request.changed_paths();
        let copied = if let Request::Copy { from, .. } = request { Some(from) } else { None };
        let paths: Vec<_> = [existing, copied, written].into_iter().flatten().collect();
        for path in paths {
            if !context.is_offloading() && self.is_unsaved(path, context).await? {
                let place = if self.paths.is_tracked() {
                    "the folder"
                } else {
                    "the working directory of commands"
                };
                let message = format!(
                    "it lives only in {place} and is never saved, so a change to it could not be undone"
                );
                let error = Error::new(ErrorKind::Unsupported, message).in_file(path);
                return Err(error.with_hint("nothing changed; use a command for it"));
            }
        }
        Ok(None)
    }
}
