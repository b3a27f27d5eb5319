//! Tells a file that was imported and later ignored from one that was put there on purpose.

use crate::model::{FilePath, Operation, Result};
use crate::workspace::state::snapshot::Snapshot;

/// This many of a path's newest changes are looked at.
const MAX_CHANGES_READ: usize = 100;

impl Snapshot {
    /// Whether the last import that wrote `path` followed the ignore rules. If so, they did not
    /// cover it then.
    pub(crate) fn was_once_source(&self, path: &FilePath) -> Result<bool> {
        let mut seq = self.files.get(path)?.map_or(0, |entry| entry.version);
        for _ in 0..MAX_CHANGES_READ {
            if !self.log.holds(seq) {
                break;
            }
            let step = self.log.get(seq)?;
            if step.op == Operation::Import {
                return Ok(step.details.only_source);
            }
            seq = self.log.change(&step, path)?.map_or(0, |change| change.previous);
        }
        Ok(false)
    }
}
