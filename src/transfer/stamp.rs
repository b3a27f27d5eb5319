//! Tells that a real file is unchanged without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

/// A program can keep a file's size and modification time, but not its change time.
///
/// The clock behind that time ticks only every few milliseconds. So a stamp vouches for a file only
/// if the clock had passed it before anything could change the file again.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub inode: u64,
    size: u64,
    /// Seconds and nanoseconds.
    pub changed: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size: metadata.len(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}
