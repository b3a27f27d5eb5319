pub(super) mod cursor;
pub(super) mod leases;
pub(super) mod log;
pub(crate) mod snapshot;
pub(super) mod stored;
