//! Asking a person whether a call may take effect.

use serde_json::Value;

use super::Permission;
use crate::backend::{Context, async_trait};
use crate::model::{Change, Hash, Result, quoted};
use crate::text::FileDiff;

/// Decides on calls that need approval. With no approver, such calls are refused.
///
/// ```
/// use cairnfs::backend::async_trait;
/// use cairnfs::tools::{ApprovalRequest, Approver, Consent, Context};
///
/// struct SmallChanges;
///
/// #[async_trait]
/// impl Approver for SmallChanges {
///     async fn approve(&self, request: &ApprovalRequest, _: &Context) -> cairnfs::Result<Consent> {
///         Ok(if request.changes.len() < 3 { Consent::Once } else { Consent::Deny })
///     }
/// }
/// ```
#[async_trait]
pub trait Approver: Send + Sync {
    /// Whether the call may go ahead. No lock is held meanwhile. An error refuses the call.
    async fn approve(&self, request: &ApprovalRequest, context: &Context) -> Result<Consent>;
}

/// The answer to an [`ApprovalRequest`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Consent {
    /// This call may go ahead.
    Once,
    /// This call may go ahead. If the request has a [`permission`](ApprovalRequest::permission),
    /// its suggested pattern is saved as an allow rule.
    Always,
    /// The call is refused.
    Deny,
}

/// Yes is [`Consent::Once`].
impl From<bool> for Consent {
    fn from(yes: bool) -> Self {
        if yes { Self::Once } else { Self::Deny }
    }
}

/// What no rule of the [`Permissions`](super::Permissions) allows.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PermissionRequest {
    /// The kind of rule that is lacking.
    pub permission: Permission,
    /// The resolved path, the command or the tool's name.
    pub subject: String,
    /// The rule that [`Consent::Always`] saves.
    pub suggested_pattern: String,
}

impl PermissionRequest {
    pub(super) fn new(permission: Permission, subject: &str, suggested: &str) -> Self {
        Self { permission, subject: subject.to_owned(), suggested_pattern: suggested.to_owned() }
    }

    pub(super) fn reason(&self) -> String {
        let action = match self.permission {
            Permission::ReadFile => "reading",
            Permission::WriteFile => "changing",
            Permission::ListDir => "listing",
            Permission::Bash => "running",
            Permission::Tool => "calling",
        };
        format!("no rule allows {action} {}", quoted(&self.subject))
    }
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
    /// What the permission gate asks, if it is the gate that asks.
    pub permission: Option<PermissionRequest>,
    /// Equal for two requests exactly when they ask the same thing.
    pub fingerprint: Hash,
    /// Whether the call has run a command by now. To repeat the call would run that again, so an
    /// approver must answer this request itself, however long that takes.
    pub runs_command: bool,
}
