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
    /// The permission bits, unless they are the usual ones. Read them with `Entry::mode`.
    pub mode: Option<u32>,
    pub ignored: Option<Ignored>,
    pub extensions: Extensions,
}

/// Marks a file that a folder's ignore rules cover. It is shown only on request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ignored {
    /// It may be the only copy of something, as a `.env` is.
    Original,
    /// A command created it, as with a log.
    Generated,
    /// The rules now keep it from being saved. The entry is its last saved state, and the real
    /// file is neither read nor written.
    NoLongerSaved,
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
