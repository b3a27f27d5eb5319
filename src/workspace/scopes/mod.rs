//! What concerns all the namespaces of a scope, such as one user's: their stored `settings`, their
//! `usage`, a `watch` on them, and how to `erase` them.

pub(super) mod erase;
mod settings;
pub(super) mod unreached;
pub(super) mod usage;
pub(super) mod watch;
