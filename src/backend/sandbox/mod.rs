//! Commands in isolation, and a sandbox for each conversation thread.
//!
//! Start with `bubblewrap.rs`, the sandbox itself. `provider.rs` is the interface for applications.

mod bubblewrap;
mod fake;
mod policy;
mod provider;
mod stored;
mod system;

pub use bubblewrap::Bubblewrap;
pub use fake::FakeSandboxProvider;
pub use policy::SandboxPolicy;
pub use provider::{SandboxConfig, SandboxHandle, SandboxProvider};
pub use stored::BubblewrapProvider;
