//! Code that sees each call before it reaches a backend. Logging and policy are such hooks.
//!
//! The types are `pub` only because a hidden method of `Wrapper` names them. They are not exported.

use bytes::Bytes;

use crate::backend::{Context, FilesystemBackend, async_trait};
use crate::model::{Record, Result};
use crate::{Edit, FileDiff, MoveOptions, WriteOptions};

/// A call of a backend's method. Hooks match every variant, so that none overlooks an added one.
#[derive(Clone, Copy)]
pub enum Request<'a> {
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

impl<'a> Request<'a> {
    /// The path that it may create or replace, and the path that it changes only if it exists.
    pub(super) fn changed_paths(self) -> (Option<&'a str>, Option<&'a str>) {
        use Request::*;
        match self {
            Write { path, .. } | Edit { path, .. } | IndexText { path, .. } | Mkdir(path) => {
                (Some(path), None)
            }
            Copy { to, .. } => (Some(to), None),
            Rename { from, to, .. } => (Some(to), Some(from)),
            Delete { path, .. } | Touch(path) => (None, Some(path)),
            Undo(path) | Redo(path) => (Some(path.unwrap_or("/")), None),
            Stat(_) | ListDir(_) | ReadRange(_) | Read(_) | RealPath(_) | History(_) | Diff(_) => {
                (None, None)
            }
            List { .. } | Glob { .. } | Grep { .. } | Search { .. } => (None, None),
        }
    }
}

#[async_trait]
pub trait Hook: Send + Sync + 'static {
    /// Refuses `request`, or lets it reach `files`: in the context that it returns, if any.
    async fn before(
        &self,
        request: Request<'_>,
        files: &dyn FilesystemBackend,
        context: &Context,
    ) -> Result<Option<Context>>;

    /// Refuses a diff for what it turned out to hold.
    async fn after_diff(&self, _diffs: &[FileDiff], _context: &Context) -> Result<()> {
        Ok(())
    }

    /// Refuses the history of `path`, or takes part of it out.
    async fn after_history(&self, _path: &str, _records: &mut Vec<Record>) -> Result<()> {
        Ok(())
    }

    /// Whether it applies a context's guard where the backend does not.
    fn checks_changes(&self) -> bool {
        false
    }
}
