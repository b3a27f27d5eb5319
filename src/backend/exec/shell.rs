//! Commands on a workspace's files, each recorded as one step.

use std::sync::Arc;
use std::time::Duration;

use super::{Command, CommandOutput, ExecBackend, Launcher};
use crate::Workspace;
use crate::backend::workspace::writer;
use crate::backend::{Context, Mount, async_trait};
use crate::folder::{Checkout, Effects, PathFilter};
use crate::model::{Error, ErrorKind, FilePath, Operation, Result};
use crate::workspace::{Author, CommitOptions, Draft, blocking};

/// Runs commands on a [`Workspace`]'s files, and records all that each one changes as one step
/// that can be undone, whether or not it succeeds.
///
/// The files are kept in a real directory between commands, and only what differs is written or
/// read. Commands in one namespace take turns. Edits made while one runs are merged with its changes.
///
/// ```
/// use std::sync::Arc;
///
/// use cairnfs::backend::{Command, Context, ExecBackend, Host, Shell};
///
/// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
/// # let files = cairnfs::Store::memory().workspace("thread:1")?;
/// // `Bubblewrap` in place of `Host` runs it in a sandbox.
/// let shell = Shell::new(files.clone(), Arc::new(Host::new()));
/// shell.run(Command::shell("echo hi > a; cp a b"), &Context::new()).await?;
/// assert_eq!(files.undo().await?.changes.len(), 2);
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Shell {
    workspace: Workspace,
    launcher: Arc<dyn Launcher>,
    filter: PathFilter,
}

impl Shell {
    /// Runs commands on `workspace` through `launcher`.
    pub fn new(workspace: Workspace, launcher: Arc<dyn Launcher>) -> Self {
        Self { workspace, launcher, filter: PathFilter::default() }
    }

    /// Keeps a path out of history: it stays in the working directory from one command to the
    /// next. A bare name such as `node_modules` counts at any depth, and `/build/out` only there.
    pub fn unversioned(mut self, path: &str) -> Result<Self> {
        self.filter.unversion(path)?;
        Ok(self)
    }

    /// Shows commands only the files in `mounts`, if there are any.
    pub(crate) fn within(mut self, mounts: &[Mount]) -> Result<Self> {
        if let Some(mount) = mounts.iter().find(|mount| mount.source.is_some()) {
            let message =
                format!("commands cannot run while {} is mounted from another backend", mount.path);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        self.filter.only = mounts.iter().map(|mount| mount.path.clone()).collect();
        Ok(self)
    }

    async fn wait_for_checkout(&self, context: &Context) -> Result<Checkout> {
        loop {
            context.check_cancelled()?;
            let (workspace, filter) = (self.workspace.clone(), self.filter.clone());
            if let Some(checkout) = blocking(move || Checkout::try_open(&workspace, filter)).await?
            {
                return Ok(checkout);
            }
            // A lock between processes cannot be waited for and cancelled too.
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    async fn run_recorded(
        self,
        writer: Workspace,
        command: Command,
        context: Context,
    ) -> Result<CommandOutput> {
        let mut checkout = self.wait_for_checkout(&context).await?;
        // A repeat of a request waits here for the first, and must not run after it.
        if let Some(preconditions) = &context.commit_options().preconditions {
            writer.check_preconditions(preconditions).await?;
        }
        let mut earlier = CommandOutput::default();
        if let Some(author) = checkout.interrupted() {
            // The process that ran the last command ended before it could record anything. Its
            // policy went with it, so this call's has to do.
            let writer = writer.on_behalf_of(author);
            checkout = record(&writer, checkout, &context, &mut earlier).await?;
        }
        let files = self.workspace.snapshot().await?;
        let author = writer.author().clone();
        let checkout = files.view(move |snapshot| checkout.update(snapshot, &author)).await?;
        let launched = self.launcher.launch(&checkout.directory(), command, &context).await;
        let (mut output, failure) =
            launched.map_or_else(|e| (CommandOutput::default(), Some(e)), |output| (output, None));
        output.recovered = earlier.record;
        let checkout = record(&writer, checkout, &context, &mut output).await?;
        output.conflicts.extend(earlier.conflicts);
        blocking(move || checkout.finish()).await?;
        match failure {
            Some(failure) if output.recovered.is_some() => {
                let remarks = output.remarks().join("; ");
                Err(failure.suffixed(&format!("; {remarks}")))
            }
            failure => failure.map_or(Ok(output), Err),
        }
    }
}

/// Commits what has changed in `checkout`, and says in `output` how that went.
async fn record(
    writer: &Workspace,
    checkout: Checkout,
    context: &Context,
    output: &mut CommandOutput,
) -> Result<Checkout> {
    let files = writer.clone();
    let (mut checkout, effects) = blocking(move || checkout.effects(&files)).await?;
    output.skipped.clone_from(&effects.skipped);
    let effects = Arc::new(effects);
    while !effects.is_empty() {
        let (own, exit_code) = (effects.clone(), output.exit_code);
        let apply = move |draft: &mut Draft| {
            draft.details.exit_code = exit_code;
            Effects::apply(&own, draft)
        };
        let refusal = match writer.mutate(Operation::Exec, apply).await {
            Ok((conflicts, record)) => {
                checkout.committed(record.as_ref().filter(|_| conflicts.is_empty()));
                (output.conflicts, output.record) = (conflicts, record);
                break;
            }
            // The changes stay in the directory, and the next command records them.
            Err(error) if error.is_storage_failure() => return Err(error),
            Err(error) => error,
        };
        output.refused = match context.appeal().await {
            Ok(true) => continue,
            Ok(false) => Some(refusal),
            Err(denied) => Some(denied),
        };
        checkout.committed(None);
        break;
    }
    Ok(checkout)
}

#[async_trait]
impl ExecBackend for Shell {
    async fn run(&self, mut command: Command, context: &Context) -> Result<CommandOutput> {
        let author = Author { command: Some(command.line().into()), ..Author::default() };
        let options = CommitOptions { author, ..CommitOptions::default() };
        let writer = writer(&self.workspace, context)?.with_options(options);
        writer.check_live("run a command")?;
        let cwd = context.resolve(command.cwd.as_deref().unwrap_or("."))?;
        command.cwd = Some(FilePath::parse(&cwd)?.as_str().to_owned());
        // If the caller goes away the command is ended, and what it did is still recorded.
        let cancellation = context.cancellation().child_token();
        let _cancel_on_drop = cancellation.clone().drop_guard();
        let task = self.clone().run_recorded(
            writer,
            command,
            context.clone().with_cancellation(cancellation),
        );
        tokio::spawn(task).await.map_err(|e| {
            Error::new(ErrorKind::Cancelled, format!("the command's task ended: {e}"))
        })?
    }
}

impl std::fmt::Debug for Shell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Shell").field("workspace", &self.workspace).finish_non_exhaustive()
    }
}
