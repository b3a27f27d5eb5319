//! Starts background processes, and reports on each what is new since the last call.

use std::time::Duration;

use serde_json::json;

use super::transcript::{self, DEFAULT_TIMEOUT_SECONDS, exit_status, timeout_of};
use crate::backend::{Command, Process, ProcessInfo, Shell};
use crate::model::{Error, ErrorKind, Result, quoted};
use crate::tools::common::output::Output;
use crate::tools::spec::Call;

const OUTPUT_WAIT_SECONDS: u64 = 1;
/// Output comes in bursts. This is how long the rest of one is waited for.
const BURST: Duration = Duration::from_millis(200);

pub(super) async fn run(call: Call) -> Result<Output> {
    let action = call.arguments.text("action")?;
    refuse_unused_arguments(&call, action)?;
    let default = if action == "wait" { DEFAULT_TIMEOUT_SECONDS } else { OUTPUT_WAIT_SECONDS };
    let timeout = timeout_of(&call, default)?;
    let process = match action {
        "list" => return list(&call).await,
        "start" => start(&call).await?,
        _ => find(&call).await?,
    };
    match action {
        "write" => write(&call, &process).await?,
        "kill" => drop(process.kill().await),
        _ => {}
    }
    let from = process.reported().output;
    let news = async {
        if action == "wait" {
            process.wait().await;
        } else {
            process.wait_for_output(from).await;
            let _ = tokio::time::timeout(BURST, process.wait()).await;
        }
    };
    // The process runs on if the call is cancelled.
    call.context.cancellation().run_until_cancelled(tokio::time::timeout(timeout, news)).await;
    report(&call, &process).await
}

fn refuse_unused_arguments(call: &Call, action: &str) -> Result<()> {
    let has_text = |name| call.arguments.optional_text(name).is_some();
    let unused = [
        ("command", has_text("command") && action != "start"),
        ("id", has_text("id") && matches!(action, "start" | "list")),
        ("input", has_text("input") && action != "write"),
        ("close", call.arguments.flag("close") && action != "write"),
    ];
    match unused.iter().find(|(_, is_unused)| *is_unused) {
        Some((name, _)) => {
            Err(Error::invalid(format!("{action} does not take '{name}'"))
                .with_hint("leave it out"))
        }
        None => Ok(()),
    }
}

async fn shell(call: &Call) -> Result<Shell> {
    let restrictions = call.review.restrictions(call.workspace.as_ref(), &call.context).await;
    call.settings.commands.shell(call.workspace.clone(), restrictions)
}

async fn start(call: &Call) -> Result<Process> {
    let command = Command::shell(call.arguments.text("command")?).interleaved();
    call.review.admit(&call.settings.commands, &command, &call.context).await?;
    let process = shell(call).await?.spawn(command, &call.context).await?;
    process.reported().tool = Some(call.review.tool.clone());
    Ok(process)
}

/// Others' processes may run under another policy, which a write to one would get around.
async fn own_processes(call: &Call) -> Result<Vec<Process>> {
    let mut processes = shell(call).await?.processes().await?;
    processes.retain(|process| {
        let is_own_tool = process.reported().tool.as_ref() == Some(&call.review.tool);
        is_own_tool && process.info().actor.as_deref() == call.context.actor()
    });
    Ok(processes)
}

async fn find(call: &Call) -> Result<Process> {
    let id = call.arguments.text("id")?;
    let found = own_processes(call).await?.into_iter().find(|process| process.id() == id);
    let process = found.ok_or_else(|| {
        Error::new(ErrorKind::NotFound, format!("you have no process {}", quoted(id)))
            .with_hint("list shows yours; they end when Cairn does")
    })?;
    call.review.approve_call(&call.context).await?;
    Ok(process)
}

async fn write(call: &Call, process: &Process) -> Result<()> {
    let closes = call.arguments.flag("close");
    if !closes || call.arguments.optional_text("input").is_some() {
        process.write(call.arguments.text("input")?).await?;
    }
    if closes {
        process.close_input().await;
    }
    Ok(())
}

async fn list(call: &Call) -> Result<Output> {
    call.review.approve_call(&call.context).await?;
    let all: Vec<_> = own_processes(call).await?.iter().map(Process::info).collect();
    let lines =
        all.iter().map(|info| format!("{} {}: {}", info.id, state(info), quoted(&info.command)));
    let text = if all.is_empty() {
        "[no processes]".to_owned()
    } else {
        lines.collect::<Vec<_>>().join("\n")
    };
    let ids: Vec<_> =
        all.iter().map(|info| json!({"id": info.id, "running": info.running})).collect();
    Ok(Output::new(
        call.head_and_tail("process", &text, call.page_bytes()).await,
        json!({"processes": ids}),
    ))
}

async fn report(call: &Call, process: &Process) -> Result<Output> {
    let failure = process.sync(true).await.err();
    let (output, steps, remarks) = {
        let mut reported = process.reported();
        let output = process.read(reported.output);
        let steps: Vec<_> =
            output.info.steps.iter().copied().filter(|step| *step > reported.last_step).collect();
        let remarks = output.info.remarks.get(reported.remarks..).unwrap_or_default().to_vec();
        reported.last_step = steps.last().copied().unwrap_or(reported.last_step);
        (reported.output, reported.remarks) = (output.next(), output.info.remarks.len());
        (output, steps, remarks)
    };
    let info = &output.info;
    let recorded = match steps[..] {
        [] => String::new(),
        [only] => format!("; step {only}"),
        [first, .., last] => format!("; {} steps, from {first} to {last}", steps.len()),
    };
    let mut ending = vec![format!("[{} {}{recorded}]", info.id, state(info))];
    let skipped = output.stdout.skipped + output.stderr.skipped;
    ending.extend(
        (skipped > 0).then(|| format!("[{skipped} earlier bytes of output were not kept]")),
    );
    ending.extend(failure.map(|error| format!("[its changes are not recorded yet: {error}]")));
    ending.extend(remarks.iter().map(|remark| format!("[{remark}]")));
    let printed = [&output.stdout.bytes[..], &output.stderr.bytes[..]].concat();
    let text = transcript::page(call, "process", &printed, &ending).await;
    let result = json!({"id": info.id, "running": info.running, "exit_code": info.exit_code, "steps": steps});
    Ok(Output::new(text, result))
}

fn state(info: &ProcessInfo) -> String {
    match info {
        ProcessInfo { running: true, .. } => "running".to_owned(),
        ProcessInfo { killed: true, .. } => "killed".to_owned(),
        ProcessInfo { timed_out: true, .. } => "timed out".to_owned(),
        ended => exit_status(ended.exit_code, ended.signal),
    }
}
