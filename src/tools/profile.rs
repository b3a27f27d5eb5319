//! A profile is a table of tools. Each row names arguments and formats a result.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::arguments::{Arguments, Parameter};
use super::{Output, choose, crux};
use crate::backend::{Context, FilesystemBackend};
use crate::model::{Error, Result, limits::Limit, quoted};

/// The longest tool name that every client takes.
const NAME: Limit = Limit::bytes("a tool's name, with its prefix,", 64);

/// Whose tool names, arguments and results to offer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// Crux's workspace tools: `listWorkspace`, `readWorkspaceFile` and so on.
    #[default]
    Crux,
}

/// Tools that are offered only on request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptIn {
    /// Deleting files.
    Delete,
    /// Undoing a file's changes. A backend without history never offers it.
    Undo,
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
        self.specs().iter().map(|spec| Ok((spec.key, spec.name(prefix)?))).collect()
    }

    pub(super) fn specs(self) -> &'static [Spec] {
        match self {
            Self::Crux => crux::TOOLS,
        }
    }
}

impl FromStr for Profile {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose("profile", name, &[("crux", Self::Crux)])
    }
}

impl FromStr for OptIn {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose("opt-in tool", name, &[("delete", Self::Delete), ("undo", Self::Undo)])
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Reads,
    /// Changes files, and a repeat of the call changes nothing more.
    Sets,
    Changes,
}

/// One tool of a profile.
#[derive(Debug)]
pub(super) struct Spec {
    pub key: &'static str,
    /// The parts of the name before and after the prefix.
    pub name: (&'static str, &'static str),
    pub description: &'static str,
    pub parameters: &'static [Parameter],
    pub effect: Effect,
    pub opt_in: Option<OptIn>,
    pub run: fn(Call) -> BoxFuture<'static, Result<Output>>,
}

impl Spec {
    pub fn name(&self, prefix: Option<&str>) -> Result<String> {
        let prefix = prefix.map(pascal_case).transpose()?.unwrap_or_default();
        let name = [self.name.0, &prefix, self.name.1].concat();
        NAME.check(name.len())?;
        Ok(name)
    }
}

fn pascal_case(prefix: &str) -> Result<String> {
    let mut joined = String::new();
    for piece in prefix.split(|c: char| !c.is_ascii_alphanumeric()) {
        let mut chars = piece.chars();
        joined.extend(chars.next().map(|first| first.to_ascii_uppercase()));
        joined.extend(chars);
    }
    if joined.is_empty() {
        let prefix = quoted(prefix);
        return Err(Error::invalid(format!("the prefix {prefix} needs an ASCII letter or digit")));
    }
    Ok(joined)
}

/// Everything that a tool runs with.
pub(super) struct Call {
    pub files: Arc<dyn FilesystemBackend>,
    pub arguments: Arguments,
    pub context: Context,
}

impl Call {
    /// The path in the argument `name`, made absolute.
    pub fn path(&self, name: &str) -> Result<String> {
        self.context.resolve(self.arguments.text(name)?)
    }
}
