//! Finds out why bubblewrap cannot start a sandbox on this machine.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use super::kernel;
use super::policy::unsupported;
use crate::model::{Error, quoted};

const OLDEST_VERSION: (u32, u32) = (0, 8);
const OR_LANDLOCK: &str = "or choose the Landlock sandbox, which needs no namespaces and hides \
    less (`--sandbox landlock`, or `sandbox_kind = \"landlock\"` in [commands])";

/// What the machine says about itself.
#[derive(Default)]
struct Facts {
    version: Option<(u32, u32)>,
    /// How an attempt of our own to make a user namespace failed.
    refusal: Option<io::ErrorKind>,
    apparmor_restricts: bool,
    switched_off: bool,
    has_filter: bool,
    proc_is_masked: bool,
}

/// The error for a sandbox that did not start. `said` is what `program` printed.
pub(super) fn diagnose(program: &Path, said: &str) -> Error {
    let (cause, cure) = Facts::gather(program).cause();
    let said = if said.is_empty() { String::new() } else { format!(" ({})", quoted(said)) };
    unsupported(format!("the sandbox did not start{cause}{said}"))
        .with_hint(format!("{cure}, {OR_LANDLOCK}"))
}

impl Facts {
    fn gather(program: &Path) -> Self {
        let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
        let is_set_to =
            |name: &str, value| read(&format!("/proc/sys/kernel/{name}")).trim() == value;
        let is_root = rustix::process::geteuid().is_root();
        let mounts = read("/proc/self/mountinfo");
        let mut mount_points = mounts.lines().filter_map(|line| line.split(' ').nth(4));
        Self {
            version: version_of(program),
            refusal: kernel::try_user_namespace().err().map(|error| error.kind()),
            apparmor_restricts: !is_root && is_set_to("apparmor_restrict_unprivileged_userns", "1"),
            switched_off: !is_root && is_set_to("unprivileged_userns_clone", "0"),
            has_filter: read("/proc/self/status").lines().any(|line| line == "Seccomp:\t2"),
            proc_is_masked: mount_points
                .any(|at| at.starts_with("/proc/") && !at.starts_with("/proc/sys/fs/binfmt_misc")),
        }
    }

    /// The cause, as the end of a sentence, and its cure.
    fn cause(&self) -> (&'static str, &'static str) {
        match self.refusal {
            _ if self.version.is_some_and(|version| version < OLDEST_VERSION) => {
                (": this bubblewrap is older than 0.8", "install a newer one")
            }
            // The kernel says "no space" when a limit on namespaces is reached.
            Some(io::ErrorKind::StorageFull) => (
                ": the limit on user namespaces is 0 or used up",
                "raise it with `sysctl user.max_user_namespaces=15000`, outside any other sandbox",
            ),
            Some(io::ErrorKind::PermissionDenied) if self.switched_off => (
                ": the kernel keeps user namespaces for root",
                "allow them with `sysctl kernel.unprivileged_userns_clone=1`",
            ),
            Some(io::ErrorKind::PermissionDenied) if self.has_filter => (
                ": a system-call filter forbids user namespaces, as in most containers",
                "start the container with `--security-opt seccomp=unconfined --security-opt \
                 apparmor=unconfined --security-opt systempaths=unconfined`",
            ),
            _ if self.apparmor_restricts => (
                ": AppArmor restricts user namespaces, as on Ubuntu 24.04",
                "give `bwrap` an AppArmor profile with the rule `userns,`, or lift the restriction \
                 with `sysctl kernel.apparmor_restrict_unprivileged_userns=0`",
            ),
            Some(_) => (
                ": this kernel does not let Cairn make a user namespace",
                "use a kernel that has them, outside any chroot",
            ),
            None if self.proc_is_masked => (
                ": parts of /proc are masked, as in most containers, so no new one can be mounted",
                "start the container with `--security-opt systempaths=unconfined`",
            ),
            None => {
                ("", "check that `prlimit` is installed and that the limits leave room for a shell")
            }
        }
    }
}

fn version_of(program: &Path) -> Option<(u32, u32)> {
    let output = Command::new(program).arg("--version").stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let mut numbers = text.split_whitespace().nth(1)?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The other causes are brought about for real in the integration tests.
    #[test]
    fn a_setting_of_the_kernel_is_named_with_its_cure() {
        let refusal = Some(io::ErrorKind::PermissionDenied);
        let ubuntu = || Facts { apparmor_restricts: true, ..Facts::default() };
        for (facts, cure) in [
            (ubuntu(), "apparmor_restrict_unprivileged_userns=0"),
            (Facts { refusal, ..ubuntu() }, "apparmor_restrict_unprivileged_userns=0"),
            (Facts { refusal, has_filter: true, ..ubuntu() }, "seccomp=unconfined"),
            (Facts { refusal, switched_off: true, ..Facts::default() }, "userns_clone=1"),
        ] {
            assert!(facts.cause().1.contains(cure), "{cure}");
        }
    }
}
