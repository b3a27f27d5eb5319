//! Layers that report each call before it is made.

use std::fmt;
use std::io::Write as _;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};

use super::{
    Command, CommandOutput, Context, ExecBackend, FilesystemBackend, HistoryBackend, Input, Layer,
    Wrapper, async_trait, unsupported,
};
use crate::model::{FileInfo, Hash, Record, Result};
use crate::text::one_line;
use crate::workspace::blocking;
use crate::{
    DiffOptions, Edit, Edited, FileDiff, GlobOptions, GrepOptions, GrepResult, ListOptions,
    Listing, MoveOptions, SearchOptions, SearchResult, WriteOptions,
};

/// One call. It displays as one line, with control characters escaped.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogEntry {
    /// The method's name, such as `write` or `run`.
    pub method: &'static str,
    /// The call's paths, then its pattern or query; for a command, its directory, then its words.
    pub arguments: Vec<String>,
    /// The length of what is written, or given to a command to read.
    pub size: Option<u64>,
    /// The hash of those bytes.
    pub hash: Option<Hash>,
    /// The bytes themselves, if [`Logging::contents`] asks for them.
    pub content: Option<Bytes>,
}

impl fmt::Display for LogEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |text: &str| one_line(&Value::from(text).to_string());
        f.write_str(self.method)?;
        self.arguments.iter().try_for_each(|argument| write!(f, " {}", shown(argument)))?;
        if let (Some(size), Some(hash)) = (self.size, self.hash) {
            write!(f, " size={size} hash={hash}")?;
        }
        match &self.content {
            Some(content) => write!(f, " content={}", shown(&String::from_utf8_lossy(content))),
            None => Ok(()),
        }
    }
}

/// Makes layers that report each call before it is made. A command's environment is never reported.
#[derive(Clone)]
#[must_use]
pub struct Logging {
    sink: Arc<dyn Fn(&LogEntry) + Send + Sync>,
    contents: bool,
}

impl Logging {
    /// Reports to stderr, without contents.
    pub fn new() -> Self {
        // A closed stderr is no reason to fail the call.
        let sink = |entry: &LogEntry| drop(writeln!(std::io::stderr().lock(), "[cairn] {entry}"));
        Self { sink: Arc::new(sink), contents: false }
    }

    /// Reports to `sink` instead. It may block: the call waits for it, and the runtime does not.
    pub fn sink(self, sink: impl Fn(&LogEntry) + Send + Sync + 'static) -> Self {
        Self { sink: Arc::new(sink), ..self }
    }

    /// Also reports what is written, and a command's input.
    pub fn contents(self, contents: bool) -> Self {
        Self { contents, ..self }
    }

    /// The layer for files.
    pub fn filesystem(&self) -> Layer<dyn FilesystemBackend> {
        let logging = self.clone();
        Box::new(move |inner| Arc::new(LoggedFiles { inner, logging }))
    }

    /// The layer for commands.
    pub fn exec(&self) -> Layer<dyn ExecBackend> {
        let logging = self.clone();
        Box::new(move |inner| Arc::new(LoggedExec { inner, logging }))
    }

    async fn note(
        &self,
        method: &'static str,
        arguments: &[&str],
        content: Option<Bytes>,
    ) -> Result<()> {
        let arguments = arguments.iter().map(|&argument| argument.to_owned()).collect();
        let Self { sink, contents } = self.clone();
        blocking(move || {
            let size = content.as_ref().map(|content| content.len() as u64);
            let hash = content.as_deref().map(Hash::of);
            sink(&LogEntry {
                method,
                arguments,
                size,
                hash,
                content: content.filter(|_| contents),
            });
            Ok(())
        })
        .await
    }
}

impl Default for Logging {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Logging {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Logging").field("contents", &self.contents).finish_non_exhaustive()
    }
}

struct LoggedExec {
    inner: Arc<dyn ExecBackend>,
    logging: Logging,
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl ExecBackend for LoggedExec {
    async fn run(&self, command: Command, context: &Context) -> Result<CommandOutput> {
        let mut arguments = vec![command.cwd.as_deref().unwrap_or(".")];
        arguments.extend(command.words.iter().map(String::as_str));
        let input = match &command.stdin {
            Input::Bytes(bytes) => Some(bytes.clone()),
            _ => None,
        };
        self.logging.note("run", &arguments, input).await?;
        self.inner.run(command, context).await
    }
}

struct LoggedFiles {
    inner: Arc<dyn FilesystemBackend>,
    logging: Logging,
}

#[async_trait]
impl Wrapper for LoggedFiles {
    const TRANSPARENT: bool = true;

    fn inner(&self) -> &dyn FilesystemBackend {
        &*self.inner
    }

    fn around(&self, inner: Arc<dyn FilesystemBackend>) -> Self {
        Self { inner, logging: self.logging.clone() }
    }

    async fn stat(&self, path: &str, context: &Context) -> Result<FileInfo> {
        self.logging.note("stat", &[path], None).await?;
        self.inner.stat(path, context).await
    }

    async fn list_dir(&self, path: &str, context: &Context) -> Result<Vec<FileInfo>> {
        self.logging.note("list_dir", &[path], None).await?;
        self.inner.list_dir(path, context).await
    }

    async fn read_range(&self, path: &str, range: Range<u64>, context: &Context) -> Result<Bytes> {
        self.logging.note("read_range", &[path], None).await?;
        self.inner.read_range(path, range, context).await
    }

    async fn real_path(&self, path: &str, context: &Context) -> Result<String> {
        self.logging.note("real_path", &[path], None).await?;
        self.inner.real_path(path, context).await
    }

    async fn write(
        &self,
        path: &str,
        content: Bytes,
        options: WriteOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        self.logging.note("write", &[path], Some(content.clone())).await?;
        self.inner.write(path, content, options, context).await
    }

    async fn mkdir(&self, path: &str, context: &Context) -> Result<FileInfo> {
        self.logging.note("mkdir", &[path], None).await?;
        self.inner.mkdir(path, context).await
    }

    async fn index_text(
        &self,
        path: &str,
        text: &str,
        metadata: Map<String, Value>,
        context: &Context,
    ) -> Result<()> {
        self.logging
            .note("index_text", &[path], Some(Bytes::copy_from_slice(text.as_bytes())))
            .await?;
        self.inner.index_text(path, text, metadata, context).await
    }

    async fn touch(&self, path: &str, context: &Context) -> Result<FileInfo> {
        self.logging.note("touch", &[path], None).await?;
        self.inner.touch(path, context).await
    }

    async fn delete(&self, path: &str, recursive: bool, context: &Context) -> Result<()> {
        self.logging.note("delete", &[path], None).await?;
        self.inner.delete(path, recursive, context).await
    }

    async fn rename(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        self.logging.note("rename", &[from, to], None).await?;
        self.inner.rename(from, to, options, context).await
    }

    async fn read(&self, path: &str, max_bytes: u64, context: &Context) -> Result<Bytes> {
        self.logging.note("read", &[path], None).await?;
        self.inner.read(path, max_bytes, context).await
    }

    async fn list(&self, path: &str, options: ListOptions, context: &Context) -> Result<Listing> {
        self.logging.note("list", &[path], None).await?;
        self.inner.list(path, options, context).await
    }

    async fn glob(
        &self,
        pattern: &str,
        options: GlobOptions,
        context: &Context,
    ) -> Result<Listing> {
        self.logging.note("glob", &[options.path.as_deref().unwrap_or("/"), pattern], None).await?;
        self.inner.glob(pattern, options, context).await
    }

    async fn grep(
        &self,
        pattern: &str,
        options: GrepOptions,
        context: &Context,
    ) -> Result<GrepResult> {
        self.logging.note("grep", &[options.path.as_deref().unwrap_or("/"), pattern], None).await?;
        self.inner.grep(pattern, options, context).await
    }

    async fn search(
        &self,
        query: &str,
        options: SearchOptions,
        context: &Context,
    ) -> Result<SearchResult> {
        self.logging.note("search", &[options.path.as_deref().unwrap_or("/"), query], None).await?;
        self.inner.search(query, options, context).await
    }

    async fn edit(
        &self,
        path: &str,
        edits: Vec<Edit>,
        options: WriteOptions,
        context: &Context,
    ) -> Result<Edited> {
        self.logging.note("edit", &[path], None).await?;
        self.inner.edit(path, edits, options, context).await
    }

    async fn copy(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        self.logging.note("copy", &[from, to], None).await?;
        self.inner.copy(from, to, options, context).await
    }

    fn as_history(&self) -> Option<&dyn HistoryBackend> {
        self.inner.as_history().map(|_| self as _)
    }
}

impl LoggedFiles {
    async fn noted_history(
        &self,
        method: &'static str,
        path: Option<&str>,
    ) -> Result<&dyn HistoryBackend> {
        self.logging.note(method, path.as_slice(), None).await?;
        self.inner.as_history().ok_or_else(|| unsupported("keep history"))
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl HistoryBackend for LoggedFiles {
    async fn history(&self, path: &str, context: &Context) -> Result<Vec<Record>> {
        self.noted_history("history", Some(path)).await?.history(path, context).await
    }

    async fn diff(&self, options: DiffOptions, context: &Context) -> Result<Vec<FileDiff>> {
        self.noted_history("diff", None).await?.diff(options, context).await
    }

    async fn undo(&self, path: Option<&str>, context: &Context) -> Result<Record> {
        self.noted_history("undo", path).await?.undo(path, context).await
    }

    async fn redo(&self, path: Option<&str>, context: &Context) -> Result<Record> {
        self.noted_history("redo", path).await?.redo(path, context).await
    }
}
