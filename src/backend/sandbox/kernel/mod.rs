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

/// The cure for a missing sandbox. Advice about Linux is of no use on another system.
pub(super) fn cure(on_linux: &'static str) -> &'static str {
    if cfg!(target_os = "linux") {
        return on_linux;
    }
    "this system has no sandbox: run Cairn in a Linux container, or run commands with all your \
     rights (`--no-sandbox`, or `no_sandbox = true` in [commands])"
}

/// All that a command under Landlock may reach. Paths that do not exist are passed over.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux enforces it"))]
pub(super) struct Confinement {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub network: bool,
    pub limits: Limits,
}
