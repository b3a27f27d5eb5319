//! The options that `mcp`, `serve`, `tools` and `check` share.
//!
//! They are combined with the configuration file into a [`Config`], which builds the toolkit. Flags
//! may fill in keys that the file leaves out, but may not contradict it. Start at `validated_config`.

use std::path::PathBuf;
use std::sync::Arc;

use super::Session;
use super::config::{Checked, Config, SandboxOptions, WorkspaceEntry};
use crate::server::http::{
    CommandsMaker, ToolChoice, ToolNamespaces, ToolkitMaker, runs_no_commands,
};
use crate::tools::{Commands, OptIn, Profile, Toolkit};
use crate::{Error, Result, Store, Workspace};

#[derive(Clone, clap::Args)]
pub(super) struct ToolOptions {
    /// A TOML file of tools, mounts and policy
    #[arg(long, value_name = "FILE", conflicts_with = "workspaces")]
    config: Option<PathBuf>,
    /// Whose tool names and shapes to offer: crux (the default), code, filesystem, voltagent,
    /// astro or dawn
    #[arg(long, value_name = "NAME")]
    profile: Option<Profile>,
    /// Goes into every name: `research` gives `listResearchWorkspace`
    #[arg(long, conflicts_with = "workspaces")]
    prefix: Option<String>,
    /// Offer this namespace under this prefix, in place of --namespace; repeatable
    #[arg(long = "workspace", value_name = "PREFIX=NAMESPACE", value_parser = prefixed)]
    workspaces: Vec<(String, String)>,
    /// Also offer these tools: delete, undo, rename, copy, append, history, diff, exec,
    /// apply_patch, text_editor, memory; and documents, to read and search PDF and Office files
    #[arg(long, value_name = "TOOLS", value_delimiter = ',')]
    enable: Vec<OptIn>,
    /// About how many characters one result may have [default: 24000 in code and filesystem, else 64000]
    #[arg(long, value_name = "CHARS")]
    page_size: Option<usize>,
    /// Offer only the tools that change nothing
    #[arg(long)]
    read_only: bool,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

/// What a server takes from the options.
pub(super) struct ServerTools {
    pub store: Store,
    pub toolkit: ToolkitMaker,
    pub tool_namespaces: ToolNamespaces,
    pub commands: Option<Commands>,
    pub limited_commands: CommandsMaker,
}

impl ToolOptions {
    /// The toolkit for the session's namespace. This also turns on the configured retention.
    fn toolkit(&self, session: &Session) -> Result<Toolkit> {
        let (config, mut toolkit) = self.validated_config(session)?;
        if config.example_namespace_for(&session.workspace()).is_some() {
            toolkit = config.toolkit(&session.workspace(), self.read_only)?;
        }
        // Retention discards history, so turn it on only once the configuration has proved valid.
        config.start_retention(&session.workspace());
        Ok(toolkit)
    }

    /// A toolkit to describe and not to call, for `tools` and `check`. It may be built in an
    /// example namespace (see `validated_config`), and it does not turn on retention.
    pub fn toolkit_to_describe(&self, session: &Session) -> Result<Toolkit> {
        Ok(self.validated_config(session)?.1)
    }

    /// The toolkit for the real folders `dirs`. Any that is not tracked yet becomes tracked. If
    /// `dirs` is empty, this is the same as [`toolkit`](Self::toolkit).
    pub async fn toolkit_on_folders(&self, session: &Session, dirs: &[PathBuf]) -> Result<Toolkit> {
        if dirs.is_empty() {
            return self.toolkit(session);
        }
        let (mut config, _) = self.validated_config(session)?;
        let folders = session.track_all(dirs).await?;
        let own = session.workspace_in(&folders[0].namespace)?;
        config.mount_folders(&folders)?;
        let toolkit = config.toolkit(&own, self.read_only)?;
        config.start_retention(&own);
        Ok(toolkit)
    }

    /// Prepares the tools for the HTTP server. Toolkits are built later, on demand, because a
    /// request names its namespace and may choose its own profile, prefix and opt-in tools.
    pub fn into_server_tools(self, session: &Session) -> Result<ServerTools> {
        let (config, _) = self.validated_config(session)?;
        let (store, commands) = (config.apply_store_rules(session.store()), config.commands()?);
        let (tool_namespaces, limited_commands) =
            (config.tool_namespaces(), config.limited_commands());
        let toolkit = move |own: &Workspace, choice: &ToolChoice, read_only: bool| {
            let (chosen, read_only) = (self.with_choice(choice)?, read_only || self.read_only);
            if self.config.is_some() {
                return match chosen.check_agreement(&config) {
                    Ok(()) => config.toolkit(own, read_only),
                    Err(_) => chosen.with_requested_tools(&config)?.toolkit(own, read_only),
                };
            }
            if chosen.enable.contains(&OptIn::Exec) && !self.enable.contains(&OptIn::Exec) {
                return Err(runs_no_commands());
            }
            chosen.as_config()?.toolkit(own, read_only)
        };
        Ok(ServerTools {
            store,
            toolkit: Arc::new(toolkit),
            tool_namespaces,
            commands,
            limited_commands,
        })
    }

    /// Combines the file and the flags, and validates the result by building a toolkit from it. If
    /// a mount's source cannot be derived from the session's namespace, that toolkit is built in an
    /// example namespace instead. This also gives the store its configured embedder.
    fn validated_config(&self, session: &Session) -> Result<(Config, Toolkit)> {
        let config = match &self.config {
            Some(path) => self.fill_missing_keys(Config::read(path)?),
            None => self.as_config()?,
        };
        if self.sandbox != SandboxOptions::default() && !config.offers_commands() {
            return Err(Error::invalid(
                "the sandbox's flags have no effect unless commands are offered",
            )
            .with_hint("enable `exec`"));
        }
        self.check_agreement(&config)?;
        config.embed(session.store())?;
        let own = config
            .example_namespace_for(&session.workspace())
            .unwrap_or_else(|| session.workspace());
        let toolkit = config.toolkit(&own, self.read_only);
        let toolkit = toolkit.map_err(|error| match &self.config {
            Some(path) => error.in_file(&path.to_string_lossy()),
            None => error,
        })?;
        if config.commands_bypass_read_rules() {
            tracing::warn!(
                "with `no_sandbox`, a command can read what deny.readFile names; \
                 use a sandbox to hide it"
            );
        }
        Ok((config, toolkit))
    }

    /// These options, overridden by what a request has chosen.
    fn with_choice(&self, choice: &ToolChoice) -> Result<Self> {
        let names = choice.enable.as_ref().map(|names| names.split_terminator(','));
        let enable = names.map(|names| names.map(str::parse).collect()).transpose()?;
        Ok(Self {
            profile: choice.profile.as_deref().map(str::parse).transpose()?.or(self.profile),
            prefix: choice.prefix.clone().or(self.prefix.clone()),
            enable: enable.unwrap_or_else(|| self.enable.clone()),
            ..self.clone()
        })
    }

    /// The configuration that the flags describe when there is no file.
    fn as_config(&self) -> Result<Config> {
        let mut config = Config::default();
        config.profile = Checked(self.profile.unwrap_or_default());
        config.page_size = self.page_size;
        config.prefix.clone_from(&self.prefix);
        config.enable = self.enable.iter().copied().map(Checked).collect();
        for (prefix, namespace) in &self.workspaces {
            config.workspaces.push(WorkspaceEntry::new(prefix, namespace)?);
        }
        Ok(self.with_sandbox(config))
    }

    fn with_sandbox(&self, mut config: Config) -> Config {
        if config.offers_commands() {
            config.add_sandbox_options(&self.sandbox);
        }
        config
    }

    /// `config`, with these options for the keys that its file leaves out.
    fn fill_missing_keys(&self, mut config: Config) -> Config {
        if let Some(profile) = self.profile.filter(|_| !config.decides("profile")) {
            config.profile = Checked(profile);
        }
        if !config.decides("prefix") {
            config.prefix.clone_from(&self.prefix);
        }
        if !config.decides("enable") {
            config.enable = self.enable.iter().copied().map(Checked).collect();
        }
        config.page_size = config.page_size.or(self.page_size);
        self.with_sandbox(config)
    }

    /// The server's `config`, with a request's choice of tools in place of the server's flags. The
    /// request cannot override what the file sets, or turn commands on or off.
    fn with_requested_tools(mut self, config: &Config) -> Result<Config> {
        if config.names_tools() {
            return Err(Error::invalid(
                "the server's rules name its tools, so a request cannot choose others",
            )
            .with_hint("set `profile`, `prefix` and `enable` in its configuration file"));
        }
        if config.offers_commands() {
            self.enable.push(OptIn::Exec);
        } else if self.enable.contains(&OptIn::Exec) {
            return Err(runs_no_commands());
        }
        let varied = self.fill_missing_keys(config.as_written()?);
        self.check_agreement(&varied).map(|()| varied)
    }

    /// Fails if a flag contradicts `config`. A flag may repeat what the file says.
    fn check_agreement(&self, config: &Config) -> Result<()> {
        let is_enabled = |tool: &OptIn| config.enable.iter().any(|enabled| enabled.0 == *tool);
        let differences = [
            ("profile", self.profile.is_some_and(|profile| profile != config.profile.0)),
            ("prefix", self.prefix.is_some() && self.prefix != config.prefix),
            ("page-size", self.page_size.is_some() && self.page_size != config.page_size),
            ("enable", !self.enable.iter().all(is_enabled)),
        ];
        match differences.iter().find(|(_, differs)| *differs) {
            Some((key, _)) => Err(Error::invalid(format!(
                "--{key} differs from the configuration file; set `{}` there instead",
                key.replace('-', "_")
            ))),
            None => Ok(()),
        }
    }
}

fn prefixed(text: &str) -> Result<(String, String), &'static str> {
    let (prefix, namespace) = text.split_once('=').ok_or("write it as in research=user/42")?;
    Ok((prefix.to_owned(), namespace.to_owned()))
}
