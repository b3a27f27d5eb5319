//! Commands with no isolation.

use std::path::{Path, PathBuf};

use super::process::{self, Containment, Launch, SYSTEM_PATH};
use super::system::LOCALE;
use super::{Command, CommandOutput, ExecBackend, Launcher};
use crate::backend::{Context, async_trait};
use crate::model::Result;

/// Starts commands on the host, **with all the rights of this process**.
///
/// Of this process's environment they get `PATH` and `HOME` alone. A daemon, which leaves both its
/// session and its parent, is not found and outlives the command.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Host;

impl Host {
    /// Chooses to run commands without a sandbox.
    #[expect(clippy::new_without_default, reason = "no isolation must never be a default")]
    pub fn new() -> Self {
        Self
    }
}

#[async_trait]
impl Launcher for Host {
    async fn launch(
        &self,
        directory: &Path,
        command: Command,
        context: &Context,
    ) -> Result<CommandOutput> {
        process::run(directory, command, context, |command, root, start| {
            let mut launch = Launch::through_shell(&command.words);
            let process = launch.process.current_dir(root.join(start));
            process.envs([("PATH", SYSTEM_PATH), ("LANG", LOCALE)]);
            process.envs(["PATH", "HOME"].iter().filter_map(|n| Some((n, std::env::var_os(n)?))));
            process.envs(&command.env);
            if command.site.live.is_some() {
                launch.containment = Containment::Watchdog;
            }
            Ok(launch)
        })
        .await
    }

    fn has_network(&self) -> Option<bool> {
        Some(true)
    }
}

/// Runs commands in a real directory, as [`Host`] does. Nothing is recorded or can be undone.
#[derive(Debug, Clone)]
pub struct LocalExec {
    directory: PathBuf,
}

impl LocalExec {
    /// Runs commands with `directory` as the workspace's root.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into() }
    }
}

#[async_trait]
impl ExecBackend for LocalExec {
    async fn run(&self, command: Command, context: &Context) -> Result<CommandOutput> {
        Host::new().launch(&self.directory, command, context).await
    }
}
