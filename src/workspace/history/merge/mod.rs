//! Three-way merge of whole trees, which revert, merge and the recording of commands all use.
//!
//! *Ours* is the draft. *Theirs* is a [`Patch`]: the differences from a common ancestor to the
//! other side. A revert is a merge too, whose patch leads from the state after a step to the state
//! before it.
//!
//! Start at `apply`, which runs the patches through `three_way` and reports the conflicts.
//! `renames` follows files and directories, `paths` narrows a patch, and `explain` finds the steps
//! that are in the way.

mod apply;
mod entries;
mod explain;
mod keep_both;
mod options;
mod patch;
mod paths;
mod renames;
mod three_way;

pub(super) use explain::Clash;
pub use options::{MergeOptions, MergeOutcome, OnConflict};
pub(super) use patch::{Ancestor, Patch};
pub(super) use paths::{PathFilter, file_ids};
pub(super) use renames::name_in;
