//! The limits on one command: its policy's, and defaults for the rest if its caller asks for them.

use rustix::process::{Resource, getrlimit};

use super::SandboxPolicy;

const DEFAULT_HEAP_MB: u64 = 8192;
const DEFAULT_TMP_MB: u64 = 2048;
/// Threads count too, and a test runner starts a dozen for each core.
const DEFAULT_PROCESSES: u64 = 2048;

/// Sizes are in bytes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    pub address_space: Option<u64>,
    pub heap: Option<u64>,
    pub tmp: Option<u64>,
    pub processes: Option<u64>,
}

impl Limits {
    pub fn of(policy: &SandboxPolicy, with_defaults: bool) -> Self {
        let bytes = |mb: u64| mb.saturating_mul(1 << 20).min(1 << 62);
        let default = |value: u64| with_defaults.then_some(value);
        let heap =
            policy.heap_mb.or(default(DEFAULT_HEAP_MB).filter(|_| policy.memory_mb.is_none()));
        let processes = policy.max_processes.map(u64::from).or(default(DEFAULT_PROCESSES));
        Self {
            address_space: policy.memory_mb.map(bytes),
            heap: heap.map(bytes).map(|limit| within_own(Resource::Data, limit)),
            tmp: policy.tmp_mb.or(policy.memory_mb).or(default(DEFAULT_TMP_MB)).map(bytes),
            // The sandbox's first process counts too.
            processes: processes.map(|limit| within_own(Resource::Nproc, limit + 1)),
        }
    }
}

/// No process may raise the hard limit that it inherited.
fn within_own(resource: Resource, limit: u64) -> u64 {
    limit.min(getrlimit(resource).maximum.unwrap_or(u64::MAX))
}
