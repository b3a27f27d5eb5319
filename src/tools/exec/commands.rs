//! Where a toolset's commands run, and which may.

use std::fmt;
use std::sync::Arc;

use super::rules;
use crate::Workspace;
use crate::backend::{
    Bubblewrap, Command, ExecBackend, Launcher, Mount, SandboxPolicy, Shell, unsupported,
};
use crate::folder::PathFilter;
use crate::model::{Error, ErrorKind, FilePath, Result, limits::Limit, quoted};

/// Linux takes no longer argument.
pub(in crate::tools) const ARGUMENT: Limit =
    Limit::bytes("a command or one of its arguments", (128 << 10) - 1);

/// How a [`Toolset`](crate::tools::Toolset) runs commands.
#[derive(Clone, Default)]
#[must_use]
pub struct Commands {
    runner: Runner,
    unversioned: Vec<String>,
    allow: Vec<String>,
    deny: Vec<String>,
    default_limits: bool,
}

/// What a toolset's policy keeps from its commands.
#[derive(Default)]
pub(in crate::tools) struct Restrictions<'a> {
    pub mounts: &'a [Mount],
    /// The paths that may not be read.
    pub hidden: Vec<FilePath>,
    /// Whether a guardrail or a rule on paths may refuse a change.
    pub judges_changes: bool,
}

#[derive(Clone, Default)]
enum Runner {
    #[default]
    DefaultSandbox,
    Launcher(Arc<dyn Launcher>),
    Backend(Arc<dyn ExecBackend>),
}

impl Commands {
    /// Runs them on the toolset's workspace in a [`Bubblewrap`] sandbox with the default policy,
    /// each as one step that can be undone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts them through `launcher` instead, such as a sandbox with another policy.
    pub fn launcher(self, launcher: Arc<dyn Launcher>) -> Self {
        Self { runner: Runner::Launcher(launcher), ..self }
    }

    /// Hands them to `backend`, which must work on the toolset's files. Nothing then holds a
    /// command to mounts or guardrails, so a toolset that has any refuses this.
    pub fn backend(self, backend: Arc<dyn ExecBackend>) -> Self {
        Self { runner: Runner::Backend(backend), ..self }
    }

    /// See [`Shell::unversioned`].
    pub fn unversioned(mut self, path: impl Into<String>) -> Self {
        self.unversioned.push(path.into());
        self
    }

    /// Allows commands that start with these words, such as `git status`. Once there is such a
    /// rule, every command of a script needs one.
    pub fn allow(mut self, words: impl Into<String>) -> Self {
        self.allow.push(words.into());
        self
    }

    /// Refuses any script with a command that starts with these words, or that might.
    pub fn deny(mut self, words: impl Into<String>) -> Self {
        self.deny.push(words.into());
        self
    }

    /// Refuses settings that could not be enforced.
    pub(in crate::tools) fn check(
        &self,
        has_rules_on_files: bool,
        is_workspace: bool,
    ) -> Result<()> {
        if let Some(rule) = self.allow.iter().chain(&self.deny).find(|rule| !rules::is_rule(rule)) {
            return Err(Error::invalid(format!(
                "{} is not a command rule; write plain words, such as 'git status'",
                quoted(rule)
            )));
        }
        self.path_filter(&[])?;
        match self.runner {
            Runner::Backend(_) if has_rules_on_files || !self.unversioned.is_empty() => {
                Err(Error::invalid(
                    "mounts, guardrails and unversioned paths cannot be enforced on an exec backend; give a launcher",
                ))
            }
            Runner::DefaultSandbox | Runner::Launcher(_) if !is_workspace => Err(unsupported(
                "run commands; give `Commands::backend` an exec backend for its files",
            )),
            _ => Ok(()),
        }
    }

    /// Which paths the working directory of these commands has, under `mounts`.
    pub(in crate::tools) fn path_filter(&self, mounts: &[Mount]) -> Result<PathFilter> {
        let mut filter = PathFilter::default();
        filter.only = mounts.iter().map(|mount| mount.path.clone()).collect();
        self.unversioned.iter().try_for_each(|path| filter.unversion(path))?;
        Ok(filter)
    }

    pub(in crate::tools) fn check_rules(&self, command: &Command) -> Result<()> {
        let Self { allow, deny, .. } = self;
        command.words.iter().try_for_each(|word| ARGUMENT.check(word.len()))?;
        let refusal = match rules::ruling(command, allow, deny) {
            Some(false) => Some(format!(
                "it runs, or might run, something on the deny-list ({})",
                deny.join(", ")
            )),
            None if !allow.is_empty() => {
                Some(format!("not all that it runs is in the allow-list ({})", allow.join(", ")))
            }
            _ => None,
        };
        if let Some(refusal) = refusal {
            return Err(Error::new(
                ErrorKind::PermissionDenied,
                format!("the command is refused: {refusal}"),
            ));
        }
        Ok(())
    }

    #[cfg(feature = "cli")]
    pub(crate) fn unrestricted_shell(&self, workspace: Workspace) -> Result<Shell> {
        self.shell(Some(workspace), Restrictions::default())
    }

    /// Has the sandbox put its defaults in place of the limits that its policy leaves out.
    pub(in crate::tools) fn default_limits(self, default_limits: bool) -> Self {
        Self { default_limits, ..self }
    }

    /// Whether commands can reach the network, if that is known.
    pub(in crate::tools) fn has_network(&self) -> Option<bool> {
        match &self.runner {
            Runner::DefaultSandbox => Some(false),
            Runner::Launcher(launcher) => launcher.has_network(),
            Runner::Backend(_) => None,
        }
    }

    pub(in crate::tools) fn exec_backend(
        &self,
        workspace: Option<Workspace>,
        restrictions: Restrictions,
    ) -> Result<Arc<dyn ExecBackend>> {
        match &self.runner {
            Runner::Backend(backend) => Ok(backend.clone()),
            _ => Ok(Arc::new(self.shell(workspace, restrictions)?)),
        }
    }

    pub(in crate::tools) fn shell(
        &self,
        workspace: Option<Workspace>,
        Restrictions { mounts, hidden, judges_changes }: Restrictions,
    ) -> Result<Shell> {
        let launcher: Arc<dyn Launcher> = match &self.runner {
            Runner::Backend(_) => return Err(unsupported("run background processes")),
            Runner::Launcher(launcher) => launcher.clone(),
            Runner::DefaultSandbox => Arc::new(Bubblewrap::new(SandboxPolicy::new())?),
        };
        let workspace = workspace.ok_or_else(|| unsupported("run commands"))?;
        let shell = Shell::new(workspace, launcher).default_limits(self.default_limits);
        let shell = shell.within(mounts)?.on_a_copy(judges_changes);
        self.unversioned
            .iter()
            .try_fold(shell, |shell, path| shell.unversioned(path))?
            .hiding(hidden)
    }
}

impl fmt::Debug for Commands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Commands")
            .field("allow", &self.allow)
            .field("deny", &self.deny)
            .finish_non_exhaustive()
    }
}
