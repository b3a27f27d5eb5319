//! What a model may do: for each tool, and for each computed change.

mod approval;
mod gate;
mod gated;
mod guardrail;
mod per_tool;
mod permissions;
mod review;
mod seen;

pub use approval::{ApprovalRequest, Approver, Consent, PermissionRequest};
pub(super) use gate::Gate;
pub(super) use gated::Gated;
pub(super) use guardrail::patterns_of;
pub use guardrail::{Guardrail, Verdict};
pub use per_tool::{EffectivePolicy, ToolPolicies, ToolPolicy};
pub use permissions::{Permission, PermissionMode, Permissions};
pub(super) use review::Review;
pub(super) use seen::{Reader, Seen};
