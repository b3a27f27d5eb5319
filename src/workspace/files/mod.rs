//! The `Workspace` methods that read and change files. Each file adds one group of them.
//!
//! Start at `read` and `write`. A read looks at a snapshot through `Workspace::view`, and a change
//! fills a `Draft` through `Workspace::mutate`, which commits it as one step.

pub(super) mod artifact;
pub(super) mod cached;
pub(super) mod list;
pub(super) mod ranked;
pub(super) mod read;
pub(super) mod relocate;
pub(super) mod search;
pub(super) mod text;
pub(super) mod transaction;
pub(super) mod write;
