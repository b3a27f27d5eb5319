//! Says where each head, record and blob is. It can always be rebuilt from the packs.
//!
//! Start with `current.rs`, which answers lookups, and `replay.rs`, which opens or rebuilds it.

pub(super) mod current;
pub(super) mod excerpt;
pub(super) mod fault;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
pub(super) mod marker;
pub(super) mod replay;
pub(super) mod run;
pub(super) mod runs;
pub(super) mod tables;
