//! What a ranked search takes and gives.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::model::{FilePath, Timestamp, limits};

/// Which hits a ranked search returns, and how much of each.
#[derive(Debug, Clone)]
#[must_use]
pub struct SearchOptions {
    pub(crate) path: Option<String>,
    pub(crate) glob: Option<String>,
    /// What the glob sees in front of each relative path.
    pub(crate) glob_prefix: String,
    pub(crate) limit: usize,
    pub(crate) min_score: f64,
    pub(crate) snippet_chars: usize,
    pub(crate) content_bytes: usize,
    pub(crate) max_file_bytes: u64,
    /// Directories, each in or out of the corpus. The deepest that covers a path decides, and a
    /// path that none covers is out.
    pub(crate) corpus: Vec<(FilePath, bool)>,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self {
            path: None,
            glob: None,
            glob_prefix: String::new(),
            limit: 5,
            min_score: 0.0,
            snippet_chars: 240,
            content_bytes: 0,
            max_file_bytes: limits::RANKED.most,
            corpus: vec![(FilePath::root(), true)],
        }
    }
}

impl SearchOptions {
    /// The five best hits in the whole workspace, with snippets of 240 characters.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns only hits at or under this path.
    pub fn path(self, path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Returns only hits that match this glob, relative to the path. `*.md` is the top level only.
    pub fn glob(self, glob: impl Into<String>) -> Self {
        Self { glob: Some(glob.into()), ..self }
    }

    /// Returns at most this many hits.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Leaves out hits whose [`score`](SearchHit::score) is lower.
    pub fn min_score(self, min_score: f64) -> Self {
        Self { min_score, ..self }
    }

    /// The most characters in a snippet.
    pub fn snippet_chars(self, snippet_chars: usize) -> Self {
        Self { snippet_chars, ..self }
    }

    /// Returns up to this many bytes from the start of each hit's text.
    pub fn content_bytes(self, content_bytes: usize) -> Self {
        Self { content_bytes, ..self }
    }
}

/// What a ranked search found.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SearchResult {
    /// The best first, and equals by path.
    pub hits: Vec<SearchHit>,
    /// How many texts within the path and glob were searched.
    pub searched: u64,
    /// How many files there were passed over as binary or too large.
    pub skipped: u64,
    /// The files there that were passed over because they are damaged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub damaged: Vec<String>,
}

/// A text that holds a word of the query.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SearchHit {
    /// The file, or the path that the text was indexed under.
    pub path: String,
    /// `bm25` divided by that of the best hit.
    pub score: f64,
    /// The BM25 score.
    pub bm25: f64,
    /// The first line that holds a word of the query, from 1.
    pub first_line: u64,
    /// The last such line.
    pub last_line: u64,
    /// The text around a word of the query, on one line.
    pub snippet: String,
    /// As much of the text as [`SearchOptions::content_bytes`] asks for.
    pub content: String,
    /// Whether `content` is less than the whole text.
    pub content_truncated: bool,
    /// The stored size in bytes.
    pub size: u64,
    /// When the file last changed; `None` for indexed text.
    pub modified: Option<Timestamp>,
    /// The JSON object that was kept with the file or text.
    pub metadata: Option<Map<String, Value>>,
}
