use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::backend::{Command, CommandOutput, Context, Input};
use crate::cli::Session;
use crate::cli::config::{Config, SandboxOptions};
use crate::cli::signals::Signals;
use crate::cli::ui::exit;
use crate::cli::ui::output::note;
use crate::cli::ui::records::RecordJson;
use crate::{Error, ErrorKind, Result};

const TIMED_OUT: u8 = 124;

/// Run a command on the files in a sandbox, and record its changes as one step
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Run it as the tools of this TOML file would, with its sandbox, mounts and rules
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    sandbox: SandboxOptions,
    /// End it after this many seconds, and exit with 124
    #[arg(long, value_name = "S", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Keep a path such as node_modules out of history; may be repeated
    #[arg(long, value_name = "PATH")]
    unversioned: Vec<String>,
    /// Run it on the host, with all your rights
    #[arg(long, conflicts_with_all = ["readable", "writable_git", "sandbox"])]
    no_sandbox: bool,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|s| Duration::try_from_secs_f64(s).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a number of seconds above 0")
}

pub(in crate::cli) async fn run(mut args: Args, session: &Session) -> Result<()> {
    let mut config = args.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
    let mut command = Command::new(args.command).cwd(session.path("."));
    let table = config.commands.get_or_insert_default();
    table.unversioned.extend(args.unversioned);
    table.no_sandbox |= args.no_sandbox;
    if table.no_sandbox {
        // The host has a network anyway, and variables need no sandbox.
        args.sandbox.network = false;
        command.env.extend(args.sandbox.env.drain(..));
    }
    config.add_sandbox_options(&args.sandbox);
    let toolset = config.toolset_for_commands(&session.workspace())?;
    command.stdin = Input::Inherit;
    command.timeout = args.timeout;
    command.inherit_output = !session.json;

    let mut signals = Signals::listen()?.and_hangup()?;
    let context = Context::new();
    let mut running = std::pin::pin!(toolset.run_command(command, &context));
    let mut received = None;
    let output = loop {
        received = Some(tokio::select! {
            output = &mut running => break output,
            signal = signals.next() => signal,
        });
        context.cancellation().cancel();
    };
    let output = match output {
        // With no signal, it was the wait for its turn that took all of its time.
        Err(error)
            if error.kind() == ErrorKind::Cancelled
                && received.is_none()
                && args.timeout.is_some() =>
        {
            note(format_args!("cairn: {error}"));
            session.exit_with(TIMED_OUT);
            return if session.json { session.out.json(&json!({"error": error})) } else { Ok(()) };
        }
        output => output?,
    };

    if output.timed_out {
        note("cairn: the command ran out of time");
    }
    for remark in output.remarks() {
        note(format_args!("cairn: {remark}"));
    }
    session.exit_with(exit_code(&output, received));
    if session.json { session.out.json(&document(&output)) } else { Ok(()) }
}

/// As a shell would report it. `received` is the signal that made Cairn end the command.
fn exit_code(output: &CommandOutput, received: Option<i32>) -> u8 {
    if output.timed_out {
        return TIMED_OUT;
    }
    let storage_failed = output.refused.as_ref().is_some_and(Error::is_storage_failure);
    if !output.aborted && (storage_failed || !output.damaged.is_empty()) {
        return exit::STORAGE;
    }
    let signal = received.filter(|_| output.aborted).or(output.signal);
    let code = signal.map(|signal| 128 + signal).or(output.exit_code);
    code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1).max(u8::from(!output.success()))
}

fn document(output: &CommandOutput) -> Value {
    let mut document = json!({
        "exit_code": output.exit_code,
        "signal": output.signal,
        "timed_out": output.timed_out,
        "aborted": output.aborted,
        "duration_ms": u64::try_from(output.duration.as_millis()).unwrap_or(u64::MAX),
        "record": output.record.as_ref().map(RecordJson::of),
        "conflicts": output.conflicts,
        "skipped": output.skipped,
        "refused": output.refused,
        "damaged": output.damaged,
        "remarks": output.remarks(),
    });
    for (name, bytes, truncated) in [
        ("stdout", &output.stdout, output.stdout_truncated),
        ("stderr", &output.stderr, output.stderr_truncated),
    ] {
        let (encoding, content) = match std::str::from_utf8(bytes) {
            Ok(text) => ("utf-8", text.to_owned()),
            Err(_) => ("base64", BASE64_STANDARD.encode(bytes)),
        };
        document[name] = json!(content);
        document[format!("{name}_encoding")] = json!(encoding);
        document[format!("{name}_truncated")] = json!(truncated);
    }
    document
}
