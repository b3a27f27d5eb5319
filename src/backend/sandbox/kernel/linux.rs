//! Namespaces, Landlock and capabilities, applied to a child between its fork and its exec.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::process::{Resource, Rlimit, setrlimit};

use super::{Confinement, filter};

/// Whether [`enter_namespaces`] works.
pub(crate) const SHARES_NAMESPACES: bool = true;
/// Linux 6.2, the first whose Landlock stops a command from truncating any file.
const OLDEST_ABI: ABI = ABI::V3;
/// What later kernels add, up to this, is used where it is there.
const NEWEST_ABI: ABI = ABI::V6;

/// The filter on system calls, as `bwrap --seccomp` reads it.
pub(crate) fn filter_for_bubblewrap() -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    for step in filter::for_bubblewrap()? {
        bytes.extend(step.code.to_ne_bytes());
        bytes.extend([step.jt, step.jf]);
        bytes.extend(step.k.to_ne_bytes());
    }
    Ok(Some(bytes))
}

/// Makes a user namespace in a child, and gives the kernel's reason if that fails.
pub(crate) fn try_user_namespace() -> io::Result<()> {
    let mut child = Command::new("/bin/sh");
    child.args(["-c", ""]).stdin(Stdio::null());
    // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
    unsafe { child.pre_exec(|| checked(libc::unshare(libc::CLONE_NEWUSER).into())) };
    child.status().map(drop)
}

/// Makes `process` enter these namespaces, in order.
pub(crate) fn enter_namespaces(process: &mut Command, namespaces: [File; 2]) {
    // SAFETY: the descriptors are open, and the call takes no pointer.
    let enter = |namespace: &File| checked(unsafe { libc::setns(namespace.as_raw_fd(), 0) }.into());
    // SAFETY: between fork and exec this makes system calls, and neither allocates nor locks.
    unsafe { process.pre_exec(move || namespaces.iter().try_for_each(enter)) };
}

pub(crate) fn check_landlock() -> io::Result<()> {
    empty_ruleset().map(drop).map_err(|_| {
        let message = "this kernel has no Landlock, has one from before Linux 6.2, or forbids it";
        io::Error::new(io::ErrorKind::Unsupported, message)
    })
}

fn empty_ruleset() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST_ABI))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(NEWEST_ABI))?
        .scope(Scope::from_all(NEWEST_ABI))?
        .create()
}

pub(in crate::backend::sandbox) fn confine(
    process: &mut Command,
    Confinement { readable, writable, network, limits }: Confinement,
) -> io::Result<()> {
    let ruleset = empty_ruleset().and_then(|ruleset| {
        ruleset
            .add_rules(path_beneath_rules(readable, AccessFs::from_read(NEWEST_ABI)))?
            .add_rules(path_beneath_rules(writable, AccessFs::from_all(NEWEST_ABI)))
    });
    let ruleset: Option<OwnedFd> = ruleset.map_err(io::Error::other)?.into();
    let ruleset = ruleset.ok_or(io::ErrorKind::Unsupported)?;
    let filters = filter::for_landlock(network)?;
    let confine = move || {
        for (resource, limit) in
            [(Resource::As, limits.address_space), (Resource::Data, limits.heap)]
        {
            if limit.is_some() {
                setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
            }
        }
        drop_capabilities()?;
        // This also sets `no_new_privs`, which Landlock needs, and which keeps root from getting
        // its capabilities back at the exec.
        for filter in &filters {
            seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
        }
        // SAFETY: the descriptor is open, and the call takes no pointer.
        checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })
    };
    // SAFETY: between fork and exec this makes system calls, and neither allocates nor locks.
    unsafe { process.pre_exec(confine) };
    Ok(())
}

fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut header, empty_sets) = ([VERSION_3, 0], [0_u32; 6]);
    // SAFETY: the arrays have the layout of the header and the two sets that this version reads.
    checked(unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), empty_sets.as_ptr()) })
}

fn checked(returned: i64) -> io::Result<()> {
    if returned < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
