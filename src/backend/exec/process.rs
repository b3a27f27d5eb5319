//! Runs one process to its end: its input, its output and its time.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{self, Child, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use bytes::Bytes;
use cap_std::fs::Dir;
use parking_lot::Mutex;
use rustix::process::{Pid, WaitId, WaitIdOptions};
use tokio::sync::oneshot;

use super::descriptors::{Descriptors, StartSignal};
use super::{Command, CommandOutput, Input, process_tree};
use crate::backend::{CancellationToken, Context};
use crate::model::{Error, FilePath, Result, quoted};

/// How much of each output stream is captured, unless a policy says otherwise.
pub(crate) const DEFAULT_MAX_OUTPUT_BYTES: u64 = 16 << 20;
/// The search path where the host's does not apply.
pub(crate) const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// How soon a timeout or a cancellation is noticed. An exit is noticed at once.
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How long to wait for a stream that a detached process on the host keeps open.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

type StartError = fn(&CommandOutput) -> Error;

/// A process as a launcher has prepared it, with the launcher's own limits.
pub(crate) struct Launch {
    pub process: process::Command,
    pub timeout: Option<Duration>,
    pub max_output_bytes: u64,
    /// Whether the kernel has ended all that it started by the time it exits.
    pub contained: bool,
    pub descriptors: Descriptors,
    /// How it shows that it started, and the error to make of its output if it did not.
    pub start: Option<(StartSignal, StartError)>,
}

/// Runs the process that `prepare` builds from the command, the real path of `directory`, and the
/// relative path to start in. Dropping the future ends the process.
pub(crate) async fn run(
    directory: &Path,
    command: Command,
    context: &Context,
    prepare: impl FnOnce(&Command, &Path, &Path) -> Result<Launch> + Send + 'static,
) -> Result<CommandOutput> {
    context.check_cancelled()?;
    check_words(&command.words)?;
    check_env(&command.env)?;
    let cwd = FilePath::parse(&context.resolve(command.cwd.as_deref().unwrap_or("."))?)?;
    let directory = directory.to_owned();
    let cancellation = context.cancellation().child_token();
    on_own_thread(cancellation.clone(), move || {
        let (root, start) = locate(&directory, &cwd)
            .map_err(|e| Error::io(format_args!("start in {}", quoted(cwd.as_str())), &e))?;
        let launch = prepare(&command, &root, &start)?;
        launch.run(&command, &cancellation)
    })
    .await
}

/// Runs `job` on a new thread. Tokio's blocking threads are few, and every storage call needs one.
///
/// Dropping the future cancels `cancellation` and waits the moment that `job` takes to notice, so
/// that a program which is shutting down leaves no command behind.
async fn on_own_thread(
    cancellation: CancellationToken,
    job: impl FnOnce() -> Result<CommandOutput> + Send + 'static,
) -> Result<CommandOutput> {
    struct EndOnDrop(CancellationToken, Option<JoinHandle<()>>);
    impl Drop for EndOnDrop {
        fn drop(&mut self) {
            self.0.cancel();
            let _ = self.1.take().map(JoinHandle::join);
        }
    }
    let (sender, outcome) = oneshot::channel();
    let thread = in_background(move || drop(sender.send(job())));
    let thread = thread.map_err(|e| Error::io("start the command", &e))?;
    let _end_on_drop = EndOnDrop(cancellation, Some(thread));
    outcome.await.map_err(|e| Error::io("wait for the command", &io::Error::other(e)))?
}

/// Fails unless `cwd` is a directory inside `directory`, symlinks included.
fn locate(directory: &Path, cwd: &FilePath) -> io::Result<(PathBuf, PathBuf)> {
    let root = directory.canonicalize()?;
    let start = PathBuf::from(format!(".{}", cwd.as_str()));
    Dir::open_ambient_dir(&root, cap_std::ambient_authority())?.open_dir(&start)?;
    Ok((root, start))
}

fn check_words(words: &[String]) -> Result<()> {
    if words.first().is_none_or(String::is_empty) {
        return Err(Error::invalid("the command is empty; name a program to run"));
    }
    if words.iter().any(|word| word.contains('\0')) {
        return Err(Error::invalid("a command cannot hold a NUL character"));
    }
    Ok(())
}

pub(crate) fn check_env(env: &BTreeMap<String, String>) -> Result<()> {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    match env.iter().find(|(name, value)| !is_name(name) || value.contains('\0')) {
        Some((name, _)) => Err(Error::invalid(format!(
            "cannot set the variable {}: a name is letters, digits and _, and a value holds no NUL",
            quoted(name)
        ))),
        None => Ok(()),
    }
}

impl Launch {
    /// Blocks until it has ended. bubblewrap dies with the thread that started it, so this one
    /// both starts it and waits.
    pub fn run(
        mut self,
        command: &Command,
        cancellation: &CancellationToken,
    ) -> Result<CommandOutput> {
        let started = Instant::now();
        let mut child = self.spawn(command).map_err(|e| Error::io("start the command", &e))?;
        let leader = Pid::from_child(&child);
        let limit = command.max_output_bytes.unwrap_or(u64::MAX).min(self.max_output_bytes);
        let timeout = command.timeout.into_iter().chain(self.timeout).min();
        let mut output = CommandOutput::default();
        let (reading, drained) = mpsc::channel();
        let watched = (|| {
            let stdout = Capture::start(child.stdout.take(), limit, reading.clone())?;
            let stderr = Capture::start(child.stderr.take(), limit, reading)?;
            if let (Some(mut pipe), Input::Bytes(bytes)) =
                (child.stdin.take(), command.stdin.clone())
            {
                // A command need not read its input.
                in_background(move || drop(pipe.write_all(&bytes)))?;
            }
            let exited = watch_exit(leader)?;
            while exited.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                output.aborted = cancellation.is_cancelled();
                output.timed_out = timeout.is_some_and(|timeout| started.elapsed() >= timeout);
                if output.aborted || output.timed_out {
                    break;
                }
            }
            io::Result::Ok((stdout, stderr))
        })();
        if !self.contained || output.aborted || output.timed_out || watched.is_err() {
            process_tree::end(leader);
        }
        let (status, (stdout, stderr)) = (child.wait().and_then(|status| Ok((status, watched?))))
            .map_err(|e| Error::io("wait for the command", &e))?;
        output.duration = started.elapsed();
        (output.exit_code, output.signal) = (status.code(), status.signal());
        let _ = drained.recv_timeout(DRAIN_TIMEOUT);
        (output.stdout, output.stdout_truncated) = stdout.finish();
        (output.stderr, output.stderr_truncated) = stderr.finish();
        if let Some((start_signal, failure)) = self.start
            && !(output.aborted || output.timed_out || start_signal.was_sent())
        {
            return Err(failure(&output));
        }
        Ok(output)
    }

    #[allow(unsafe_code)]
    fn spawn(&mut self, command: &Command) -> io::Result<Child> {
        let stream = || if command.inherit_output { Stdio::inherit() } else { Stdio::piped() };
        self.process.stdout(stream()).stderr(stream()).stdin(match command.stdin {
            Input::Empty => Stdio::null(),
            Input::Bytes(_) => Stdio::piped(),
            Input::Inherit => Stdio::inherit(),
        });
        std::mem::take(&mut self.descriptors).hand_to(&mut self.process);
        // A session, since a mere process group would be stopped when it reads from a terminal.
        // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
        unsafe { self.process.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        self.process.spawn()
    }
}

/// A channel that closes when `leader` exits. It is left unreaped, so that its id stays its own.
fn watch_exit(leader: Pid) -> io::Result<mpsc::Receiver<()>> {
    let (running, exited) = mpsc::channel();
    in_background(move || {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let _ = rustix::io::retry_on_intr(|| rustix::process::waitid(WaitId::Pid(leader), options));
        drop(running);
    })?;
    Ok(exited)
}

fn in_background(job: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name("cairn-command".into()).spawn(job)
}

/// The start of a stream. The rest is read and dropped, so that the writer never blocks.
#[derive(Clone)]
struct Capture(Arc<Mutex<Captured>>);

#[derive(Default)]
struct Captured {
    bytes: Vec<u8>,
    room: usize,
    truncated: bool,
}

impl Capture {
    /// Drops `reading` at the stream's end.
    fn start(
        stream: Option<impl Read + Send + 'static>,
        limit: u64,
        reading: Sender<()>,
    ) -> io::Result<Self> {
        let room = usize::try_from(limit).unwrap_or(usize::MAX);
        let capture = Self(Arc::new(Mutex::new(Captured { room, ..Captured::default() })));
        if let Some(mut stream) = stream {
            let mut sink = capture.clone();
            in_background(move || {
                if io::copy(&mut stream, &mut sink).is_err() {
                    sink.0.lock().truncated = true;
                }
                drop(reading);
            })?;
        }
        Ok(capture)
    }

    fn finish(self) -> (Bytes, bool) {
        let captured = std::mem::take(&mut *self.0.lock());
        (captured.bytes.into(), captured.truncated)
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut captured = self.0.lock();
        let (taken, dropped) = bytes.split_at(bytes.len().min(captured.room));
        captured.bytes.extend_from_slice(taken);
        captured.room -= taken.len();
        captured.truncated |= !dropped.is_empty();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
