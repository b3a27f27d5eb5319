//! What this layer needs that differs between Linux and macOS.

use std::fs::File;
use std::io;

/// A path in a system call must be shorter than this many bytes.
pub(super) const PATH_MAX: usize = if cfg!(target_os = "linux") { 4096 } else { 1024 };
/// Only Linux promises the order of events on which the watcher relies.
pub(super) const CAN_WATCH: bool = cfg!(target_os = "linux");

/// An id that changes when the machine restarts. If the system has none, the process id stands in,
/// so every new process counts as a restart.
pub(super) fn this_boot() -> Vec<u8> {
    boot_id().unwrap_or_else(|| std::process::id().to_le_bytes().into())
}

#[cfg(not(target_os = "macos"))]
fn boot_id() -> Option<Vec<u8>> {
    std::fs::read("/proc/sys/kernel/random/boot_id").ok()
}

/// `kern.boottime` would not do, since it moves whenever the clock is set.
#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn boot_id() -> Option<Vec<u8>> {
    let (name, mut id) = (c"kern.bootsessionuuid", [0_u8; 64]);
    let (buffer, mut length) = (id.as_mut_ptr().cast(), id.len());
    // SAFETY: `name` ends in a NUL, `buffer` has room for `length` bytes, and no new value is given.
    let status = unsafe {
        libc::sysctlbyname(name.as_ptr(), buffer, &raw mut length, std::ptr::null_mut(), 0)
    };
    id.get(..length).filter(|id| status == 0 && id.len() > 1).map(<[u8]>::to_vec)
}

/// Makes the empty file `to` a clone of `from`.
#[cfg(target_os = "linux")]
pub(super) fn share_blocks(from: &File, to: &File) -> io::Result<()> {
    Ok(rustix::fs::ioctl_ficlone(to, from)?)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn share_blocks(_: &File, _: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Whether an extended attribute is a signature or a privilege that is tied to a file's content, so
/// that writing to the file invalidates it.
pub(super) fn is_about_content(attribute: &[u8]) -> bool {
    [&b"security.capability"[..], b"security.ima", b"security.evm"].contains(&attribute)
        || attribute.starts_with(b"com.apple.cs.")
}
