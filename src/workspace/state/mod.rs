//! Reads a namespace: its records (`log`), the files and notes after one of them (`snapshot`), and
//! what keeps those readable while history is discarded (`leases`). Start with `snapshot`.

pub(super) mod ancestry;
pub(super) mod cursor;
pub(super) mod leases;
pub(super) mod links;
pub(super) mod log;
pub(crate) mod snapshot;
#[cfg(test)]
mod unknown_fields;
