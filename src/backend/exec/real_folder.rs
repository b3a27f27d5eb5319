//! Commands in a tracked folder itself, where its dependencies and its repository are.

use std::fs;
use std::path::PathBuf;

use super::recorder::advise;
use super::view::View;
use super::{CommandOutput, Site, registry};
use crate::folder::activity::{Activity, Call, CallState, Reach};
use crate::model::{Error, Result};
use crate::workspace::{Workspace, blocking};

/// Commands take turns, so one name serves for all their calls.
const CALL_ID: &str = "cairn-command";
/// Whose a command's changes are, if a save comes while it runs and it has no actor.
const UNNAMED_ACTOR: &str = "exec";
/// Exists beside the checkouts once a background process has started with no `.git` to hold in place.
const STARTED_WITHOUT_GIT: &str = "process-without-git";

pub(super) struct RealFolder {
    pub root: PathBuf,
    state_dir: PathBuf,
}

impl RealFolder {
    /// The folder for commands of `files` to run in. `None` if there is none, or if they must use a
    /// working copy: there, hidden files are absent and refused changes can be thrown away.
    pub async fn of(files: &Workspace, view: &View) -> Result<Option<Self>> {
        if view.needs_copy {
            return Ok(None);
        }
        let files = files.clone();
        blocking(move || {
            let Some((folder, state_dir)) = files.folder_blocking()?.zip(files.folder_state_dir()?)
            else {
                return Ok(None);
            };
            let is_inside =
                |dir: &PathBuf| dir.canonicalize().is_ok_and(|it| it.starts_with(&folder.path));
            let holds_store = [state_dir.clone(), files.create_workdir()?].iter().any(is_inside);
            Ok((!holds_store).then_some(Self { root: folder.path, state_dir }))
        })
        .await
    }

    /// Completes `site` for a command here, which must have its turn.
    pub async fn describe(
        &self,
        files: &Workspace,
        site: &mut Site,
        in_background: bool,
    ) -> Result<()> {
        let (dot_git, namespace_dir) = (self.root.join(".git"), files.workdir_path()?);
        site.is_real_folder = true;
        site.git_is_unsettled = blocking(move || {
            let marker = namespace_dir.join(STARTED_WITHOUT_GIT);
            let is_unsettled = marker.exists() && registry::is_any_running(&namespace_dir);
            let has_git = dot_git.symlink_metadata().is_ok_and(|it| it.is_dir() || it.is_file());
            if in_background && !has_git {
                fs::write(&marker, "")
                    .map_err(|e| Error::storage("note the background process", &e))?;
            } else if !is_unsettled {
                let _ = fs::remove_file(&marker);
            }
            Ok(is_unsettled)
        })
        .await?;
        Ok(())
    }

    /// Saves the person's changes, and tells later saves that `writer`'s command is at work.
    pub async fn begin(&self, writer: &Workspace) -> Result<()> {
        writer.sync_folder().await?;
        let (author, now) = (writer.author().clone(), writer.store().now());
        self.update_activity(move |activity| {
            let actor = author.actor.as_deref().unwrap_or(UNNAMED_ACTOR);
            let talk = activity.conversations.entry(actor.to_owned()).or_default();
            (talk.turn, talk.last_event) = (author.turn.as_deref().map(str::to_owned), now);
            (talk.process, talk.process_is_agent) =
                (Some(rustix::process::getpid().as_raw_pid()), true);
            talk.calls.push(Call {
                id: CALL_ID.to_owned(),
                subagent: None,
                reach: Reach::WholeRun,
                command: author.command.as_deref().map(str::to_owned),
                began: now,
                state: CallState::Running,
            });
        })
        .await
    }

    /// Saves the command's changes, and says in `output` how that went.
    pub async fn record(&self, writer: &Workspace, output: &mut CommandOutput) -> Result<()> {
        let (state_dir, now) = (self.state_dir.clone(), writer.store().now());
        let activity = blocking(move || Ok(Activity::read(&state_dir, now))).await?;
        let mut calls = activity.conversations.values().flat_map(|talk| &talk.calls);
        // Beside another agent's call, the changes are sorted out as in any save, and never guessed.
        let saved = if calls.all(|call| call.id == CALL_ID) {
            writer.save_command(output.exit_code).await
        } else {
            writer.sync_folder().await
        };
        let was_saved = saved.is_ok();
        self.update_activity(move |activity| {
            for talk in activity.conversations.values_mut() {
                if was_saved {
                    talk.calls.retain(|call| call.id != CALL_ID);
                } else {
                    talk.calls.iter_mut().filter(|call| call.id == CALL_ID).for_each(Call::abandon);
                }
            }
        })
        .await?;
        let mut report = saved.map_err(|error: Error| {
            error.prefixed("the command ran, and its changes are in the folder but not saved: ")
        })?;
        let is_own =
            |step: &crate::Record| step.command.as_deref() == writer.author().command.as_deref();
        report.steps.retain(|step| is_own(step) || !step.shared_by.is_empty());
        (output.record, output.conflicts) = (report.steps.pop(), report.conflicts);
        output.note_skipped(&report.skipped);
        advise(writer, self.root.clone(), output).await;
        Ok(())
    }

    async fn update_activity(
        &self,
        change: impl FnOnce(&mut Activity) + Send + 'static,
    ) -> Result<()> {
        let state_dir = self.state_dir.clone();
        blocking(move || {
            Activity::update(&state_dir, |activity| {
                change(activity);
                Ok(())
            })
        })
        .await
    }
}
