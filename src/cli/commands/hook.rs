use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use serde_json::json;

use crate::cli::session::{GlobalOptions, Session};
use crate::cli::ui::output::{Stdout, note};
use crate::hooks::{self, Agent, Event, HookCommand, HookFailure, RUN_VARIABLE, Settings};
use crate::{Error, Result, Store};

/// Whatever a hook is waiting for, it ends after this long, before any agent gives up on it.
const DEADLINE: Duration = Duration::from_secs(25);

/// Have an agent's prompts and tool calls recorded in a tracked folder
///
/// `cairn hook AGENT` is what the installed hooks run. It takes one event on stdin and always exits
/// with 0; `cairn status` shows its last failure.
#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true, disable_help_subcommand = true)]
pub(in crate::cli) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// The agent whose event is on stdin
    #[arg(required = true)]
    agent: Option<Agent>,
    /// The agent's process, so that a call does not stay open after the agent is killed
    #[arg(long, value_name = "PID", requires = "agent")]
    pid: Option<i32>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add the hooks to an agent's settings, and keep all else in them
    Install(Target),
    /// Take the hooks out of an agent's settings
    Uninstall(Target),
}

#[derive(clap::Args)]
struct Target {
    /// The agent
    agent: Agent,
    /// In your own settings, for every tracked folder, and not in this project's
    #[arg(long)]
    user: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    match args {
        Args { agent: None, action: Some(Action::Install(target)), .. } => {
            install(&target, session).await
        }
        Args { agent: None, action: Some(Action::Uninstall(target)), .. } => {
            uninstall(&target, session).await
        }
        _ => Err(Error::invalid("put the agent last, as in `cairn hook install claude`")),
    }
}

impl Target {
    /// Also gives whether the project is tracked.
    async fn settings(&self, session: &Session) -> Result<(Settings, bool)> {
        let here =
            std::env::current_dir().map_err(|e| Error::io("find the current directory", &e))?;
        let folder = session.store().folder_at(&here).await?.map(|folder| folder.path);
        let settings = if self.user {
            Settings::of_user(self.agent)?
        } else {
            Settings::of_project(self.agent, folder.as_ref().unwrap_or(&here))
        };
        Ok((settings, folder.is_some()))
    }
}

async fn install(target: &Target, session: &Session) -> Result<()> {
    let (settings, is_tracked) = target.settings(session).await?;
    let mut advice = Vec::new();
    let store = match session.chosen_store()? {
        // A URL may hold a password, and a project's settings are often committed.
        Some(url) if url.to_string_lossy().contains("://") => {
            advice.push("set CAIRN_STORE for the agent: the store's URL is not in its settings");
            None
        }
        Some(dir) => Some(std::path::absolute(dir).map_err(|e| Error::io("find the store", &e))?),
        None => None,
    };
    let changed = settings.install(&HookCommand::new(target.agent, store.as_deref())?)?;
    if !is_tracked && !target.user {
        advice.push("run `cairn track`: the hooks do nothing until this folder is tracked");
    }
    advice.push(target.agent.next_step());
    let (agent, file) = (target.agent, settings.path.display());
    let done = if changed { "are now in" } else { "were already in" };
    let lines = advice.iter().map(|advice| format!("next: {advice}"));
    session.report_lines(
        &json!({"agent": agent, "file": file.to_string(), "changed": changed, "next": advice}),
        [format!("the hooks for {agent} {done} {file}")].into_iter().chain(lines),
    )
}

async fn uninstall(target: &Target, session: &Session) -> Result<()> {
    let (settings, _) = target.settings(session).await?;
    let changed = settings.uninstall()?;
    let (agent, file) = (target.agent, settings.path.display());
    if !target.user && Settings::of_user(agent).is_ok_and(|own| own.has_hooks()) {
        note(format_args!(
            "your own settings still have them: `cairn hook uninstall {agent} --user`"
        ));
    }
    let done = if changed { "were taken out of" } else { "were not in" };
    session.report(
        &json!({"agent": agent, "file": file.to_string(), "changed": changed}),
        format_args!("the hooks for {agent} {done} {file}"),
    )
}

impl Args {
    /// The agent, if this is to take an event.
    pub fn sender(&self) -> Option<Agent> {
        self.agent.filter(|_| self.action.is_none())
    }

    /// Takes one event. Nothing that goes wrong here may reach the agent as a failure.
    pub fn take_event(&self, agent: Agent, options: &GlobalOptions, out: &Stdout) {
        if let Some(answer) = agent.neutral_answer() {
            let _ = out.line(answer).and_then(|()| out.flush());
        }
        if options.names_an_author() {
            note("cairn: a hook takes its actor, turn and message from the event, not from flags");
        }
        // A save that is cut short is finished by the next, as after any crash.
        let _ = std::thread::Builder::new().spawn(|| {
            std::thread::sleep(DEADLINE);
            std::process::exit(0)
        });
        let taken = catch_unwind(AssertUnwindSafe(|| {
            let event = Event::read(agent, io::stdin().lock()).transpose();
            let Some(event) = event else { return Ok(()) };
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let runtime = runtime.map_err(|e| Error::io("start threads", &e))?;
            let place = options.store_place()?;
            let outcome = runtime.block_on(record(agent, event, self.pid, &place));
            runtime.shutdown_background();
            outcome
        }));
        if let Ok(Err(error)) = taken {
            note(format_args!("cairn: {error}"));
        }
    }
}

async fn record(agent: Agent, event: Result<Event>, pid: Option<i32>, place: &Path) -> Result<()> {
    let unreachable = |error: &Error| drop(HookFailure::note_unreachable(place, agent, error));
    let store = Store::open(place).await.inspect_err(unreachable)?;
    let outcome = match event {
        Ok(event) => {
            let run = std::env::var(RUN_VARIABLE).ok();
            hooks::record(&store, &event, pid, run.as_deref()).await
        }
        Err(error) => {
            if let Some(folder) = store.folder_at(".").await? {
                HookFailure::note(&store.workspace(&folder.namespace)?, agent, &error)?;
            }
            Err(error)
        }
    };
    // After a failure, a save may still be running, and a close would wait for it.
    if outcome.is_ok() {
        store.close().await;
    }
    outcome
}
