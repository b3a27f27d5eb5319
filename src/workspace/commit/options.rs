//! What a caller attaches to the steps that it makes.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::preconditions::Preconditions;
use super::proposal::Guard;
use crate::model::{Hash, Result, limits};

/// Who makes a step, and why.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Author {
    pub actor: Option<Arc<str>>,
    pub turn: Option<Arc<str>>,
    pub message: Option<Arc<str>>,
    /// The command line whose changes the step records.
    pub command: Option<Arc<str>>,
}

impl Author {
    pub fn check(&self) -> Result<()> {
        self.message.iter().try_for_each(|message| limits::MESSAGE.check(message.len()))?;
        self.actor.iter().chain(&self.turn).try_for_each(|label| limits::LABEL.check(label.len()))
    }
}

/// How steps are committed. A workspace handle has one set, and so has a backend call's context.
#[derive(Clone, Default)]
pub(crate) struct CommitOptions {
    pub author: Author,
    /// Sees each step's changes before they are committed, and may refuse them.
    pub guard: Option<Guard>,
    /// The namespace from which the steps are made, through a mount.
    pub origin: Option<Arc<str>>,
    /// They apply to the first step only.
    pub preconditions: Option<Arc<Preconditions>>,
    /// Refuses any step but the one whose preview had this id.
    pub if_change: Option<Hash>,
    /// Records the steps as `Operation::Offload`, which a bare undo passes over.
    pub offloading: bool,
    /// Lets a step take back a folder's first save, or cross a change of git branch.
    pub force: bool,
}

impl CommitOptions {
    /// These options, with each one that is not set taken from `defaults`.
    pub fn or(self, defaults: Self) -> Self {
        let author = Author {
            actor: self.author.actor.or(defaults.author.actor),
            turn: self.author.turn.or(defaults.author.turn),
            message: self.author.message.or(defaults.author.message),
            command: self.author.command.or(defaults.author.command),
        };
        Self {
            author,
            guard: self.guard.or(defaults.guard),
            origin: self.origin.or(defaults.origin),
            preconditions: self.preconditions.or(defaults.preconditions),
            if_change: self.if_change.or(defaults.if_change),
            offloading: self.offloading || defaults.offloading,
            force: self.force || defaults.force,
        }
    }
}

impl fmt::Debug for CommitOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommitOptions").field("author", &self.author).finish_non_exhaustive()
    }
}
