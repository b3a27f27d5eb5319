//! How a report names what cannot be read.

use std::fmt;

use serde::Serialize;

use crate::model::quoted;

/// Something in a namespace that cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Damage {
    /// The namespace that it is in.
    pub namespace: String,
    /// What it is.
    pub kind: DamageKind,
    /// The file. For part of a list or a tree, the first path in that part, if it is known.
    pub path: Option<String>,
    /// The file's version, or the record's number.
    pub version: u64,
    /// Whether the namespace's present state is affected, and not only its history.
    pub current: bool,
}

/// What a [`Damage`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DamageKind {
    /// The content of one version of a file. Writing the same bytes again heals it.
    File,
    /// A whole record.
    Record,
    /// Part of a record's list of changes.
    Changes,
    /// Part of the file tree that a record saved.
    Tree,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, version) = (self.path.as_deref().map(quoted), self.version);
        let from = path.as_ref().map_or_else(String::new, |path| format!(", from {path}"));
        let what = match self.kind {
            DamageKind::File => format!("{}, version {version}", path.unwrap_or_default()),
            DamageKind::Record => format!("record {version}"),
            DamageKind::Changes => format!("the changes of record {version}{from}"),
            DamageKind::Tree => format!("the file tree of record {version}{from}"),
        };
        let when = if self.current { "current" } else { "history only" };
        write!(f, "namespace {}: {what} ({when})", quoted(&self.namespace))
    }
}
