//! Starts background processes, and keeps their directory and their namespace in step.
//!
//! A process does not hold its checkout, so other commands run beside it. The checkout stays marked
//! as running under the process's name. Whoever takes it next, in any program and after a crash too,
//! therefore records the process's changes first.

use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::background::{Process, Recording};
use super::real_folder::RealFolder;
use super::recorder::Recorder;
use super::{Command, CommandOutput, Input, Shell, registry};
use crate::backend::Context;
use crate::model::{Error, ErrorKind, Result};
use crate::workspace::blocking;
use crate::workspace::workdirs::CheckoutLock;

/// How often a running process's changes are recorded. A log file would make a step each time.
const RECORD_INTERVAL: Duration = Duration::from_secs(10);
/// How soon to try again while another command has the checkout.
const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// How long a caller waits for the checkout, before it leaves the work to whoever has that.
const BRIEF_WAIT: Duration = Duration::from_secs(2);
/// A launcher from another crate never reports a start, so it is taken on trust after this long.
const START_TIMEOUT: Duration = Duration::from_secs(10);
const SAVED_AS_OUTSIDE: &str = "what it writes in this folder cannot be told from a person's edits, \
    so it is saved as the work of `outside`";

impl Shell {
    /// Starts `command` in the background, and returns once it runs.
    ///
    /// Other commands run beside it in the same directory, and edits to the workspace reach it. Its
    /// changes are recorded every 10 seconds, before each command, and when it ends. It belongs to
    /// this program, and ends with it: see [`end_processes`](super::end_processes).
    ///
    /// ```
    /// use std::sync::Arc;
    ///
    /// use cairnfs::backend::{Command, Context, Host, OutputPosition, Shell};
    ///
    /// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
    /// # let files = cairnfs::Store::memory().workspace("thread:1")?;
    /// let shell = Shell::new(files.clone(), Arc::new(Host::new()));
    /// let process = shell.spawn(Command::new(["tee", "copy"]), &Context::new()).await?;
    /// process.write("hi").await?;
    /// process.close_input().await;
    /// assert_eq!(process.wait().await.steps, [1]);
    /// assert_eq!(process.read(OutputPosition::default()).stdout.bytes, "hi");
    /// # Ok(()) }
    /// ```
    pub async fn spawn(&self, mut command: Command, context: &Context) -> Result<Process> {
        if command.stdin != Input::Empty
            || command.inherit_output
            || command.max_output_bytes.is_some()
        {
            return Err(Error::invalid("a background process has streams of its own").with_hint(
                "leave out stdin and the output's settings, and write to it once it runs",
            ));
        }
        let own_context = context.detached();
        let writer = self.writer_for(&mut command, &own_context)?;
        context.check_cancelled()?;
        let open = || Recorder::try_open(&writer, &self.view);
        let recorder = self.wait_for_turn(open, &mut command, context).await?;
        let mut earlier = recorder.record_leftovers(&writer, context).await?;
        writer.sync_folder().await?;
        let (directory, view) = match RealFolder::of(&writer, &self.view).await? {
            Some(folder) => {
                folder.describe(&writer, &mut command.site, true).await?;
                earlier.notes.push(SAVED_AS_OUTSIDE.into());
                (folder.root, None)
            }
            None => {
                earlier.damaged =
                    recorder.prepare(&self.workspace.snapshot().await?, &writer).await?;
                (recorder.directory(), Some(self.view.clone()))
            }
        };
        command.site.home = Some(recorder.create_home().await?);

        let namespace_dir = writer.workdir_path()?;
        let recording = Recording { directory, view, writer, context: own_context };
        let process = Process::new(command.line(), recording.clone())?;
        process.note(&earlier);
        command.site.live = Some(process.live().clone());
        // From here on a task owns the process, so that it is released even if this call is dropped.
        let (failure, failed) = oneshot::channel();
        let (shell, owned) = (self.clone(), Releasing(process.clone()));
        tokio::spawn(async move {
            let process = owned.0.clone();
            let slot = blocking(move || registry::add(&namespace_dir, &process)).await;
            let ran = async { shell.attend(&owned.0, command, recording, slot?).await };
            if let Err(error) = ran.await {
                registry::remove(&owned.0);
                let _ = failure.send(error);
            }
        });
        let mut progress = process.live().progress();
        let started = async { progress.wait_for(|now| now.has_started).await.is_ok() };
        tokio::select! {
            biased;
            Ok(error) = failed => return Err(error),
            _ = tokio::time::timeout(START_TIMEOUT, started) => {}
            _ = process.wait() => {}
        }
        // Until now no other command could change what its sandbox was mounting.
        drop(recorder);
        Ok(process)
    }

    /// The namespace's background processes that this program started, oldest first. The newest 16
    /// that have ended are among them.
    pub async fn processes(&self) -> Result<Vec<Process>> {
        let namespace_dir = self.workspace.workdir_path()?;
        blocking(move || Ok(registry::list(&namespace_dir))).await
    }

    /// The one of [`processes`](Self::processes) that has this id.
    pub async fn process(&self, id: &str) -> Result<Process> {
        let found = self.processes().await?.into_iter().find(|process| process.id() == id);
        found.ok_or_else(|| registry::no_such_process(id))
    }

    /// Runs the process to its end. An error means that it did not start.
    async fn attend(
        &self,
        process: &Process,
        command: Command,
        recording: Recording,
        slot: CheckoutLock,
    ) -> Result<()> {
        let context = recording.context.clone().with_cancellation(process.kill_token().clone());
        let mut running = self.launcher.launch(&recording.directory, command, &context);
        let mut erasing = std::pin::pin!(slot.end_requested());
        let mut due = Instant::now() + RECORD_INTERVAL;
        let launched = loop {
            // The launch goes on while an exchange waits for the store, but none is cut off halfway.
            let exchange = recording.keep_in_step(process, &mut due);
            let mut exchange = std::pin::pin!(exchange);
            let next = tokio::select! {
                launched = &mut running => {
                    drop(exchange.await);
                    break launched;
                }
                next = &mut exchange => next,
            };
            tokio::select! {
                launched = &mut running => break launched,
                () = &mut erasing => {
                    process.kill_token().cancel();
                    let mut output = running.await.unwrap_or_default();
                    output.notes.push(super::shell::ENDED_FOR_ERASURE.into());
                    process.end(&output);
                    return Ok(());
                }
                () = next => {}
            }
        };
        let output = match launched {
            Err(error) if error.kind() == ErrorKind::Cancelled => {
                CommandOutput { aborted: true, ..CommandOutput::default() }
            }
            launched => launched?,
        };
        process.live().started();
        let (ended, mut unannounced) = (Instant::now(), Some(output));
        loop {
            let is_recorded = recording.record_last(process).await.unwrap_or_else(|error| {
                process.note_failure("its last changes are left for the next command", &error);
                true
            });
            if is_recorded || tokio::time::timeout(RETRY_INTERVAL, &mut erasing).await.is_ok() {
                break;
            }
            if let Some(output) = unannounced.take_if(|_| ended.elapsed() > BRIEF_WAIT) {
                process.end(&output);
            }
        }
        // Whoever sees it end may at once start another in its place.
        drop(slot);
        if let Some(output) = unannounced {
            process.end(&output);
        }
        Ok(())
    }
}

impl Process {
    /// Writes the workspace's changes out for it, after recording its own if `record` is set. While
    /// another command runs in its directory, that one does both when it ends.
    pub(crate) async fn sync(&self, record: bool) -> Result<()> {
        let began = Instant::now();
        while let Some(recording) = self.recording()
            && !recording.exchange(record).await?
            && began.elapsed() < BRIEF_WAIT
        {
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
        Ok(())
    }
}

impl Recording {
    /// Makes one exchange, and gives what to wait for before the next.
    async fn keep_in_step(&self, process: &Process, due: &mut Instant) -> BoxFuture<'static, ()> {
        let commits = self.writer.subscribe().await;
        let is_due = Instant::now() >= *due;
        let was_free = self.exchange(is_due).await.unwrap_or_else(|error| {
            process.note_failure("its files and the workspace are out of step", &error);
            true
        });
        if !was_free {
            return Box::pin(tokio::time::sleep(RETRY_INTERVAL));
        }
        if is_due {
            *due = Instant::now() + RECORD_INTERVAL;
        }
        match commits {
            Ok(commits) => Box::pin(tokio::time::timeout_at(*due, commits.notice()).map(drop)),
            Err(_) => Box::pin(tokio::time::sleep_until(*due)),
        }
    }

    /// Writes the namespace's changes out, after recording the directory's if `record` is set.
    /// False if another command has the checkout.
    async fn exchange(&self, record: bool) -> Result<bool> {
        let Some(view) = &self.view else {
            // Every write reaches a tracked folder by itself.
            return if record { self.writer.sync_folder().await.map(|_| true) } else { Ok(true) };
        };
        let Ok(recorder) = Recorder::try_open(&self.writer, view).await? else {
            return Ok(false);
        };
        if record {
            recorder.record_leftovers(&self.writer, &self.context).await?;
        }
        recorder.hand_back().await.map(|()| true)
    }

    /// False if another command has the checkout.
    async fn record_last(&self, process: &Process) -> Result<bool> {
        let Self { writer, context, view: Some(view), .. } = self else {
            return self.exchange(true).await;
        };
        let Ok(recorder) = Recorder::try_open(writer, view).await? else { return Ok(false) };
        // A command of another program may have taken the mark away.
        if !recorder.is_marked().await? {
            recorder.prepare(&writer.snapshot().await?, writer).await?;
        }
        let mut recorded = CommandOutput::default();
        recorder.record(writer, context, &mut recorded).await?;
        process.note(&recorded);
        process.stop_recording();
        recorder.hand_back().await.map(|()| true)
    }
}

/// Releases a process when its task ends, also if the runtime drops the task.
struct Releasing(Process);

impl Drop for Releasing {
    fn drop(&mut self) {
        self.0.release();
    }
}
