//! A backend seen through mounts: nothing else shows, and a mount's source stands in for its
//! directory. Whether a mount may be changed is for [`Mount::check`] to judge.
//!
//! Start at `route`, which finds the backend for a path. `find`, `ranked` and `history` answer the
//! calls that span several mounts.

mod find;
mod history;
mod ranked;
mod route;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};

use self::route::shows_own;
use super::{Context, FilesystemBackend, HistoryBackend, Mount, async_trait, defaults};
use crate::model::{Error, ErrorKind, FileInfo, FilePath, Result};
use crate::{
    Edit, Edited, GlobOptions, GrepOptions, GrepResult, ListOptions, Listing, MoveOptions,
    SearchOptions, SearchResult, WriteOptions,
};

pub(crate) struct Mounted {
    own: Arc<dyn FilesystemBackend>,
    mounts: Arc<Vec<Mount>>,
}

impl Mounted {
    /// `own` through `mounts`, or all of it if there are none.
    pub fn over(
        own: Arc<dyn FilesystemBackend>,
        mounts: &Arc<Vec<Mount>>,
    ) -> Arc<dyn FilesystemBackend> {
        if mounts.is_empty() { own } else { Arc::new(Self { own, mounts: mounts.clone() }) }
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl FilesystemBackend for Mounted {
    async fn stat(&self, path: &str, context: &Context) -> Result<FileInfo> {
        let path = FilePath::parse(path)?;
        if self.is_above(&path) {
            return Ok(find::directory(&path));
        }
        let place = self.place(&path, context).await?;
        match place.files().stat(&place.inner, context).await {
            Err(error) if place.is_empty_mount(&error) => Ok(find::directory(&place.path)),
            info => place.shown(info),
        }
    }

    async fn list_dir(&self, path: &str, context: &Context) -> Result<Vec<FileInfo>> {
        self.children(path, context).await
    }

    async fn read_range(&self, path: &str, range: Range<u64>, context: &Context) -> Result<Bytes> {
        let place = self.target(path, context).await?;
        place.explained(place.files().read_range(&place.inner, range, context).await)
    }

    async fn read(&self, path: &str, max_bytes: u64, context: &Context) -> Result<Bytes> {
        let place = self.target(path, context).await?;
        place.explained(place.files().read(&place.inner, max_bytes, context).await)
    }

    async fn real_path(&self, path: &str, context: &Context) -> Result<String> {
        if self.is_above(&FilePath::parse(path)?) {
            return Ok(path.to_owned());
        }
        Ok(self.target(path, context).await?.path.as_str().to_owned())
    }

    async fn list(&self, path: &str, options: ListOptions, context: &Context) -> Result<Listing> {
        // A mount further down is listed even while it holds nothing.
        let place = self.undivided(Some(path), context).await?;
        match place.filter(|at| self.mounts_in(&at.path).all(|mount| mount.path == at.path)) {
            Some(place) => place.page(place.files().list(&place.inner, options, context).await),
            None => defaults::list(self, path, options, context).await,
        }
    }

    async fn glob(
        &self,
        pattern: &str,
        options: GlobOptions,
        context: &Context,
    ) -> Result<Listing> {
        let Some(place) = self.undivided(options.path.as_deref(), context).await? else {
            return defaults::glob(self, pattern, options, context).await;
        };
        place.page(place.files().glob(pattern, options.path(place.inner.as_str()), context).await)
    }

    async fn grep(
        &self,
        pattern: &str,
        options: GrepOptions,
        context: &Context,
    ) -> Result<GrepResult> {
        let Some(place) = self.undivided(options.path.as_deref(), context).await? else {
            return self.grep_across(pattern, options, context).await;
        };
        let options = options.path(place.inner.as_str());
        let mut result = match place.files().grep(pattern, options, context).await {
            Err(error) if place.is_empty_mount(&error) => GrepResult::default(),
            result => place.explained(result)?,
        };
        result.matches.iter_mut().for_each(|line| line.path = place.outer(&line.path));
        result
            .damaged
            .iter_mut()
            .chain(&mut result.binary)
            .chain(&mut result.unreadable)
            .for_each(|path| *path = place.outer(path));
        Ok(result)
    }

    async fn search(
        &self,
        query: &str,
        options: SearchOptions,
        context: &Context,
    ) -> Result<SearchResult> {
        self.rank(query, options, context).await
    }

    async fn index_text(
        &self,
        path: &str,
        text: &str,
        metadata: Map<String, Value>,
        context: &Context,
    ) -> Result<()> {
        let place = self.target(path, context).await?;
        // It changes no file, so no guard would see its path.
        place.mount.check_writable(&place.path)?;
        let context = place.context(context);
        place.explained(place.files().index_text(&place.inner, text, metadata, &context).await)
    }

    async fn write(
        &self,
        path: &str,
        content: Bytes,
        options: WriteOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        let place = self.target(path, context).await?;
        // A file in place of an empty mount would block everything under it.
        if self.mounts_in(&place.path).next().is_some() && self.stat(path, context).await?.is_dir()
        {
            return Err(Error::is_a_directory(&place.path));
        }
        let context = place.context(context);
        place.shown(place.files().write(&place.inner, content, options, &context).await)
    }

    async fn edit(
        &self,
        path: &str,
        edits: Vec<Edit>,
        options: WriteOptions,
        context: &Context,
    ) -> Result<Edited> {
        let place = self.target(path, context).await?;
        let edited =
            place.files().edit(&place.inner, edits, options, &place.context(context)).await;
        place.explained(edited).map(|edited| Edited { info: place.show(edited.info), ..edited })
    }

    async fn rename(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        let from = self.link(from, context).await?.require_one_backend()?;
        let to = self.link(to, context).await?.require_one_backend()?;
        if !from.shares_backend(to.mount) {
            let message = format!(
                "the mounts {} and {} are stored apart, so nothing can be renamed between them; \
                 write a copy instead",
                from.mount.path, to.mount.path
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let moved = to.files().rename(&from.inner, &to.inner, options, &to.context(context)).await;
        to.shown_from(&from, moved)
    }

    async fn copy(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        // A backend may copy what a symlink leads to.
        self.target(from, context).await?;
        let from = self.link(from, context).await?.require_one_backend()?;
        let to = self.link(to, context).await?.require_one_backend()?;
        if !from.shares_backend(to.mount) {
            let (from, to) = (from.path.as_str(), to.path.as_str());
            return defaults::copy(self, from, to, options, context).await;
        }
        let copied = to.files().copy(&from.inner, &to.inner, options, &to.context(context)).await;
        to.shown_from(&from, copied)
    }

    async fn delete(&self, path: &str, recursive: bool, context: &Context) -> Result<()> {
        let place = self.link(path, context).await?.require_one_backend()?;
        place
            .explained(place.files().delete(&place.inner, recursive, &place.context(context)).await)
    }

    async fn mkdir(&self, path: &str, context: &Context) -> Result<FileInfo> {
        let place = self.target(path, context).await?;
        place.shown(place.files().mkdir(&place.inner, &place.context(context)).await)
    }

    async fn touch(&self, path: &str, context: &Context) -> Result<FileInfo> {
        let place = self.target(path, context).await?;
        place.shown(place.files().touch(&place.inner, &place.context(context)).await)
    }

    async fn snapshot(&self, context: &Context) -> Result<Option<Arc<dyn FilesystemBackend>>> {
        let mut mounts = Vec::clone(&self.mounts);
        for source in mounts.iter_mut().filter_map(|mount| mount.source.as_mut()) {
            if let Some(snapshot) = source.snapshot(context).await? {
                *source = snapshot;
            }
        }
        let own = self.own.snapshot(context).await?.unwrap_or_else(|| self.own.clone());
        Ok(Some(Self::over(own, &Arc::new(mounts))))
    }

    fn as_history(&self) -> Option<&dyn HistoryBackend> {
        self.own.as_history().map(|_| self as _)
    }

    fn as_workspace(&self) -> Option<&crate::Workspace> {
        // Mounts hide some of its files.
        None
    }

    fn checks_changes(&self, path: &str) -> bool {
        let has_source = FilePath::parse(path).is_ok_and(|path| {
            Mount::covering(&self.mounts, &path).is_some()
                && !shows_own(&self.mounts, path.as_str())
        });
        !has_source && self.own.checks_changes(path)
    }
}
