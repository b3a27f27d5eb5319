//! Shows every call to a hook before it reaches a backend. Logging and policy are such hooks.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};

use crate::backend::{Context, FilesystemBackend, HistoryBackend, async_trait, unsupported};
use crate::model::{FileInfo, Record, Result};
use crate::{
    DiffOptions, Edit, Edited, FileDiff, GlobOptions, GrepOptions, GrepResult, ListOptions,
    Listing, MoveOptions, SearchOptions, SearchResult, Workspace, WriteOptions,
};

/// A call of a backend's method. Hooks match every variant, so that none overlooks an added one.
#[derive(Clone, Copy)]
pub(crate) enum Request<'a> {
    Stat(&'a str),
    ListDir(&'a str),
    ReadRange(&'a str),
    Read(&'a str),
    RealPath(&'a str),
    List { path: &'a str, recursive: bool },
    Glob { top: &'a str, pattern: &'a str },
    Grep { top: &'a str, pattern: &'a str },
    Search { top: &'a str, query: &'a str },
    IndexText { path: &'a str, text: &'a str },
    Write { path: &'a str, content: &'a Bytes, options: &'a WriteOptions },
    Edit { path: &'a str, edits: &'a [Edit], options: &'a WriteOptions },
    Rename { from: &'a str, to: &'a str, options: &'a MoveOptions },
    Copy { from: &'a str, to: &'a str, options: &'a MoveOptions },
    Delete { path: &'a str, recursive: bool },
    Mkdir(&'a str),
    Touch(&'a str),
    History(&'a str),
    Diff(Option<&'a str>),
    Undo(Option<&'a str>),
    Redo(Option<&'a str>),
}

#[async_trait]
pub(crate) trait Hook: Send + Sync + 'static {
    /// Refuses `request`, or lets it reach `files`: in the context that it returns, if any.
    async fn before(
        &self,
        request: Request<'_>,
        files: &dyn FilesystemBackend,
        context: &Context,
    ) -> Result<Option<Context>>;

    /// Whether it applies a context's guard where the backend does not.
    fn checks_changes(&self) -> bool {
        false
    }
}

pub(crate) fn intercept(
    files: Arc<dyn FilesystemBackend>,
    hook: impl Hook,
) -> Arc<dyn FilesystemBackend> {
    Arc::new(Intercepted { files, hook: Arc::new(hook) })
}

struct Intercepted {
    files: Arc<dyn FilesystemBackend>,
    hook: Arc<dyn Hook>,
}

impl Intercepted {
    async fn admit<'c>(
        &self,
        request: Request<'_>,
        context: &'c Context,
    ) -> Result<Cow<'c, Context>> {
        let changed = self.hook.before(request, &*self.files, context).await?;
        Ok(changed.map_or(Cow::Borrowed(context), Cow::Owned))
    }

    fn past(&self) -> Result<&dyn HistoryBackend> {
        self.files.as_history().ok_or_else(|| unsupported("keep history"))
    }
}

fn top(path: &Option<String>) -> &str {
    path.as_deref().unwrap_or("/")
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl FilesystemBackend for Intercepted {
    async fn stat(&self, path: &str, context: &Context) -> Result<FileInfo> {
        let context = self.admit(Request::Stat(path), context).await?;
        self.files.stat(path, &context).await
    }

    async fn list_dir(&self, path: &str, context: &Context) -> Result<Vec<FileInfo>> {
        let context = self.admit(Request::ListDir(path), context).await?;
        self.files.list_dir(path, &context).await
    }

    async fn read_range(&self, path: &str, range: Range<u64>, context: &Context) -> Result<Bytes> {
        let context = self.admit(Request::ReadRange(path), context).await?;
        self.files.read_range(path, range, &context).await
    }

    async fn read(&self, path: &str, max_bytes: u64, context: &Context) -> Result<Bytes> {
        let context = self.admit(Request::Read(path), context).await?;
        self.files.read(path, max_bytes, &context).await
    }

    async fn real_path(&self, path: &str, context: &Context) -> Result<String> {
        let context = self.admit(Request::RealPath(path), context).await?;
        self.files.real_path(path, &context).await
    }

    async fn list(&self, path: &str, options: ListOptions, context: &Context) -> Result<Listing> {
        let request = Request::List { path, recursive: options.recursive };
        let context = self.admit(request, context).await?;
        self.files.list(path, options, &context).await
    }

    async fn glob(
        &self,
        pattern: &str,
        options: GlobOptions,
        context: &Context,
    ) -> Result<Listing> {
        let context =
            self.admit(Request::Glob { top: top(&options.path), pattern }, context).await?;
        self.files.glob(pattern, options, &context).await
    }

    async fn grep(
        &self,
        pattern: &str,
        options: GrepOptions,
        context: &Context,
    ) -> Result<GrepResult> {
        let context =
            self.admit(Request::Grep { top: top(&options.path), pattern }, context).await?;
        self.files.grep(pattern, options, &context).await
    }

    async fn search(
        &self,
        query: &str,
        options: SearchOptions,
        context: &Context,
    ) -> Result<SearchResult> {
        let context =
            self.admit(Request::Search { top: top(&options.path), query }, context).await?;
        self.files.search(query, options, &context).await
    }

    async fn index_text(
        &self,
        path: &str,
        text: &str,
        metadata: Map<String, Value>,
        context: &Context,
    ) -> Result<()> {
        let context = self.admit(Request::IndexText { path, text }, context).await?;
        self.files.index_text(path, text, metadata, &context).await
    }

    async fn write(
        &self,
        path: &str,
        content: Bytes,
        options: WriteOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        let request = Request::Write { path, content: &content, options: &options };
        let context = self.admit(request, context).await?;
        self.files.write(path, content, options, &context).await
    }

    async fn edit(
        &self,
        path: &str,
        edits: Vec<Edit>,
        options: WriteOptions,
        context: &Context,
    ) -> Result<Edited> {
        let request = Request::Edit { path, edits: &edits, options: &options };
        let context = self.admit(request, context).await?;
        self.files.edit(path, edits, options, &context).await
    }

    async fn rename(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        let context = self.admit(Request::Rename { from, to, options: &options }, context).await?;
        self.files.rename(from, to, options, &context).await
    }

    async fn copy(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        let context = self.admit(Request::Copy { from, to, options: &options }, context).await?;
        self.files.copy(from, to, options, &context).await
    }

    async fn delete(&self, path: &str, recursive: bool, context: &Context) -> Result<()> {
        let context = self.admit(Request::Delete { path, recursive }, context).await?;
        self.files.delete(path, recursive, &context).await
    }

    async fn mkdir(&self, path: &str, context: &Context) -> Result<FileInfo> {
        let context = self.admit(Request::Mkdir(path), context).await?;
        self.files.mkdir(path, &context).await
    }

    async fn touch(&self, path: &str, context: &Context) -> Result<FileInfo> {
        let context = self.admit(Request::Touch(path), context).await?;
        self.files.touch(path, &context).await
    }

    async fn snapshot(&self, context: &Context) -> Result<Option<Arc<dyn FilesystemBackend>>> {
        let Some(files) = self.files.snapshot(context).await? else { return Ok(None) };
        Ok(Some(Arc::new(Self { files, hook: self.hook.clone() })))
    }

    fn as_history(&self) -> Option<&dyn HistoryBackend> {
        self.files.as_history().and(Some(self))
    }

    fn as_workspace(&self) -> Option<&Workspace> {
        self.files.as_workspace()
    }

    fn checks_changes(&self, path: &str) -> bool {
        self.hook.checks_changes() || self.files.checks_changes(path)
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl HistoryBackend for Intercepted {
    async fn history(&self, path: &str, context: &Context) -> Result<Vec<Record>> {
        let context = self.admit(Request::History(path), context).await?;
        self.past()?.history(path, &context).await
    }

    async fn diff(&self, options: DiffOptions, context: &Context) -> Result<Vec<FileDiff>> {
        let context = self.admit(Request::Diff(options.path.as_deref()), context).await?;
        self.past()?.diff(options, &context).await
    }

    async fn undo(&self, path: Option<&str>, context: &Context) -> Result<Record> {
        let context = self.admit(Request::Undo(path), context).await?;
        self.past()?.undo(path, &context).await
    }

    async fn redo(&self, path: Option<&str>, context: &Context) -> Result<Record> {
        let context = self.admit(Request::Redo(path), context).await?;
        self.past()?.redo(path, &context).await
    }
}
