//! The options that `mcp`, `tools` and `check` share.

use std::path::PathBuf;

use super::Session;
use super::config::{Checked, Config, WorkspaceEntry};
use crate::tools::{OptIn, Profile, Toolkit};
use crate::{Error, Result};

#[derive(clap::Args)]
pub(super) struct ToolOptions {
    /// A TOML file of tools, mounts and policy
    #[arg(long, value_name = "FILE", conflicts_with = "workspaces")]
    config: Option<PathBuf>,
    /// Whose tool names and shapes to offer: crux (the default), voltagent, astro or dawn
    #[arg(long, value_name = "NAME")]
    profile: Option<Profile>,
    /// Goes into every name: `research` gives `listResearchWorkspace`
    #[arg(long, conflicts_with = "workspaces")]
    prefix: Option<String>,
    /// Offer this namespace under this prefix, in place of --namespace; repeatable
    #[arg(long = "workspace", value_name = "PREFIX=NAMESPACE", value_parser = prefixed)]
    workspaces: Vec<(String, String)>,
    /// Also offer these tools: delete, undo, rename, copy, append, history, diff, exec
    #[arg(long, value_name = "TOOLS", value_delimiter = ',')]
    enable: Vec<OptIn>,
    /// Offer only the tools that change nothing
    #[arg(long)]
    read_only: bool,
}

impl ToolOptions {
    pub fn toolkit(&self, session: &Session) -> Result<Toolkit> {
        let mut config = match &self.config {
            Some(path) => self.agreeing(Config::read(path)?)?,
            None => self.as_config()?,
        };
        config.read_only |= self.read_only;
        config.toolkit(session).map_err(|error| match &self.config {
            Some(path) => error.in_file(&path.to_string_lossy()),
            None => error,
        })
    }

    fn as_config(&self) -> Result<Config> {
        let mut config = Config::default();
        config.profile = Checked(self.profile.unwrap_or_default());
        config.prefix.clone_from(&self.prefix);
        config.enable = self.enable.iter().copied().map(Checked).collect();
        for (prefix, namespace) in &self.workspaces {
            config.workspaces.push(WorkspaceEntry::new(prefix, namespace)?);
        }
        Ok(config)
    }

    /// Other tools or other names could slip past the file's rules, so flags may only repeat it.
    fn agreeing(&self, config: Config) -> Result<Config> {
        let is_enabled = |tool: &OptIn| config.enable.iter().any(|enabled| enabled.0 == *tool);
        let differences = [
            ("profile", self.profile.is_some_and(|profile| profile != config.profile.0)),
            ("prefix", self.prefix.is_some() && self.prefix != config.prefix),
            ("enable", !self.enable.iter().all(is_enabled)),
        ];
        match differences.iter().find(|(_, differs)| *differs) {
            Some((key, _)) => Err(Error::invalid(format!(
                "--{key} differs from the configuration file; set `{key}` there instead"
            ))),
            None => Ok(config),
        }
    }
}

fn prefixed(text: &str) -> Result<(String, String), &'static str> {
    let (prefix, namespace) = text.split_once('=').ok_or("write it as in research=user/42")?;
    Ok((prefix.to_owned(), namespace.to_owned()))
}
