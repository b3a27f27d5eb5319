//! Which files of a real folder count, and where git stands in it.
//!
//! Start with `classify.rs`. It combines git's patterns (`patterns.rs`) and index
//! (`repository.rs`) with what Cairn knows of caches (`caches.rs`) and its budgets (`budget.rs`).
//! `position.rs` reads `HEAD` and what last moved it. Nothing here runs git or writes a file.

mod budget;
mod caches;
mod classify;
mod patterns;
mod position;
mod repository;

pub(crate) use caches::is_cache_directory;
pub(crate) use classify::{Fingerprint, GITIGNORE, PathKind, Rules, is_git, is_rule_file};
pub(crate) use position::GitPosition;
