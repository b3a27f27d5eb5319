//! Where a namespace's log stands, and which history it holds.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Result, random_id};

/// Names one state of one namespace's log. Equal heads mean equal logs.
///
/// Record numbers alone cannot promise that: after a failover or a restore, storage hands out the
/// same numbers again for other records.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Head {
    /// Random, so that a deleted and re-created namespace never passes for the old one.
    /// It identifies the log within the store.
    pub incarnation: u64,
    /// Grows whenever existing records are replaced or dropped. See [`Head::rewritten`].
    pub rewrites: u64,
    /// The oldest record kept. Never 0.
    pub first: u64,
    /// The newest record.
    pub last: u64,
    /// The newest record's checksum, which chains over all the records before it.
    /// It is 0 if the head was written in format 1.
    pub checksum: u64,
}

impl Head {
    /// The head after records are replaced or dropped.
    ///
    /// `rewrites` grows by a random amount, so that two copies of a log which were rewritten in
    /// different ways do not end with the same head.
    pub fn rewritten(self) -> Result<Self> {
        let growth = 1 + (random_id()? >> 32);
        Ok(Self { rewrites: self.rewrites.saturating_add(growth), ..self })
    }

    /// Whether the log at `later` still has all the records of this one, as far as heads can show.
    ///
    /// If `later` is longer, only its records can prove it: see `Log::continues`.
    pub fn is_kept_in(self, later: Option<Self>) -> bool {
        later.is_some_and(|later| {
            let cut_back = Self { last: self.last, checksum: self.checksum, ..later };
            later == self || (later.last > self.last && cut_back == self)
        })
    }
}

/// The checksum of a record that follows one with the checksum `previous` (0 for none).
///
/// It covers the record's random id and not its bytes, so it outlasts a purge or a new message.
pub(crate) fn chain(previous: u64, operation_id: [u8; 8]) -> u64 {
    xxh3_64_with_seed(&operation_id, previous)
}
