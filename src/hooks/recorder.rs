//! Turns an agent's events into turns and saves.
//!
//! A save comes before a call is listed as open, and again before it is taken off the list. So
//! only what changes in between can be the agent's. The list is kept right even if a save fails.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::event::{Event, ToolCall};
use super::failure::HookFailure;
use super::spec::Moment;
use crate::folder::activity::{Activity, Call, CallState, Conversation, Reach};
use crate::model::{Error, ErrorKind, Result};
use crate::workspace::{LogOptions, Store, Workspace};

/// Claude Code gives a prompt's hook 30 seconds, which is the least of all agents.
const SAVE_DEADLINE: Duration = Duration::from_secs(20);

/// Records `event` in each tracked folder that it bears on. `process` is the agent's, and `run` is
/// the actor of the `cairn run` that the agent is inside.
pub(crate) async fn record(
    store: &Store,
    event: &Event,
    process: Option<i32>,
    run: Option<&str>,
) -> Result<()> {
    let beside_files = event.call.files.iter().filter_map(|file| file.parent());
    let mut folders = BTreeMap::new();
    for place in event.directories.iter().map(PathBuf::as_path).chain(beside_files) {
        // The agent may have deleted its own working directory.
        let Some(place) = place.ancestors().find(|dir| dir.is_dir()) else { continue };
        folders.extend(store.folder_at(place).await?.map(|found| (found.namespace, found.path)));
    }
    let mut outcome = Ok(());
    for (namespace, root) in folders {
        let workspace = store.workspace(&namespace)?;
        let recorded = async {
            let recorder = Recorder::new(&workspace, &event.actor)?;
            if run.is_some_and(|run| recorder.is_at_work(run)) {
                return Ok(());
            }
            recorder.record(event, &root, process).await
        };
        if let Err(error) = recorded.await {
            outcome = HookFailure::note(&workspace, event.agent, &error).and(Err(error));
        }
    }
    outcome
}

/// One conversation in one folder.
pub(super) struct Recorder {
    workspace: Workspace,
    state_dir: PathBuf,
    actor: String,
}

impl Recorder {
    pub fn new(workspace: &Workspace, actor: &str) -> Result<Self> {
        let state_dir = workspace.folder_state_dir()?.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, "this is not a tracked folder")
                .with_hint("run `cairn track` in the project first")
        })?;
        Ok(Self { workspace: workspace.clone(), state_dir, actor: actor.to_owned() })
    }

    fn is_at_work(&self, actor: &str) -> bool {
        let activity = Activity::read(&self.state_dir, self.workspace.store().now());
        activity.conversations.get(actor).is_some_and(|talk| !talk.calls.is_empty())
    }

    async fn record(&self, event: &Event, root: &Path, process: Option<i32>) -> Result<()> {
        let known = self.update(|talk| {
            // A conversation that was resumed in a new process has left its old calls behind.
            if talk.process_is_agent && talk.process != process {
                talk.calls.iter_mut().for_each(Call::abandon);
            }
            talk.process_is_agent = process.is_some() && talk.process == process;
            talk.process = process;
            talk.clone()
        })?;
        let is_same_turn = event.agent_turn.is_some() && event.agent_turn == known.agent_turn;
        let is_own = |call: &Call| call.subagent == event.subagent;
        match event.moment {
            // It comes twice if the hooks are installed twice.
            Moment::Prompt if is_same_turn => Ok(()),
            Moment::Prompt => {
                self.update(|talk| talk.calls.iter_mut().for_each(Call::abandon))?;
                self.begin_turn_of(event).await
            }
            Moment::BeforeCall => {
                let missed_prompt = event.agent_turn.is_some()
                    && !is_same_turn
                    && event.subagent.is_none()
                    && known.calls.is_empty();
                let saved = if known.turn.is_none() || missed_prompt {
                    self.begin_turn_of(event).await
                } else {
                    self.save().await
                };
                let state =
                    if saved.is_ok() { CallState::Running } else { CallState::BegunUnsaved };
                self.open(Call { state, ..self.call_of(event, root) })?;
                saved
            }
            Moment::AfterCall => {
                let mut call = self.call_of(event, root);
                let open = known.calls.iter().find(|open| open.id == call.id);
                if open.is_some_and(|open| open.state == CallState::BegunUnsaved) {
                    call.state = CallState::BegunUnsaved;
                }
                if known.turn.is_none() {
                    let turn = self.name_turn().await?;
                    self.update(|talk| {
                        (talk.turn, talk.agent_turn) = (Some(turn), event.agent_turn.clone());
                    })?;
                }
                self.open(call)?;
                self.close(self.save().await, |open| open.id == event.call.id)
            }
            Moment::Stop => {
                self.close(self.save().await, |call| event.subagent.is_none() || is_own(call))
            }
            Moment::CallsOver if !known.calls.iter().any(is_own) => Ok(()),
            Moment::CallsOver => {
                self.update(|talk| {
                    talk.calls.iter_mut().filter(|call| is_own(call)).for_each(Call::abandon);
                })?;
                self.save().await
            }
        }
    }

    fn call_of(&self, event: &Event, root: &Path) -> Call {
        let ToolCall { id, command, files } = &event.call;
        let inside = files.iter().filter_map(|file| file.strip_prefix(root).ok()?.to_str());
        let named = inside.filter(|path| !path.is_empty()).map(|path| format!("/{path}"));
        Call {
            id: id.clone(),
            subagent: event.subagent.clone(),
            reach: if files.is_empty() { Reach::Anything } else { Reach::Files(named.collect()) },
            command: command.clone(),
            began: self.workspace.store().now(),
            state: CallState::Running,
        }
    }

    async fn begin_turn_of(&self, event: &Event) -> Result<()> {
        let turn = self.name_turn().await?;
        let prompt = event.prompt.as_deref().unwrap_or_default();
        let begun = within_deadline(self.mark_turn(&turn, prompt)).await;
        self.update(|talk| (talk.turn, talk.agent_turn) = (Some(turn), event.agent_turn.clone()))?;
        begun
    }

    /// Like any step, the mark comes after a save of all that has changed.
    pub async fn mark_turn(&self, turn: &str, prompt: &str) -> Result<()> {
        let author = self.workspace.with_actor(&self.actor).with_message(prompt);
        author.begin_turn(turn).await.map(drop)
    }

    /// A name that is short enough to type: `t1`, `t2` and so on.
    pub async fn name_turn(&self) -> Result<String> {
        let mut least = 0;
        loop {
            let turn = Activity::update(&self.state_dir, |activity| {
                activity.turns = activity.turns.max(least).saturating_add(1);
                Ok(format!("t{}", activity.turns))
            })?;
            let earlier = LogOptions::new().turn(&turn).limit(1).max_changes(0);
            if self.workspace.log(earlier).await?.is_empty() {
                return Ok(turn);
            }
            // A fork has its source's turns, and there are never more turns than steps.
            least = self.workspace.head().await?;
        }
    }

    async fn save(&self) -> Result<()> {
        within_deadline(async { self.workspace.sync_folder().await.map(drop) }).await
    }

    pub fn open(&self, call: Call) -> Result<()> {
        self.update(|talk| {
            talk.calls.retain(|open| open.id != call.id);
            talk.calls.push(call);
        })
    }

    /// Ends calls after the save that was to record their work. If that failed, the next will.
    pub fn close(&self, saved: Result<()>, has_ended: impl Fn(&Call) -> bool) -> Result<()> {
        self.update(|talk| {
            if saved.is_ok() {
                talk.calls.retain(|call| !has_ended(call));
            }
            for call in talk.calls.iter_mut().filter(|call| has_ended(call)) {
                call.state = CallState::Abandoned;
            }
        })?;
        saved
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Conversation) -> T) -> Result<T> {
        Activity::update(&self.state_dir, |activity| {
            let talk = activity.conversations.entry(self.actor.clone()).or_default();
            talk.last_event = self.workspace.store().now();
            Ok(change(talk))
        })
    }
}

async fn within_deadline(save: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::time::timeout(SAVE_DEADLINE, save).await.unwrap_or_else(|_| {
        let message = format!("the save took more than {} seconds", SAVE_DEADLINE.as_secs());
        Err(Error::new(ErrorKind::Cancelled, message)
            .with_hint("run `cairn save`, and list what is too large in .cairnignore"))
    })
}
