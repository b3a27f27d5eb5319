//! Glob and grep. The matchers work on plain paths and bytes; `tree` runs them over a snapshot.

mod glob;
mod grep;
mod pattern;
mod scan;
mod tree;

pub use glob::GlobOptions;
pub(crate) use glob::PathGlob;
pub(crate) use grep::Grep;
pub use grep::{GrepMatch, GrepOptions, GrepResult};
pub(crate) use scan::MOST_COLUMNS;
pub(crate) use tree::{glob, grep};
