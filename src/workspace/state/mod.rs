pub(super) mod cursor;
pub(super) mod leases;
pub(super) mod links;
pub(super) mod log;
pub(crate) mod snapshot;
pub(super) mod stored;
#[cfg(test)]
mod unknown_fields;
