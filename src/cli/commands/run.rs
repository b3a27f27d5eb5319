use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tokio::process::Command;

use crate::cli::Session;
use crate::cli::missing::require_folder;
use crate::cli::signals::Signals;
use crate::cli::ui::output::{count, note};
use crate::hooks::{RUN_VARIABLE, Run};
use crate::model::quoted;
use crate::{Error, LogOptions, Result};

const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Run any agent in a tracked folder, and record all that changes meanwhile as one turn
///
/// The program gets the terminal and all your rights. Its changes are saved whenever its writes
/// pause, and its exit code is Cairn's. With --json, what it prints goes to stderr.
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let (program, arguments) =
        args.command.split_first().ok_or(Error::invalid("name a program"))?;
    let name = Path::new(program).file_name().unwrap_or(program).to_string_lossy();
    let words = args.command.iter().map(|word| word.to_string_lossy());
    let words = words.map(|word| shlex::try_quote(&word).unwrap_or_default().into_owned());
    let line = words.collect::<Vec<_>>().join(" ");
    require_folder(session).await?;
    let workspace = session.workspace();
    if let Some(folder) = workspace.folder().await? {
        let here = session.store().folder_at(".").await?;
        if here.as_ref() != Some(&folder) {
            let message = format!("the program would run outside {}", folder.path.display());
            return Err(Error::invalid(message).with_hint("go into that folder first"));
        }
    }

    let run = Run::begin(&workspace, &name, &line).await?;
    let mut command = Command::new(program);
    command.args(arguments).env(RUN_VARIABLE, &run.actor);
    if session.json {
        command.stdout(io::stderr());
    }
    let mut signals = Signals::listen()?.and_hangup()?.and_quit()?;
    let ended = tokio::select! {
        ended = wait_for(command, &mut signals) => ended,
        never = run.keep_saving() => match never {},
    };
    run.end().await?;
    let code = match ended {
        Ok(status) => {
            status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
        }
        Err(error) => {
            note(format_args!("cairn: cannot run {}: {error}", quoted(&name)));
            if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN }
        }
    };
    session.exit_with(code);

    let turn = workspace.turns(LogOptions::new().turn(&run.turn).actor(&run.actor)).await?.pop();
    if session.json {
        return session.out.json(&json!({"exit_code": code, "turn": turn}));
    }
    if let Some(turn) = turn.filter(|turn| turn.steps.len() + turn.shared_steps.len() > 0) {
        let (name, steps) = (&turn.turn, count(turn.steps.len() + turn.shared_steps.len(), "step"));
        note(format_args!(
            "cairn: saved {steps}; `cairn revert --of-turn {name}` takes the run back"
        ));
    }
    Ok(())
}

/// Passes signals on, and outlives them, so that the program's last changes are saved.
async fn wait_for(mut command: Command, signals: &mut Signals) -> io::Result<ExitStatus> {
    let has_terminal = io::stdin().is_terminal() || io::stderr().is_terminal();
    let mut child = command.spawn()?;
    loop {
        let signal = tokio::select! {
            status = child.wait() => return status,
            signal = signals.next() => Signal::from_named_raw(signal),
        };
        // A terminal sends these to the program itself, and many agents quit on the second.
        let is_from_keyboard =
            has_terminal && [Some(Signal::INT), Some(Signal::QUIT)].contains(&signal);
        let pid = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        if let Some((pid, signal)) = pid.zip(signal).filter(|_| !is_from_keyboard) {
            // It may have ended just now.
            let _ = kill_process(pid, signal);
        }
    }
}
