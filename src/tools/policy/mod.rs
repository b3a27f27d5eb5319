//! What a model may do: for each tool, and for each computed change.
//!
//! Start at `review`, which applies all the rest to one call. `per_tool`, `guardrail` and
//! `permissions` are the rules that an application sets. `gate` resolves the permissions for a
//! call, and `gated` checks the call's reads against them. `access` applies a review to a request
//! that calls no tool.

#[cfg(feature = "cli")]
mod access;
mod approval;
mod gate;
mod gated;
mod guardrail;
mod per_tool;
mod permissions;
mod review;
mod running;
mod seen;

#[cfg(feature = "cli")]
pub(crate) use access::FileAccess;
pub use approval::{ApprovalRequest, Approver, Consent, PermissionRequest};
pub(super) use gate::Gate;
pub(super) use gated::Gated;
pub(super) use guardrail::patterns_of;
pub use guardrail::{Guardrail, Verdict};
pub use per_tool::{EffectivePolicy, ToolPolicies, ToolPolicy};
pub use permissions::{Permission, PermissionMode, Permissions};
pub(super) use review::Review;
pub(super) use seen::{ActorReads, ReadLog};
