//! What a ranked search takes and gives.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::embedder::SharedEmbedder;
use crate::model::{Error, FilePath, Result, Timestamp, quoted};

/// How a ranked search compares texts with its query.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SearchMode {
    /// By the words that they share.
    Bm25,
    /// By meaning: the cosine between the query's embedding and that of a text's nearest passage.
    Vector,
    /// By a weighted mean of both.
    Hybrid,
}

impl FromStr for SearchMode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "bm25" => Ok(Self::Bm25),
            "vector" => Ok(Self::Vector),
            "hybrid" => Ok(Self::Hybrid),
            _ => Err(Error::invalid(format!("there is no mode {}", quoted(name)))
                .with_hint("the modes are bm25, vector and hybrid")),
        }
    }
}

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
    pub(crate) documents: bool,
    pub(crate) mode: Option<SearchMode>,
    /// The weights of words and of meaning.
    pub(crate) weights: (f64, f64),
    pub(crate) embedder: Option<SharedEmbedder>,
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
            max_file_bytes: u64::MAX,
            documents: false,
            mode: None,
            weights: (0.5, 0.5),
            embedder: None,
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

    /// Also searches the text of PDF and Office files.
    pub fn documents(self, documents: bool) -> Self {
        Self { documents, ..self }
    }

    /// The default is hybrid if the store has an [embedder](crate::Store::with_embedder), and
    /// otherwise BM25.
    pub fn mode(self, mode: SearchMode) -> Self {
        Self { mode: Some(mode), ..self }
    }

    /// How much words and meaning each count in a hybrid search. By default they count equally.
    pub fn weights(self, lexical: f64, vector: f64) -> Self {
        Self { weights: (lexical, vector), ..self }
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
    /// How many texts match, of which `hits` has as many as the limit allows.
    pub matched: u64,
    /// How many texts within the path and glob were searched.
    pub searched: u64,
    /// How many of them were compared by meaning, unless the mode is BM25.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embedded: Option<u64>,
    /// How many files there were passed over as binary or too large.
    pub skipped: u64,
    /// How many of those are PDF or Office files, which were not asked for.
    pub documents_skipped: u64,
    /// The documents there whose text could not all be read, such as scans and files with a password.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<String>,
    /// The files there that were passed over because they are damaged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub damaged: Vec<String>,
}

/// A text that matches the query.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SearchHit {
    /// The file, or the path that the text was indexed under.
    pub path: String,
    /// From 0 to 1, by the mode: `bm25_scaled`, `vector`, or their weighted mean.
    pub score: f64,
    /// The BM25 score.
    pub bm25: f64,
    /// `bm25` divided by the highest one.
    pub bm25_scaled: f64,
    /// The cosine between the query and the nearest passage, unless the mode is BM25.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector: Option<f64>,
    /// The line of the snippet's match, from 1.
    pub line: u64,
    /// In a document, where that line is: `page 3`, `slide 2` or `sheet Q1`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// The first line that holds a word of the query, or that of the nearest passage.
    pub first_line: u64,
    /// The last such line.
    pub last_line: u64,
    /// The text around a word of the query, or the start of the nearest passage, on one line.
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
