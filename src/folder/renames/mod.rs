//! Finds the renames among files that left some paths and came to others, as git does.
//!
//! `pairing.rs` decides which file became which, with the measure in `likeness.rs`. The caller then
//! gives each new file its source's identity, and `directories.rs` sees which directories moved whole.

mod directories;
mod likeness;
mod pairing;

pub(super) use directories::directory_moves;
pub(super) use pairing::{Candidate, Renames, find_renames};
