//! File tools for a model: definitions out, JSON calls in.
//!
//! ```
//! use cairnfs::tools::{Context, Format, OptIn, Toolkit, Toolset};
//! use serde_json::json;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> cairnfs::Result<()> {
//! let workspace = cairnfs::Store::memory().workspace("thread:1")?;
//! let toolkit = Toolkit::new(Toolset::new(workspace).enable(OptIn::Undo))?;
//! assert_eq!(toolkit.definitions(Format::Anthropic).len(), 7);
//!
//! let context = Context::new().with_actor("writer");
//! toolkit.call("writeWorkspaceFile", json!({"path": "/a", "content": "hi"}), &context).await?;
//! let output = toolkit.call("readWorkspaceFile", json!({"path": "/a"}), &context).await?;
//! assert_eq!(output.text, "hi");
//! # Ok(())
//! # }
//! ```

// Each part uses only those before it: common, exec, policy, spec, profiles, middleware, toolset,
// reach, toolkit, manifest, tighten, supervise. To follow a call, start at `toolkit`.
mod common;
#[cfg(feature = "cli")]
mod direct;
mod exec;
mod manifest;
mod middleware;
mod policy;
mod profiles;
mod reach;
mod spec;
#[cfg(feature = "cli")]
mod supervise;
#[cfg(feature = "cli")]
mod tighten;
mod toolkit;
mod toolset;

pub use common::offload::Offload;
pub use common::output::{Image, Output};
pub use exec::Commands;
#[cfg(fuzzing)]
pub(crate) use exec::fuzzing;
pub use middleware::{Middleware, Next, ToolCall};
pub use policy::{
    ApprovalRequest, Approver, Consent, EffectivePolicy, Guardrail, Permission, PermissionMode,
    PermissionRequest, Permissions, ToolPolicies, ToolPolicy, Verdict,
};
pub use profiles::Profile;
pub use profiles::astro::{Attachment, attachment_note};
pub use spec::{Format, OptIn};
pub use toolkit::Toolkit;
pub use toolset::Toolset;
#[cfg(feature = "mcp")]
pub(crate) use {
    common::reading::binary_type, common::uri, profiles::ResultShape, profiles::crux::text_type,
    toolkit::Exposure,
};
#[cfg(feature = "cli")]
pub(crate) use {
    policy::FileAccess,
    supervise::{Action, PlainRequest},
    tighten::Tightening,
};

pub use crate::backend::{Context, Mount};
