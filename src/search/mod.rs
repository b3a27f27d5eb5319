//! Glob, grep and ranked search. Each works on plain paths and bytes, and over a snapshot.
//!
//! Start with `tree.rs`, which runs a glob or a grep over a snapshot, or with `ranked.rs`. A grep
//! skips the files whose filter (`filter.rs`) cannot satisfy its query (`query.rs`). `index.rs` caches
//! the filters, in memory and in segment files.

mod filter;
mod glob;
mod grep;
mod grep_options;
mod index;
mod pattern;
mod query;
mod ranked;
mod ranked_options;
mod ranked_words;
mod scan;
mod segment;
mod segment_dir;
mod tree;

pub use glob::GlobOptions;
pub(crate) use glob::PathGlob;
pub(crate) use grep::Grep;
pub use grep_options::{GrepMatch, GrepOptions, GrepResult};
pub(crate) use index::{Filters, Index};
pub(crate) use ranked::{Ranking, keep_best, rank};
pub use ranked_options::{SearchHit, SearchOptions, SearchResult};
pub(crate) use ranked_words::Counts;
pub(crate) use scan::MAX_COLUMNS;
pub(crate) use tree::{glob, grep};
