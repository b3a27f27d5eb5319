//! Layers that report each call before it is made.

use std::fmt;
use std::io::Write as _;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::Value;

use crate::backend::{
    Command, CommandOutput, Context, ExecBackend, FilesystemBackend, Hook, Input, Layer, Request,
    async_trait, intercept,
};
use crate::model::{Hash, Result};
use crate::text::one_line;
use crate::workspace::blocking;

/// One call. It displays as one line, with control characters escaped.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoggedCall {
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

impl fmt::Display for LoggedCall {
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
    sink: Arc<dyn Fn(&LoggedCall) + Send + Sync>,
    contents: bool,
}

impl Logging {
    /// Reports to stderr, without contents.
    pub fn new() -> Self {
        // A closed stderr is no reason to fail the call.
        let sink = |entry: &LoggedCall| drop(writeln!(std::io::stderr().lock(), "[cairn] {entry}"));
        Self { sink: Arc::new(sink), contents: false }
    }

    /// Reports to `sink` instead. It may block: the call waits for it, and the runtime does not.
    pub fn sink(self, sink: impl Fn(&LoggedCall) + Send + Sync + 'static) -> Self {
        Self { sink: Arc::new(sink), ..self }
    }

    /// Also reports what is written, and a command's input.
    pub fn contents(self, contents: bool) -> Self {
        Self { contents, ..self }
    }

    /// The layer for files.
    pub fn filesystem(&self) -> Layer<dyn FilesystemBackend> {
        let logging = self.clone();
        Box::new(move |inner| intercept(inner, logging))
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
            sink(&LoggedCall {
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

#[async_trait]
impl Hook for Logging {
    async fn before(
        &self,
        request: Request<'_>,
        _files: &dyn FilesystemBackend,
        _context: &Context,
    ) -> Result<Option<Context>> {
        use Request::*;
        let (method, arguments) = match request {
            Stat(path) => ("stat", vec![path]),
            ListDir(path) => ("list_dir", vec![path]),
            ReadRange(path) => ("read_range", vec![path]),
            Read(path) => ("read", vec![path]),
            RealPath(path) => ("real_path", vec![path]),
            List { path, .. } => ("list", vec![path]),
            Glob { top, pattern } => ("glob", vec![top, pattern]),
            Grep { top, pattern } => ("grep", vec![top, pattern]),
            Search { top, query } => ("search", vec![top, query]),
            IndexText { path, .. } => ("index_text", vec![path]),
            Write { path, .. } => ("write", vec![path]),
            Edit { path, .. } => ("edit", vec![path]),
            Rename { from, to, .. } => ("rename", vec![from, to]),
            Copy { from, to, .. } => ("copy", vec![from, to]),
            Delete { path, .. } => ("delete", vec![path]),
            Mkdir(path) => ("mkdir", vec![path]),
            Touch(path) => ("touch", vec![path]),
            History(path) => ("history", vec![path]),
            Diff(path) => ("diff", Vec::from_iter(path)),
            Undo(path) => ("undo", Vec::from_iter(path)),
            Redo(path) => ("redo", Vec::from_iter(path)),
        };
        let content = match request {
            Write { content, .. } => Some(content.clone()),
            IndexText { text, .. } => Some(Bytes::copy_from_slice(text.as_bytes())),
            _ => None,
        };
        self.note(method, &arguments, content).await.map(|()| None)
    }
}
