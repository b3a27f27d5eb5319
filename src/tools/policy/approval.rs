//! Asking a person whether a call may take effect.

use serde_json::Value;

use crate::backend::{Context, async_trait};
use crate::model::{Change, Hash, Result};
use crate::text::FileDiff;

/// Decides on calls that need approval. With no approver, such calls are refused.
#[async_trait]
pub trait Approver: Send + Sync {
    /// Whether the call may go ahead. No lock is held meanwhile. An error refuses the call.
    async fn approve(&self, request: &ApprovalRequest, context: &Context) -> Result<bool>;
}

/// A call that waits for approval.
///
/// What is approved is exactly what is committed: if the files move on so that the call would do
/// something else, the approver is asked again.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The tool's name.
    pub tool: String,
    /// The model's arguments.
    pub arguments: Value,
    /// Why approval is needed.
    pub reasons: Vec<String>,
    /// Every path that would change. It is empty for a call whose effect is not a known change to
    /// files, such as a read.
    pub changes: Vec<Change>,
    /// The changes as a diff.
    pub diff: Vec<FileDiff>,
    /// Equal for two requests exactly when they ask the same thing.
    pub fingerprint: Hash,
}
