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
//! `journal.rs` makes both halves safe against a kill. `workdir.rs` has what only commands need, and
//! `space.rs` measures and frees their directories. Start with [`Checkout`].

mod changes;
mod directory;
mod effects;
mod filter;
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
