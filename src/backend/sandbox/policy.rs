//! What a sandboxed command may reach and use.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use crate::backend::exec::check_env;
use crate::model::{Error, ErrorKind, Result, quoted};

/// What a sandboxed command may reach and use. A sandbox refuses a policy that it cannot enforce.
///
/// By default there is no network, and no limit but 16 MiB of each output stream. The keys that it
/// is deserialized from are the methods' names, with `timeout_ms` for [`timeout`](Self::timeout).
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct SandboxPolicy {
    /// Whether the host's network can be reached, its loopback included.
    pub network: bool,
    /// Hosts that can be reached although `network` is off.
    pub network_allowlist: Vec<String>,
    /// Hosts that cannot be reached although `network` is on.
    pub network_denylist: Vec<String>,
    /// Environment variables for every command.
    pub env: BTreeMap<String, String>,
    /// Absolute paths of the host that commands may read, beside the system's directories.
    pub readable_paths: Vec<PathBuf>,
    /// How long one command may take, in milliseconds.
    pub timeout_ms: Option<u64>,
    /// The most memory that one process may map, and that one temporary directory may hold, in MiB.
    pub memory_mb: Option<u64>,
    /// How many processes and threads a command may have at once.
    pub max_processes: Option<u32>,
    /// How much of each output stream is kept.
    pub max_output_bytes: Option<u64>,
    /// A command's CPU limit, in cores.
    pub cpus: Option<f64>,
    /// How much disk a command may fill, in GiB.
    pub disk_gb: Option<u64>,
    /// The most private, writable memory that one process may have, in MiB. Unlike `memory_mb`, it
    /// does not count the address space that Node, Go and Java only reserve.
    pub heap_mb: Option<u64>,
    /// The most that one temporary directory may hold, in MiB.
    pub tmp_mb: Option<u64>,
    /// Whether commands in a tracked folder may change its git repository, as a commit does.
    pub writable_git: bool,
    /// Whether the filter on system calls is left out.
    pub all_system_calls: bool,
}

impl SandboxPolicy {
    /// The default policy.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens or closes the host's network, its loopback included.
    pub fn network(self, network: bool) -> Self {
        Self { network, ..self }
    }

    /// Lets these hosts be reached although the network is closed.
    pub fn network_allowlist(self, hosts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { network_allowlist: hosts.into_iter().map(Into::into).collect(), ..self }
    }

    /// Keeps these hosts out of reach although the network is open.
    pub fn network_denylist(self, hosts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { network_denylist: hosts.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets an environment variable for every command.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Lets commands read a path of the host, such as a toolchain, at the same place.
    pub fn readable_path(mut self, path: impl Into<PathBuf>) -> Self {
        self.readable_paths.push(path.into());
        self
    }

    /// Ends each command, with all that it started, after this long.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout_ms: Some(u64::try_from(timeout.as_millis()).unwrap_or(u64::MAX)), ..self }
    }

    /// Limits each process's address space, and each temporary directory, to this many MiB.
    pub fn memory_mb(self, limit: u64) -> Self {
        Self { memory_mb: Some(limit), ..self }
    }

    /// Limits how many processes and threads a command may have at once.
    pub fn max_processes(self, limit: u32) -> Self {
        Self { max_processes: Some(limit), ..self }
    }

    /// Limits how much of each output stream is kept.
    pub fn max_output_bytes(self, limit: u64) -> Self {
        Self { max_output_bytes: Some(limit), ..self }
    }

    /// Sets a command's CPU limit, in cores.
    pub fn cpus(self, limit: f64) -> Self {
        Self { cpus: Some(limit), ..self }
    }

    /// Limits how much disk a command may fill, in GiB.
    pub fn disk_gb(self, limit: u64) -> Self {
        Self { disk_gb: Some(limit), ..self }
    }

    /// Limits each process's private, writable memory to this many MiB.
    pub fn heap_mb(self, limit: u64) -> Self {
        Self { heap_mb: Some(limit), ..self }
    }

    /// Limits each temporary directory to this many MiB.
    pub fn tmp_mb(self, limit: u64) -> Self {
        Self { tmp_mb: Some(limit), ..self }
    }

    /// Lets commands in a tracked folder change its git repository. Cairn cannot undo that.
    pub fn writable_git(self, writable_git: bool) -> Self {
        Self { writable_git, ..self }
    }

    /// Leaves out the filter on system calls, as a profiler or a 32-bit program needs.
    pub fn all_system_calls(self, all_system_calls: bool) -> Self {
        Self { all_system_calls, ..self }
    }

    /// Refuses values that make no sense, and keys that `sandbox` cannot enforce: those that none
    /// can, and those that are true in `beyond_it`.
    pub(super) fn check(&self, sandbox: &str, beyond_it: &[(&str, bool)]) -> Result<()> {
        let beyond_all = [
            ("network_allowlist", !self.network_allowlist.is_empty()),
            ("network_denylist", !self.network_denylist.is_empty()),
            ("cpus", self.cpus.is_some()),
            ("disk_gb", self.disk_gb.is_some()),
        ];
        if let Some((key, _)) = beyond_all.iter().chain(beyond_it).find(|(_, is_set)| *is_set) {
            return Err(unsupported(format!("{sandbox} cannot enforce {key}; leave it out")));
        }
        let limits = [
            ("timeout_ms", self.timeout_ms),
            ("memory_mb", self.memory_mb),
            ("heap_mb", self.heap_mb),
            ("tmp_mb", self.tmp_mb),
            ("max_processes", self.max_processes.map(u64::from)),
        ];
        if let Some((key, _)) = limits.iter().find(|(_, limit)| *limit == Some(0)) {
            return Err(Error::invalid(format!("{key} must be at least 1")));
        }
        let mut readable = self.readable_paths.iter();
        if let Some(path) = readable.find(|path| path.is_relative() || !path.exists()) {
            let path = quoted(&path.to_string_lossy());
            return Err(Error::invalid(format!(
                "readable_paths needs an absolute path that exists: {path}"
            )));
        }
        check_env(&self.env)
    }
}

pub(super) fn unsupported(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}
