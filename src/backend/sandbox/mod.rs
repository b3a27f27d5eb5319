//! Commands in isolation, and a sandbox for each conversation thread.
//!
//! Start with `bubblewrap.rs`, the usual sandbox, or `landlock.rs`, the one for machines that forbid
//! it. Both show what `system.rs` lists. `provider.rs` is the interface for applications.

mod blocked;
mod bubblewrap;
mod explain;
mod fake;
mod kernel;
mod kind;
mod landlock;
mod limits;
mod loopback;
mod policy;
mod provider;
mod repository;
mod stored;
mod system;

pub use bubblewrap::Bubblewrap;
pub use fake::FakeSandboxProvider;
pub use kind::SandboxKind;
pub use policy::SandboxPolicy;
pub use provider::{SandboxConfig, SandboxHandle, SandboxProvider};
pub use stored::{BubblewrapProvider, LandlockProvider};

pub use self::landlock::Landlock;
