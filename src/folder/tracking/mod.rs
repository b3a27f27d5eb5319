//! Tracked folders: a person's real folder, kept in step with a namespace of its own.
//!
//! `tie.rs` records which folder belongs to which namespace, and `track.rs` starts and ends
//! tracking. Start with `held.rs`, which syncs the two under the folder's lock. `save.rs` decides
//! which actor is credited with each change, `road.rs` wraps every write in a sync, and `status.rs`
//! reports without changing anything. A [`Checkout`](super::Checkout) does the work on the files.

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
