//! Whether a tool is offered, needs approval or needs a read first.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Settings for one tool, or the defaults for all. What is left unset comes from the layer below.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct ToolPolicy {
    /// Whether the tool is listed and callable.
    enabled: Option<bool>,
    /// Whether each call needs approval.
    needs_approval: Option<bool>,
    /// Whether content must have been read before it is replaced or deleted.
    require_read_before_write: Option<bool>,
    /// Whether an undo tool reverses only the steps of the call's actor.
    undo_own_steps_only: Option<bool>,
}

impl ToolPolicy {
    /// Sets nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// A tool that is not enabled is neither listed nor callable. An opt-in tool also has to be
    /// [enabled on its toolset](crate::tools::Toolset::enable).
    pub fn enabled(self, enabled: bool) -> Self {
        Self { enabled: Some(enabled), ..self }
    }

    /// Asks the [`Approver`](super::Approver) before each call takes effect.
    pub fn needs_approval(self, needed: bool) -> Self {
        Self { needs_approval: Some(needed), ..self }
    }

    /// Refuses to replace or delete content that the model has not read, or written itself.
    pub fn require_read_before_write(self, required: bool) -> Self {
        Self { require_read_before_write: Some(required), ..self }
    }

    /// Limits the undo tool to the steps of the call's actor. What others did later stays, and a
    /// call without an actor is refused.
    pub fn undo_own_steps_only(self, only: bool) -> Self {
        Self { undo_own_steps_only: Some(only), ..self }
    }

    fn or(self, below: Self) -> Self {
        Self {
            enabled: self.enabled.or(below.enabled),
            needs_approval: self.needs_approval.or(below.needs_approval),
            require_read_before_write: self
                .require_read_before_write
                .or(below.require_read_before_write),
            undo_own_steps_only: self.undo_own_steps_only.or(below.undo_own_steps_only),
        }
    }
}

/// One layer of policy: defaults, and entries for tools by name.
///
/// A toolkit's layer lies over each toolset's. Their defaults merge field by field; the toolkit's
/// entry for a tool replaces the toolset's whole; and the entry that is left overrides the defaults.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct ToolPolicies {
    defaults: ToolPolicy,
    tools: BTreeMap<String, ToolPolicy>,
}

impl ToolPolicies {
    /// Sets nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The settings for tools with no entry, and for what an entry leaves unset.
    pub fn defaults(self, defaults: ToolPolicy) -> Self {
        Self { defaults, ..self }
    }

    /// The entry for the tool `name`, given with or without its prefix.
    pub fn tool(mut self, name: impl Into<String>, policy: ToolPolicy) -> Self {
        self.tools.insert(name.into(), policy);
        self
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.tools.keys().map(String::as_str)
    }

    /// The policy of the tool called one of `names`, with this layer over `below`, and both over `base`.
    pub(in crate::tools) fn over(
        &self,
        below: &Self,
        base: ToolPolicy,
        names: &[String],
    ) -> EffectivePolicy {
        let entry = |layer: &Self| names.iter().find_map(|name| layer.tools.get(name).copied());
        let policy = entry(self)
            .or(entry(below))
            .unwrap_or_default()
            .or(self.defaults)
            .or(below.defaults)
            .or(base);
        EffectivePolicy {
            enabled: policy.enabled.unwrap_or(true),
            needs_approval: policy.needs_approval.unwrap_or(false),
            require_read_before_write: policy.require_read_before_write.unwrap_or(false),
            undo_own_steps_only: policy.undo_own_steps_only.unwrap_or(false),
            writes: false,
            guarded: false,
        }
    }
}

/// A tool's policy once every layer is applied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct EffectivePolicy {
    /// Whether it is listed and callable.
    pub enabled: bool,
    /// Whether each call needs approval.
    pub needs_approval: bool,
    /// Whether it refuses to replace content that was not read.
    pub require_read_before_write: bool,
    /// Whether it is an undo tool that reverses only the steps of the call's actor.
    pub undo_own_steps_only: bool,
    /// Whether it can change files.
    pub writes: bool,
    /// Whether a guardrail or an approval stands between it and the files.
    pub guarded: bool,
}

impl EffectivePolicy {
    /// The stricter of the two in each setting.
    pub(in crate::tools) fn and(self, other: Self) -> Self {
        Self {
            enabled: self.enabled && other.enabled,
            needs_approval: self.needs_approval || other.needs_approval,
            require_read_before_write: self.require_read_before_write
                || other.require_read_before_write,
            undo_own_steps_only: self.undo_own_steps_only || other.undo_own_steps_only,
            writes: self.writes || other.writes,
            guarded: self.guarded || other.guarded,
        }
    }
}
