//! Commands on a workspace's files, each recorded as one step.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::real_folder::RealFolder;
use super::recorder::Recorder;
use super::view::View;
use super::{Command, CommandOutput, ExecBackend, Launcher};
use crate::Workspace;
use crate::backend::workspace::writer;
use crate::backend::{Context, Mount, async_trait};
use crate::model::{Error, ErrorKind, FilePath, Result};
use crate::workspace::workdirs::Locking;
use crate::workspace::{Author, CommitOptions};

/// A command with no time limit that waits longer than this for its turn says who is in the way.
const QUIET_WAIT: Duration = Duration::from_secs(5);
pub(super) const ENDED_FOR_ERASURE: &str =
    "the command was ended to make way for a purge or a deletion of the namespace";

/// Runs commands on a [`Workspace`]'s files, and records all that each one changes as one step
/// that can be undone, whether or not it succeeds.
///
/// The files are kept in a real directory between commands, and only what differs is written or
/// read. Commands in one namespace take turns. Edits made while one runs are merged with its changes.
/// If the namespace has a tracked folder, commands run there, unless some paths are unversioned.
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
    pub(super) workspace: Workspace,
    pub(super) launcher: Arc<dyn Launcher>,
    pub(super) view: View,
    default_limits: bool,
}

impl Shell {
    /// Runs commands on `workspace` through `launcher`.
    pub fn new(workspace: Workspace, launcher: Arc<dyn Launcher>) -> Self {
        Self { workspace, launcher, view: View::default(), default_limits: false }
    }

    /// Keeps a path out of history: it stays in the working directory from one command to the
    /// next. A bare name such as `node_modules` counts at any depth, and `/build/out` only there.
    pub fn unversioned(mut self, path: &str) -> Result<Self> {
        self.view.filter.unversion(path)?;
        self.view.needs_copy = true;
        Ok(self)
    }

    /// Shows commands only the files in `mounts`, if there are any.
    pub(crate) fn within(mut self, mounts: &[Mount]) -> Result<Self> {
        if let Some(mount) = mounts.iter().find(|mount| mount.source.is_some()) {
            let message =
                format!("commands cannot run while {} is mounted from another backend", mount.path);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        self.view.filter.only = mounts.iter().map(|mount| mount.path.clone()).collect();
        Ok(self.on_a_copy(!mounts.is_empty()))
    }

    /// Keeps the stored files at and under `paths` out of the commands' directory.
    pub(crate) fn hiding(mut self, paths: Vec<FilePath>) -> Result<Self> {
        if paths.iter().any(FilePath::is_root) {
            let message = "commands cannot run while the policy denies reading every file";
            return Err(Error::new(ErrorKind::PermissionDenied, message));
        }
        paths.iter().try_for_each(|path| self.view.filter.unversion(path.as_str()))?;
        self.view.needs_copy |= !paths.is_empty();
        self.view.hidden = paths;
        Ok(self)
    }

    /// With `needed`, keeps commands out of a tracked folder itself, so that their changes can be
    /// refused before they reach it.
    pub(crate) fn on_a_copy(mut self, needed: bool) -> Self {
        self.view.needs_copy |= needed;
        self
    }

    /// Has the sandbox put its defaults in place of the limits that its policy leaves out.
    pub(crate) fn default_limits(self, default_limits: bool) -> Self {
        Self { default_limits, ..self }
    }

    /// Completes `command`, and gives the handle that commits its changes.
    pub(super) fn writer_for(&self, command: &mut Command, context: &Context) -> Result<Workspace> {
        let author = Author { command: Some(command.line().into()), ..Author::default() };
        let options = CommitOptions { author, ..CommitOptions::default() };
        let writer = writer(&self.workspace, context)?.with_options(options);
        writer.check_live("run a command")?;
        let cwd = context.resolve(command.cwd.as_deref().unwrap_or("."))?;
        command.cwd = Some(FilePath::parse(&cwd)?.as_str().to_owned());
        command.site.default_limits = self.default_limits;
        Ok(writer)
    }

    /// Waits for the command's turn, and takes the wait off the time that the command has left.
    pub(super) async fn wait_for_turn<T, F: Future<Output = Result<Locking<T>>>>(
        &self,
        try_take: impl Fn() -> F,
        command: &mut Command,
        context: &Context,
    ) -> Result<T> {
        let limit = command.timeout.into_iter().chain(self.launcher.time_limit()).min();
        let (began, mut has_warned) = (Instant::now(), false);
        loop {
            context.check_cancelled()?;
            let holder = match try_take().await? {
                Ok(taken) => return Ok(taken),
                Err(holder) => holder,
            };
            if limit.is_none() && !has_warned && began.elapsed() > QUIET_WAIT {
                tracing::warn!("waiting for {holder}, which is using the working directory");
                has_warned = true;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
            command.timeout = limit.map(|limit| limit.saturating_sub(began.elapsed()));
            if command.timeout == Some(Duration::ZERO) {
                let message = format!(
                    "the command ran out of time before it could start: {holder} is using this \
                     namespace's working directory; try again, or if that is stopped, resume it \
                     or end it"
                );
                return Err(Error::new(ErrorKind::Cancelled, message));
            }
        }
    }

    /// Runs the command in its turn, and ends it if a purge or a deletion asks for that.
    async fn run_in_turn(
        self,
        writer: Workspace,
        mut command: Command,
        context: Context,
    ) -> Result<CommandOutput> {
        let open = || Recorder::try_open(&writer, &self.view);
        let recorder = self.wait_for_turn(open, &mut command, &context).await?;
        let end_requested = recorder.end_requested();
        let mut running = std::pin::pin!(self.run_recorded(recorder, &writer, command, &context));
        tokio::select! {
            output = &mut running => return output,
            () = end_requested => context.cancellation().cancel(),
        }
        let mut output = running.await?;
        if output.aborted {
            output.notes.push(ENDED_FOR_ERASURE.into());
        }
        Ok(output)
    }

    async fn run_recorded(
        &self,
        recorder: Recorder,
        writer: &Workspace,
        mut command: Command,
        context: &Context,
    ) -> Result<CommandOutput> {
        // A repeat of a request waits here for the first, and must not run after it.
        if let Some(preconditions) = &context.commit_options().preconditions {
            writer.check_preconditions(preconditions).await?;
        }
        let earlier = recorder.record_leftovers(writer, context).await?;
        // On a full disk the command still runs, with a temporary home, so that it can free space.
        command.site.home = recorder.create_home().await.ok();
        let (mut output, failure) = match RealFolder::of(writer, &self.view).await? {
            Some(folder) => {
                folder.describe(writer, &mut command.site, false).await?;
                folder.begin(writer).await?;
                let (mut output, failure) = self.launch(&folder.root, command, context).await;
                folder.record(writer, &mut output).await?;
                (output, failure)
            }
            None => self.run_on_copy(&recorder, writer, command, context).await?,
        };
        let was_interrupted = earlier.recovered.is_some() || !earlier.notes.is_empty();
        output.recovered = earlier.recovered;
        output.conflicts.extend(earlier.conflicts);
        output.notes.extend(earlier.notes);
        match failure {
            None => Ok(output),
            Some(failure) if was_interrupted => {
                let remarks = output.remarks().join("; ");
                Err(failure.suffixed(&format!("; {remarks}")))
            }
            Some(failure) => Err(failure),
        }
    }

    async fn run_on_copy(
        &self,
        recorder: &Recorder,
        writer: &Workspace,
        command: Command,
        context: &Context,
    ) -> Result<(CommandOutput, Option<Error>)> {
        writer.sync_folder().await?;
        // The handle keeps these files from collection until the changes are merged with them.
        let files = self.workspace.snapshot().await?;
        let damaged = recorder.prepare(&files, writer).await?;
        let (mut output, failure) = self.launch(&recorder.directory(), command, context).await;
        output.damaged = damaged;
        recorder.record(writer, context, &mut output).await?;
        if let Err(error) = recorder.hand_back().await {
            output.notes.push(format!("a background process sees older files: {error}"));
        }
        Ok((output, failure))
    }

    /// A launcher that fails may have changed files first, so there is an output to record anyway.
    async fn launch(
        &self,
        directory: &Path,
        command: Command,
        context: &Context,
    ) -> (CommandOutput, Option<Error>) {
        match self.launcher.launch(directory, command, context).await {
            Ok(output) => (output, None),
            Err(failure) => (CommandOutput::default(), Some(failure)),
        }
    }
}

#[async_trait]
impl ExecBackend for Shell {
    async fn run(&self, mut command: Command, context: &Context) -> Result<CommandOutput> {
        let writer = self.writer_for(&mut command, context)?;
        // If the caller goes away the command is ended, and what it did is still recorded.
        let cancellation = context.cancellation().child_token();
        let _cancel_on_drop = cancellation.clone().drop_guard();
        let task = self.clone().run_in_turn(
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
