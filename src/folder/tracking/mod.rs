//! Tracked folders: a person's real folder, kept in step with a namespace of its own.
//!
//! `tie.rs` says which folder belongs to which namespace, and `track.rs` makes and ends that tie.
//! `held.rs` brings the two together under the folder's lock, with `save.rs` deciding whose steps
//! the changes become. `road.rs` puts that around every write, and `status.rs` only looks.
//! The work on the files is a [`Checkout`](super::Checkout)'s.

mod held;
mod road;
mod save;
mod status;
mod tie;
mod track;

pub use save::SaveReport;
pub use status::{ChangeKind, FolderStatus, UnsavedChange};
pub use tie::TrackedFolder;
pub use track::TrackOptions;
