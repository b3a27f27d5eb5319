use serde::{Deserialize, Serialize};

/// Where a namespace's log stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Head {
    /// Random, so that a deleted and re-created namespace never passes for the old one.
    /// It identifies the log within the store.
    pub incarnation: u64,
    /// Counts the times that existing records were replaced or dropped.
    pub rewrites: u64,
    /// The oldest record kept.
    pub first: u64,
    /// The newest record.
    pub last: u64,
}

impl Head {
    /// Whether the log at `later` still has all the records of this one, unchanged.
    pub fn is_kept_in(self, later: Option<Self>) -> bool {
        later.is_some_and(|later| Self { last: self.last, ..later } == self)
    }
}
