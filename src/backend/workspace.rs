//! `Workspace` as a backend.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};

use super::{Context, FilesystemBackend, HistoryBackend, async_trait, defaults};
use crate::model::{Error, ErrorKind, FileInfo, Record, Result};
use crate::{
    DiffOptions, Edit, Edited, FileDiff, GlobOptions, GrepOptions, GrepResult, ListOptions,
    Listing, MergeOptions, MoveOptions, SearchOptions, SearchResult, Selection, UndoOptions,
    Workspace, WriteOptions,
};

/// The handle that commits with the call's options. It fails if the call is cancelled.
pub(crate) fn writer(workspace: &Workspace, context: &Context) -> Result<Workspace> {
    context.check_cancelled()?;
    Ok(workspace.with_options(context.commit_options().clone()))
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl FilesystemBackend for Workspace {
    async fn stat(&self, path: &str, context: &Context) -> Result<FileInfo> {
        context.until_cancelled(self.stat(path)).await
    }

    async fn list_dir(&self, path: &str, context: &Context) -> Result<Vec<FileInfo>> {
        context.until_cancelled(self.list(path)).await
    }

    async fn read_range(&self, path: &str, range: Range<u64>, context: &Context) -> Result<Bytes> {
        if context.is_probing() && self.surely_lacks_file(path) {
            return Err(Error::not_found(path, None, None));
        }
        context.until_cancelled(self.read_range(path, range)).await
    }

    async fn write(
        &self,
        path: &str,
        content: Bytes,
        options: WriteOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        writer(self, context)?.write_with(path, content, options).await
    }

    async fn read(&self, path: &str, max_bytes: u64, context: &Context) -> Result<Bytes> {
        defaults::read(&self.snapshot().await?, path, max_bytes, context).await
    }

    async fn real_path(&self, path: &str, context: &Context) -> Result<String> {
        context.until_cancelled(self.real_path(path)).await
    }

    async fn list(&self, path: &str, options: ListOptions, context: &Context) -> Result<Listing> {
        context.until_cancelled(self.list_with(path, options)).await
    }

    async fn edit(
        &self,
        path: &str,
        edits: Vec<Edit>,
        options: WriteOptions,
        context: &Context,
    ) -> Result<Edited> {
        writer(self, context)?.edit_with(path, edits, options).await
    }

    async fn glob(
        &self,
        pattern: &str,
        options: GlobOptions,
        context: &Context,
    ) -> Result<Listing> {
        context.until_cancelled(self.glob_with(pattern, options)).await
    }

    async fn search(
        &self,
        query: &str,
        options: SearchOptions,
        context: &Context,
    ) -> Result<SearchResult> {
        context.until_cancelled(self.search_with(query, options)).await
    }

    async fn index_text(
        &self,
        path: &str,
        text: &str,
        metadata: Map<String, Value>,
        context: &Context,
    ) -> Result<()> {
        writer(self, context)?.index_text(path, text, metadata).await
    }

    async fn grep(
        &self,
        pattern: &str,
        options: GrepOptions,
        context: &Context,
    ) -> Result<GrepResult> {
        context.until_cancelled(self.grep_with(pattern, options)).await
    }

    async fn rename(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        writer(self, context)?.rename_with(from, to, options).await
    }

    async fn copy(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        writer(self, context)?.copy_with(from, to, options).await
    }

    async fn delete(&self, path: &str, recursive: bool, context: &Context) -> Result<()> {
        let writer = writer(self, context)?;
        if recursive { writer.delete_all(path).await } else { writer.delete(path).await }.map(drop)
    }

    async fn mkdir(&self, path: &str, context: &Context) -> Result<FileInfo> {
        writer(self, context)?.mkdir(path).await
    }

    async fn touch(&self, path: &str, context: &Context) -> Result<FileInfo> {
        writer(self, context)?.touch(path).await
    }

    async fn snapshot(&self, context: &Context) -> Result<Option<Arc<dyn FilesystemBackend>>> {
        Ok(Some(Arc::new(context.until_cancelled(self.snapshot()).await?)))
    }

    fn as_history(&self) -> Option<&dyn HistoryBackend> {
        Some(self)
    }

    fn as_workspace(&self) -> Option<&Workspace> {
        Some(self)
    }

    fn checks_changes(&self, _path: &str) -> bool {
        self.applies_guards()
    }
}

#[async_trait]
impl HistoryBackend for Workspace {
    async fn history(&self, path: &str, context: &Context) -> Result<Vec<Record>> {
        context.until_cancelled(self.history(path)).await
    }

    async fn diff(&self, options: DiffOptions, context: &Context) -> Result<Vec<FileDiff>> {
        context.until_cancelled(self.diff(options)).await
    }

    async fn undo(&self, path: Option<&str>, context: &Context) -> Result<Record> {
        let writer = writer(self, context)?;
        match path {
            Some(path) => writer.undo_path(path).await,
            None => writer.undo().await,
        }
    }

    async fn undo_of_actor(
        &self,
        path: Option<&str>,
        actor: &str,
        context: &Context,
    ) -> Result<Record> {
        let options = UndoOptions::new().path(path.unwrap_or("/")).of_actor(actor);
        writer(self, context)?.undo_with(options).await
    }

    async fn redo_of_actor(
        &self,
        path: Option<&str>,
        actor: &str,
        context: &Context,
    ) -> Result<Record> {
        let options = UndoOptions::new().path(path.unwrap_or("/")).of_actor(actor);
        writer(self, context)?.redo_with(options).await
    }

    async fn undo_step(&self, path: Option<&str>, seq: u64, context: &Context) -> Result<Record> {
        let (step, options) = (Selection::Records(vec![seq]), MergeOptions::new().paths(path));
        let outcome = writer(self, context)?.revert_with(step, options).await?;
        outcome.record.ok_or_else(|| {
            let message = format!("there is nothing to undo: the effect of step {seq} is gone");
            Error::new(ErrorKind::NothingToUndo, message)
        })
    }

    async fn redo(&self, path: Option<&str>, context: &Context) -> Result<Record> {
        let writer = writer(self, context)?;
        match path {
            Some(path) => writer.redo_path(path).await,
            None => writer.redo().await,
        }
    }
}
