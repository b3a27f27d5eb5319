//! The real directories that a store keeps for each namespace, to hold its checkouts.
//!
//! `location.rs` says where they lie, and `lock.rs` who may use one.
//! What a checkout holds is `folder`'s concern.

mod location;
mod lock;
mod tree;

pub(super) use location::Workdirs;
pub(crate) use lock::{CheckoutLock, Locking};
pub(super) use lock::{EraserLock, LockHolder};
pub(crate) use tree::children;
