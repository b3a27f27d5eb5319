//! What concerns all the namespaces of a scope, such as one user's: their stored `settings`, and
//! their `usage`.

mod settings;
pub(super) mod usage;
