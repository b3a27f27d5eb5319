//! Discards history for good: by count or age (`prune`), by path (`purge`), a step's texts alone
//! (`describe`), or by rules that a background thread applies (`worker`, `expire`). Start with `prune`.

mod age;
pub(super) mod describe;
mod expire;
mod merge_bases;
pub(super) mod prune;
pub(super) mod purge;
mod worker;
