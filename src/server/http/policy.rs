//! The rules that a request adds to the server's.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Workspace;
use crate::model::{Error, Namespace, Result};
use crate::tools::{Commands, Guardrail, Mount, Permission, Tightening, ToolPolicies, ToolPolicy};

/// Rules for the model's requests. They hold beside the server's own, and loosen none of those.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Policy {
    /// Nothing may be changed, and no command may run.
    read_only: bool,
    /// The only directories in reach. If the server has mounts, each must lie within one.
    mounts: Option<Vec<PolicyMount>>,
    /// Rules that every change must pass.
    guardrails: Guardrails,
    /// The settings of the tools that have no entry, and for what an entry leaves out.
    defaults: ToolPolicy,
    /// Settings by a tool's name, with or without its prefix.
    tools: BTreeMap<String, ToolPolicy>,
    /// Globs of the tools that need approval, such as `delete*`.
    require_approval: Vec<String>,
    /// What is refused.
    deny: DenyRules,
    /// Limits on commands.
    pub sandbox: SandboxLimits,
}

/// A directory that the model may reach.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PolicyMount {
    /// The directory.
    path: String,
    /// Whether it may be changed.
    access: MountAccess,
    /// Tells the model what the directory is for.
    description: Option<String>,
    /// Another namespace, whose root is shown here.
    source: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum MountAccess {
    Read,
    ReadWrite,
}

/// Rules that every change must pass.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Guardrails {
    /// A change at or under one of these paths needs approval.
    approval_under: Vec<String>,
    /// No file may be left with binary content.
    no_binary: bool,
    /// A file's name must match one of these globs.
    file_names: Option<Vec<String>>,
    /// A file's type must match one of these, such as `text/*`.
    mime_types: Option<Vec<String>>,
    /// An artifact must be of one of these kinds.
    artifact_kinds: Option<Vec<String>>,
}

/// What is refused. A path covers all that lies under it.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct DenyRules {
    /// Paths that may not be read or searched.
    read_file: Vec<String>,
    /// Paths that may not be changed.
    write_file: Vec<String>,
    /// Paths that may not be listed.
    list_dir: Vec<String>,
    /// The first words of commands.
    bash: Vec<String>,
    /// The names of tools, with their prefix.
    tool: Vec<String>,
}

/// Limits on commands, beside those of the server's sandbox.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SandboxLimits {
    /// False closes the network. True is refused unless the server has it open.
    pub network: Option<bool>,
    /// The most memory that one process may map, in MiB.
    pub memory_mb: Option<u64>,
}

impl Policy {
    pub fn parse(text: &str) -> Result<Self> {
        // serde would take an array for a struct's fields in order.
        if !text.trim_start().starts_with('{') {
            return Err(Error::invalid("the policy must be a JSON object"));
        }
        serde_json::from_str(text)
            .map_err(|cause| Error::invalid(format!("the policy is wrong: {cause}")))
    }

    /// The other namespaces that it mounts.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.mounts.iter().flatten().filter_map(|mount| mount.source.as_deref())
    }

    /// The rules for the tools of `own`. `commands` are those that `sandbox` asks for.
    pub fn into_rules(self, own: &Workspace, commands: Option<Commands>) -> Result<Tightening> {
        if self.mounts.as_ref().is_some_and(Vec::is_empty) {
            let message = "`mounts` is empty; name a mount, or leave it out to offer every path";
            return Err(Error::invalid(message));
        }
        let mounts = self.mounts.into_iter().flatten().map(|mount| mount.build(own));
        let mut policies = ToolPolicies::new().defaults(self.defaults);
        for (name, policy) in self.tools {
            policies = policies.tool(name, policy);
        }
        Ok(Tightening {
            read_only: self.read_only,
            mounts: mounts.collect::<Result<_>>()?,
            guardrails: self.guardrails.build()?,
            policies,
            require_approval: self.require_approval,
            deny: self.deny.into_pairs(),
            commands,
        })
    }
}

impl PolicyMount {
    fn build(self, own: &Workspace) -> Result<Mount> {
        let mut mount = match self.access {
            MountAccess::Read => Mount::read(&self.path)?,
            MountAccess::ReadWrite => Mount::read_write(&self.path)?,
        };
        if let Some(description) = self.description {
            mount = mount.description(description);
        }
        if let Some(source) = self.source {
            let files = own.in_namespace(Namespace::parse(&source)?).with_origin(own);
            mount = mount.source(Arc::new(files));
        }
        Ok(mount)
    }
}

impl Guardrails {
    fn build(self) -> Result<Vec<Guardrail>> {
        (self.approval_under.iter().map(|path| Guardrail::approval_under(path)))
            .chain(self.file_names.map(Guardrail::file_names))
            .chain(self.mime_types.map(Guardrail::mime_types))
            .chain(self.artifact_kinds.map(Guardrail::artifact_kinds))
            .chain(self.no_binary.then(|| Ok(Guardrail::no_binary())))
            .collect()
    }
}

impl DenyRules {
    fn into_pairs(self) -> Vec<(Permission, String)> {
        let rules = [
            (Permission::ReadFile, self.read_file),
            (Permission::WriteFile, self.write_file),
            (Permission::ListDir, self.list_dir),
            (Permission::Bash, self.bash),
            (Permission::Tool, self.tool),
        ];
        let pairs = |(about, all): (Permission, Vec<String>)| {
            all.into_iter().map(move |pattern| (about, pattern))
        };
        rules.into_iter().flat_map(pairs).collect()
    }
}
