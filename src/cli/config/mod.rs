//! The configuration file: its shape, and the toolkit that it describes.

mod values;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;

pub(super) use self::values::Checked;
use self::values::{CommandsTable, Guardrails, MountEntry, PermissionsTable};
use super::Session;
use crate::model::{Namespace, limits, quoted};
use crate::tools::{Offload, OptIn, Profile, ToolPolicies, Toolkit, Toolset};
use crate::{Error, Quota, Result, Retention, Workspace, text};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Config {
    pub profile: Checked<Profile>,
    pub prefix: Option<String>,
    pub enable: Vec<Checked<OptIn>>,
    pub read_only: bool,
    mounts: Option<Vec<MountEntry>>,
    guardrails: Guardrails,
    policy: ToolPolicies,
    require_approval: Vec<String>,
    permissions: Option<PermissionsTable>,
    offload: Option<Offload>,
    commands: Option<CommandsTable>,
    quota: Quota,
    retention: Retention,
    #[serde(rename = "workspace")]
    pub workspaces: Vec<WorkspaceEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WorkspaceEntry {
    namespace: Option<Checked<Namespace>>,
    prefix: Option<String>,
    read_only: bool,
    mounts: Option<Vec<MountEntry>>,
    guardrails: Guardrails,
    policy: ToolPolicies,
}

impl WorkspaceEntry {
    pub fn new(prefix: &str, namespace: &str) -> Result<Self> {
        let namespace = Some(Checked(Namespace::parse(namespace)?));
        Ok(Self { namespace, prefix: Some(prefix.to_owned()), ..Self::default() })
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(limits::CONFIG.most + 1).read_to_end(&mut bytes))
            .map_err(|error| Error::io(format_args!("read {}", quoted(&name)), &error))?;
        Self::parse(&bytes).map_err(|error| error.in_file(&name))
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        limits::CONFIG.check(bytes.len())?;
        let text = text::decode(bytes)
            .ok_or_else(|| Error::invalid("it is not text; save it as UTF-8"))?;
        if text.trim().is_empty() {
            // More likely a failed save than a wish for no rules.
            return Err(Error::invalid("it is empty; for the defaults, leave out --config"));
        }
        toml::from_str(&text).map_err(|error| {
            let Some(before) = error.span().and_then(|span| text.get(..span.start)) else {
                return Error::invalid(error.message());
            };
            let index = before.matches('\n').count();
            let line = quoted(text.lines().nth(index).unwrap_or_default());
            Error::invalid(format!("line {}: {}, in {line}", index + 1, error.message()))
        })
    }

    pub fn toolkit(&self, session: &Session) -> Result<Toolkit> {
        if self.prefix.is_some() && !self.workspaces.is_empty() {
            return Err(Error::invalid("with [[workspace]] tables, put `prefix` in each of them"));
        }
        let only = WorkspaceEntry { prefix: self.prefix.clone(), ..WorkspaceEntry::default() };
        let (first, others) = self.workspaces.split_first().unwrap_or((&only, &[]));
        let mut toolkit = Toolkit::new(self.toolset(first, session)?)?;
        for entry in others {
            toolkit = toolkit.with(self.toolset(entry, session)?)?;
        }
        let mut patterns = self.require_approval.iter();
        let toolkit = patterns
            .try_fold(toolkit.policies(self.policy.clone())?, |kit, pattern| {
                kit.require_approval(pattern)
            })?;
        // Last, so that a file with a mistake in it discards nothing.
        if self.retention != Retention::new() {
            for entry in [first].into_iter().chain(others) {
                let workspace = self.workspace(entry.namespace.as_ref(), session)?;
                drop(workspace.with_retention(self.retention));
            }
        }
        Ok(toolkit)
    }

    fn toolset(&self, entry: &WorkspaceEntry, session: &Session) -> Result<Toolset> {
        let mut toolset = Toolset::new(self.workspace(entry.namespace.as_ref(), session)?)
            .profile(self.profile.0)
            .read_only(self.read_only || entry.read_only)
            .policies(entry.policy.clone());
        toolset = entry.prefix.iter().fold(toolset, Toolset::prefix);
        toolset = self.enable.iter().map(|tool| tool.0).fold(toolset, Toolset::enable);
        toolset = self.offload.iter().cloned().fold(toolset, Toolset::offload);
        if let Some(table) = &self.commands {
            if !self.enable.iter().any(|tool| tool.0 == OptIn::Exec) {
                return Err(Error::invalid(
                    "[commands] has no effect unless `enable` lists \"exec\"",
                ));
            }
            toolset = toolset.commands(table.build()?);
        }
        if let Some(table) = &self.permissions {
            toolset = toolset.permissions(table.build()?);
        }
        let mounts = entry.mounts.as_ref().or(self.mounts.as_ref());
        if mounts.is_some_and(Vec::is_empty) {
            let message = "`mounts` is empty; name a mount, or leave it out to offer every path";
            return Err(Error::invalid(message));
        }
        for mount in mounts.into_iter().flatten() {
            toolset = toolset.mount(mount.build(|name| self.workspace(Some(name), session))?);
        }
        let guardrails = self.guardrails.all().chain(entry.guardrails.all());
        Ok(guardrails.fold(toolset, Toolset::guardrail))
    }

    fn workspace(&self, name: Option<&Checked<Namespace>>, session: &Session) -> Result<Workspace> {
        let workspace = match name {
            Some(name) => session.workspace_in(name.0.as_str())?,
            None => session.workspace(),
        };
        Ok(workspace.with_quota(self.quota))
    }
}
