//! Whether the installed hooks would record an agent's work in this store.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{Access, access};

use super::finding::Finding;
use crate::cli::session::{Session, store_without_option};
use crate::hooks::{HookFailure, InstalledHooks, Settings};
use crate::model::quoted;
use crate::{Error, Result, Timestamp};

pub(super) const HOOKS: &str = "hooks";
/// Older failures are not reported. The record of a hook's last failure is never removed, so an old
/// one has most likely been dealt with.
const RECENT: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) async fn check(session: &Session) -> Vec<Finding> {
    check_all(session).await.unwrap_or_else(|error| {
        vec![Finding::of_error(HOOKS, &error, "mend that, and run `cairn doctor` again")]
    })
}

async fn check_all(session: &Session) -> Result<Vec<Finding>> {
    let (workspace, store) = (session.workspace(), session.store_place()?);
    let folder = workspace.folder().await?.map(|folder| folder.path);
    let is_tracked = folder.is_some();
    let project = folder.map_or_else(env::current_dir, Ok);
    let project = project.map_err(|e| Error::io("find the current directory", &e))?;

    let mut findings = Vec::new();
    for settings in Settings::installed(&project) {
        let is_users = Settings::of_user(settings.agent).is_ok_and(|own| own.path == settings.path);
        findings.push(check_settings(&settings, &store, is_users, is_tracked)?);
    }
    if findings.is_empty() && is_tracked {
        findings.push(Finding::warning(
            HOOKS,
            "no agent's hooks are installed, so an agent's changes count as your own",
            "run `cairn hook install AGENT`, or start the agent with `cairn run -- AGENT`",
        ));
    } else if findings.is_empty() {
        findings.push(Finding::skipped(HOOKS, "no agent's hooks are installed"));
    }
    let failure = HookFailure::last(&workspace, &store)?;
    if let Some(failure) = failure.filter(|failure| Timestamp::now().since(failure.time) < RECENT) {
        let HookFailure { time, agent, message } = failure;
        findings.push(Finding::warning(
            HOOKS,
            format!("a hook for {agent} failed at {time}: {message}"),
            "mend that cause if it still holds; the next save takes in what the hook missed",
        ));
    }
    Ok(findings)
}

fn check_settings(
    settings: &Settings,
    store: &Path,
    is_users: bool,
    is_tracked: bool,
) -> Result<Finding> {
    let InstalledHooks { program, store: named_store, missing_events } = settings.inspect()?;
    let (agent, file) = (settings.agent, quoted(&settings.path.to_string_lossy()));
    let hooks = format!("the hooks for {agent} in {file}");
    let scope = if is_users { " --user" } else { "" };
    let install = format!("run `cairn hook install {agent}{scope}` again");
    let real = |place: &Path| place.canonicalize().unwrap_or_else(|_| place.to_owned());
    let their_store = named_store.map_or_else(store_without_option, Ok)?;

    Ok(if !can_be_run(&program) {
        let message = format!("{hooks} run {}, which is not found", quoted(&program));
        Finding::problem(HOOKS, message, install)
    } else if real(&their_store) != real(store) {
        let cure = format!("to record in this one, {install} with the same --store");
        Finding::warning(HOOKS, format!("{hooks} record in another store"), cure)
    } else if !missing_events.is_empty() {
        Finding::warning(HOOKS, format!("{hooks} lack {}", missing_events.join(", ")), install)
    } else if !is_tracked && !is_users {
        let message = format!("{hooks} do nothing, because this folder is not tracked");
        Finding::problem(HOOKS, message, "run `cairn track`")
    } else {
        Finding::ok(HOOKS, format!("{hooks} are complete"))
    })
}

/// Whether a shell with this process's `PATH` would find `program`.
fn can_be_run(program: &str) -> bool {
    let is_program = |file: PathBuf| file.is_file() && access(&file, Access::EXEC_OK).is_ok();
    if program.contains('/') {
        return is_program(program.into());
    }
    let search_path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&search_path).any(|dir| is_program(dir.join(program)))
}
