//! One row of a profile's table.

use futures_util::future::BoxFuture;

use super::{Call, OptIn};
use crate::model::{Error, Result, limits::Limit, quoted};
use crate::tools::common::arguments::Parameter;
use crate::tools::common::output::Output;

/// The longest tool name that every client takes.
pub(in crate::tools) const NAME: Limit = Limit::bytes("a tool's name, with its prefix,", 64);

/// What a tool is for, where code outside its profile has to know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::tools) enum Role {
    /// It reads a file. Messages send the model to the profile's first such tool.
    Read,
    /// It reads a page of a table's rows.
    ReadTable,
    /// It reads a page of a diff, and needs a backend with history.
    ReadHistory,
    /// It lists one directory.
    List,
    /// It gives the paths in a tree, as a glob does.
    FindPaths,
    /// It reverses a step.
    Undo,
    /// It runs bash, and cuts the output to a page itself.
    Shell,
    Other,
}

impl Role {
    /// Whether it gives names, and no content.
    pub fn lists(self) -> bool {
        matches!(self, Self::List | Self::FindPaths)
    }

    /// Whether the model pages through its output, so that offloading it would not help.
    pub fn is_paged(self) -> bool {
        matches!(self, Self::Read | Self::ReadTable | Self::ReadHistory | Self::Shell)
            || self.lists()
    }
}

/// What a tool does to the files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::tools) enum Effect {
    Reads,
    /// Changes files, and a repeat of the call changes nothing more.
    Sets,
    Changes,
    /// Runs a command, whose changes are known only afterwards.
    Runs,
}

/// One tool of a profile.
#[derive(Debug)]
pub(in crate::tools) struct Spec {
    pub key: &'static str,
    /// The parts of the name before and after the prefix. With nothing before, it is in snake case.
    pub name: (&'static str, &'static str),
    pub description: &'static str,
    pub parameters: &'static [Parameter],
    pub role: Role,
    pub effect: Effect,
    pub opt_in: Option<OptIn>,
    pub run: fn(Call) -> BoxFuture<'static, Result<Output>>,
}

impl Spec {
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
