//! Runs a command under a toolset's settings with no tool in between, as `cairn exec` does.

use std::sync::Arc;

use super::policy::Review;
use super::spec::Effect;
use super::{Context, ToolPolicies, Toolset};
use crate::backend::{Command, CommandOutput, unsupported};
use crate::model::{Error, ErrorKind, Result};

impl Toolset {
    /// The person who asks is taken to approve of the call itself. Rules on commands and on files
    /// hold as for a model, and what they would ask about is refused.
    pub(crate) async fn run_command(
        &self,
        command: Command,
        context: &Context,
    ) -> Result<CommandOutput> {
        self.check()?;
        if self.is_read_only() {
            let message = "no command can run, because the configuration is read-only";
            return Err(Error::new(ErrorKind::PermissionDenied, message));
        }
        let spec = self.specs().find(|spec| spec.effect == Effect::Runs);
        let spec = spec.ok_or_else(|| unsupported("run commands"))?;
        let mut policy = self.policy_of(spec, &ToolPolicies::new())?;
        policy.needs_approval = false;
        let (files, namespace) = self.backend(None, context)?;
        let workspace = self.workspace_named(&namespace)?;
        let gate = self.gate(files.as_ref(), workspace.as_ref(), context).await?;
        let review = Arc::new(Review {
            tool: self.name_of(spec)?,
            arguments: serde_json::Value::Null,
            policy,
            mounts: self.mounts.clone(),
            guardrails: self.guardrails.clone(),
            reader: None,
            approver: None,
            gate,
            state: Default::default(),
        });
        let commands = self.settings()?.commands;
        let attempt = |context: Context| {
            let (review, commands, workspace, command) =
                (&review, &commands, workspace.clone(), command.clone());
            async move { review.execute(commands, workspace, command, &context).await }
        };
        review.guarded(context, false, attempt).await
    }
}
