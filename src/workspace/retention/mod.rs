//! Discards history for good: by count or age (`prune`), one file at a time (`purge`), or by rules
//! (`rules`) that a background thread applies (`worker`). Start with `prune`.

mod age;
pub(super) mod prune;
pub(super) mod purge;
pub(super) mod rules;
pub(super) mod worker;
