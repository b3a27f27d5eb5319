//! Commands, for a program that is trusted with the files themselves.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::backend::Command;
use crate::server::http::admission::RequestClass;
use crate::server::http::app::runs_no_commands;
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::route::{IDEMPOTENCY_KEY, Route};
use crate::server::http::wire::Record;
use crate::server::tokens::Right;
use crate::tools::Action;
use crate::workspace::Outcome;

const OUTPUT_BYTES: u64 = 5 << 20;
const TIMEOUT_MS: u64 = 120_000;

pub(super) fn routes() -> Vec<Route> {
    let about = ("exec", "Run a command on the files, and record its changes as one step");
    let route =
        Route::post("exec", about, exec).needs(Right::Exec).common(&["actor", "turn", "message"]);
    vec![route.under_policy().headers(&[IDEMPOTENCY_KEY]).class(RequestClass::Slow)]
}

/// Give either `command` or `script`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ExecRequest {
    /// A program and its arguments.
    command: Option<Vec<String>>,
    /// A script for bash.
    script: Option<String>,
    /// A directory of the workspace. Default: the root.
    cwd: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    stdin: Option<String>,
    /// Default: 120000.
    timeout_ms: Option<u64>,
}

/// How a command ended.
#[derive(Default, Serialize, JsonSchema)]
struct ExecResult {
    /// Null if a signal ended it, or if the answer is replayed.
    exit_code: Option<i32>,
    /// The number of the signal that ended it.
    signal: Option<i32>,
    /// Its output.
    stdout: String,
    /// Its error output.
    stderr: String,
    /// It was cut, at 5 MiB.
    stdout_truncated: bool,
    /// Likewise for `stderr`.
    stderr_truncated: bool,
    /// It was ended for taking too long.
    timed_out: bool,
    /// The paths that another writer changed meanwhile, each with where the command's own version
    /// was put.
    conflicts: BTreeMap<String, Option<String>>,
    /// Why none of its changes were recorded.
    refused: Option<Failure>,
    /// Conflicts, refusals and what could not be recorded, for a person or a model.
    remarks: Vec<String>,
    /// Its changes. Null if it made none.
    record: Option<Record>,
    /// An earlier request with the same key ran it. Its output is not kept.
    replayed: bool,
}

pub(super) fn command_of(words: Option<Vec<String>>, script: Option<String>) -> Answer<Command> {
    match (words, script) {
        (Some(words), None) if !words.is_empty() => Ok(Command::new(words)),
        (None, Some(script)) => Ok(Command::shell(script)),
        _ => Err(Failure::invalid("give either command or script")),
    }
}

async fn exec(call: Call, request: ExecRequest) -> Answer<ExecResult> {
    call.app.settings.commands.as_ref().ok_or_else(runs_no_commands)?;
    let mut command = command_of(request.command, request.script)?;
    (command.cwd, command.env) = (request.cwd, request.env);
    command.timeout = Some(Duration::from_millis(request.timeout_ms.unwrap_or(TIMEOUT_MS)));
    command.max_output_bytes = Some(OUTPUT_BYTES);
    if let Some(stdin) = request.stdin {
        command = command.stdin(stdin);
    }
    let result = call.access(&[Action::Run]).await?.run(command).await;
    let ended = match call.outcome(result.map_err(Failure::from)).await? {
        Outcome::Done(ended, _) => ended,
        Outcome::Replayed(earlier) => {
            let record = Some(call.record(earlier.record));
            return Ok(ExecResult { record, replayed: true, ..ExecResult::default() });
        }
    };
    Ok(ExecResult {
        exit_code: ended.exit_code,
        signal: ended.signal,
        stdout: String::from_utf8_lossy(&ended.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&ended.stderr).into_owned(),
        stdout_truncated: ended.stdout_truncated,
        stderr_truncated: ended.stderr_truncated,
        timed_out: ended.timed_out,
        remarks: ended.remarks(),
        conflicts: ended.conflicts,
        refused: ended.refused.map(Failure::from),
        record: ended.record.map(|record| call.record(record)),
        replayed: false,
    })
}
