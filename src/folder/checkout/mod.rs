//! A namespace's files as a real directory, for commands to work in.
//!
//! Beside the files lies a list of what each held, and its stamp, when it was last written or
//! recorded. Comparing the list with the namespace says what to write before a command; comparing it
//! with the directory says what the command changed.

mod directory;
mod effects;
mod filter;
mod list;
mod survey;
mod update;

pub(crate) use directory::Checkout;
pub(crate) use effects::Effects;
pub(crate) use filter::PathFilter;
