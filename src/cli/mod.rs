//! The `cairn` command: one file per command, translation only.

mod append;
mod artifacts;
mod backup;
mod begin_turn;
mod cat;
mod check;
mod checkpoint;
mod checkpoints;
mod completions;
mod config;
mod cp;
mod diff;
mod edit;
mod exec;
mod exit;
mod export;
mod finalize;
mod fork;
mod gc;
mod glob;
mod grep;
mod import;
mod log;
mod ls;
mod man;
mod mcp;
mod merge;
mod mkdir;
mod moment;
mod mv;
mod namespace;
mod output;
mod prune;
mod purge;
mod rebuild;
mod redo;
mod repair;
mod restore;
mod revert;
mod rewind;
mod rm;
mod serve;
mod session;
mod signals;
mod stat;
mod stdio;
mod sweep;
mod token;
mod toolkit;
mod tools;
mod transfer;
mod undo;
mod verify;
mod watch;
mod write;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::output::Stdout;
use self::session::{GlobalOptions, Session};
use crate::{Error, Result, Store};

/// A durable, versioned file workspace for AI agents
#[derive(Parser)]
#[command(name = "cairn", version, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: GlobalOptions,
}

#[derive(Subcommand)]
enum Command {
    Write(write::Args),
    Append(append::Args),
    Cat(cat::Args),
    Edit(edit::Args),
    Mv(mv::Args),
    Cp(cp::Args),
    Rm(rm::Args),
    Mkdir(mkdir::Args),
    Finalize(finalize::Args),
    Artifacts(artifacts::Args),
    Ls(ls::Args),
    Glob(glob::Args),
    Stat(stat::Args),
    Grep(grep::Args),
    Import(import::Args),
    Export(export::Args),
    Exec(exec::Args),
    Log(log::Args),
    Watch(watch::Args),
    Diff(diff::Args),
    Undo(undo::Args),
    Redo(redo::Args),
    Checkpoint(checkpoint::Args),
    Checkpoints(checkpoints::Args),
    Restore(restore::Args),
    BeginTurn(begin_turn::Args),
    Rewind(rewind::Args),
    Revert(revert::Args),
    Fork(fork::Args),
    Merge(merge::Args),
    Gc(gc::Args),
    Namespace(namespace::Args),
    Prune(prune::Args),
    Purge(purge::Args),
    Verify(verify::Args),
    Repair(repair::Args),
    Backup(backup::Args),
    Tools(tools::Args),
    Check(check::Args),
    Mcp(mcp::Args),
    Serve(serve::Args),
    Token(token::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Write(args) => write::run(args, session).await,
            Self::Append(args) => append::run(args, session).await,
            Self::Cat(args) => cat::run(args, session).await,
            Self::Edit(args) => edit::run(args, session).await,
            Self::Mv(args) => mv::run(args, session).await,
            Self::Cp(args) => cp::run(args, session).await,
            Self::Rm(args) => rm::run(args, session).await,
            Self::Mkdir(args) => mkdir::run(args, session).await,
            Self::Finalize(args) => finalize::run(args, session).await,
            Self::Artifacts(args) => artifacts::run(args, session).await,
            Self::Ls(args) => ls::run(args, session).await,
            Self::Glob(args) => glob::run(args, session).await,
            Self::Stat(args) => stat::run(args, session).await,
            Self::Grep(args) => grep::run(args, session).await,
            Self::Import(args) => import::run(args, session).await,
            Self::Export(args) => export::run(args, session).await,
            Self::Exec(args) => exec::run(args, session).await,
            Self::Log(args) => log::run(args, session).await,
            Self::Watch(args) => watch::run(args, session).await,
            Self::Diff(args) => diff::run(args, session).await,
            Self::Undo(args) => undo::run(args, session).await,
            Self::Checkpoint(args) => checkpoint::run(args, session).await,
            Self::Checkpoints(args) => checkpoints::run(args, session).await,
            Self::Restore(args) => restore::run(args, session).await,
            Self::BeginTurn(args) => begin_turn::run(args, session).await,
            Self::Rewind(args) => rewind::run(args, session).await,
            Self::Revert(args) => revert::run(args, session).await,
            Self::Fork(args) => fork::run(args, session).await,
            Self::Merge(args) => merge::run(args, session).await,
            Self::Redo(args) => redo::run(args, session).await,
            Self::Gc(args) => gc::run(args, session).await,
            Self::Namespace(args) => namespace::run(args, session).await,
            Self::Prune(args) => prune::run(args, session).await,
            Self::Purge(args) => purge::run(args, session).await,
            Self::Verify(args) => verify::run(args, session).await,
            Self::Repair(args) => repair::run(args, session).await,
            Self::Backup(args) => backup::run(args, session).await,
            Self::Tools(args) => tools::run(args, session).await,
            Self::Check(args) => check::run(args, session).await,
            Self::Mcp(args) => mcp::run(args, session).await,
            Self::Serve(args) => serve::run(args, session).await,
            Self::Token(args) => token::run(args, session).await,
            Self::Completions(args) => completions::run(args, session),
            Self::Man(args) => man::run(args, session),
        }
    }
}

/// The whole of the `cairn` binary. Not part of the library's API.
#[doc(hidden)]
pub fn run_cli() -> ExitCode {
    exit::hide_index_panics();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return exit::after_parsing(&error),
    };
    let (json, out) = (cli.options.json, Stdout::new());
    let outcome = run(cli, out.clone());
    exit::after_command(outcome, &out, json)
}

/// Returns the exit code of a command that ran to its end.
fn run(Cli { command, options }: Cli, out: Stdout) -> Result<u8> {
    // The command has this thread to itself, so a slow reader of stdout holds up no task. The real
    // work runs on blocking threads; more workers would only slow the start.
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    match command {
        // One client's calls would only be handed from thread to thread.
        Command::Mcp(_) => runtime = tokio::runtime::Builder::new_current_thread(),
        Command::Serve(_) => {}
        _ => drop(runtime.worker_threads(2)),
    }
    let runtime = runtime.enable_all().build().map_err(|e| Error::io("start threads", &e))?;
    let outcome = runtime.block_on(async {
        let session = match command {
            // They only describe things, and a configured retention must not discard anything.
            Command::Check(_) | Command::Tools(_) | Command::Completions(_) | Command::Man(_) => {
                Session::on(Store::memory(), options, out)?
            }
            _ => Session::open(options, out).await?,
        };
        let outcome = command.run(&session).await.map(|()| session.exit_code());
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
