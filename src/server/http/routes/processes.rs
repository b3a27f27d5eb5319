//! Background processes. Each belongs to the server that started it, and ends with it.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::exec::command_of;
use crate::backend::{OutputPiece, OutputPosition, ProcessInfo, Shell};
use crate::server::http::admission::RequestClass;
use crate::server::http::app::runs_no_commands;
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::route::{Nothing, Route};
use crate::server::tokens::Right;
use crate::tools::{Action, Commands};

const MAX_WAIT_MS: u64 = 60_000;

pub(super) fn routes() -> Vec<Route> {
    let about = ("startProcess", "Start a command in the background");
    let routes = [
        Route::post("processes", about, start).common(&["actor", "turn", "message"]).under_policy(),
        Route::read("processes", ("processes", "List the background processes"), list),
        Route::read("processes/{id}", ("readProcess", "Read a process's output, or wait"), read),
        Route::post("processes/{id}/input", ("writeProcess", "Write to a process's input"), write),
        Route::post("processes/{id}/kill", ("killProcess", "End a process"), kill),
    ];
    routes.map(|route| route.needs(Right::Exec).class(RequestClass::Slow)).into()
}

fn commands(call: &Call) -> Answer<&Commands> {
    Ok(call.app.settings.commands.as_ref().ok_or_else(runs_no_commands)?)
}

fn shell(call: &Call) -> Answer<Shell> {
    Ok(commands(call)?.unrestricted_shell(call.live()?)?)
}

/// Give either `command` or `script`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct StartRequest {
    /// A program and its arguments.
    command: Option<Vec<String>>,
    /// A script for bash.
    script: Option<String>,
    /// A directory of the workspace. Default: the root.
    cwd: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Default: only the sandbox's own limit, if it has one.
    timeout_ms: Option<u64>,
}

async fn start(call: Call, request: StartRequest) -> Answer<ProcessInfo> {
    commands(&call)?;
    let mut command = command_of(request.command, request.script)?;
    (command.cwd, command.env) = (request.cwd, request.env);
    command.timeout = request.timeout_ms.map(Duration::from_millis);
    Ok(call.access(&[Action::Run]).await?.spawn(command).await?.info())
}

#[derive(Serialize, JsonSchema)]
struct Processes {
    /// Oldest first, with the newest 16 that have ended.
    processes: Vec<ProcessInfo>,
}

async fn list(call: Call, _: Nothing) -> Answer<Processes> {
    let processes = shell(&call)?.processes().await?;
    Ok(Processes { processes: processes.iter().map(|process| process.info()).collect() })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadQuery {
    /// The `next` of the last answer's `stdout`. Default: 0.
    #[serde(default)]
    stdout_from: u64,
    /// Likewise for `stderr`.
    #[serde(default)]
    stderr_from: u64,
    /// How long to wait, up to 60000. Default: 0.
    #[serde(default)]
    wait_ms: u64,
    /// What to wait for: `output` (the default), which an exit ends too, or `exit`.
    until: Option<String>,
}

/// A process's state, with its new output.
#[derive(Serialize, JsonSchema)]
struct ProcessOutput {
    /// Its state when the output was read.
    process: ProcessInfo,
    /// Its output.
    stdout: StreamText,
    /// Its error output.
    stderr: StreamText,
}

/// A part of a process's output.
#[derive(Serialize, JsonSchema)]
struct StreamText {
    /// The output, read as UTF-8.
    text: String,
    /// Where to go on reading, in bytes.
    next: u64,
    /// How many bytes before `text` are no longer kept. The last MiB is.
    skipped: u64,
}

impl From<OutputPiece> for StreamText {
    fn from(OutputPiece { bytes, next, skipped }: OutputPiece) -> Self {
        Self { text: String::from_utf8_lossy(&bytes).into_owned(), next, skipped }
    }
}

async fn read(call: Call, query: ReadQuery) -> Answer<ProcessOutput> {
    let until_exit = match query.until.as_deref() {
        None | Some("output") => false,
        Some("exit") => true,
        Some(_) => return Err(Failure::invalid("until is `output` or `exit`")),
    };
    if query.wait_ms > MAX_WAIT_MS {
        return Err(Failure::invalid("wait_ms is at most 60000; ask again to wait longer"));
    }
    let process = shell(&call)?.process(&call.item).await?;
    let from = OutputPosition { stdout: query.stdout_from, stderr: query.stderr_from };
    let event = async {
        if until_exit {
            process.wait().await;
        } else {
            process.wait_for_output(from).await;
        }
    };
    let wait = tokio::time::timeout(Duration::from_millis(query.wait_ms), event);
    call.app.stopping.run_until_cancelled(wait).await;
    let output = process.read(from);
    Ok(ProcessOutput {
        process: output.info,
        stdout: output.stdout.into(),
        stderr: output.stderr.into(),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct InputRequest {
    /// Written as it is: no line ending is added.
    #[serde(default)]
    text: String,
    /// Close the input afterwards.
    #[serde(default)]
    close: bool,
}

async fn write(call: Call, input: InputRequest) -> Answer<ProcessInfo> {
    let process = shell(&call)?.process(&call.item).await?;
    process.write(input.text).await?;
    if input.close {
        process.close_input().await;
    }
    Ok(process.info())
}

async fn kill(call: Call, _: Nothing) -> Answer<ProcessInfo> {
    Ok(shell(&call)?.process(&call.item).await?.kill().await)
}
