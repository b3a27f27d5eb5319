//! Glob, grep and ranked search. Each works on plain paths and bytes, and over a snapshot.
//!
//! Start with `tree.rs`, which runs a glob or a grep over a snapshot, or with `ranked/`. A grep skips
//! (`sieve.rs`) the files whose filter (`filter.rs`) cannot satisfy its query (`query.rs`), and
//! `indexer.rs` builds filters during an import. `texts.rs` gives the text of documents, and `index/`
//! keeps all that searches derive, in memory and in segment files.

mod filter;
mod glob;
mod grep;
mod grep_options;
mod index;
mod indexer;
mod pattern;
mod query;
mod ranked;
mod scan;
mod sieve;
mod texts;
mod tree;

pub use glob::GlobOptions;
pub(crate) use glob::PathGlob;
pub(crate) use grep::Grep;
pub(crate) use grep_options::in_brackets;
pub use grep_options::{GrepMatch, GrepOptions, GrepResult};
#[cfg(fuzzing)]
pub(crate) use index::fuzzing;
pub(crate) use index::{Index, Lookups};
pub(crate) use indexer::Indexer;
pub use ranked::{Embedder, SearchHit, SearchMode, SearchOptions, SearchResult};
pub(crate) use ranked::{Measure, Ranking, SharedEmbedder, keep_best, rank};
pub(crate) use scan::MAX_COLUMNS;
pub(crate) use texts::StoredFile;
pub(crate) use tree::{glob, grep};
