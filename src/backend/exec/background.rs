//! The handle to a background process.

use std::io::{self, PipeWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::CommandOutput;
use super::live::{Live, OutputPiece, OutputPosition, Progress, Stream};
use super::view::View;
use crate::Workspace;
use crate::backend::{CancellationToken, Context};
use crate::model::{Error, ErrorKind, Result, random_id};

/// How long a write waits for a process that does not read its input.
const INPUT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_STEPS: usize = 1000;
const MAX_REMARKS: usize = 50;

/// A command that runs beside others, as a development server does. Clones share it.
///
/// It runs on when its handles are dropped. See [`Shell::spawn`](super::Shell::spawn).
#[derive(Clone)]
pub struct Process(Arc<Shared>);

struct Shared {
    info: watch::Sender<ProcessInfo>,
    live: Live,
    stdin: tokio::sync::Mutex<Option<PipeWriter>>,
    kill: CancellationToken,
    /// Present until its last changes are recorded.
    recording: Mutex<Option<Recording>>,
    /// Cancelled when its task has ended.
    released: CancellationToken,
    reported: Mutex<Reported>,
}

/// Where a process's changes appear, and how they are committed.
#[derive(Clone)]
pub(super) struct Recording {
    pub directory: PathBuf,
    /// The view whose working directory that is. `None` for a tracked folder itself.
    pub view: Option<View>,
    pub writer: Workspace,
    pub context: Context,
}

/// The tool that started a process, and how much of it that tool has shown to its model.
#[derive(Default)]
pub(crate) struct Reported {
    pub tool: Option<String>,
    pub output: OutputPosition,
    pub last_step: u64,
    pub remarks: usize,
}

/// How a background process stands.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ProcessInfo {
    /// Its name among the namespace's processes. It is not the system's process id.
    pub id: String,
    /// Its command line.
    pub command: String,
    /// Who started it.
    pub actor: Option<String>,
    /// Whether it has yet to end.
    pub running: bool,
    /// Its exit code, once it has ended, unless a signal ended it.
    pub exit_code: Option<i32>,
    /// The signal that ended it.
    pub signal: Option<i32>,
    /// Whether it was ended for taking too long.
    pub timed_out: bool,
    /// Whether Cairn ended it on request.
    pub killed: bool,
    /// The newest 1,000 steps that hold its changes, oldest first.
    pub steps: Vec<u64>,
    /// Conflicts, refusals and what could not be recorded, for a person or a model.
    pub remarks: Vec<String>,
}

/// What a background process has written since some position.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProcessOutput {
    /// How it stood before these were read. If it had ended, they are the last.
    pub info: ProcessInfo,
    /// From stdout.
    pub stdout: OutputPiece,
    /// From stderr.
    pub stderr: OutputPiece,
}

impl ProcessOutput {
    /// Where to go on reading.
    pub fn next(&self) -> OutputPosition {
        OutputPosition { stdout: self.stdout.next, stderr: self.stderr.next }
    }
}

impl Process {
    /// Its name among the namespace's processes.
    pub fn id(&self) -> String {
        self.0.info.borrow().id.clone()
    }

    /// How it stands now.
    pub fn info(&self) -> ProcessInfo {
        self.0.info.borrow().clone()
    }

    /// Its output since `from`, without waiting. The last MiB of each stream is kept.
    pub fn read(&self, from: OutputPosition) -> ProcessOutput {
        let (info, progress) = (self.info(), self.0.live.progress());
        let Progress { stdout, stderr, .. } = &*progress.borrow();
        let is_whole = !info.running;
        let (stdout, stderr) =
            (stdout.since(from.stdout, is_whole), stderr.since(from.stderr, is_whole));
        ProcessOutput { info, stdout, stderr }
    }

    /// Waits until there is output after `from`, or the process has ended.
    pub async fn wait_for_output(&self, from: OutputPosition) {
        let mut progress = self.0.live.progress();
        let has_more = |now: &Progress| {
            now.stdout.end(false) > from.stdout || now.stderr.end(false) > from.stderr
        };
        tokio::select! {
            _ = async { progress.wait_for(has_more).await.is_ok() } => {}
            _ = self.wait() => {}
        }
    }

    /// Waits until it has ended. Its changes are recorded by then, unless another command is using
    /// the working directory: then they are when that one ends.
    pub async fn wait(&self) -> ProcessInfo {
        let _ = self.0.info.subscribe().wait_for(|info| !info.running).await.is_ok();
        self.info()
    }

    /// Ends it, with all that it started, and [waits](Self::wait). One that has ended is no error.
    pub async fn kill(&self) -> ProcessInfo {
        self.0.kill.cancel();
        self.wait().await
    }

    /// Adds `bytes` to its standard input. Fails if it takes none of them for 10 seconds.
    pub async fn write(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        // What it does with the input must see the edits that came before.
        self.sync(false).await?;
        let closed =
            || Error::new(ErrorKind::Conflict, "the process has ended, or its input is closed");
        let mut stdin = self.0.stdin.lock().await;
        let pipe = stdin.as_mut().ok_or_else(closed)?;
        let (bytes, mut written, mut last_taken) = (bytes.as_ref(), 0, Instant::now());
        while written < bytes.len() {
            match pipe.write(&bytes[written..]) {
                Ok(taken) => (written, last_taken) = (written + taken, Instant::now()),
                Err(e) if e.kind() == io::ErrorKind::BrokenPipe => return Err(closed()),
                Err(e) if e.kind() != io::ErrorKind::WouldBlock => {
                    return Err(Error::io("write to the process", &e));
                }
                Err(_) if last_taken.elapsed() > INPUT_TIMEOUT => {
                    let total = bytes.len();
                    let message =
                        format!("the process took {written} of {total} bytes, and stopped reading");
                    return Err(
                        Error::new(ErrorKind::Cancelled, message).with_hint("send the rest later")
                    );
                }
                Err(_) => tokio::time::sleep(Duration::from_millis(2)).await,
            }
        }
        Ok(())
    }

    /// Closes its standard input, so that a program which reads to the end can finish.
    pub async fn close_input(&self) {
        *self.0.stdin.lock().await = None;
    }
}

/// For those who run it and record its changes.
impl Process {
    pub(super) fn new(command: String, recording: Recording) -> Result<Self> {
        let (live, stdin) = Live::new().map_err(|e| Error::io("start the command", &e))?;
        let id = format!("{:08x}", random_id()? >> 32);
        let actor = recording.writer.author().actor.as_deref().map(str::to_owned);
        let info = ProcessInfo { id, command, actor, running: true, ..ProcessInfo::default() };
        Ok(Self(Arc::new(Shared {
            info: watch::Sender::new(info),
            live,
            stdin: Some(stdin).into(),
            kill: CancellationToken::new(),
            recording: Mutex::new(Some(recording)),
            released: CancellationToken::new(),
            reported: Mutex::default(),
        })))
    }

    pub(crate) fn reported(&self) -> parking_lot::MutexGuard<'_, Reported> {
        self.0.reported.lock()
    }

    pub(super) fn live(&self) -> &Live {
        &self.0.live
    }

    pub(super) fn kill_token(&self) -> &CancellationToken {
        &self.0.kill
    }

    pub(super) fn recording(&self) -> Option<Recording> {
        self.0.recording.lock().clone()
    }

    /// Notes that what is found in its directory from now on is not its work.
    pub(super) fn stop_recording(&self) {
        *self.0.recording.lock() = None;
    }

    pub(super) fn is_recording(&self) -> bool {
        self.0.recording.lock().is_some()
    }

    /// Takes in the step and the remarks of one recording of its changes.
    pub(super) fn note(&self, recorded: &CommandOutput) {
        self.0.info.send_modify(|ProcessInfo { steps, remarks, .. }| {
            steps.extend(recorded.record.as_ref().map(|record| record.seq));
            steps.drain(..steps.len().saturating_sub(MAX_STEPS));
            for remark in recorded.remarks() {
                if remarks.len() < MAX_REMARKS && !remarks.contains(&remark) {
                    remarks.push(remark);
                }
            }
        });
    }

    pub(super) fn note_failure(&self, doing: &str, error: &Error) {
        self.note(&CommandOutput {
            notes: vec![format!("{doing}: {error}")],
            ..Default::default()
        });
    }

    pub(super) fn end(&self, output: &CommandOutput) {
        // A launcher from another crate gives its output only now.
        self.0.live.push(Stream::Stdout, &output.stdout);
        self.0.live.push(Stream::Stderr, &output.stderr);
        self.note(output);
        self.0.info.send_modify(|info| {
            (info.exit_code, info.signal) = (output.exit_code, output.signal);
            (info.timed_out, info.killed, info.running) = (output.timed_out, output.aborted, false);
        });
    }

    /// Lets go of the store and the pipes, once nothing more will be recorded.
    pub(super) fn release(&self) {
        self.0.info.send_modify(|info| info.running = false);
        drop(self.0.live.take_stdin());
        if let Ok(mut stdin) = self.0.stdin.try_lock() {
            *stdin = None;
        }
        self.stop_recording();
        self.0.released.cancel();
    }

    pub(super) async fn released(&self) {
        self.0.released.cancelled().await;
    }
}

impl std::fmt::Debug for Process {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Process").field(&self.info()).finish()
    }
}
