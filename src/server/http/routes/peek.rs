//! The reads that a client's transaction can make, on the files as its operations leave them.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::limits::Limit;
use crate::model::{FileInfo, Result};
use crate::server::http::failure::Failure;
use crate::tools::{Action, FileAccess};
use crate::{GlobOptions, GrepOptions, GrepResult, ListOptions, Listing, TextOptions, Workspace};

const FILE: Limit = Limit::bytes("a file that a transaction reads", 32 << 20);
const MAX_ENTRIES: usize = 10_000;
const MAX_MATCHES: usize = 1000;
const MAX_LINE_CHARS: usize = 10_000;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum BatchRead {
    Stat {
        path: String,
    },
    Read {
        path: String,
    },
    Text {
        path: String,
    },
    /// Gives up to 10000 entries.
    List {
        path: String,
        #[serde(default)]
        recursive: bool,
        /// The last page's cursor.
        after: Option<String>,
    },
    /// Gives up to 10000 entries.
    Glob {
        pattern: String,
        path: Option<String>,
        /// The last page's cursor.
        after: Option<String>,
    },
    /// Gives up to 1000 matches.
    Grep {
        pattern: String,
        path: Option<String>,
        glob: Option<String>,
        #[serde(default)]
        literal: bool,
        #[serde(default)]
        ignore_case: bool,
    },
}

/// Beside `base`, it has what the read gave, or `error`.
#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Peeked {
    /// The record that the transaction starts from. Send it with each later request.
    pub base: u64,
    /// From `stat`, `read` and `text`.
    pub file: Option<FileInfo>,
    /// From `read`.
    base64: Option<String>,
    /// From `text`.
    text: Option<String>,
    /// From `list` and `glob`.
    listing: Option<Listing>,
    /// From `grep`.
    matches: Option<GrepResult>,
    /// Why the read failed.
    error: Option<Failure>,
}

impl BatchRead {
    pub fn action(&self) -> Action {
        match self {
            Self::Stat { .. } => Action::Inspect,
            Self::Read { .. } | Self::Text { .. } => Action::Read,
            Self::List { .. } | Self::Glob { .. } => Action::List,
            Self::Grep { .. } => Action::Search,
        }
    }

    /// Makes the transaction depend on all that this read depends on.
    pub async fn replay(self, access: &FileAccess) -> Result<()> {
        let cheapest = match self {
            Self::Read { path } | Self::Text { path } => Self::Stat { path },
            other => other,
        };
        match cheapest.run(access).await {
            Err(error) if error.is_storage_failure() => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn run(self, access: &FileAccess) -> Result<Peeked> {
        let (files, context) = (&access.files, &access.context);
        let mut found = Peeked::default();
        match self {
            Self::Stat { path } => found.file = Some(files.stat(&path, context).await?),
            Self::Read { path } => {
                let read = |files: Workspace, path: String| async move {
                    let file = files.stat(&path).await?;
                    FILE.check(file.size)?;
                    Ok((files.read(&path).await?, file))
                };
                let (bytes, file) = access.read(&path, read).await?;
                (found.base64, found.file) = (Some(BASE64_STANDARD.encode(bytes)), Some(file));
            }
            Self::Text { path } => {
                FILE.check(files.stat(&path, context).await?.size)?;
                let read = access.text(&path, TextOptions::new()).await?;
                (found.text, found.file) = (Some(read.text), Some(read.file));
            }
            Self::List { path, recursive, after } => {
                let limit = Some(MAX_ENTRIES);
                let options = ListOptions { recursive, ignored: false, limit, after };
                found.listing = Some(files.list(&path, options, context).await?);
            }
            Self::Glob { pattern, path, after } => {
                let options = GlobOptions { path, after, ..GlobOptions::new() }.limit(MAX_ENTRIES);
                found.listing = Some(files.glob(&pattern, options, context).await?);
            }
            Self::Grep { pattern, path, glob, literal, ignore_case } => {
                let options = GrepOptions { path, glob, ..GrepOptions::new() }
                    .literal(literal)
                    .ignore_case(ignore_case)
                    .limit(MAX_MATCHES)
                    .max_line_chars(MAX_LINE_CHARS);
                found.matches = Some(files.grep(&pattern, options, context).await?);
            }
        }
        Ok(found)
    }
}

impl Peeked {
    pub fn failed(error: Failure) -> Self {
        Self { error: Some(error), ..Self::default() }
    }
}
