//! Where the readers get their bytes.

use std::ops::Range;

use bytes::Bytes;

use crate::model::{Hash, Result};
use crate::text::Charset;

const PIECE_BYTES: usize = 1 << 20;

/// Content that can be read in ranges.
pub(crate) trait Source {
    fn size(&self) -> u64;

    /// The part of `range` that lies within the content.
    fn read(&self, range: Range<u64>) -> Result<Bytes>;

    /// The content's hash at this moment. Without one, nothing is cached.
    fn hash(&self) -> Result<Option<Hash>> {
        Ok(None)
    }

    /// How the content's text is stored, or `None` if it is binary. This reads all of a text.
    fn charset(&self) -> Result<Option<Charset>> {
        let starts = || (0..self.size()).step_by(PIECE_BYTES);
        Charset::of_pieces(
            || Ok(starts().map(|start| self.read(start..start + PIECE_BYTES as u64))),
        )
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
