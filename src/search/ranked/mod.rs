//! Ranked search, by words (BM25) and by meaning.
//!
//! All that it needs of a text is kept in the index by the content's hash, so a search reads only
//! new contents and its hits, and a result is never stale. `snapshot` feeds a `ranking` with files.
//! `words` counts their terms. For meaning, `passages` cuts them up, and `vectors` has each passage
//! embedded once.

mod embedder;
mod options;
mod passages;
mod ranking;
mod snapshot;
mod snippet;
mod vectors;
mod words;

pub use embedder::Embedder;
pub(crate) use embedder::SharedEmbedder;
pub use options::{SearchHit, SearchMode, SearchOptions, SearchResult};
pub(crate) use ranking::{Measure, Ranking, keep_best};
pub(crate) use snapshot::rank;
