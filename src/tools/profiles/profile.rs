//! A profile is a table of tools. Each row names arguments and formats a result.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::{astro, crux, dawn, extras, running, voltagent};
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
}

impl Profile {
    /// The name of each of the profile's tools, opt-in ones included, by its key.
    ///
    /// ```
    /// let names = cairnfs::tools::Profile::Crux.tool_names(Some("my-notes"))?;
    /// assert_eq!(names["readFile"], "readMyNotesWorkspaceFile");
    /// # Ok::<(), cairnfs::Error>(())
    /// ```
    pub fn tool_names(self, prefix: Option<&str>) -> Result<BTreeMap<&'static str, String>> {
        self.specs().map(|spec| Ok((spec.key, spec.name(prefix)?))).collect()
    }

    pub(in crate::tools) fn specs(self) -> impl Iterator<Item = &'static Spec> {
        let tables: &[&[Spec]] = match self {
            Self::Crux => &[crux::TOOLS, extras::FOR_CRUX, running::FOR_CRUX],
            Self::VoltAgent => &[
                voltagent::TOOLS,
                voltagent::search::TOOLS,
                extras::IN_SNAKE_CASE,
                running::IN_SNAKE_CASE,
            ],
            Self::Astro => &[
                astro::TOOLS,
                extras::DELETE_IN_SNAKE_CASE,
                extras::IN_SNAKE_CASE,
                running::IN_SNAKE_CASE,
            ],
            Self::Dawn => &[dawn::TOOLS, extras::FOR_DAWN, running::RUN_BASH],
        };
        tables.iter().copied().flatten()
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
            ],
        )
    }
}
