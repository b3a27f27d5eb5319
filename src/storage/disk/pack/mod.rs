//! The append-only files that hold every blob and record.
//!
//! Start with `frame.rs` for their layout. `packs.rs` reads them, and `tail.rs` writes the last one.

pub(super) mod frame;
pub(super) mod packs;
pub(super) mod payload;
pub(super) mod preallocation;
pub(super) mod reserve;
pub(super) mod scan;
pub(super) mod tail;
