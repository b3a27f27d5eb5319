//! Applies a toolkit's policy to a request that calls no tool, as when an agent framework's own
//! tools use the HTTP file routes. Start at [`Toolkit::supervise`].

use serde_json::Value;

use super::policy::{ActorReads, FileAccess, Review};
use super::spec::{Effect, Role, Spec};
use super::toolkit::{Tool, read_only};
use super::{Context, Permission, Toolkit};
use crate::Workspace;
use crate::model::{Error, ErrorKind, Hash, Result, quoted};

/// What a request does. Each action gets the policy of the tools that do the same thing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Action {
    /// Reads one path's metadata. Frameworks do that before most other actions, so no tool's policy
    /// applies to it.
    Inspect,
    Read,
    List,
    Search,
    Write,
    Append,
    Edit,
    Rename,
    Copy,
    Mkdir,
    Delete,
    Run,
}

impl Action {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Inspect | Self::Read | Self::List | Self::Search)
    }

    fn is_done_by(self, spec: &Spec) -> bool {
        let is = |keys: &[&str]| keys.contains(&spec.key);
        let writes = is(&["write", "writeFile", "write_file", "create_file"]);
        match self {
            Self::Inspect => false,
            Self::Read => spec.role == Role::Read,
            Self::List => spec.role.lists(),
            Self::Search => is(&["grep", "workspace_search"]),
            Self::Write => writes,
            Self::Append => writes || is(&["appendFile", "append_file"]),
            Self::Edit => is(&["edit", "editFile", "edit_file"]),
            Self::Rename => is(&["move", "move_file", "renameFile", "rename_file"]),
            Self::Copy => writes || is(&["copyFile", "copy_file"]),
            Self::Mkdir => writes || is(&["mkdir", "create_directory"]),
            Self::Delete => is(&["delete", "deleteFile", "delete_file", "rmdir"]),
            Self::Run => spec.effect == Effect::Runs,
        }
    }
}

/// A model's request that calls no tool.
pub(crate) struct PlainRequest<'a> {
    /// The request's name in refusals and approvals, if no tool does the same thing.
    pub name: &'a str,
    pub actions: &'a [Action],
    /// The fingerprints of the changes that have been approved.
    pub approved: &'a [Hash],
}

impl Toolkit {
    /// The files of `workspace` as `request` may use them. `arguments` are what an approver is shown.
    pub(crate) async fn supervise(
        &self,
        workspace: Workspace,
        request: PlainRequest<'_>,
        arguments: impl FnOnce() -> Value,
        context: Context,
    ) -> Result<FileAccess> {
        let tools = self.tools_for(&workspace)?;
        let toolset = &tools[0].toolset;
        let writes = request.actions.iter().any(|action| action.writes());
        if writes && toolset.is_read_only() {
            return Err(read_only());
        }
        let (allowed, denied) = match &toolset.permissions {
            Some(permissions) => permissions.rules(Permission::Tool),
            None => Default::default(),
        };
        // Collect the tools that match each action, with their policies. An action that matches no
        // tool gets the default policy.
        let defaults = toolset.written_policy(&[], &self.policies);
        let mut alike = Vec::new();
        for action in request.actions.iter().filter(|action| **action != Action::Inspect) {
            let before = alike.len();
            for tool in tools.iter().filter(|tool| action.is_done_by(tool.spec)) {
                let names = toolset.names_for_policy(tool.spec)?;
                let mut policy = toolset.written_policy(&names, &self.policies);
                policy.enabled &= !denied.contains(&tool.name);
                policy.needs_approval = tool.policy.needs_approval && !allowed.contains(&tool.name);
                alike.push((tool.name.as_str(), policy));
            }
            if alike.len() == before {
                alike.push((request.name, defaults));
            }
        }
        if let Some((name, _)) = alike.iter().find(|(_, policy)| !policy.enabled) {
            let message = format!("the policy does not allow {name}; nothing changed");
            return Err(Error::new(ErrorKind::PermissionDenied, message));
        }
        let asking = alike.iter().find(|(_, policy)| policy.needs_approval);
        let mut policy = defaults;
        policy.writes = writes;
        policy.needs_approval = asking.is_some();
        policy.require_read_before_write = !request.actions.contains(&Action::Run)
            && alike.iter().any(|(_, policy)| policy.require_read_before_write);
        let notes_reads = policy.require_read_before_write
            || tools.iter().any(|tool| tool.policy.require_read_before_write);
        let access = FileAccess::unrestricted(workspace.clone(), toolset.commands.clone(), context);
        let has_rules = policy.needs_approval
            || notes_reads
            || !toolset.mounts.is_empty()
            || toolset.permissions.is_some()
            || (writes && !toolset.guardrails.is_empty());
        if !has_rules {
            return Ok(access);
        }
        let context = &access.context;
        let (files, namespace) = toolset.backend(None, context)?;
        let gate = toolset.gate(files.as_ref(), Some(&workspace), context).await?;
        let reader = notes_reads.then(|| toolset.reader(namespace, context)).transpose()?;
        let review = Review {
            tool: asking.or(alike.first()).map_or(request.name, |(name, _)| *name).to_owned(),
            arguments: arguments(),
            policy,
            mounts: toolset.mounts.clone(),
            guardrails: toolset.guardrails.clone(),
            reader: reader.map(|reader| ActorReads { read_tool: None, ..reader }),
            approver: self.approver.clone(),
            gate,
            state: Default::default(),
        };
        review.accept(request.approved);
        access.under(review).await
    }

    /// The tools of the first toolset that works in `workspace`. There is at least one.
    fn tools_for(&self, workspace: &Workspace) -> Result<Vec<&Tool>> {
        for toolset in self.toolsets() {
            let own = toolset.workspace_named("")?;
            if own.is_some_and(|own| own.namespace() == workspace.namespace()) {
                let is_its = |tool: &&Tool| std::sync::Arc::ptr_eq(&tool.toolset, toolset);
                return Ok(self.tools.iter().filter(is_its).collect());
            }
        }
        let message =
            format!("the server gives a model no tools for {}", quoted(workspace.namespace()));
        Err(Error::new(ErrorKind::PermissionDenied, message)
            .with_hint("add a [[workspace]] table for it to the configuration file"))
    }
}
