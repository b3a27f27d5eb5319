//! A profile is a table of tools. Each row names arguments and formats a result.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::{astro, code, crux, dawn, extras, filesystem, model_tools, running, shell, voltagent};
use crate::model::{Error, Result};
use crate::tools::common::choice::choose;
use crate::tools::spec::Spec;

/// Whose tool names, arguments and results to offer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// Crux's workspace tools: `listWorkspace`, `readWorkspaceFile` and so on.
    #[default]
    Crux,
    /// VoltAgent's workspace tools: `ls`, `read_file`, `workspace_search` and so on.
    VoltAgent,
    /// Astro's tools for attached documents: `inspect_file`, `read_table` and so on.
    Astro,
    /// Dawn's workspace tools: `listDir`, `readFile` and `writeFile`.
    Dawn,
    /// Tools for coding, in plain text: `read`, `edit`, `grep`, `undo` and so on.
    Code,
    /// The tools of the MCP filesystem server, which take real paths in a tracked folder.
    Filesystem,
}

/// What an MCP result holds beside its content.
#[cfg(feature = "mcp")]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ResultShape {
    /// The fields of the structured result.
    Fields,
    /// No `structuredContent`, since the text says it all.
    Text,
    /// The content once more, as the MCP filesystem server has it.
    Content,
}

impl Profile {
    /// The name of each of the profile's own tools, opt-in ones included, by its key.
    ///
    /// ```
    /// let names = cairnfs::tools::Profile::Crux.tool_names(Some("my-notes"))?;
    /// assert_eq!(names["readFile"], "readMyNotesWorkspaceFile");
    /// # Ok::<(), cairnfs::Error>(())
    /// ```
    pub fn tool_names(self, prefix: Option<&str>) -> Result<BTreeMap<&'static str, String>> {
        self.own_specs().map(|spec| Ok((spec.key, spec.name(prefix)?))).collect()
    }

    pub(in crate::tools) fn specs(self) -> impl Iterator<Item = &'static Spec> {
        self.own_specs().chain(model_tools::TOOLS)
    }

    fn own_specs(self) -> impl Iterator<Item = &'static Spec> {
        let tables: &[&[Spec]] = match self {
            Self::Crux => &[crux::TOOLS, extras::FOR_CRUX, running::FOR_CRUX],
            Self::VoltAgent => &[
                voltagent::TOOLS,
                voltagent::search::TOOLS,
                extras::UNDO_AND_RENAME_IN_SNAKE_CASE,
                extras::IN_SNAKE_CASE,
                running::IN_SNAKE_CASE,
            ],
            Self::Astro => &[
                astro::TOOLS,
                extras::DELETE_IN_SNAKE_CASE,
                extras::UNDO_AND_RENAME_IN_SNAKE_CASE,
                extras::IN_SNAKE_CASE,
                running::IN_SNAKE_CASE,
            ],
            Self::Dawn => &[dawn::TOOLS, extras::FOR_DAWN, running::RUN_BASH],
            Self::Code => &[code::TOOLS, shell::TOOLS, extras::IN_SNAKE_CASE],
            Self::Filesystem => &[
                filesystem::TOOLS,
                extras::DELETE_IN_SNAKE_CASE,
                extras::UNDO_AND_RENAME_IN_SNAKE_CASE,
                extras::IN_SNAKE_CASE,
                shell::TOOLS,
            ],
        };
        tables.iter().copied().flatten()
    }

    /// Whether its tools answer in plain text, in small pages, and know real paths.
    pub(in crate::tools) fn is_plain(self) -> bool {
        matches!(self, Self::Code | Self::Filesystem)
    }

    /// What a model should know first. The others have Crux's one sentence.
    pub(in crate::tools) fn guidance(self) -> Option<&'static str> {
        match self {
            Self::Code => Some(
                "Paths are relative to the project's root. Find code with grep and glob, read only \
                 the lines that you need, and change it with edit. Each change is a numbered step: \
                 changes shows its diff, and undo takes it back.",
            ),
            Self::Filesystem => Some(
                "Give absolute paths inside the directories that list_allowed_directories names. \
                 Every change is recorded, and the user can undo it.",
            ),
            _ => None,
        }
    }

    fn copies_filesystem_server(self, spec: &Spec) -> bool {
        self == Self::Filesystem && filesystem::TOOLS.iter().any(|tool| tool.key == spec.key)
    }

    /// Adds to a tool's MCP definition what only this profile has.
    pub(in crate::tools) fn complete(self, definition: &mut serde_json::Value, spec: &Spec) {
        if self.copies_filesystem_server(spec) {
            filesystem::complete(definition, spec);
        }
    }

    #[cfg(feature = "mcp")]
    pub(in crate::tools) fn result_shape(self, spec: &Spec) -> ResultShape {
        if self.copies_filesystem_server(spec) {
            ResultShape::Content
        } else if self.is_plain() || model_tools::TOOLS.iter().any(|tool| tool.key == spec.key) {
            ResultShape::Text
        } else {
            ResultShape::Fields
        }
    }
}

impl FromStr for Profile {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose(
            "profile",
            name,
            &[
                ("crux", Self::Crux),
                ("voltagent", Self::VoltAgent),
                ("astro", Self::Astro),
                ("dawn", Self::Dawn),
                ("code", Self::Code),
                ("filesystem", Self::Filesystem),
            ],
        )
    }
}
