//! A program without hooks: all that changes while it runs is one turn of its own.

use std::convert::Infallible;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use super::event::{bounded, short_hash};
use super::recorder::Recorder;
use crate::folder::activity::{Call, CallState, Reach};
use crate::model::{Result, random_id};
use crate::workspace::Workspace;

/// Holds a run's actor. An agent's hooks leave the work to the run that they find there.
pub(crate) const RUN_VARIABLE: &str = "CAIRN_RUN";

/// How long the files must stay as they are before a save.
const PAUSE: Duration = Duration::from_millis(500);
/// In a large folder, a pause lasts this many times as long as a look at the files.
const PAUSE_PER_LOOK: u32 = 10;
/// Writes that never pause, as to a log, must not keep the other files unsaved.
const MAX_UNSAVED_TIME: Duration = Duration::from_secs(30);

pub(crate) struct Run {
    pub actor: String,
    pub turn: String,
    id: String,
    workspace: Workspace,
    recorder: Recorder,
}

impl Run {
    /// Saves what the person has changed, and begins the turn. The actor, turn and prompt are those
    /// of `workspace`, where it has them.
    pub async fn begin(workspace: &Workspace, program: &str, command_line: &str) -> Result<Self> {
        let (author, id) = (workspace.author(), short_hash(&random_id()?.to_string()));
        let actor = author.actor.as_deref().map_or(format!("{program}:{id}"), str::to_owned);
        let recorder = Recorder::new(workspace, &actor)?;
        let turn = match &author.turn {
            Some(turn) => turn.to_string(),
            None => recorder.name_turn().await?,
        };
        let command = bounded(command_line);
        recorder.mark_turn(&turn, author.message.as_deref().unwrap_or(&command)).await?;
        // A turn that was begun before adds no mark, and so no save.
        if author.turn.is_some() {
            workspace.sync_folder().await?;
        }
        recorder.update(|talk| {
            talk.turn = Some(turn.clone());
            (talk.process, talk.process_is_agent) = (std::process::id().try_into().ok(), true);
        })?;
        recorder.open(Call {
            id: id.clone(),
            subagent: None,
            reach: Reach::WholeRun,
            command: Some(command),
            began: workspace.store().now(),
            state: CallState::Running,
        })?;
        Ok(Self { actor, turn, id, workspace: workspace.clone(), recorder })
    }

    /// Saves whenever the writes pause. The terminal is the program's, so a failure is not
    /// reported: the last save tries again.
    pub async fn keep_saving(&self) -> Infallible {
        let (mut earlier, mut last_saved, mut pause) = (Vec::new(), Instant::now(), PAUSE);
        loop {
            tokio::time::sleep(pause).await;
            let began = Instant::now();
            let unsaved = self.unsaved().await.unwrap_or_default();
            pause = PAUSE.max(began.elapsed() * PAUSE_PER_LOOK);
            let is_due = unsaved == earlier || last_saved.elapsed() > MAX_UNSAVED_TIME;
            if unsaved.is_empty() || (is_due && self.workspace.sync_folder().await.is_ok()) {
                last_saved = Instant::now();
            }
            earlier = unsaved;
        }
    }

    /// The unsaved paths, each with what would show another write to it.
    async fn unsaved(&self) -> Result<Vec<(String, Option<(u64, i64, i64)>)>> {
        let status = self.workspace.status().await?;
        let stamped = status.changes.into_iter().map(|change| {
            let file =
                fs::symlink_metadata(status.folder.join(change.path.trim_start_matches('/')));
            (change.path, file.ok().map(|file| (file.len(), file.ctime(), file.ctime_nsec())))
        });
        Ok(stamped.collect())
    }

    /// Saves the rest. What changes after this is the person's again.
    pub async fn end(&self) -> Result<()> {
        let saved = self.workspace.sync_folder().await.map(drop);
        self.recorder.close(saved, |call| call.id == self.id)
    }
}
