//! The calls that only Linux has. `elsewhere.rs` stands in for them on other systems.

use std::path::PathBuf;

use super::limits::Limits;

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod elsewhere;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod filter;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod linux;

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub(super) use elsewhere::*;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(super) use linux::*;

/// All that a command under Landlock may reach. Paths that do not exist are passed over.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux enforces it"))]
pub(super) struct Confinement {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub network: bool,
    pub limits: Limits,
}
