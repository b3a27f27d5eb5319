//! The commands that tools run. Start at [`Commands`], which says where they run. `rules` says
//! which may run, from what `script` reads in their text.

mod commands;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
pub(super) mod rules;
mod script;

pub use commands::Commands;
pub(super) use commands::{ARGUMENT, Restrictions};
pub(super) use script::Script;
