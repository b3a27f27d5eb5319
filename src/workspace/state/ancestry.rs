//! Whether a record that was seen long ago, by a cursor or a backup, is in a log's history.

use super::log::Log;
use crate::content::unless_damaged;
use crate::model::Result;

/// A prune keeps the checksums of this many of the records before its own.
pub(in crate::workspace) const PRUNED_CHECKSUMS_KEPT: usize = 4096;

/// Whether a record that was seen earlier belongs to a log's history.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ancestry {
    /// It does, though it may have been pruned or rewritten since.
    Ancestor,
    /// It does not: the log ends before it, or has another record with its number.
    Diverged,
    /// The evidence is damaged, or was pruned too long ago.
    Unknown,
}

impl Log {
    /// Whether the record that had the number `seq` and `checksum` is in this log's history.
    ///
    /// It reads one record. To ask about an earlier log, pass its `last()` and `checksum()`.
    pub fn ancestry(&self, seq: u64, checksum: u64) -> Result<Ancestry> {
        if self.head.is_none() || seq > self.last() {
            return Ok(Ancestry::Diverged);
        }
        let Some(record) = unless_damaged(self.get(seq.max(self.first())))? else {
            return Ok(Ancestry::Unknown);
        };
        let is_same = if record.seq == seq {
            Some(record.checksum == checksum)
        } else {
            let distance = usize::try_from(record.seq - seq - 1).unwrap_or(usize::MAX);
            record.details.pruned_checksums.get(distance).map(|low| *low == checksum as u32)
        };
        Ok(match is_same {
            Some(true) => Ancestry::Ancestor,
            Some(false) => Ancestry::Diverged,
            None => Ancestry::Unknown,
        })
    }

    /// What a prune's record at `seq` keeps as `Details::pruned_checksums`. The list ends at damage,
    /// since pruning is a way to be rid of that.
    pub fn checksums_before(&self, seq: u64) -> Result<Vec<u32>> {
        let mut checksums = Vec::new();
        for record in self.backwards(seq - 1).take(PRUNED_CHECKSUMS_KEPT) {
            let Some(record) = unless_damaged(record)? else { break };
            checksums.push(record.checksum as u32);
            checksums.extend(&record.details.pruned_checksums);
        }
        checksums.truncate(PRUNED_CHECKSUMS_KEPT);
        Ok(checksums)
    }
}
