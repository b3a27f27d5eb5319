//! A checkout: a namespace's files as a real directory, for commands to work in.
//!
//! Beside the files lies a list of what each path held when it was last written or recorded.
//! `update.rs` compares that list with the namespace, and writes what differs. `effects.rs` compares
//! it with the directory, and finds what a command changed. `space.rs` measures and frees checkouts.
//! Start with [`Checkout`].

mod directory;
mod effects;
mod filter;
mod list;
mod space;
mod survey;
mod update;

pub(crate) use directory::Checkout;
pub(crate) use filter::PathFilter;
pub use space::{FreeOptions, WorkdirUsage};
