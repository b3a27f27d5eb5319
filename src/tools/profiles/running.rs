//! The tools that run a command: Dawn's, and VoltAgent's, which the other profiles share.

use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};

use crate::backend::{Command, CommandOutput};
use crate::model::{Error, ErrorKind, Result, quoted, random_id};
use crate::tools::common::arguments::Kind::{Integer, Object, Text, TextOrEmpty, Texts};
use crate::tools::common::arguments::Parameter;
use crate::tools::common::output::Output;
use crate::tools::exec::{ARGUMENT, Script};
use crate::tools::spec::OptIn;
use crate::tools::spec::{Call, Effect, Role, Spec};

const TIMEOUT: Duration = Duration::from_secs(30);
const OUTPUT_BYTES: u64 = 5 << 20;
/// A longer stream is saved to a file instead of being returned.
const INLINE_BYTES: usize = 80_000;

pub(super) const RUN_BASH: &[Spec] = &[Spec {
    key: "runBash",
    name: ("run", "Bash"),
    description: "Run a bash command in the workspace's root, for up to 30 seconds. All that it changes is one step that can be undone.",
    parameters: &[Parameter::required(
        "command",
        Text,
        "The command line. Name the workspace's files by relative paths.",
    )],
    role: Role::Other,
    effect: Effect::Runs,
    opt_in: Some(OptIn::Exec),
    run: |call| Box::pin(run_bash(call)),
}];

const EXECUTE: Spec = Spec {
    key: "execute_command",
    name: ("", "execute_command"),
    description: "Run a program on the workspace's files, with no shell. All that it changes is one step that can be undone.",
    parameters: &[
        Parameter::required(
            "command",
            Text,
            "The program, or a command line to split into words. Name files by relative paths.",
        ),
        Parameter::optional("args", Texts, "Its arguments, each passed as it is."),
        Parameter::optional("cwd", Text, "The directory to start in. Default: the root."),
        Parameter::optional("timeout_ms", Integer(1), "How long it may take. Default: 30000."),
        Parameter::optional("env", Object, "Environment variables, by name."),
        Parameter::optional("stdin", TextOrEmpty, "Its standard input."),
        Parameter::optional(
            "max_output_bytes",
            Integer(0),
            "How much of each stream to keep. Default and most: 5242880.",
        ),
    ],
    role: Role::Other,
    effect: Effect::Runs,
    opt_in: Some(OptIn::Exec),
    run: |call| Box::pin(execute(call)),
};

pub(super) const IN_SNAKE_CASE: &[Spec] = &[EXECUTE];
pub(super) const FOR_CRUX: &[Spec] =
    &[Spec { key: "executeCommand", name: ("execute", "WorkspaceCommand"), ..EXECUTE }];

async fn run_bash(call: Call) -> Result<Output> {
    let script = call.arguments.text("command")?;
    let mut command = Command::shell(script).timeout(TIMEOUT);
    command.max_output_bytes = Some(OUTPUT_BYTES);
    let ended = call.execute(command).await?;
    let [stdout, stderr] =
        [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let mut notes = ended.remarks();
    notes.extend(
        (ended.stdout_truncated || ended.stderr_truncated)
            .then(|| format!("the output was cut at {OUTPUT_BYTES} bytes")),
    );
    if ended.timed_out || ended.aborted {
        let ending = if ended.timed_out {
            format!("Command timeout after {}ms: {script}", TIMEOUT.min(ended.duration).as_millis())
        } else {
            format!("Command aborted: {script}")
        };
        let last = |text: &str| {
            text[text.ceil_char_boundary(text.len().saturating_sub(INLINE_BYTES / 8))..].to_owned()
        };
        let partial = json!({"stdout": last(&stdout), "stderr": last(&stderr), "notes": notes});
        return Err(Error::new(
            ErrorKind::Cancelled,
            format!("{ending}\nIts changes so far are kept. The end of its output: {partial}"),
        ));
    }
    let exit_code = ended.exit_code.or(ended.signal.map(|signal| 128 + signal));
    let mut result = json!({"stdout": stdout, "stderr": stderr, "exitCode": exit_code});
    if !notes.is_empty() {
        result["notes"] = notes.into();
    }
    Ok(Output::new(result.to_string(), result))
}

async fn execute(mut call: Call) -> Result<Output> {
    let command = command_of(&mut call)?;
    let ended = call.execute(command).await?;
    let mut result = json!({
        "success": ended.success(),
        "exit_code": ended.exit_code,
        "duration_ms": ended.duration.as_millis() as u64,
        "timed_out": ended.timed_out,
        "aborted": ended.aborted,
    });
    let mut summary = summary_of(&ended);
    for (name, bytes, truncated) in [
        ("stdout", &ended.stdout, ended.stdout_truncated),
        ("stderr", &ended.stderr, ended.stderr_truncated),
    ] {
        let place = present_stream(&call, &mut result, name, bytes, truncated).await?;
        summary.push(format!("{}: {place}", name.to_uppercase()));
    }
    summary.extend(ended.remarks());
    result["summary"] = summary.join("\n").into();
    if let Some(signal) = ended.signal {
        result["signal"] = signal_name(signal).into();
    }
    if let Some(refusal) = &ended.refused {
        result["error"] = refusal.to_string().into();
    }
    Ok(Output::new(result.to_string(), result))
}

fn command_of(call: &mut Call) -> Result<Command> {
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let (args, env) = (
        call.arguments.take("args").unwrap_or_default(),
        call.arguments.take("env").unwrap_or_default(),
    );
    let line = call.arguments.text("command")?;
    ARGUMENT.check(line.len())?;
    let script = Script::parse(line);
    let [words] = &script.commands[..] else { return Err(needs_a_shell(line)) };
    if script.redirects || script.has_side_effects || script.is_unclear {
        return Err(needs_a_shell(line));
    }
    let args = args.as_array().into_iter().flatten().cloned().map(text);
    let mut command = Command::new(words.iter().map(|word| word.text.clone()).chain(args));
    command.env = env
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| (name.clone(), text(value.clone())))
        .collect();
    command.cwd = call.arguments.optional_text("cwd").map(str::to_owned);
    command.timeout =
        Some(call.arguments.integer("timeout_ms").map_or(TIMEOUT, Duration::from_millis));
    command.max_output_bytes =
        Some(OUTPUT_BYTES.min(call.arguments.integer("max_output_bytes").unwrap_or(u64::MAX)));
    if let Some(input) = call.arguments.optional_text("stdin") {
        command = command.stdin(input.to_owned());
    }
    Ok(command)
}

fn needs_a_shell(line: &str) -> Error {
    Error::invalid(format!(
        "{} needs a shell; run the command \"bash\" with the args [\"-c\", \"…\"]",
        quoted(line)
    ))
}

fn signal_name(signal: i32) -> String {
    let known = [
        (1, "SIGHUP"),
        (2, "SIGINT"),
        (6, "SIGABRT"),
        (9, "SIGKILL"),
        (11, "SIGSEGV"),
        (13, "SIGPIPE"),
        (15, "SIGTERM"),
    ];
    known
        .iter()
        .find(|(number, _)| *number == signal)
        .map_or_else(|| signal.to_string(), |(_, name)| (*name).to_owned())
}

fn summary_of(ended: &CommandOutput) -> Vec<String> {
    let exit_code = ended.exit_code.map_or("unknown".to_owned(), |code| code.to_string());
    let mut lines = vec![
        format!("Exit code: {exit_code}"),
        format!("Duration: {} ms", ended.duration.as_millis()),
    ];
    lines.extend(ended.signal.map(|signal| format!("Signal: {}", signal_name(signal))));
    let flags = [
        ("Timed out", ended.timed_out),
        ("Aborted", ended.aborted),
        ("Stdout truncated", ended.stdout_truncated),
        ("Stderr truncated", ended.stderr_truncated),
    ];
    lines.extend(
        flags.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| format!("{name}: true")),
    );
    lines
}

/// Puts a stream into `result`, or into a file that `result` names. Returns which, in words.
async fn present_stream(
    call: &Call,
    result: &mut Value,
    name: &str,
    bytes: &Bytes,
    truncated: bool,
) -> Result<String> {
    let (size, path) = (bytes.len(), format!("/sandbox_results/{:016x}.{name}.txt", random_id()?));
    result[format!("{name}_truncated")] = truncated.into();
    let store =
        call.settings.output_store(call.files.as_ref(), &call.context, call.workspace.as_ref());
    // Both streams share a page, and escaping them as JSON takes room too.
    let inline_bytes = call.settings.page_bytes.map_or(INLINE_BYTES, |page| page / 3);
    if (size > inline_bytes || (truncated && size > 0))
        && let Ok(saved) = store.save(&path, bytes.clone()).await
    {
        result[name] = "".into();
        result[format!("{name}_evicted_path")] = saved.as_str().into();
        return Ok(format!("saved to {saved} ({size} bytes)"));
    }
    let text = String::from_utf8_lossy(bytes);
    let shown = &text[..text.floor_char_boundary(inline_bytes)];
    result[name] = shown.into();
    if shown.len() < text.len() {
        result[format!("{name}_truncated")] = true.into();
        return Ok(format!(
            "cut to its first {} of {size} bytes; send it to a file to read the rest",
            shown.len()
        ));
    }
    Ok(if size == 0 { "(empty)".to_owned() } else { format!("captured inline ({size} bytes)") })
}
