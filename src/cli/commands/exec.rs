use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::backend::{
    Bubblewrap, Command, CommandOutput, Context, ExecBackend, Host, Input, Launcher, SandboxPolicy,
    Shell,
};
use crate::cli::Session;
use crate::cli::signals::Signals;
use crate::cli::ui::exit;
use crate::cli::ui::output::note;
use crate::cli::ui::records::RecordJson;
use crate::{Error, ErrorKind, Result};

const TIMED_OUT: u8 = 124;

/// Run a command on the files in a sandbox, and record its changes as one step
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Let it use the network
    #[arg(long)]
    network: bool,
    /// End it after this many seconds, and exit with 124
    #[arg(long, value_name = "S", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Keep a path such as node_modules out of history; may be repeated
    #[arg(long, value_name = "PATH")]
    unversioned: Vec<String>,
    /// Run it on the host, with all your rights
    #[arg(long)]
    no_sandbox: bool,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|s| Duration::try_from_secs_f64(s).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a number of seconds above 0")
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let launcher: Arc<dyn Launcher> = if args.no_sandbox {
        Arc::new(Host::new())
    } else {
        Arc::new(Bubblewrap::new(SandboxPolicy::new().network(args.network))?)
    };
    let shell = Shell::new(session.workspace(), launcher);
    let shell = args.unversioned.iter().try_fold(shell, |shell, path| shell.unversioned(path))?;
    let mut command = Command::new(args.command);
    command.stdin = Input::Inherit;
    command.timeout = args.timeout;
    command.inherit_output = !session.json;

    let mut signals = Signals::listen()?.and_hangup()?;
    let context = Context::new();
    let mut running = shell.run(command, &context);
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
