//! Adds a client's rules to a toolkit. None of them can loosen the rules that it has.

use std::sync::Arc;

use super::common::choice::unknown;
use super::{
    Commands, Guardrail, Mount, Permission, Permissions, ToolPolicies, Toolkit, Toolset, Verdict,
};
use crate::model::{Error, ErrorKind, Result};

pub(crate) struct Tightening {
    pub read_only: bool,
    pub mounts: Vec<Mount>,
    pub guardrails: Vec<Guardrail>,
    pub policies: ToolPolicies,
    pub require_approval: Vec<String>,
    pub deny: Vec<(Permission, String)>,
    /// The toolkit's own commands, in a narrower sandbox.
    pub commands: Option<Commands>,
}

impl Toolkit {
    /// A copy of this toolkit with `rules` added. The two share their record of reads, for
    /// read-before-write.
    pub(crate) fn tightened(&self, rules: &Tightening) -> Result<Self> {
        self.check_names(&rules.policies)?;
        let names = || self.tools.iter().map(|tool| tool.name.as_str());
        for (_, name) in rules.deny.iter().filter(|rule| rule.0 == Permission::Tool) {
            if !names().any(|known| known == name) {
                return Err(unknown("tool", name, names()));
            }
        }
        let toolsets = self.toolsets();
        // Mounting a source shows its files under new paths, where the server's rules on their
        // original paths would not apply.
        let has_rules_on_paths = toolsets.len() > 1
            || toolsets.iter().any(|toolset| !toolset.mounts.is_empty() || toolset.may_ask());
        if has_rules_on_paths && rules.mounts.iter().any(|mount| mount.source.is_some()) {
            let message = "the server has rules on paths, so a request cannot mount a source";
            return Err(Error::new(ErrorKind::PermissionDenied, message)
                .with_hint("put the mount in the server's configuration file"));
        }
        let mut toolkit = self.clone();
        for loose in toolsets {
            let toolset = Arc::new(loose.tightened(rules)?);
            let settings = Arc::new(toolset.settings()?);
            for tool in Arc::make_mut(&mut toolkit.tools) {
                if Arc::ptr_eq(&tool.toolset, loose) {
                    (tool.toolset, tool.settings) = (toolset.clone(), settings.clone());
                }
            }
        }
        let mut patterns = rules.require_approval.iter();
        patterns.try_fold(toolkit.with_effective_policies()?, |toolkit, pattern| {
            toolkit.require_approval(pattern)
        })
    }

    /// Whether any of its rules can make a call need approval.
    pub(crate) fn may_ask(&self) -> bool {
        self.tools.iter().any(|tool| tool.policy.needs_approval || tool.toolset.may_ask())
    }
}

impl Toolset {
    fn may_ask(&self) -> bool {
        self.permissions.is_some() || self.guardrails.iter().any(|guardrail| guardrail.may_ask)
    }

    fn tightened(&self, rules: &Tightening) -> Result<Self> {
        let mut toolset = rules.guardrails.iter().cloned().fold(self.clone(), Self::guardrail);
        toolset.read_only |= rules.read_only;
        toolset.stricter = rules.policies.clone();
        if let Some(commands) = &rules.commands {
            toolset.commands = commands.clone();
        }
        if !rules.deny.is_empty() {
            let mut gate = self.permissions.as_deref().cloned().unwrap_or_else(Permissions::open);
            for (permission, pattern) in &rules.deny {
                gate = gate.deny(*permission, pattern);
            }
            toolset = toolset.permissions(gate);
        }
        if !rules.mounts.is_empty() {
            toolset.mounts = Arc::new(narrowed(&self.mounts, &rules.mounts)?);
            let is_kept = |own: &Mount| toolset.mounts.iter().any(|kept| kept.path == own.path);
            // A read-only mount may be a symlink, and then it also protects the target. If the
            // client's mounts leave it out, a guardrail keeps that protection.
            if self.mounts.iter().any(|own| !own.writable && !is_kept(own)) {
                let mounts = self.mounts.clone();
                toolset = toolset
                    .guardrail(Guardrail::custom("the server's mounts", move |change| {
                        Mount::check(&mounts, change).map(|()| Verdict::Allow)
                    }));
            }
        }
        toolset.check().map(|()| toolset)
    }
}

/// The mounts that both the server (`own`) and the client (`asked`) allow. Fails if the client asks
/// for more than the server allows.
fn narrowed(own: &[Mount], asked: &[Mount]) -> Result<Vec<Mount>> {
    if own.is_empty() {
        return Ok(asked.to_vec());
    }
    let mut mounts = Vec::new();
    for mount in asked {
        let outer = Mount::covering(own, &mount.path);
        let outer = outer.ok_or_else(|| Mount::outside(own, &mount.path))?;
        if mount.writable {
            outer.check_writable(&mount.path)?;
        }
        if outer.source.is_some() && outer.path != mount.path {
            let message = format!("the mount {} has a source, so name it whole", outer.path);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let description = mount.description.clone().or_else(|| outer.description.clone());
        mounts.push(Mount { description, source: outer.source.clone(), ..mount.clone() });
    }
    for inner in own {
        let outer = Mount::covering(asked, &inner.path).filter(|outer| outer.path != inner.path);
        if let Some(outer) = outer {
            mounts.push(Mount { writable: inner.writable && outer.writable, ..inner.clone() });
        }
    }
    Ok(mounts)
}
