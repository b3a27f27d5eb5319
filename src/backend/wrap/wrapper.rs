//! A backend that is written as its differences from another.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};

use super::hook::{Hook, Request};
use crate::backend::{
    Context, FilesystemBackend, HistoryBackend, async_trait, defaults, unsupported,
};
use crate::model::{FileInfo, FileKind, FilePath, Result};
use crate::{
    Edit, Edited, GlobOptions, GrepOptions, GrepResult, ListOptions, Listing, MoveOptions,
    SearchOptions, SearchResult, Workspace, WriteOptions,
};

/// A [`FilesystemBackend`] around another. Every method reaches the inner backend unless it is
/// overridden, so none is lost by being left out.
///
/// ```
/// use std::sync::Arc;
///
/// use cairnfs::backend::{Context, FilesystemBackend, Wrapper};
/// use cairnfs::{Error, ErrorKind, Result};
///
/// struct ReadOnly(Arc<dyn FilesystemBackend>);
///
/// impl Wrapper for ReadOnly {
///     const TRANSPARENT: bool = false;
///
///     fn inner(&self) -> &dyn FilesystemBackend {
///         &*self.0
///     }
///
///     fn around(&self, inner: Arc<dyn FilesystemBackend>) -> Self {
///         Self(inner)
///     }
///
///     fn check_change(&self, _path: &str, _context: &Context) -> Result<()> {
///         Err(Error::new(ErrorKind::PermissionDenied, "these files are read-only"))
///     }
/// }
/// ```
#[async_trait]
pub trait Wrapper: Send + Sync + Sized + 'static {
    /// Whether it only watches: it hides, rewrites and refuses nothing.
    ///
    /// If not, nothing may go round it. `read`, `list`, `glob`, `grep`, `search`, `edit` and `copy`
    /// are then built on its own `stat`, `list_dir`, `read_range` and `write`; what its `stat`
    /// hides cannot be renamed, touched or deleted by name; the inner history, index and workspace
    /// are withheld; and the tools' policy judges a change as the wrapper shows it.
    const TRANSPARENT: bool;

    /// The backend that it wraps.
    fn inner(&self) -> &dyn FilesystemBackend;

    /// The same wrapper around `inner`, a [snapshot](FilesystemBackend::snapshot).
    fn around(&self, inner: Arc<dyn FilesystemBackend>) -> Self;

    /// Refuses a change at `path`, which may be a directory or lead through a symlink. Unless the
    /// wrapper is transparent, it is asked before every method that changes anything.
    fn check_change(&self, _path: &str, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// See [`FilesystemBackend::stat`].
    async fn stat(&self, path: &str, context: &Context) -> Result<FileInfo> {
        self.inner().stat(path, context).await
    }

    /// See [`FilesystemBackend::list_dir`].
    async fn list_dir(&self, path: &str, context: &Context) -> Result<Vec<FileInfo>> {
        self.inner().list_dir(path, context).await
    }

    /// See [`FilesystemBackend::read_range`].
    async fn read_range(&self, path: &str, range: Range<u64>, context: &Context) -> Result<Bytes> {
        self.inner().read_range(path, range, context).await
    }

    /// See [`FilesystemBackend::real_path`].
    async fn real_path(&self, path: &str, context: &Context) -> Result<String> {
        self.inner().real_path(path, context).await
    }

    /// See [`FilesystemBackend::write`].
    async fn write(
        &self,
        path: &str,
        content: Bytes,
        options: WriteOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        self.inner().write(path, content, options, context).await
    }

    /// See [`FilesystemBackend::mkdir`].
    async fn mkdir(&self, path: &str, context: &Context) -> Result<FileInfo> {
        self.inner().mkdir(path, context).await
    }

    /// See [`FilesystemBackend::index_text`].
    async fn index_text(
        &self,
        path: &str,
        text: &str,
        metadata: Map<String, Value>,
        context: &Context,
    ) -> Result<()> {
        if !Self::TRANSPARENT {
            // Its search reads files alone, and would never find the text.
            return Err(unsupported("index text that is not a file"));
        }
        self.inner().index_text(path, text, metadata, context).await
    }

    /// See [`FilesystemBackend::touch`].
    async fn touch(&self, path: &str, context: &Context) -> Result<FileInfo> {
        self.inner().touch(path, context).await
    }

    /// See [`FilesystemBackend::delete`].
    async fn delete(&self, path: &str, recursive: bool, context: &Context) -> Result<()> {
        self.inner().delete(path, recursive, context).await
    }

    /// See [`FilesystemBackend::rename`].
    async fn rename(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        self.inner().rename(from, to, options, context).await
    }

    /// See [`FilesystemBackend::read`].
    async fn read(&self, path: &str, max_bytes: u64, context: &Context) -> Result<Bytes> {
        if Self::TRANSPARENT {
            self.inner().read(path, max_bytes, context).await
        } else {
            defaults::read(self, path, max_bytes, context).await
        }
    }

    /// See [`FilesystemBackend::list`].
    async fn list(&self, path: &str, options: ListOptions, context: &Context) -> Result<Listing> {
        if Self::TRANSPARENT {
            self.inner().list(path, options, context).await
        } else {
            defaults::list(self, path, options, context).await
        }
    }

    /// See [`FilesystemBackend::glob`].
    async fn glob(
        &self,
        pattern: &str,
        options: GlobOptions,
        context: &Context,
    ) -> Result<Listing> {
        if Self::TRANSPARENT {
            self.inner().glob(pattern, options, context).await
        } else {
            defaults::glob(self, pattern, options, context).await
        }
    }

    /// See [`FilesystemBackend::grep`].
    async fn grep(
        &self,
        pattern: &str,
        options: GrepOptions,
        context: &Context,
    ) -> Result<GrepResult> {
        if Self::TRANSPARENT {
            self.inner().grep(pattern, options, context).await
        } else {
            defaults::grep(self, pattern, options, context).await
        }
    }

    /// See [`FilesystemBackend::search`].
    async fn search(
        &self,
        query: &str,
        options: SearchOptions,
        context: &Context,
    ) -> Result<SearchResult> {
        if Self::TRANSPARENT {
            self.inner().search(query, options, context).await
        } else {
            defaults::search(self, query, options, context).await
        }
    }

    /// See [`FilesystemBackend::edit`].
    async fn edit(
        &self,
        path: &str,
        edits: Vec<Edit>,
        options: WriteOptions,
        context: &Context,
    ) -> Result<Edited> {
        if Self::TRANSPARENT {
            self.inner().edit(path, edits, options, context).await
        } else {
            defaults::edit(self, path, edits, options, context).await
        }
    }

    /// See [`FilesystemBackend::copy`].
    async fn copy(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        if Self::TRANSPARENT {
            self.inner().copy(from, to, options, context).await
        } else {
            defaults::copy(self, from, to, options, context).await
        }
    }

    /// See [`FilesystemBackend::as_history`].
    fn as_history(&self) -> Option<&dyn HistoryBackend> {
        self.inner().as_history().filter(|_| Self::TRANSPARENT)
    }

    /// The hook that sees each call first. It is no part of the API.
    #[doc(hidden)]
    fn hook(&self) -> Option<&dyn Hook> {
        None
    }
}

/// Puts `request` to the wrapper's checks and its hook. Returns the context to make the call in.
pub(super) async fn admit<'c, W: Wrapper>(
    wrapper: &W,
    request: Request<'_>,
    context: &'c Context,
) -> Result<Cow<'c, Context>> {
    if !W::TRANSPARENT {
        let (written, existing) = request.changed_paths();
        written.into_iter().chain(existing).try_for_each(|at| wrapper.check_change(at, context))?;
        if let Some(path) = existing {
            require_visible(wrapper, path, context).await?;
        }
    }
    let Some(hook) = wrapper.hook() else { return Ok(Cow::Borrowed(context)) };
    let changed = hook.before(request, wrapper.inner(), context).await?;
    Ok(changed.map_or(Cow::Borrowed(context), Cow::Owned))
}

async fn require_visible<W: Wrapper>(wrapper: &W, path: &str, context: &Context) -> Result<()> {
    let Err(error) = Wrapper::stat(wrapper, path, context).await else { return Ok(()) };
    // A symlink that leads nowhere has no facts, yet it is listed.
    let parent = FilePath::parse(path)?.parent().unwrap_or_else(FilePath::root);
    let siblings = Wrapper::list_dir(wrapper, parent.as_str(), context).await.unwrap_or_default();
    let is_link = |info: &FileInfo| info.path == path && info.kind == FileKind::Symlink;
    if siblings.iter().any(is_link) { Ok(()) } else { Err(error) }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl<W: Wrapper> FilesystemBackend for W {
    async fn stat(&self, path: &str, context: &Context) -> Result<FileInfo> {
        let context = admit(self, Request::Stat(path), context).await?;
        Wrapper::stat(self, path, &context).await
    }

    async fn list_dir(&self, path: &str, context: &Context) -> Result<Vec<FileInfo>> {
        let context = admit(self, Request::ListDir(path), context).await?;
        Wrapper::list_dir(self, path, &context).await
    }

    async fn read_range(&self, path: &str, range: Range<u64>, context: &Context) -> Result<Bytes> {
        let context = admit(self, Request::ReadRange(path), context).await?;
        Wrapper::read_range(self, path, range, &context).await
    }

    async fn real_path(&self, path: &str, context: &Context) -> Result<String> {
        let context = admit(self, Request::RealPath(path), context).await?;
        Wrapper::real_path(self, path, &context).await
    }

    async fn write(
        &self,
        path: &str,
        content: Bytes,
        options: WriteOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        let request = Request::Write { path, content: &content, options: &options };
        let context = admit(self, request, context).await?;
        Wrapper::write(self, path, content, options, &context).await
    }

    async fn mkdir(&self, path: &str, context: &Context) -> Result<FileInfo> {
        let context = admit(self, Request::Mkdir(path), context).await?;
        Wrapper::mkdir(self, path, &context).await
    }

    async fn index_text(
        &self,
        path: &str,
        text: &str,
        metadata: Map<String, Value>,
        context: &Context,
    ) -> Result<()> {
        let context = admit(self, Request::IndexText { path, text }, context).await?;
        Wrapper::index_text(self, path, text, metadata, &context).await
    }

    async fn touch(&self, path: &str, context: &Context) -> Result<FileInfo> {
        let context = admit(self, Request::Touch(path), context).await?;
        Wrapper::touch(self, path, &context).await
    }

    async fn delete(&self, path: &str, recursive: bool, context: &Context) -> Result<()> {
        let context = admit(self, Request::Delete { path, recursive }, context).await?;
        Wrapper::delete(self, path, recursive, &context).await
    }

    async fn rename(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        let request = Request::Rename { from, to, options: &options };
        let context = admit(self, request, context).await?;
        Wrapper::rename(self, from, to, options, &context).await
    }

    async fn read(&self, path: &str, max_bytes: u64, context: &Context) -> Result<Bytes> {
        let context = admit(self, Request::Read(path), context).await?;
        Wrapper::read(self, path, max_bytes, &context).await
    }

    async fn list(&self, path: &str, options: ListOptions, context: &Context) -> Result<Listing> {
        let context =
            admit(self, Request::List { path, recursive: options.recursive }, context).await?;
        Wrapper::list(self, path, options, &context).await
    }

    async fn glob(
        &self,
        pattern: &str,
        options: GlobOptions,
        context: &Context,
    ) -> Result<Listing> {
        let request = Request::Glob { top: top(&options.path), pattern };
        let context = admit(self, request, context).await?;
        Wrapper::glob(self, pattern, options, &context).await
    }

    async fn grep(
        &self,
        pattern: &str,
        options: GrepOptions,
        context: &Context,
    ) -> Result<GrepResult> {
        let request = Request::Grep { top: top(&options.path), pattern };
        let context = admit(self, request, context).await?;
        Wrapper::grep(self, pattern, options, &context).await
    }

    async fn search(
        &self,
        query: &str,
        options: SearchOptions,
        context: &Context,
    ) -> Result<SearchResult> {
        let request = Request::Search { top: top(&options.path), query };
        let context = admit(self, request, context).await?;
        Wrapper::search(self, query, options, &context).await
    }

    async fn edit(
        &self,
        path: &str,
        edits: Vec<Edit>,
        options: WriteOptions,
        context: &Context,
    ) -> Result<Edited> {
        let request = Request::Edit { path, edits: &edits, options: &options };
        let context = admit(self, request, context).await?;
        Wrapper::edit(self, path, edits, options, &context).await
    }

    async fn copy(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        let request = Request::Copy { from, to, options: &options };
        let context = admit(self, request, context).await?;
        Wrapper::copy(self, from, to, options, &context).await
    }

    async fn snapshot(&self, context: &Context) -> Result<Option<Arc<dyn FilesystemBackend>>> {
        Ok(self.inner().snapshot(context).await?.map(|view| Arc::new(self.around(view)) as _))
    }

    fn as_history(&self) -> Option<&dyn HistoryBackend> {
        Wrapper::as_history(self)
    }

    fn as_workspace(&self) -> Option<&Workspace> {
        self.inner().as_workspace().filter(|_| W::TRANSPARENT)
    }

    fn checks_changes(&self, path: &str) -> bool {
        self.hook().is_some_and(|hook| hook.checks_changes())
            || (W::TRANSPARENT && self.inner().checks_changes(path))
    }
}

fn top(path: &Option<String>) -> &str {
    path.as_deref().unwrap_or("/")
}
