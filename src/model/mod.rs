//! Plain data that every other layer shares. Nothing here touches a file or a connection.
//!
//! Start with `entry.rs` (what a path holds), `step.rs` (a step of history) and `head.rs` (where a
//! log stands). [`FileInfo`] and [`Record`] are the public forms of the first two. The bytes that
//! they are stored as are defined in `format`.

mod attributes;
pub(crate) mod codec;
mod details;
mod difference;
mod entry;
mod error;
mod extensions;
mod hash;
mod head;
pub(crate) mod limits;
mod namespace;
mod note;
mod path;
mod quote;
mod record;
mod scope;
mod step;
mod time;
mod variant;

pub use attributes::{Artifact, ArtifactStatus, Pinned};
pub(crate) use attributes::{Attributes, Ignored};
pub use details::{Contributor, DirectoryMove, GitOperation, GitState, TakenBack, TakenBackBy};
pub(crate) use details::{Details, OUTSIDE, SHARED};
pub use details::{LeftAlone, LeftAloneReason};
pub(crate) use difference::{Difference, SavedFiles};
pub(crate) use entry::{Entry, FileId, permission_bits, usual_mode, with_executable};
pub use entry::{FileInfo, FileKind};
pub use error::{Conflict, ConflictKind, ConflictingStep, Error, ErrorDetail, ErrorKind, Result};
pub(crate) use extensions::{Extensions, Field};
pub use hash::Hash;
pub(crate) use head::{Head, chain};
pub(crate) use namespace::Namespace;
pub(crate) use note::{Note, NoteChange, Receipt, SavedState, Tombstone};
pub(crate) use path::FilePath;
pub(crate) use quote::quoted;
pub use record::{Change, Operation, Record, Revision};
pub(crate) use scope::Scope;
pub(crate) use step::{Changes, State, StoredChange, StoredRecord};
pub use time::Timestamp;
pub(crate) use time::{Clock, parse_age};

/// A number that no other process or machine will pick.
pub(crate) fn random_id() -> Result<u64> {
    let mut bytes = [0; 8];
    fill_random(&mut bytes).map(|()| u64::from_le_bytes(bytes))
}

pub(crate) fn fill_random(bytes: &mut [u8]) -> Result<()> {
    getrandom::fill(bytes)
        .map_err(|e| Error::new(ErrorKind::Io, format!("the system has no random numbers: {e}")))
}
