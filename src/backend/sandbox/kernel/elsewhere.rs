//! Stand-ins for the functions of `linux.rs`, on all systems but Linux on x86-64 and ARM64.

use std::fs::File;
use std::io;
use std::process::Command;

use super::Confinement;

/// Whether [`enter_namespaces`] works.
pub(crate) const SHARES_NAMESPACES: bool = false;

pub(crate) fn filter_for_bubblewrap() -> io::Result<Option<Vec<u8>>> {
    Ok(None)
}

/// There is no way to try here, so it reports no obstacle.
pub(crate) fn try_user_namespace() -> io::Result<()> {
    Ok(())
}

pub(crate) fn enter_namespaces(_: &mut Command, _: [File; 2]) {}

pub(crate) fn check_landlock() -> io::Result<()> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "this is not Linux on x86-64 or ARM64"))
}

pub(in crate::backend::sandbox) fn confine(_: &mut Command, _: Confinement) -> io::Result<()> {
    check_landlock()
}
