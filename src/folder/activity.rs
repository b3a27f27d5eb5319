//! Whose change it is: the agents' tool calls that are in progress in a tracked folder.
//!
//! Hooks and `cairn run` list their calls in a file in the folder's state directory. Every save
//! reads it, so a `cairn log` in the middle of a call does not take that call's work for the
//! person's. A save must read it after its scan, since a call may begin during the scan.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

use crate::model::{Error, FilePath, OUTSIDE, Result, SHARED, Timestamp};
use crate::storage::replace_file;

const STATE_FILE: &str = "activity.json";
const LOCK_FILE: &str = "activity.lock";

/// An edit takes a moment. One that is older than this was refused or awaits approval, and will
/// claim its files again if it ends.
const MAX_EDIT_TIME: Duration = Duration::from_secs(60);
/// An agent that is refused a call may never say so.
const MAX_COMMAND_TIME: Duration = Duration::from_secs(15 * 60);
/// Beyond this many, the conversations that have been silent longest are forgotten.
const MAX_CONVERSATIONS: usize = 64;

/// The conversations that work in one folder.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Activity {
    /// By actor.
    pub conversations: BTreeMap<String, Conversation>,
    /// The number in the name of the newest turn.
    pub turns: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Conversation {
    pub turn: Option<String>,
    /// What the agent itself calls that turn.
    pub agent_turn: Option<String>,
    pub calls: Vec<Call>,
    pub last_event: Timestamp,
    /// The process that sent the last event.
    pub process: Option<i32>,
    /// Whether that process is the agent itself, and not a wrapper that ends after each event.
    pub process_is_agent: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    pub id: String,
    pub subagent: Option<String>,
    pub reach: Reach,
    pub command: Option<String>,
    pub began: Timestamp,
    pub state: CallState,
}

/// What a call can change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Reach {
    /// Only these paths of the namespace.
    Files(Vec<String>),
    /// Anything, as a shell command can.
    Anything,
    /// Anything, for as long as its process lives.
    WholeRun,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum CallState {
    Running,
    /// The save before it failed, so the next may find the person's edits too.
    BegunUnsaved,
    /// It ended at an unknown time. The next save is the last that may find its work.
    Abandoned,
}

/// Who made a change that is not simply the person's.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Owner {
    pub actor: String,
    pub turn: Option<String>,
    pub command: Option<String>,
    /// Each actor who may have made it, with its turn. Empty if only one can have.
    pub shared_by: Vec<(String, Option<String>)>,
}

impl Activity {
    /// The calls as they stand at `now`. A file that cannot be read counts as no calls, which
    /// makes every change the person's, so that no undo takes it.
    pub fn read(state_dir: &Path, now: Timestamp) -> Self {
        let mut activity = Self::stored(state_dir);
        activity.conversations.values_mut().for_each(|talk| talk.abandon_stale_calls(now));
        activity
    }

    fn stored(state_dir: &Path) -> Self {
        let bytes = fs::read(state_dir.join(STATE_FILE)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Changes the file, with other writers held off.
    pub fn update<T>(state_dir: &Path, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let failed = |e| Error::io("note an agent's tool call", &e);
        let lock = File::create(state_dir.join(LOCK_FILE)).map_err(failed)?;
        lock.lock().map_err(failed)?;
        let mut activity = Self::stored(state_dir);
        let before = activity.clone();
        let value = change(&mut activity)?;
        if activity != before {
            activity.forget_oldest();
            let write = |file: &mut File| file.write_all(&serde_json::to_vec(&activity)?);
            replace_file(&state_dir.join(STATE_FILE), 0o600, write).map_err(failed)?;
        }
        Ok(value)
    }

    /// To be called once a save that went by this reading has succeeded, also if it found nothing.
    pub fn mark_saved(&self, state_dir: &Path) -> Result<()> {
        let unsure: Vec<_> =
            self.calls().filter(|(.., call)| call.state != CallState::Running).collect();
        if unsure.is_empty() {
            return Ok(());
        }
        Self::update(state_dir, |stored| {
            for (actor, _, seen) in unsure {
                let Some(talk) = stored.conversations.get_mut(actor) else { continue };
                let is_same = |call: &Call| call.id == seen.id && call.began == seen.began;
                if seen.state == CallState::Abandoned {
                    talk.calls.retain(|call| !is_same(call));
                } else if let Some(call) = talk.calls.iter_mut().find(|call| is_same(call)) {
                    call.state = CallState::Running;
                }
            }
            Ok(())
        })
    }

    /// Who changed `path`. `None` if no call can have, which leaves the person.
    pub fn owner_of(&self, path: &FilePath) -> Option<Owner> {
        let mut calls: Vec<_> = self.calls().filter(|(.., call)| call.names(path)).collect();
        if calls.is_empty() {
            calls.extend(self.calls().filter(|(.., call)| !matches!(call.reach, Reach::Files(_))));
        }
        let mut authors = BTreeSet::new();
        for (actor, talk, call) in &calls {
            authors.insert(((*actor).clone(), talk.turn.clone()));
            if call.state != CallState::Running {
                authors.insert((OUTSIDE.to_owned(), None));
            }
        }
        let command = match calls[..] {
            [(.., only)] => only.command.clone(),
            _ => None,
        };
        if authors.len() > 1 {
            let shared_by = authors.into_iter().collect();
            return Some(Owner { actor: SHARED.to_owned(), turn: None, command, shared_by });
        }
        let (actor, turn) = authors.pop_first()?;
        Some(Owner { actor, turn, command, shared_by: Vec::new() })
    }

    fn calls(&self) -> impl Iterator<Item = (&String, &Conversation, &Call)> {
        let talks = self.conversations.iter();
        talks.flat_map(|(actor, talk)| talk.calls.iter().map(move |call| (actor, talk, call)))
    }

    fn forget_oldest(&mut self) {
        while self.conversations.len() > MAX_CONVERSATIONS {
            let talks = self.conversations.iter();
            let oldest = talks.min_by_key(|(_, talk)| (!talk.calls.is_empty(), talk.last_event));
            let Some(actor) = oldest.map(|(actor, _)| actor.clone()) else { return };
            self.conversations.remove(&actor);
        }
    }
}

impl Conversation {
    fn abandon_stale_calls(&mut self, now: Timestamp) {
        let process = self.process.filter(|_| self.process_is_agent && !self.calls.is_empty());
        let process = process.filter(|pid| *pid > 0).and_then(Pid::from_raw);
        let has_died =
            process.is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH));
        for call in &mut self.calls {
            let is_overdue = match call.reach {
                Reach::Files(_) => call.began.plus(MAX_EDIT_TIME) < now,
                Reach::Anything => call.began.plus(MAX_COMMAND_TIME) < now,
                Reach::WholeRun => false,
            };
            if has_died || is_overdue {
                call.abandon();
            }
        }
    }
}

impl Call {
    /// Notes that the call is over, and that nobody said when it ended.
    pub fn abandon(&mut self) {
        self.state = CallState::Abandoned;
        // An edit that never reported its end was refused. The person often makes it by hand then.
        if let Reach::Files(paths) = &mut self.reach {
            paths.clear();
        }
    }

    /// A call that names a file also makes the directories above it.
    fn names(&self, path: &FilePath) -> bool {
        let Reach::Files(named) = &self.reach else { return false };
        let mut named = named.iter().map(|name| FilePath::from_key(name));
        named.any(|named| path.is_within(&named) || named.is_within(path))
    }
}
