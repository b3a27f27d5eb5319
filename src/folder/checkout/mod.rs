//! A checkout: a namespace's files as a real directory. It is either a person's tracked folder or
//! the working directory of commands.
//!
//! A checkout remembers its *base*, the step that it last matched, and an `index` of what each path
//! held then. The two sides are brought together in two halves:
//!
//! ```text
//! directory -> namespace   survey (what may differ), changes (what does), effects (the step)
//! namespace -> directory   update (what to write), write (each file, checked just before)
//! ```
//!
//! `journal.rs` makes both halves safe against a kill. `workdir.rs` has what only commands need.
//! `donor.rs` fills a fork's directory with clones, `space.rs` measures and frees directories, and
//! `idle.rs` frees them unasked. Start with [`Checkout`].

mod changes;
mod cloning;
mod directory;
mod donor;
mod effects;
mod filter;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod idle;
mod index;
mod item;
mod journal;
mod released;
mod space;
mod survey;
mod update;
mod workdir;
mod write;

pub(super) use changes::Changes;
pub(crate) use directory::Checkout;
pub(super) use directory::Purpose;
pub(super) use effects::renames_among;
pub(crate) use filter::PathFilter;
pub use space::{FreeOptions, WorkdirUsage};
pub(super) use write::Written;
