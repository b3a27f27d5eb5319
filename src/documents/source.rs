use std::ops::Range;

use bytes::Bytes;

use crate::model::{Hash, Result};

/// Content that can be read in ranges.
pub(crate) trait Source {
    fn size(&self) -> u64;

    /// The part of `range` that lies within the content.
    fn read(&self, range: Range<u64>) -> Result<Bytes>;

    /// The content's hash at this moment. Without one, nothing is cached.
    fn hash(&self) -> Result<Option<Hash>> {
        Ok(None)
    }

    /// Fails once the result is no longer wanted.
    #[cfg(feature = "documents")]
    fn check_cancelled(&self) -> Result<()> {
        Ok(())
    }
}

impl Source for Bytes {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let end = range.end.min(self.size());
        Ok(self.slice(range.start.min(end) as usize..end as usize))
    }
}
