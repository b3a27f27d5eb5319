//! A copy of a few of sled's entries, kept in the index's marker file (see `marker.rs`).
//!
//! Opening sled takes several syncs, which is more than all the rest of a short command. A process
//! that finds its answers here never opens it.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// The most entries that an excerpt has, beside the summary.
pub(super) const MAX_ENTRIES: usize = 64;

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::storage::disk) struct Excerpt {
    /// `None` says that sled lacks the key.
    pub(super) entries: BTreeMap<Bytes, Option<Bytes>>,
    /// Whether this is all of sled's entries, so that a key missing here is missing there too.
    pub(super) is_whole: bool,
}

impl Excerpt {
    /// `Some` of what sled would answer, or `None` if sled has to be asked.
    pub(super) fn get(&self, key: &[u8]) -> Option<Option<&[u8]>> {
        self.entries.get(key).map(Option::as_deref).or(self.is_whole.then_some(None))
    }
}
