//! VoltAgent's words for failures, and the pieces that its results share.

use futures_util::future::BoxFuture;

use crate::model::{Error, ErrorDetail, ErrorKind, Result, quoted};
use crate::tools::common::output::{Output, clipped};

pub(super) type Answer<T = Output> = Result<T, Failure>;

/// An error in VoltAgent's words. One that it has no words for starts with `Error: `.
pub(super) struct Failure(Error);

impl Failure {
    pub fn new(kind: ErrorKind, text: impl Into<String>) -> Self {
        Self(Error::new(kind, text))
    }

    pub fn is_a_directory(path: &str) -> Self {
        Self::new(ErrorKind::IsADirectory, format!("Error: {} is a directory", quoted(path)))
    }

    /// For a call that needs a file at `path`.
    pub fn of_file(error: Error, path: &str) -> Self {
        match error.kind() {
            ErrorKind::IsADirectory => Self::is_a_directory(path),
            _ => Self::missing(error, path, format!("Error: File {} not found", quoted(path))),
        }
    }

    /// For a call that needs anything at `path`.
    pub fn of_path(error: Error, path: &str) -> Self {
        Self::missing(error, path, format!("No file or directory found at {}", quoted(path)))
    }

    /// `text` if `path` was not found, followed by the backend's guess at what was meant.
    pub fn missing(error: Error, path: &str, text: String) -> Self {
        if error.kind() != ErrorKind::NotFound {
            return error.into();
        }
        let mut missing = Error::new(ErrorKind::NotFound, text);
        if let (Some(ErrorDetail::NotFound { path: asked, .. }), Some(hint)) =
            (error.detail(), error.hint())
            && asked == path
        {
            missing = missing.with_hint(hint);
        }
        Self(missing)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error.prefixed("Error: "))
    }
}

pub(super) fn answer(
    tool: impl Future<Output = Answer> + Send + 'static,
) -> BoxFuture<'static, Result<Output>> {
    Box::pin(async { tool.await.map_err(|failure| failure.0) })
}

/// The model's own text, quoted as it was typed and cut if it is long.
pub(super) fn echoed(text: &str) -> String {
    format!("'{}'", clipped(text, 1000))
}

pub(super) fn with_slash(directory: &str) -> String {
    format!("{}/", directory.trim_end_matches('/'))
}

pub(super) fn more_follow(cursor: &serde_json::Value) -> String {
    format!("[More follow: call again with the same arguments and cursor {cursor}.]")
}
