//! What a caller asks of a revert or a merge, and what it gets back.

use serde::{Deserialize, Serialize};

use crate::model::{Conflict, FilePath, LeftAlone, Record, Result};

/// What a revert or a merge does about a [`Conflict`]. Changes that do not conflict are made in
/// every case but the first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema, clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnConflict {
    /// Change nothing, and fail with the conflicts.
    #[default]
    Refuse,
    /// Keep both versions: between git's markers in text, and otherwise side by side.
    Markers,
    /// Keep the present lines or file.
    Ours,
    /// Take the reverted or merged lines or file.
    Theirs,
    /// Leave the whole file as it is. A later merge offers its changes again.
    Skip,
}

/// Which files a revert or a merge changes, and what it does about conflicts.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct MergeOptions {
    paths: Vec<String>,
    pub(in crate::workspace::history) on_conflict: OnConflict,
}

impl MergeOptions {
    /// Every file, and no change at all if any is in conflict.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only this file or directory, by its present name or by the one that it has in the changes.
    /// Call it again to add another.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.paths.push(path.into());
        self
    }

    /// [`path`](Self::path) for each of these.
    pub fn paths(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.paths.extend(paths.into_iter().map(Into::into));
        self
    }

    /// What to do about conflicts.
    pub fn on_conflict(mut self, on_conflict: OnConflict) -> Self {
        self.on_conflict = on_conflict;
        self
    }

    pub(in crate::workspace::history) fn parsed_paths(&self) -> Result<Vec<FilePath>> {
        self.paths.iter().map(|path| FilePath::parse(path)).collect()
    }
}

/// What a revert or a merge did.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct MergeOutcome {
    /// Its step. `None` if there was nothing to change.
    pub record: Option<Record>,
    /// The conflicts that were dealt with as [`OnConflict`] said, sorted by path.
    pub conflicts: Vec<Conflict>,
    /// The steps that a reverted turn or actor shares with others. They stay in effect.
    pub left_alone: Vec<LeftAlone>,
}
