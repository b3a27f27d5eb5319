//! The interface through which tools reach files.
//!
//! [`Workspace`](crate::Workspace) implements [`FilesystemBackend`]. Implement its four required
//! methods to run the same tools over files of your own.

pub mod conformance;
mod context;
mod defaults;
mod exec;
mod local_directory;
mod mount;
mod mounted;
mod options;
mod sandbox;
mod workspace;
mod wrap;

use std::ops::Range;
use std::sync::Arc;

#[doc(no_inline)]
pub use async_trait::async_trait;
#[doc(no_inline)]
pub use bytes::Bytes;
pub use context::Context;
pub(crate) use defaults::create_new;
pub use exec::{
    Command, CommandOutput, ExecBackend, Host, Input, Launcher, LocalExec, OutputPiece,
    OutputPosition, Process, ProcessInfo, ProcessOutput, Shell, end_processes,
};
pub use local_directory::LocalDirectory;
pub use mount::Mount;
pub(crate) use mounted::Mounted;
pub use sandbox::{
    Bubblewrap, BubblewrapProvider, FakeSandboxProvider, Landlock, LandlockProvider, SandboxConfig,
    SandboxHandle, SandboxKind, SandboxPolicy, SandboxProvider,
};
use serde_json::{Map, Value};
#[doc(no_inline)]
pub use tokio_util::sync::CancellationToken;
pub(crate) use workspace::writer;
pub(crate) use wrap::hook::{Hook, Request};
pub(crate) use wrap::intercepted::intercept;
pub use wrap::layer::{Layer, compose};
pub use wrap::logging::{LoggedCall, Logging};
pub(crate) use wrap::rehearsal::Rehearsal;
pub(crate) use wrap::unsaved::WithUnsaved;
pub use wrap::wrapper::Wrapper;

use crate::model::{Error, ErrorKind, FileInfo, Record, Result};
use crate::{
    DiffOptions, Edit, Edited, FileDiff, GlobOptions, GrepOptions, GrepResult, ListOptions,
    Listing, MoveOptions, SearchOptions, SearchResult, WriteOptions,
};

/// A tree of files. Paths are absolute, as [`Context::resolve`] gives them.
///
/// ```
/// use cairnfs::WriteOptions;
/// use cairnfs::backend::{self, Context, FilesystemBackend};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> cairnfs::Result<()> {
/// let (files, context): (&dyn FilesystemBackend, _) = (&backend::memory()?, Context::new());
/// files.write("/a.md", "hello".into(), WriteOptions::new(), &context).await?;
/// assert_eq!(files.read_range("/a.md", 1..3, &context).await?, "el");
/// # Ok(()) }
/// ```
#[async_trait]
pub trait FilesystemBackend: Send + Sync {
    /// The facts about a file or directory; [`ErrorKind::NotFound`] if there is none.
    async fn stat(&self, path: &str, context: &Context) -> Result<FileInfo>;

    /// A directory's direct children, in any order.
    async fn list_dir(&self, path: &str, context: &Context) -> Result<Vec<FileInfo>>;

    /// A file's bytes in `range`, which may reach past its end.
    async fn read_range(&self, path: &str, range: Range<u64>, context: &Context) -> Result<Bytes>;

    /// Creates or replaces a file, and creates its parents.
    async fn write(
        &self,
        path: &str,
        content: Bytes,
        options: WriteOptions,
        context: &Context,
    ) -> Result<FileInfo>;

    /// A whole file, or [`ErrorKind::LimitExceeded`] if it is longer than `max_bytes`.
    async fn read(&self, path: &str, max_bytes: u64, context: &Context) -> Result<Bytes> {
        defaults::read(self, path, max_bytes, context).await
    }

    /// `path` with its symlinks resolved. It need not exist. The default returns it as it is.
    async fn real_path(&self, path: &str, _context: &Context) -> Result<String> {
        Ok(path.to_owned())
    }

    /// One sorted page of a directory.
    async fn list(&self, path: &str, options: ListOptions, context: &Context) -> Result<Listing> {
        defaults::list(self, path, options, context).await
    }

    /// Applies `edits` to a file, all or none.
    ///
    /// The default reads the file, then writes it with the version that it read as the expected
    /// one. It is atomic only if [`write`](Self::write) checks that version.
    async fn edit(
        &self,
        path: &str,
        edits: Vec<Edit>,
        options: WriteOptions,
        context: &Context,
    ) -> Result<Edited> {
        defaults::edit(self, path, edits, options, context).await
    }

    /// One sorted page of the files that match `pattern`. The default walks the tree.
    async fn glob(
        &self,
        pattern: &str,
        options: GlobOptions,
        context: &Context,
    ) -> Result<Listing> {
        defaults::glob(self, pattern, options, context).await
    }

    /// The lines that match `pattern`, in path order. The default reads one file after another.
    async fn grep(
        &self,
        pattern: &str,
        options: GrepOptions,
        context: &Context,
    ) -> Result<GrepResult> {
        defaults::grep(self, pattern, options, context).await
    }

    /// The texts that best match the words of `query`. The default reads one file after another.
    async fn search(
        &self,
        query: &str,
        options: SearchOptions,
        context: &Context,
    ) -> Result<SearchResult> {
        defaults::search(self, query, options, context).await
    }

    /// Lets [`search`](Self::search) find `text` under `path`, without making a file.
    /// Unsupported by default.
    async fn index_text(
        &self,
        _path: &str,
        _text: &str,
        _metadata: Map<String, Value>,
        _context: &Context,
    ) -> Result<()> {
        Err(unsupported("index text that is not a file"))
    }

    /// Moves a file or directory, and gives the facts about `to`. Unsupported by default.
    async fn rename(
        &self,
        _from: &str,
        _to: &str,
        _options: MoveOptions,
        _context: &Context,
    ) -> Result<FileInfo> {
        Err(unsupported("rename files"))
    }

    /// Copies a file or directory, and gives the facts about `to`. The default copies one file.
    async fn copy(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        defaults::copy(self, from, to, options, context).await
    }

    /// Deletes a file or an empty directory, or with `recursive` a whole directory.
    /// A missing path is [`ErrorKind::NotFound`]. Unsupported by default.
    async fn delete(&self, _path: &str, _recursive: bool, _context: &Context) -> Result<()> {
        Err(unsupported("delete files"))
    }

    /// Creates a directory and its parents. Unsupported by default.
    async fn mkdir(&self, _path: &str, _context: &Context) -> Result<FileInfo> {
        Err(unsupported("create directories"))
    }

    /// Sets a file's modification time to the present. Unsupported by default.
    async fn touch(&self, _path: &str, _context: &Context) -> Result<FileInfo> {
        Err(unsupported("set file times"))
    }

    /// A view that later changes do not reach, so that several reads agree. None by default.
    async fn snapshot(&self, _context: &Context) -> Result<Option<Arc<dyn FilesystemBackend>>> {
        Ok(None)
    }

    /// The backend's history, if it keeps one.
    fn as_history(&self) -> Option<&dyn HistoryBackend> {
        None
    }

    /// The workspace whose files these are, all of them and at the same paths. Its artifacts then
    /// appear in the manifest, and its changes are announced to MCP clients. None by default.
    fn as_workspace(&self) -> Option<&crate::Workspace> {
        None
    }

    /// Whether a change at `path` reaches a [`Workspace`](crate::Workspace) with its path and its
    /// context as given, which then applies the tools' policy inside its commit.
    ///
    /// Otherwise the tools work out a call's changes by reading first. It is no part of the API: a
    /// wrong answer would turn the policy off.
    #[doc(hidden)]
    fn checks_changes(&self, _path: &str) -> bool {
        false
    }
}

/// What a backend that remembers its changes can do besides.
#[async_trait]
pub trait HistoryBackend: Send + Sync {
    /// The records that changed a file, newest first.
    async fn history(&self, path: &str, context: &Context) -> Result<Vec<Record>>;

    /// What changed between two states.
    async fn diff(&self, options: DiffOptions, context: &Context) -> Result<Vec<FileDiff>>;

    /// Reverses the newest step not yet undone, for one file or for all.
    async fn undo(&self, path: Option<&str>, context: &Context) -> Result<Record>;

    /// Reverses the newest step of `actor`, and keeps what others did later. Unsupported by default.
    async fn undo_of_actor(
        &self,
        _path: Option<&str>,
        _actor: &str,
        _context: &Context,
    ) -> Result<Record> {
        Err(unsupported("undo the steps of one actor"))
    }

    /// Reverses the newest undo, for one file or for all.
    async fn redo(&self, path: Option<&str>, context: &Context) -> Result<Record>;

    /// Reverses the newest undo of `actor`. Unsupported by default.
    async fn redo_of_actor(
        &self,
        _path: Option<&str>,
        _actor: &str,
        _context: &Context,
    ) -> Result<Record> {
        Err(unsupported("redo the steps of one actor"))
    }

    /// Reverses the step `seq`, for one file or for all, and keeps later work. If its effect is
    /// gone already, the error is [`ErrorKind::NothingToUndo`]. Unsupported by default.
    async fn undo_step(
        &self,
        _path: Option<&str>,
        _seq: u64,
        _context: &Context,
    ) -> Result<Record> {
        Err(unsupported("undo a chosen step"))
    }
}

/// An empty backend, with history, that lasts as long as its handles and touches no disk.
pub fn memory() -> Result<crate::Workspace> {
    crate::Store::memory().workspace("memory")
}

pub(crate) fn unsupported(action: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("this backend cannot {action}"))
}
