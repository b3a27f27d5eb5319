//! Plain data that every other layer shares. No I/O.

mod attributes;
pub(crate) mod codec;
mod entry;
mod error;
mod hash;
pub(crate) mod limits;
mod namespace;
mod path;
mod record;
mod time;

pub(crate) use attributes::Attributes;
pub use attributes::{Artifact, ArtifactStatus, Pinned};
pub(crate) use entry::{Entry, FileId};
pub use entry::{FileInfo, FileKind};
pub(crate) use error::quoted;
pub use error::{Error, ErrorKind, Result};
pub use hash::Hash;
pub(crate) use namespace::Namespace;
pub(crate) use path::FilePath;
pub use record::{Change, Operation, Record, Revision};
pub use time::Timestamp;
pub(crate) use time::parse_age;

/// A number that no other process or machine will pick.
pub(crate) fn random_id() -> Result<u64> {
    getrandom::u64()
        .map_err(|e| Error::new(ErrorKind::Io, format!("the system has no random numbers: {e}")))
}
