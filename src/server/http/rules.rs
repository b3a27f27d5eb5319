//! Which rules bind a request: the tools that it may use, and the files as it may use them.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::approvals::CallerApprover;
use super::call::Call;
use super::failure::{Answer, Failure};
use super::toolkits::ToolChoice;
use crate::Workspace;
use crate::backend::Context;
use crate::server::tokens::Right;
use crate::tools::{Action, FileAccess, PlainRequest, Toolkit};

impl Call {
    /// The tools that the request asks for, if its token may use them, and an approver that asks
    /// the caller.
    pub async fn toolkit(&self, choice: ToolChoice) -> Answer<(Toolkit, CallerApprover)> {
        if self.grant.agent && choice != ToolChoice::default() {
            return Err(Failure::forbidden("an agent's token may not choose its tools"));
        }
        let others = (self.app.settings.tool_namespaces)(&self.grant.scope, self.namespace());
        others.iter().try_for_each(|other| self.reach(other))?;
        let (toolkits, lacks) = (&self.app.toolkits, |right| !self.grant.has(right));
        let read_only = lacks(Right::Write);
        let mut toolkit = toolkits.get(self.live()?, choice.clone(), read_only).await?;
        // Any caller may answer for rules of its own.
        let may_approve = !lacks(Right::Approve) || !toolkit.may_ask();
        if let Some(policy) = &self.policy {
            policy.1.sources().try_for_each(|source| self.reach(source))?;
            toolkit = toolkits.tightened(self.live()?, choice, read_only, policy).await?;
        }
        let toolkit = toolkit.withholding(lacks(Right::History), lacks(Right::Exec));
        let approver = CallerApprover { answers: self.answers.clone(), may_approve };
        Ok((toolkit.middleware(self.trail.clone()), approver))
    }

    /// The files for a request that does `actions`. If it has a policy, it is the model's.
    pub async fn access(&self, actions: &[Action]) -> Answer<FileAccess> {
        let (files, context) = match actions {
            [Action::Run] => (self.live()?, self.context_until_stopping()),
            _ if actions.iter().any(|action| action.writes()) => (self.writer()?, self.context()),
            _ => (self.files().await?, self.context()),
        };
        if self.policy.is_none() {
            let commands = self.app.settings.commands.clone().unwrap_or_default();
            return Ok(FileAccess::unrestricted(files, commands, context));
        }
        let access = self.supervised(files, actions, context).await?;
        if self.is_dry_run() && access.has_rules() {
            return Err(Failure::invalid("the policy has rules on changes, so leave out dry_run"));
        }
        if self.reads_the_past() {
            check_sees_all(&access, "at")?;
        }
        Ok(access)
    }

    async fn supervised(
        &self,
        files: Workspace,
        actions: &[Action],
        context: Context,
    ) -> Answer<FileAccess> {
        let (toolkit, approver) = self.toolkit(ToolChoice::default()).await?;
        let approved = approver.fingerprints();
        let request = PlainRequest { name: self.operation, actions, approved: &approved };
        let toolkit = toolkit.approver(Arc::new(approver));
        Ok(toolkit.supervise(files, request, || self.arguments(), context).await?)
    }

    /// The request's path, own parameters and JSON body, as one object.
    fn arguments(&self) -> Value {
        let body = self.json_body.get().and_then(|bytes| serde_json::from_slice(bytes).ok());
        let mut arguments: Map<String, Value> = body.unwrap_or_default();
        for (name, value) in form_urlencoded::parse(self.query.as_bytes()) {
            arguments.insert(name.into_owned(), value.into_owned().into());
        }
        if !self.item.is_empty() {
            arguments.insert("path".to_owned(), format!("/{}", self.item).into());
        }
        arguments.into()
    }
}

/// Refuses `parameter`, which reads an earlier state, if rules hide paths. A file that is hidden now
/// may have had another path then.
pub(super) fn check_sees_all(access: &FileAccess, parameter: &str) -> Answer<()> {
    if access.limits_reads() {
        let message = format!("the policy has mounts or permissions, so leave out `{parameter}`");
        return Err(Failure::forbidden(message));
    }
    Ok(())
}
