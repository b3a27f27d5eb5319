//! Jobs over a whole store: verify, repair, accepting a loss, collection, backup and measuring.
//!
//! Start with `walk.rs`, which all of them use to follow records to their blobs, then `verify.rs`.

pub(super) mod backup;
pub(super) mod damage;
pub(super) mod gc;
pub(super) mod held;
mod loss;
pub(super) mod mark;
mod mirror;
mod objects;
pub(super) mod reconstruct;
pub(super) mod repair;
pub(super) mod space;
mod stranded;
pub(super) mod sweep;
pub(super) mod verify;
pub(super) mod walk;
