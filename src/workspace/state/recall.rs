//! Finds a state again that a checkout remembers by its [`Snapshot::identity`].

use std::sync::Arc;

use super::ancestry::Ancestry;
use super::snapshot::Snapshot;
use crate::content::unless_damaged;
use crate::model::{Operation, Result, Timestamp};

impl Snapshot {
    /// The earlier state with `identity`; `None` if it was pruned or is not in this history.
    pub fn recall(self: &Arc<Self>, identity: (u64, u64, u64)) -> Result<Option<Arc<Self>>> {
        let (_, checksum, seq) = identity;
        if (checksum, seq) == (self.checksum, self.seq) {
            return Ok(Some(self.clone()));
        }
        let is_kept = match seq {
            0 => self.log.first() == 1,
            _ => self.log.holds(seq) && self.log.ancestry(seq, checksum)? == Ancestry::Ancestor,
        };
        if is_kept { unless_damaged(self.at(&seq.into())) } else { Ok(None) }
    }

    /// Whether the step with `identity` is not in this history, as after a restore from a backup.
    pub fn has_lost(&self, (_, checksum, seq): (u64, u64, u64)) -> Result<bool> {
        let is_known = seq == 0 || (checksum, seq) == (self.checksum, self.seq);
        Ok(!is_known && self.log.ancestry(seq, checksum)? == Ancestry::Diverged)
    }

    /// Whether step `seq` is a save of a folder that was made at `time`.
    pub fn has_save(&self, seq: u64, time: Timestamp) -> Result<bool> {
        let record = self.log.get_if_held(seq)?;
        Ok(record.is_some_and(|record| record.op == Operation::Save && record.time == time))
    }

    pub fn has_save_after(&self, seq: u64) -> Result<bool> {
        for record in self.log.forwards(self.log.first().max(seq + 1)) {
            if record?.op == Operation::Save {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
