//! A profile is a table of tools. Each row names arguments and formats a result.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::arguments::{Arguments, Parameter};
use super::policy::Review;
use super::profiles::{astro, crux, dawn, voltagent, voltagent_search};
use super::running;
use super::{Output, Toolset, choose, extras};
use crate::backend::{Context, FilesystemBackend};
use crate::model::{Error, FileInfo, Hash, Result, limits, limits::Limit, quoted};

/// The longest tool name that every client takes.
pub(super) const NAME: Limit = Limit::bytes("a tool's name, with its prefix,", 64);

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

/// Tools that are offered only on request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptIn {
    /// Deleting files.
    Delete,
    /// Undoing a file's changes. A backend without history never offers it.
    Undo,
    /// Renaming files, in a profile that does not have it anyway.
    Rename,
    /// Copying files.
    Copy,
    /// Adding text to the end of a file.
    Append,
    /// Listing a file's versions. A backend without history never offers it.
    History,
    /// Comparing versions. A backend without history never offers it.
    Diff,
    /// Running commands: in a sandbox, unless [`Toolset::commands`] says otherwise.
    Exec,
}

impl OptIn {
    pub(super) fn needs_history(self) -> bool {
        matches!(self, Self::Undo | Self::History | Self::Diff)
    }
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

    /// The key of the tool that reads a file.
    pub(super) fn read_key(self) -> &'static str {
        match self {
            Self::Crux | Self::Dawn => "readFile",
            Self::VoltAgent | Self::Astro => "read_file",
        }
    }

    pub(super) fn specs(self) -> impl Iterator<Item = &'static Spec> {
        let tables: &[&[Spec]] = match self {
            Self::Crux => &[crux::TOOLS, extras::FOR_CRUX, running::FOR_CRUX],
            Self::VoltAgent => &[
                voltagent::TOOLS,
                voltagent_search::TOOLS,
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
            ],
        )
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Reads,
    /// Changes files, and a repeat of the call changes nothing more.
    Sets,
    Changes,
    /// Runs a command, whose changes are known only afterwards.
    Runs,
}

/// One tool of a profile.
#[derive(Debug)]
pub(super) struct Spec {
    pub key: &'static str,
    /// The parts of the name before and after the prefix. With nothing before, it is in snake case.
    pub name: (&'static str, &'static str),
    pub description: &'static str,
    pub parameters: &'static [Parameter],
    pub effect: Effect,
    pub opt_in: Option<OptIn>,
    pub run: fn(Call) -> BoxFuture<'static, Result<Output>>,
}

impl Spec {
    /// Whether it gives names, and no content.
    pub fn lists(&self) -> bool {
        matches!(self.key, "list" | "ls" | "list_tree" | "list_files" | "glob")
    }

    pub fn name(&self, prefix: Option<&str>) -> Result<String> {
        let prefix = match prefix {
            None => String::new(),
            Some(prefix) if self.name.0.is_empty() => words(prefix)?.join("_") + "_",
            Some(prefix) => words(prefix)?
                .into_iter()
                .map(|word| word[..1].to_ascii_uppercase() + &word[1..])
                .collect(),
        };
        Ok([self.name.0, &prefix, self.name.1].concat())
    }
}

fn words(prefix: &str) -> Result<Vec<&str>> {
    let words: Vec<_> = prefix
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        let prefix = quoted(prefix);
        return Err(Error::invalid(format!("the prefix {prefix} needs an ASCII letter or digit")));
    }
    Ok(words)
}

/// Everything that a tool runs with.
pub(super) struct Call {
    pub files: Arc<dyn FilesystemBackend>,
    pub arguments: Arguments,
    pub context: Context,
    pub toolset: Arc<Toolset>,
    pub review: Arc<Review>,
    /// Empty where the toolset is fixed to one backend.
    pub namespace: Arc<str>,
}

impl Call {
    /// Counts `file` as read, for read-before-write. Call it once the read has succeeded.
    pub async fn saw(&self, file: &FileInfo) -> Result<()> {
        let Some(reader) = &self.review.reader else { return Ok(()) };
        let content = match file.hash {
            Some(hash) => hash,
            None if file.size > limits::TEXT.most => return Ok(()),
            None => Hash::of(&self.files.read(&file.path, limits::TEXT.most, &self.context).await?),
        };
        reader.saw(&self.files.real_path(&file.path, &self.context).await?, content);
        Ok(())
    }

    /// The path in the argument `name`, made absolute.
    pub fn path(&self, name: &str) -> Result<String> {
        self.context.resolve(self.arguments.text(name)?)
    }
}
