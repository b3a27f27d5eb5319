//! Tells that a real file is unchanged without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::storage::system::DiskKind;

/// Well over a tick of the clock behind stamps, with and without fractions of a second.
const FINE_MARGIN: Duration = Duration::from_millis(100);
const COARSE_MARGIN: Duration = Duration::from_millis(2100);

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
    pub fn sees_mapped_writes_in(directory: &Path) -> bool {
        DiskKind::of(directory).is_ok_and(|kind| kind != DiskKind::Memory)
    }

    /// Whether any change from `began` on must give the file a later change time.
    pub fn is_settled(&self, began: SystemTime) -> bool {
        let margin = if self.changed.1 == 0 { COARSE_MARGIN } else { FINE_MARGIN };
        let limit = began.duration_since(UNIX_EPOCH).unwrap_or_default().saturating_sub(margin);
        self.changed < (limit.as_secs().cast_signed(), limit.subsec_nanos().into())
    }

    pub fn of(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size: metadata.len(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_counts_only_once_the_clock_is_well_past_it() {
        let began = UNIX_EPOCH + Duration::from_millis(100_500);
        let settled = |seconds, millis: i64| {
            Stamp { changed: (seconds, millis * 1_000_000), ..Stamp::default() }.is_settled(began)
        };
        assert!(settled(100, 300) && settled(98, 0));
        assert!(!settled(100, 490), "the same tick");
        assert!(!settled(99, 0), "a clock that counts in steps of two seconds");
        assert!(!settled(200, 1), "the future");
    }
}
