//! Reading a namespace's history, and going back in it.
//!
//! - To read: `query` (the log), `diff`, `watch` and `report`, with `selection` to choose steps.
//! - To go back: `undo` and `undo_actor`, `restore`, `revert` and `revert_hunk`. Start with `undo`.
//!   `tracked` has what they must respect in a real folder.
//! - To mark and branch: `checkpoint` and `fork`.
//!
//! `revert` and `fork` share the three-way merge in `merge`.

pub(super) mod checkpoint;
pub(super) mod diff;
pub(super) mod fork;
mod last_path;
pub(super) mod merge;
mod net_change;
mod once_source;
mod past_paths;
pub(super) mod query;
pub(super) mod report;
pub(super) mod restore;
pub(super) mod revert;
#[cfg(feature = "cli")]
pub(super) mod revert_hunk;
pub(super) mod rewind;
pub(super) mod selection;
mod taken_back;
mod tracked;
pub(super) mod undo;
mod undo_actor;
pub(super) mod watch;
