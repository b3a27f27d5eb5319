//! What a model may do: for each tool, and for each computed change.

mod approval;
mod guardrail;
mod per_tool;
mod review;
mod seen;

pub use approval::{ApprovalRequest, Approver};
pub(super) use guardrail::patterns_of;
pub use guardrail::{Guardrail, Verdict};
pub use per_tool::{EffectivePolicy, ToolPolicies, ToolPolicy};
pub(super) use review::Review;
pub(super) use seen::{Reader, Seen};
