use std::path::Path;
use std::time::Duration;

use super::command::{Command, CommandOutput};
use crate::backend::{Context, async_trait};
use crate::model::Result;

/// Something that runs commands on some files.
#[async_trait]
pub trait ExecBackend: Send + Sync {
    /// Runs `command` to its end. A command that fails, times out or is cancelled gives its output
    /// so far; an error means that it could not be run.
    async fn run(&self, command: Command, context: &Context) -> Result<CommandOutput>;
}

/// Starts processes in a real directory: in a sandbox, or on the host. A [`Shell`](crate::backend::Shell) supplies the
/// directory.
#[async_trait]
pub trait Launcher: Send + Sync {
    /// Runs `command` with `directory` as the workspace's root. No process of it outlives the call.
    async fn launch(
        &self,
        directory: &Path,
        command: Command,
        context: &Context,
    ) -> Result<CommandOutput>;

    /// How long it lets any command take. A wait for the directory counts against that too.
    fn time_limit(&self) -> Option<Duration> {
        None
    }

    /// Whether its commands can reach the network, if it knows. Models are told.
    fn has_network(&self) -> Option<bool> {
        None
    }
}
