//! Tells that a real file is unchanged without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// A program can keep a file's size and modification time, but not its change time.
///
/// The clock behind that time ticks only every few milliseconds. So a stamp can be trusted only
/// if the clock had passed it before anything could change the file again.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub inode: u64,
    size: u64,
    /// Seconds and nanoseconds.
    pub changed: (i64, i64),
}

impl Stamp {
    /// On tmpfs, a write through a memory map can leave the change time as it was.
    #[cfg(target_os = "linux")]
    pub fn sees_mapped_writes_in(directory: &Path) -> bool {
        const TMPFS_MAGIC: rustix::fs::FsWord = 0x0102_1994;
        rustix::fs::statfs(directory).is_ok_and(|system| system.f_type != TMPFS_MAGIC)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn sees_mapped_writes_in(_: &Path) -> bool {
        true
    }

    pub fn of(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size: metadata.len(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}
