//! What writers say about a file, beside its content.

use serde::{Deserialize, Serialize};

use super::{Extensions, Hash};

/// The parts of an entry that most files lack.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Attributes {
    /// Set only when a writer chose one; otherwise the name suggests it.
    pub mime_type: Option<String>,
    /// A JSON object.
    pub metadata: Option<String>,
    pub artifact: Option<Artifact>,
    pub extensions: Extensions,
}

/// What marks a file as a product of an agent's work.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Artifact {
    /// Whether it is published.
    pub status: ArtifactStatus,
    /// What sort of product it is, such as `report`.
    pub kind: Option<String>,
    /// The version that was last finalised. Later edits and pruning leave it alone.
    pub pinned: Option<Pinned>,
}

/// Whether an artifact is published.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ArtifactStatus {
    /// It is being worked on.
    #[default]
    Draft,
    /// A version of it is published.
    Final,
}

/// The published version of an artifact.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Pinned {
    /// The file's edition number at the time.
    pub edition: u64,
    /// The hash of its content.
    pub hash: Hash,
    /// The length of its content.
    pub size: u64,
}
