//! Zeros written ahead of the open pack's end.
//!
//! A sync that grows a file must also commit the file system's journal. One that overwrites blocks
//! need not, and takes about half as long. Recovery drops the zeros as it drops any torn tail.

use crate::storage::disk::vfs::VfsFile;

const LENGTH: u64 = 256 << 10;
/// Larger writes would use up the zeros too quickly to repay the cost of writing them.
const SMALL: u64 = LENGTH / 8;
/// A process that makes one change and ends would gain nothing.
const SMALL_SYNCS_FIRST: u32 = 8;

#[derive(Default)]
pub(super) struct Preallocation {
    /// The file may hold zeros up to here.
    end: u64,
    small_syncs: u32,
}

impl Preallocation {
    /// Called before a sync of the `written` bytes that lie before `end`.
    pub fn extend(&mut self, file: &dyn VfsFile, written: u64, end: u64) {
        self.small_syncs = if written < SMALL { self.small_syncs.saturating_add(1) } else { 0 };
        if self.small_syncs > SMALL_SYNCS_FIRST && end > self.end {
            self.end = end + LENGTH;
            if file.write_at(&vec![0; LENGTH as usize], end).is_err() {
                // The disk is nearly full, and other files need what is left.
                self.remove(file, end);
            }
        }
    }

    /// Cuts the file at `end`. Zeros that stay behind do no harm.
    pub fn remove(&mut self, file: &dyn VfsFile, end: u64) {
        if std::mem::take(self).end > end {
            let _ = file.resize(end);
        }
    }
}
