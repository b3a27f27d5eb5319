//! What to run, and what came of it.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;

use super::site::Site;
use crate::model::{Error, Record, limits};

/// A command to run. Its fields are public for backends and middleware to read and change.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Command {
    /// The program and its arguments, which no shell interprets.
    pub words: Vec<String>,
    /// The directory to start in, as a path in the workspace. By default, the root.
    pub cwd: Option<String>,
    /// Environment variables, beside the few that the backend sets.
    pub env: BTreeMap<String, String>,
    /// What it reads.
    pub stdin: Input,
    /// How long it may take, a wait for its turn included. The backend's own limit holds too.
    pub timeout: Option<Duration>,
    /// How much of each output stream is kept. The backend's own limit holds too.
    pub max_output_bytes: Option<u64>,
    /// Whether it writes straight to this process's stdout and stderr, and nothing is kept.
    pub inherit_output: bool,
    pub(crate) site: Site,
}

/// A command's standard input.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Input {
    /// Nothing.
    #[default]
    Empty,
    /// These bytes.
    Bytes(Bytes),
    /// This process's own.
    Inherit,
}

impl Command {
    /// A program and its arguments.
    pub fn new(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            words: words.into_iter().map(Into::into).collect(),
            cwd: None,
            env: BTreeMap::new(),
            stdin: Input::Empty,
            timeout: None,
            max_output_bytes: None,
            inherit_output: false,
            site: Site::default(),
        }
    }

    /// A script for `bash -c`.
    pub fn shell(script: impl Into<String>) -> Self {
        Self::new(["bash".to_owned(), "-c".to_owned(), script.into()])
    }

    /// Starts in this directory of the workspace.
    pub fn cwd(self, path: impl Into<String>) -> Self {
        Self { cwd: Some(path.into()), ..self }
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Gives it these bytes to read.
    pub fn stdin(self, bytes: impl Into<Bytes>) -> Self {
        Self { stdin: Input::Bytes(bytes.into()), ..self }
    }

    /// Ends it, with all that it started, after this long.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Sends stderr into stdout, as on a terminal. If that is cut, its start and its end are kept.
    pub(crate) fn interleaved(mut self) -> Self {
        self.site.interleaved = true;
        self
    }

    /// The command as a user would type it, cut to the length that a step keeps.
    pub(crate) fn line(&self) -> String {
        let words: Vec<_> = self.words.iter().map(String::as_str).collect();
        let mut line = match words[..] {
            ["bash", "-c", script] => script.to_owned(),
            // Only a NUL cannot be quoted, and a command with one does not start.
            _ => shlex::try_join(words).unwrap_or_default(),
        };
        if limits::MESSAGE.check(line.len()).is_err() {
            line.truncate(line.floor_char_boundary(limits::MESSAGE.most as usize - '…'.len_utf8()));
            line.push('…');
        }
        line
    }
}

/// How a command ended. A backend fills in what it knows, starting from the default.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommandOutput {
    /// Its exit code, unless a signal ended it.
    pub exit_code: Option<i32>,
    /// The signal that ended it.
    pub signal: Option<i32>,
    /// What it wrote to stdout.
    pub stdout: Bytes,
    /// What it wrote to stderr.
    pub stderr: Bytes,
    /// Whether `stdout` was cut at the limit.
    pub stdout_truncated: bool,
    /// Whether `stderr` was cut at the limit.
    pub stderr_truncated: bool,
    /// Whether it was ended for taking too long.
    pub timed_out: bool,
    /// Whether it was ended because the call was cancelled.
    pub aborted: bool,
    /// How long it ran.
    pub duration: Duration,
    /// The step that holds its changes, if it made any.
    pub record: Option<Record>,
    /// The step, made before it ran, that holds the changes of an earlier command whose process died.
    pub recovered: Option<Record>,
    /// For each path that someone else changed too, in a way that cannot be merged: where the
    /// command's version is, or `None` if the command deleted it. The path keeps the other's.
    pub conflicts: BTreeMap<String, Option<String>>,
    /// What it left that a workspace cannot hold, such as a socket.
    pub skipped: Vec<crate::Skipped>,
    /// Why its changes were discarded, if a policy or a quota refused them or the disk was full.
    pub refused: Option<Error>,
    /// The files that it could not be shown, because their content is damaged. They stay as they are.
    pub damaged: Vec<String>,
    /// Anything else that its caller must be told, such as why it was ended.
    pub notes: Vec<String>,
}

impl CommandOutput {
    /// Whether it exited with 0 in time, and its changes were accepted.
    pub fn success(&self) -> bool {
        self.exit_code == Some(0) && !self.timed_out && !self.aborted && self.refused.is_none()
    }

    /// Takes in what was left out of its step, apart from what is meant to be.
    pub(super) fn note_skipped(&mut self, skipped: &[crate::Skipped]) {
        use crate::SkipReason::{Excluded, Git, Rebuildable};
        let is_news = |it: &&crate::Skipped| !matches!(it.reason, Rebuildable | Excluded | Git);
        self.skipped = skipped.iter().filter(is_news).cloned().collect();
    }

    /// What a person or a model must be told about its changes to files, one remark a line.
    pub fn remarks(&self) -> Vec<String> {
        use crate::model::quoted;
        const LISTED: usize = 20;
        let recovered = self.recovered.iter().map(|Record { seq, .. }| {
            format!("an earlier command was cut off; its changes to files were recorded first, as step {seq}")
        });
        let refused = self
            .refused
            .iter()
            .map(|why| format!("all of the command's changes to files were discarded: {why}"));
        let conflicts = self.conflicts.iter().map(|(path, saved)| match saved {
            Some(saved) => format!(
                "{} was changed meanwhile; the command's version is {}",
                quoted(path),
                quoted(saved)
            ),
            None => format!("{} was changed meanwhile, so it was not deleted", quoted(path)),
        });
        let skipped = self.skipped.iter().map(|skipped| {
            format!("{} was not recorded: {}", quoted(&skipped.path), skipped.reason)
        });
        let damaged = self.damaged.iter().map(|path| {
            format!(
                "{} is damaged, so the command did not see it; run `cairn verify`",
                quoted(path)
            )
        });
        let about_the_step = self.notes.iter().cloned().chain(recovered).chain(refused);
        let mut remarks: Vec<_> =
            about_the_step.chain(damaged).chain(conflicts).chain(skipped).collect();
        if remarks.len() > LISTED {
            let more = remarks.split_off(LISTED).len();
            remarks.push(format!("and {more} more"));
        }
        remarks
    }
}
