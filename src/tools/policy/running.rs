//! Applies a call's policy to the command that it runs.

use unicode_normalization::UnicodeNormalization;

use super::{Gate, Permission, Review};
use crate::Workspace;
use crate::backend::{Command, CommandOutput, Context, FilesystemBackend};
use crate::model::{FilePath, Result};
use crate::tools::exec::{Commands, Restrictions};

impl Review {
    /// Runs `command` if the rules and the approver let it.
    pub async fn execute(
        &self,
        commands: &Commands,
        workspace: Option<Workspace>,
        command: Command,
        context: &Context,
    ) -> Result<CommandOutput> {
        self.admit(commands, &command, context).await?;
        let restrictions = self.restrictions(workspace.as_ref(), context).await;
        commands.exec_backend(workspace, restrictions)?.run(command, context).await
    }

    /// Asks all that must be asked before `command` starts. From then on the call is never repeated.
    pub async fn admit(
        &self,
        commands: &Commands,
        command: &Command,
        context: &Context,
    ) -> Result<()> {
        commands.check_rules(command)?;
        self.permit(command, context).await?;
        self.approve_call(context).await?;
        self.state.lock().runs_command = true;
        Ok(())
    }

    /// What the policy keeps from a command on `workspace`.
    pub async fn restrictions(
        &self,
        workspace: Option<&Workspace>,
        context: &Context,
    ) -> Restrictions<'_> {
        let hidden = match &self.gate {
            Some(gate) => gate.hidden_from_commands(workspace, context).await,
            None => Vec::new(),
        };
        let judges_changes =
            !self.guardrails.is_empty() || self.gate.as_ref().is_some_and(Gate::limits_changes);
        Restrictions { mounts: &self.mounts, hidden, judges_changes }
    }
}

impl Gate {
    /// The paths of `workspace` that commands must not see.
    pub async fn hidden_from_commands(
        &self,
        workspace: Option<&Workspace>,
        context: &Context,
    ) -> Vec<FilePath> {
        let denied: Vec<_> = self.denied_paths(Permission::ReadFile).cloned().collect();
        let mut hidden = Vec::new();
        // A rule covers every spelling of a name, and a directory knows only the one that is stored.
        for path in denied {
            if let Some(files) = workspace
                && let Ok(stored) =
                    FilesystemBackend::real_path(files, path.as_str(), context).await
            {
                hidden.push(FilePath::from_key(&stored));
            }
            hidden.push(FilePath::from_key(&path.as_str().nfd().collect::<String>()));
            hidden.push(path);
        }
        hidden.sort_unstable();
        hidden.dedup();
        hidden
    }
}
