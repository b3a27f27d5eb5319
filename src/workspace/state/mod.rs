//! A namespace's state at one moment, and the log that it is worked out from. Nothing here writes.
//!
//! Start with `snapshot.rs`: a snapshot is the last saved trees plus the records after them.
//! `log.rs` reads and caches those records. After a failover or a restore the same numbers name
//! other records, so whatever is cached or kept here goes by checksums.

pub(super) mod ancestry;
pub(super) mod cursor;
pub(super) mod leases;
pub(super) mod links;
pub(super) mod log;
mod recall;
pub(crate) mod snapshot;
#[cfg(test)]
mod unknown_fields;
