//! The parts of one commit. `handle/mutate.rs` runs them, and is the place to start.
//!
//! An operation fills a `draft`. The `preconditions` and the `quota` check it, and it becomes a
//! `step`, which a guard sees as a `proposal` before it is appended to the log.

pub(super) mod change_id;
pub(super) mod draft;
pub(super) mod open_draft;
pub(super) mod options;
pub(super) mod preconditions;
pub(super) mod proposal;
pub(super) mod quota;
pub(super) mod rewrite;
mod sent_changes;
pub(super) mod step;
pub(super) mod write_queue;
