//! Runs one process to its end: its input, its output and its time.

use std::any::Any;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{self, Child, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use cap_std::fs::Dir;
use rustix::process::{Pid, WaitId, WaitIdOptions};
use tokio::sync::oneshot;

use super::capture::Capture;
use super::descriptors::{Descriptors, StartSignal};
use super::live::{Live, Stream};
use super::process_tree::{self, Watchdog};
use super::{Command, CommandOutput, Input};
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

type StartError = Box<dyn FnOnce(&str) -> Error>;

/// What ends the processes that a command starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Containment {
    /// Cairn does, as far as it can find them, unless it is killed first.
    None,
    /// Likewise, and a [`Watchdog`] ends their process group if Cairn is killed.
    Watchdog,
    /// The kernel has ended them all by the time the command exits, or when Cairn dies.
    Kernel,
}

/// A process as a launcher has prepared it, with the launcher's own limits.
pub(crate) struct Launch {
    pub process: process::Command,
    pub timeout: Option<Duration>,
    pub max_output_bytes: u64,
    pub containment: Containment,
    pub descriptors: Descriptors,
    /// How it shows that it started, and the error to make of its output if it did not.
    pub start: Option<(StartSignal, StartError)>,
    /// What must last for as long as it runs, such as a temporary directory.
    pub held: Option<Box<dyn Any>>,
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
    /// A launch of `program`, with an empty environment and no limit but that on output.
    #[allow(unsafe_code)]
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut process = process::Command::new(program);
        process.env_clear();
        // A session, since a mere process group would be stopped when it reads from a terminal.
        // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
        unsafe { process.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        Self {
            process,
            timeout: None,
            max_output_bytes: DEFAULT_MAX_OUTPUT_BYTES,
            containment: Containment::None,
            descriptors: Descriptors::default(),
            start: None,
            held: None,
        }
    }

    /// A launch of `words` through a shell, so that a missing program gives 127.
    pub fn through_shell(words: &[String]) -> Self {
        let mut launch = Self::new("/bin/sh");
        launch.process.args(["-c", r#"exec "$@""#, "sh"]).args(words);
        launch
    }

    /// Blocks until it has ended. bubblewrap dies with the thread that started it, so this one
    /// both starts it and waits.
    pub fn run(
        mut self,
        command: &Command,
        cancellation: &CancellationToken,
    ) -> Result<CommandOutput> {
        let began = Instant::now();
        let limit = command.max_output_bytes.unwrap_or(u64::MAX).min(self.max_output_bytes);
        let [stdout, stderr] =
            [Stream::Stdout, Stream::Stderr].map(|it| Capture::new(it, limit, &command.site));
        let (reading, drained) = mpsc::channel();
        let mut child = (self.spawn(command, [stdout.clone(), stderr.clone()], reading))
            .map_err(|e| Error::io("start the command", &e))?;
        let leader = Pid::from_child(&child);
        let mut output = CommandOutput::default();
        let watched = self.watch(&mut child, command, cancellation, &mut output);
        let was_ended = output.aborted || output.timed_out;
        if self.containment != Containment::Kernel || was_ended || watched.is_err() {
            process_tree::end(leader);
        }
        // The watchdog must go before the leader is reaped, which frees its id for reuse.
        let watched = watched.map(drop);
        let status = (child.wait().and_then(|status| watched.map(|()| status)))
            .map_err(|e| Error::io("wait for the command", &e))?;
        output.duration = began.elapsed();
        (output.exit_code, output.signal) = (status.code(), status.signal());
        let _ = drained.recv_timeout(DRAIN_TIMEOUT);
        (output.stdout, output.stdout_truncated) = stdout.finish();
        (output.stderr, output.stderr_truncated) = stderr.finish();
        if let Some((mut start_signal, failure)) = self.start
            && !(was_ended || start_signal.was_sent())
        {
            return Err(failure(&last_words(command, &output)));
        }
        Ok(output)
    }

    /// Starts the process and the threads that fill `captures`, which drop `reading` at the end.
    fn spawn(
        &mut self,
        command: &Command,
        [stdout, stderr]: [Capture; 2],
        reading: Sender<()>,
    ) -> io::Result<Child> {
        let pipe_into = |capture: Capture| {
            let ((reader, writer), reading) = (io::pipe()?, reading.clone());
            in_background(move || {
                capture.read_from(reader);
                drop(reading);
            })?;
            io::Result::Ok(writer)
        };
        if !command.inherit_output {
            let out = pipe_into(stdout)?;
            let err = if command.site.interleaved { out.try_clone()? } else { pipe_into(stderr)? };
            self.process.stdout(out).stderr(err);
        }
        let live_stdin = command.site.live.as_ref().and_then(Live::take_stdin);
        self.process.stdin(match (live_stdin, &command.stdin) {
            (Some(pipe), _) => pipe.into(),
            (None, Input::Empty) => Stdio::null(),
            (None, Input::Bytes(_)) => Stdio::piped(),
            (None, Input::Inherit) => Stdio::inherit(),
        });
        std::mem::take(&mut self.descriptors).hand_to(&mut self.process);
        let child = self.process.spawn();
        // This closes our copies of the child's ends, without which no pipe would end.
        self.process.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        child
    }

    /// Waits until the process exits, or until `output` says why it must be ended.
    fn watch(
        &mut self,
        child: &mut Child,
        command: &Command,
        cancellation: &CancellationToken,
        output: &mut CommandOutput,
    ) -> io::Result<Option<Watchdog>> {
        let (began, leader) = (Instant::now(), Pid::from_child(child));
        let timeout = command.timeout.into_iter().chain(self.timeout).min();
        let watchdog = (self.containment == Containment::Watchdog).then(|| Watchdog::start(leader));
        let watchdog = watchdog.transpose()?;
        if let (Some(mut pipe), Input::Bytes(bytes)) = (child.stdin.take(), command.stdin.clone()) {
            // A command need not read its input.
            in_background(move || drop(pipe.write_all(&bytes)))?;
        }
        let exited = watch_exit(leader)?;
        let mut awaits_start = command.site.live.as_ref();
        while exited.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let signal = self.start.as_mut().map(|(signal, _)| signal);
            if let Some(live) = awaits_start.take_if(|_| signal.is_none_or(StartSignal::was_sent)) {
                live.started();
            }
            output.aborted = cancellation.is_cancelled();
            output.timed_out = timeout.is_some_and(|timeout| began.elapsed() >= timeout);
            if output.aborted || output.timed_out {
                break;
            }
        }
        Ok(watchdog)
    }
}

/// The end of what a command wrote to each stream, wherever that went. It says why one failed.
pub(crate) fn last_words(command: &Command, output: &CommandOutput) -> String {
    const LOOKED_AT: usize = 16 << 10;
    let streams = match command.site.live.as_ref().map(Live::progress) {
        Some(progress) => {
            let progress = progress.borrow();
            [&progress.stdout, &progress.stderr].map(|tail| tail.since(0, true).bytes)
        }
        None => [output.stdout.clone(), output.stderr.clone()],
    };
    let ends = streams.iter().map(|bytes| &bytes[bytes.len().saturating_sub(LOOKED_AT)..]);
    ends.map(String::from_utf8_lossy).collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// A channel that closes when `leader` exits. It is left unreaped, so that its id stays its own.
fn watch_exit(leader: Pid) -> io::Result<mpsc::Receiver<()>> {
    let (running, exited) = mpsc::channel();
    in_background(move || {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let wait = || rustix::process::waitid(WaitId::Pid(leader), options);
        // macOS also answers for a process that has only stopped.
        while matches!(rustix::io::retry_on_intr(wait), Ok(Some(it)) if it.stopped() || it.continued())
        {
            std::thread::sleep(POLL_INTERVAL);
        }
        drop(running);
    })?;
    Ok(exited)
}

fn in_background(job: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name("cairn-command".into()).spawn(job)
}
