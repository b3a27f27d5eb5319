//! The tools that an application has to ask for.

use std::str::FromStr;

use crate::model::{Error, Result};
use crate::tools::common::choice::choose;

/// Tools that are offered only on request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptIn {
    /// Deleting files.
    Delete,
    /// Undoing a file's changes. A backend without history never offers it.
    Undo,
    /// Renaming files. Some profiles offer this without being asked.
    Rename,
    /// Copying files.
    Copy,
    /// Adding text to the end of a file.
    Append,
    /// Listing a file's versions. A backend without history never offers it.
    History,
    /// Comparing versions. A backend without history never offers it.
    Diff,
    /// Running commands: in a sandbox, unless [`Toolset::commands`](crate::tools::Toolset::commands)
    /// says otherwise.
    Exec,
    /// OpenAI's `apply_patch`.
    ApplyPatch,
    /// Anthropic's text editor, `str_replace_based_edit_tool`.
    TextEditor,
    /// Anthropic's `memory`.
    Memory,
    /// Adds no tool, but lets the profile's read, grep and search tools see the text of PDF and
    /// Office files.
    Documents,
}

impl OptIn {
    pub(in crate::tools) fn needs_history(self) -> bool {
        matches!(self, Self::Undo | Self::History | Self::Diff)
    }
}

impl FromStr for OptIn {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose(
            "opt-in tool",
            name,
            &[
                ("delete", Self::Delete),
                ("undo", Self::Undo),
                ("rename", Self::Rename),
                ("copy", Self::Copy),
                ("append", Self::Append),
                ("history", Self::History),
                ("diff", Self::Diff),
                ("exec", Self::Exec),
                ("apply_patch", Self::ApplyPatch),
                ("text_editor", Self::TextEditor),
                ("memory", Self::Memory),
                ("documents", Self::Documents),
            ],
        )
    }
}
