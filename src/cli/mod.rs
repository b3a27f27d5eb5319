//! The `cairn` command. It only translates arguments into library calls, and results into output.
//!
//! Start at `run` below, which opens a `Session` and hands it to one of the `commands`. `ui` holds
//! the shared output code, and `config` and `toolkit` build the agent tools from a file and flags.
//! `help` groups the commands, and `missing` explains an empty answer.

mod commands;
mod config;
mod doctor;
mod help;
mod missing;
mod place;
mod session;
mod signals;
mod suspend;
mod toolkit;
mod ui;

use std::process::ExitCode;

use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::missing::Subject;
use self::session::{GlobalOptions, Session};
use self::ui::output::{Stdout, note};
use crate::folder::{WATCHER_COMMAND, Watcher};
use crate::{Error, ErrorKind, Result, Store};

/// A durable, versioned file workspace for AI agents
#[derive(Parser)]
#[command(name = "cairn", version, after_help = ui::exit::HELP)]
struct Cli {
    #[command(subcommand)]
    invocation: Invocation,
    #[command(flatten)]
    options: GlobalOptions,
}

#[derive(Subcommand)]
enum Invocation {
    #[command(flatten)]
    Command(Box<Command>),
    // It needs neither a session nor a runtime.
    #[command(name = WATCHER_COMMAND, hide = true)]
    WatchFolder(commands::watch_folder::Args),
}

#[derive(Subcommand)]
enum Command {
    Write(commands::write::Args),
    Append(commands::append::Args),
    Cat(commands::cat::Args),
    Edit(commands::edit::Args),
    Mv(commands::mv::Args),
    Cp(commands::cp::Args),
    Rm(commands::rm::Args),
    Mkdir(commands::mkdir::Args),
    Finalize(commands::finalize::Args),
    Artifacts(commands::artifacts::Args),
    Ls(commands::ls::Args),
    Glob(commands::glob::Args),
    Stat(commands::stat::Args),
    Grep(commands::grep::Args),
    Search(commands::search::Args),
    Track(commands::track::Args),
    Untrack(commands::untrack::Args),
    Status(commands::status::Args),
    Save(commands::save::Args),
    Checkout(commands::checkout::Args),
    Hook(commands::hook::Args),
    Run(commands::run::Args),
    Import(commands::import::Args),
    Export(commands::export::Args),
    Exec(commands::exec::Args),
    Log(commands::log::Args),
    Watch(commands::watch::Args),
    Diff(commands::diff::Args),
    Describe(commands::describe::Args),
    Show(commands::show::Args),
    Blame(commands::blame::Args),
    Undo(commands::undo::Args),
    Redo(commands::redo::Args),
    Checkpoint(commands::checkpoint::Args),
    Checkpoints(commands::checkpoints::Args),
    Restore(commands::restore::Args),
    BeginTurn(commands::begin_turn::Args),
    Rewind(commands::rewind::Args),
    Revert(commands::revert::Args),
    Fork(commands::fork::Args),
    Merge(commands::merge::Args),
    Du(commands::du::Args),
    Gc(commands::gc::Args),
    Workdirs(commands::workdirs::Args),
    Namespace(commands::namespace::Args),
    Settings(commands::settings::Args),
    Prune(commands::prune::Args),
    Purge(commands::purge::Args),
    Erase(commands::erase::Args),
    Verify(commands::verify::Args),
    Repair(commands::repair::Args),
    Backup(commands::backup::Args),
    Objects(commands::objects::Args),
    Tools(commands::tools::Args),
    Check(commands::check::Args),
    Mcp(commands::mcp::Args),
    Serve(commands::serve::Args),
    Review(commands::review::Args),
    Token(commands::token::Args),
    Doctor(commands::doctor::Args),
    Completions(commands::completions::Args),
    Man(commands::man::Args),
}

impl Command {
    /// Whether it makes or describes a step, and so has a use for `--message`.
    fn takes_message(&self) -> bool {
        use Command::*;
        matches!(self, Write(_) | Append(_) | Edit(_) | Mv(_) | Cp(_) | Rm(_) | Mkdir(_))
            || matches!(self, Finalize(_) | Import(_) | Exec(_) | Describe(_) | BeginTurn(_))
            || matches!(self, Undo(_) | Redo(_) | Checkpoint(_) | Restore(_) | Rewind(_))
            || matches!(self, Revert(_) | Fork(_) | Merge(_) | Run(_) | Track(_) | Save(_))
    }

    /// Whether it reads files or history, and so must first see what changed in a tracked folder.
    /// A write does that by itself.
    fn syncs_first(&self) -> bool {
        use Command::*;
        matches!(self, Cat(_) | Artifacts(_) | Ls(_) | Glob(_) | Stat(_) | Grep(_) | Export(_))
            || matches!(self, Search(_) | Fork(_))
            || matches!(self, Log(_) | Watch(_) | Diff(_) | Show(_) | Blame(_) | Exec(_))
    }

    /// What it looks at. `None` if it has a use even where there is nothing yet.
    fn subject(&self) -> Option<Subject> {
        use Command::*;
        match self {
            Cat(_) | Artifacts(_) | Ls(_) | Glob(_) | Stat(_) | Grep(_) | Search(_) | Export(_)
            | Edit(_) | Mv(_) | Cp(_) | Rm(_) | Finalize(_) | Log(_) | Diff(_) | Show(_)
            | Blame(_) | Describe(_) | Undo(_) | Redo(_) | Checkpoints(_) | Restore(_)
            | Rewind(_) | Revert(_) | Checkout(_) | Prune(_) | Purge(_) => Some(Subject::Namespace),
            Status(_) | Save(_) | Untrack(_) | Run(_) => Some(Subject::Folder),
            Namespace(_) | Settings(_) | Token(_) | Track(_) | Du(_) | Gc(_) | Workdirs(_)
            | Erase(_) | Verify(_) | Repair(_) | Backup(_) | Merge(_) => Some(Subject::Store),
            _ => None,
        }
    }

    async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Write(args) => commands::write::run(args, session).await,
            Self::Append(args) => commands::append::run(args, session).await,
            Self::Cat(args) => commands::cat::run(args, session).await,
            Self::Edit(args) => commands::edit::run(args, session).await,
            Self::Mv(args) => commands::mv::run(args, session).await,
            Self::Cp(args) => commands::cp::run(args, session).await,
            Self::Rm(args) => commands::rm::run(args, session).await,
            Self::Mkdir(args) => commands::mkdir::run(args, session).await,
            Self::Finalize(args) => commands::finalize::run(args, session).await,
            Self::Artifacts(args) => commands::artifacts::run(args, session).await,
            Self::Ls(args) => commands::ls::run(args, session).await,
            Self::Glob(args) => commands::glob::run(args, session).await,
            Self::Stat(args) => commands::stat::run(args, session).await,
            Self::Search(args) => commands::search::run(args, session).await,
            Self::Grep(args) => commands::grep::run(args, session).await,
            Self::Track(args) => commands::track::run(args, session).await,
            Self::Untrack(args) => commands::untrack::run(args, session).await,
            Self::Status(args) => commands::status::run(args, session).await,
            Self::Save(args) => commands::save::run(args, session).await,
            Self::Checkout(args) => commands::checkout::run(args, session).await,
            Self::Hook(args) => commands::hook::run(args, session).await,
            Self::Run(args) => commands::run::run(args, session).await,
            Self::Import(args) => commands::import::run(args, session).await,
            Self::Export(args) => commands::export::run(args, session).await,
            Self::Exec(args) => commands::exec::run(args, session).await,
            Self::Log(args) => commands::log::run(args, session).await,
            Self::Watch(args) => commands::watch::run(args, session).await,
            Self::Diff(args) => commands::diff::run(args, session).await,
            Self::Describe(args) => commands::describe::run(args, session).await,
            Self::Show(args) => commands::show::run(args, session).await,
            Self::Blame(args) => commands::blame::run(args, session).await,
            Self::Undo(args) => commands::undo::run(args, session).await,
            Self::Checkpoint(args) => commands::checkpoint::run(args, session).await,
            Self::Checkpoints(args) => commands::checkpoints::run(args, session).await,
            Self::Restore(args) => commands::restore::run(args, session).await,
            Self::BeginTurn(args) => commands::begin_turn::run(args, session).await,
            Self::Rewind(args) => commands::rewind::run(args, session).await,
            Self::Revert(args) => commands::revert::run(args, session).await,
            Self::Fork(args) => commands::fork::run(args, session).await,
            Self::Merge(args) => commands::merge::run(args, session).await,
            Self::Redo(args) => commands::redo::run(args, session).await,
            Self::Du(args) => commands::du::run(args, session).await,
            Self::Gc(args) => commands::gc::run(args, session).await,
            Self::Workdirs(args) => commands::workdirs::run(args, session).await,
            Self::Namespace(args) => commands::namespace::run(args, session).await,
            Self::Settings(args) => commands::settings::run(args, session).await,
            Self::Prune(args) => commands::prune::run(args, session).await,
            Self::Purge(args) => commands::purge::run(args, session).await,
            Self::Erase(args) => commands::erase::run(args, session).await,
            Self::Verify(args) => commands::verify::run(args, session).await,
            Self::Repair(args) => commands::repair::run(args, session).await,
            Self::Objects(args) => commands::objects::run(args, session).await,
            Self::Backup(args) => commands::backup::run(args, session).await,
            Self::Tools(args) => commands::tools::run(args, session).await,
            Self::Check(args) => commands::check::run(args, session).await,
            Self::Mcp(args) => commands::mcp::run(args, session).await,
            Self::Serve(args) => commands::serve::run(args, session).await,
            Self::Review(args) => commands::review::run(args, session).await,
            Self::Token(args) => commands::token::run(args, session).await,
            Self::Doctor(args) => commands::doctor::run(args, session).await,
            Self::Completions(args) => commands::completions::run(args, session),
            Self::Man(args) => commands::man::run(args, session),
        }
    }
}

/// The whole of the `cairn` binary. Not part of the library's API.
#[doc(hidden)]
pub fn run_cli() -> ExitCode {
    ui::exit::hide_index_panics();
    Watcher::run_as_processes();
    let cli = match parse() {
        Ok(cli) => cli,
        Err(error) => return ui::exit::after_parsing(&error),
    };
    let (json, out, mut hint) = (cli.options.json, Stdout::new(), None);
    let outcome = match cli.invocation {
        Invocation::Command(command) => run(*command, cli.options, out.clone(), &mut hint),
        Invocation::WatchFolder(args) => commands::watch_folder::run(args).map(|()| ui::exit::DONE),
    };
    let code = ui::exit::after_command(outcome, &out, json);
    if let Some(hint) = hint {
        note(format_args!("hint: {hint}"));
    }
    code
}

fn parse() -> Result<Cli, clap::Error> {
    // Only a run that may print the help pays for laying it out.
    let with_help = |_| help::with_groups(Cli::command()).try_get_matches();
    let matches = Cli::command().try_get_matches().or_else(with_help)?;
    let mut cli = Cli::from_arg_matches(&matches)?;
    cli.options.is_namespace_given =
        matches.value_source("namespace") != Some(ValueSource::DefaultValue);
    if let Invocation::Command(command) = &cli.invocation
        && matches!(&**command, Command::Serve(args) if args.memory)
        && matches.value_source("store") == Some(ValueSource::CommandLine)
    {
        let message = "give --memory or --store, and not both";
        return Err(Cli::command().error(clap::error::ErrorKind::ArgumentConflict, message));
    }
    Ok(cli)
}

/// Returns the exit code of a command that ran to its end. Sets `hint` if it found nothing to work on.
fn run(
    command: Command,
    options: GlobalOptions,
    out: Stdout,
    hint: &mut Option<String>,
) -> Result<u8> {
    if let Command::Hook(args) = &command
        && let Some(agent) = args.sender()
    {
        args.take_event(agent, &options, &out);
        return Ok(ui::exit::DONE);
    }
    if options.message.is_some() && !command.takes_message() {
        return Err(Error::invalid("this command makes no step of its own; leave out --message"));
    }
    match &command {
        Command::Serve(args) => {
            ui::logging::print_json(args.log_level());
            if options.names_an_author() {
                tracing::warn!("a server ignores --actor and --turn; give them with each request");
            }
        }
        _ => ui::logging::print_warnings(),
    }
    // The command has this thread to itself, so a slow reader of stdout holds up no task. The real
    // work runs on blocking threads; more workers would only slow the start.
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    match command {
        // One client's calls would only be handed from thread to thread.
        Command::Mcp(_) => runtime = tokio::runtime::Builder::new_current_thread(),
        Command::Serve(_) => commands::serve::limit_malloc_arenas(),
        _ => drop(runtime.worker_threads(2)),
    }
    let runtime = runtime.enable_all().build().map_err(|e| Error::io("start threads", &e))?;
    let outcome = runtime.block_on(async {
        suspend::give_up_store_when_suspended()?;
        let session = match command {
            // They only describe things, and a configured retention must not discard anything.
            Command::Check(_) | Command::Tools(_) | Command::Completions(_) | Command::Man(_) => {
                Session::on(Store::memory(), options, out)?
            }
            // It opens the store itself, to report a failure as one finding among the others.
            Command::Doctor(_) => Session::on(Store::memory(), options, out)?,
            Command::Serve(ref args) if args.memory => Session::on(Store::memory(), options, out)?,
            Command::Repair(_) => Session::open_for_repair(options, out).await?,
            _ => Session::open(options, out).await?,
        };
        if command.syncs_first() {
            session.workspace().sync_folder_or_warn().await;
        }
        let subject = command.subject();
        let outcome = command.run(&session).await.map(|()| session.exit_code());
        // After a wrong call or a failure of the store, the error says all that there is to say.
        let is_explained =
            |e: &Error| e.kind() == ErrorKind::InvalidInput || e.is_storage_failure();
        if let Some(subject) = subject.filter(|_| !outcome.as_ref().is_err_and(is_explained)) {
            *hint = missing::hint(subject, &session).await.unwrap_or_default();
        }
        crate::backend::end_processes().await;
        session.close().await;
        outcome
    });
    // A read of stdin cannot be cancelled, and must not delay the exit.
    runtime.shutdown_background();
    outcome
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_well_formed_and_described() {
        super::Cli::command().debug_assert();
        for command in super::Cli::command().get_subcommands() {
            assert!(command.get_about().is_some(), "{} has no description", command.get_name());
        }
    }
}
