//! Commands in isolation, and a sandbox for each conversation thread.

mod bubblewrap;
mod conformance;
mod fake;
mod policy;
mod provider;
mod stored;

pub use bubblewrap::Bubblewrap;
pub use conformance::check_sandbox_provider;
pub use fake::FakeSandboxProvider;
pub use policy::SandboxPolicy;
pub use provider::{SandboxConfig, SandboxHandle, SandboxProvider};
pub use stored::BubblewrapProvider;
