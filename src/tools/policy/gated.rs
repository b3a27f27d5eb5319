//! A backend whose reads pass the permission gate. Changes are judged where they are computed.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};

use super::Permission::{self, ListDir, ReadFile, WriteFile};
use super::Review;
use crate::backend::{Context, FilesystemBackend, HistoryBackend, async_trait, unsupported};
use crate::model::{FileInfo, FilePath, Record, Result};
use crate::tools::profile::{Effect, Spec};
use crate::{
    DiffOptions, Edit, Edited, FileDiff, GlobOptions, GrepOptions, GrepResult, ListOptions,
    Listing, MoveOptions, SearchOptions, SearchResult, Workspace, WriteOptions,
};

#[derive(Clone)]
pub(in crate::tools) struct Gated {
    files: Arc<dyn FilesystemBackend>,
    review: Arc<Review>,
    /// A tool looks at a path as part of its job, so that one question covers both.
    stat_needs: Option<Permission>,
}

impl Gated {
    /// `files` as the tool `spec` may see them.
    pub fn over(
        files: Arc<dyn FilesystemBackend>,
        review: &Arc<Review>,
        spec: &Spec,
    ) -> Arc<dyn FilesystemBackend> {
        if review.gate.is_none() {
            return files;
        }
        let stat_needs =
            (spec.effect == Effect::Reads).then_some(if spec.lists() { ListDir } else { ReadFile });
        Arc::new(Self { files, review: review.clone(), stat_needs })
    }

    async fn one(&self, permission: Permission, path: &str, context: &Context) -> Result<()> {
        if context.is_offloading() {
            return Ok(());
        }
        self.review.permit_path(permission, &self.real(path, context).await?, context).await
    }

    async fn tree(
        &self,
        permission: Permission,
        top: Option<&str>,
        context: &Context,
    ) -> Result<()> {
        let top = self.real(top.unwrap_or("/"), context).await?;
        self.review.gate.iter().try_for_each(|gate| gate.check_tree(permission, &top))?;
        self.review.permit_path(permission, &top, context).await
    }

    async fn real(&self, path: &str, context: &Context) -> Result<FilePath> {
        FilePath::parse(&self.files.real_path(path, context).await?)
    }

    fn past(&self) -> Result<&dyn HistoryBackend> {
        self.files.as_history().ok_or_else(|| unsupported("keep history"))
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl FilesystemBackend for Gated {
    async fn stat(&self, path: &str, context: &Context) -> Result<FileInfo> {
        if let Some(permission) = self.stat_needs {
            self.one(permission, path, context).await?;
        }
        self.files.stat(path, context).await
    }

    async fn list_dir(&self, path: &str, context: &Context) -> Result<Vec<FileInfo>> {
        self.one(ListDir, path, context).await?;
        self.files.list_dir(path, context).await
    }

    async fn read_range(&self, path: &str, range: Range<u64>, context: &Context) -> Result<Bytes> {
        self.one(ReadFile, path, context).await?;
        self.files.read_range(path, range, context).await
    }

    async fn write(
        &self,
        path: &str,
        content: Bytes,
        options: WriteOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        if !context.is_offloading() {
            self.review.check_write(&self.real(path, context).await?)?;
        }
        self.files.write(path, content, options, context).await
    }

    async fn read(&self, path: &str, max_bytes: u64, context: &Context) -> Result<Bytes> {
        self.one(ReadFile, path, context).await?;
        self.files.read(path, max_bytes, context).await
    }

    async fn real_path(&self, path: &str, context: &Context) -> Result<String> {
        self.files.real_path(path, context).await
    }

    async fn list(&self, path: &str, options: ListOptions, context: &Context) -> Result<Listing> {
        match options.recursive {
            true => self.tree(ListDir, Some(path), context).await?,
            false => self.one(ListDir, path, context).await?,
        }
        self.files.list(path, options, context).await
    }

    async fn edit(
        &self,
        path: &str,
        edits: Vec<Edit>,
        options: WriteOptions,
        context: &Context,
    ) -> Result<Edited> {
        // A failed edit quotes the file.
        self.one(ReadFile, path, context).await?;
        self.files.edit(path, edits, options, context).await
    }

    async fn glob(
        &self,
        pattern: &str,
        options: GlobOptions,
        context: &Context,
    ) -> Result<Listing> {
        self.tree(ListDir, options.path.as_deref(), context).await?;
        self.files.glob(pattern, options, context).await
    }

    async fn grep(
        &self,
        pattern: &str,
        options: GrepOptions,
        context: &Context,
    ) -> Result<GrepResult> {
        self.tree(ReadFile, options.path.as_deref(), context).await?;
        self.files.grep(pattern, options, context).await
    }

    async fn search(
        &self,
        query: &str,
        options: SearchOptions,
        context: &Context,
    ) -> Result<SearchResult> {
        self.tree(ReadFile, options.path.as_deref(), context).await?;
        self.files.search(query, options, context).await
    }

    async fn index_text(
        &self,
        path: &str,
        text: &str,
        metadata: Map<String, Value>,
        context: &Context,
    ) -> Result<()> {
        // It changes no file, so no guard would see its path.
        self.one(WriteFile, path, context).await?;
        self.files.index_text(path, text, metadata, context).await
    }

    async fn rename(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        self.tree(ReadFile, Some(from), context).await?;
        self.files.rename(from, to, options, context).await
    }

    async fn copy(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        self.tree(ReadFile, Some(from), context).await?;
        self.files.copy(from, to, options, context).await
    }

    async fn delete(&self, path: &str, recursive: bool, context: &Context) -> Result<()> {
        self.files.delete(path, recursive, context).await
    }

    async fn mkdir(&self, path: &str, context: &Context) -> Result<FileInfo> {
        self.files.mkdir(path, context).await
    }

    async fn touch(&self, path: &str, context: &Context) -> Result<FileInfo> {
        self.files.touch(path, context).await
    }

    async fn frozen(&self, context: &Context) -> Result<Option<Arc<dyn FilesystemBackend>>> {
        let Some(files) = self.files.frozen(context).await? else { return Ok(None) };
        Ok(Some(Arc::new(Self { files, ..self.clone() })))
    }

    fn as_history(&self) -> Option<&dyn HistoryBackend> {
        self.files.as_history().and(Some(self))
    }

    fn as_workspace(&self) -> Option<&Workspace> {
        self.files.as_workspace()
    }

    fn checks_changes(&self, path: &str) -> bool {
        self.files.checks_changes(path)
    }
}

#[async_trait]
impl HistoryBackend for Gated {
    async fn history(&self, path: &str, context: &Context) -> Result<Vec<Record>> {
        self.one(ReadFile, path, context).await?;
        self.past()?.history(path, context).await
    }

    async fn diff(&self, options: DiffOptions, context: &Context) -> Result<Vec<FileDiff>> {
        self.tree(ReadFile, options.path.as_deref(), context).await?;
        self.past()?.diff(options, context).await
    }

    async fn undo(&self, path: Option<&str>, context: &Context) -> Result<Record> {
        self.past()?.undo(path, context).await
    }

    async fn redo(&self, path: Option<&str>, context: &Context) -> Result<Record> {
        self.past()?.redo(path, context).await
    }
}
