pub(super) mod frame;
pub(super) mod packs;
pub(super) mod payload;
pub(super) mod preallocation;
pub(super) mod reserve;
pub(super) mod scan;
pub(super) mod tail;
