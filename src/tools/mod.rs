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

mod arguments;
mod commands;
mod definition;
mod extras;
mod manifest;
mod middleware;
mod offload;
mod output;
mod policy;
mod profile;
mod profiles;
mod reading;
mod running;
mod searching;
mod toolkit;
mod toolset;
pub(crate) mod uri;

pub use commands::Commands;
pub use definition::Format;
pub use middleware::{Middleware, Next, ToolCall};
pub use offload::Offload;
pub use output::{Image, Output};
pub use policy::{
    ApprovalRequest, Approver, Consent, EffectivePolicy, Guardrail, Permission, PermissionMode,
    PermissionRequest, Permissions, ToolPolicies, ToolPolicy, Verdict,
};
pub use profile::{OptIn, Profile};
pub use profiles::astro::{Attachment, attachment_note};
pub use toolkit::Toolkit;
pub use toolset::Toolset;
#[cfg(feature = "mcp")]
pub(crate) use {profiles::crux::text_type, reading::binary_type, toolkit::Exposure};

pub use crate::backend::{Context, Mount};
use crate::model::{Error, Result, quoted};

/// The value that `name` stands for among `choices`, or an error that lists them.
fn choose<T: Copy>(what: &str, name: &str, choices: &[(&str, T)]) -> Result<T> {
    let chosen = choices.iter().find(|(known, _)| *known == name).map(|(_, value)| *value);
    chosen.ok_or_else(|| unknown(what, name, choices.iter().map(|(known, _)| *known)))
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let known = known.collect::<Vec<_>>().join(", ");
    Error::invalid(format!("there is no {what} {}; choose from: {known}", quoted(name)))
}
