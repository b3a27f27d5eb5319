//! A step of history as callers see it. `step.rs` has its stored form.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    Contributor, Details, DirectoryMove, FileInfo, GitState, Hash, LeftAlone, TakenBack,
    TakenBackBy, Timestamp,
};

/// One atomic step in a namespace's log.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// The record's number. The files that it changed have this as their version.
    pub seq: u64,
    /// When it was committed.
    pub time: Timestamp,
    /// What kind of step it was.
    pub op: Operation,
    /// Who made it.
    pub actor: Option<String>,
    /// The conversation turn that it belongs to.
    pub turn: Option<String>,
    /// What it changed, sorted by path.
    pub changes: Vec<Change>,
    /// How many more changes [`LogOptions::max_changes`](crate::LogOptions::max_changes) left out.
    pub changes_omitted: u64,
    /// Why it was made. On a turn's first step, the turn's prompt.
    pub message: Option<String>,
    /// The command line that made its changes.
    pub command: Option<String>,
    /// That command's exit status.
    pub exit_code: Option<i32>,
    /// The earlier steps that it took back.
    pub took_back: Option<TakenBack>,
    /// Set if a later step has taken it back. Only [`show`](crate::Workspace::show) and a log
    /// with [`mark_taken_back`](crate::LogOptions::mark_taken_back) look for that.
    pub taken_back_by: Option<TakenBackBy>,
    /// The namespace that it merged. On a fork's first record, the fork's source.
    pub merged: Option<String>,
    /// The directories that it moved as a whole.
    pub moves: Vec<DirectoryMove>,
    /// Where git stood, if it saved a folder in a git work tree.
    pub git: Option<GitState>,
    /// The actors that may have made its changes, if several were at work at once.
    pub shared_by: Vec<Contributor>,
    /// Whether it is the save with which a folder's tracking began.
    pub first_save: bool,
    /// Set by an undo: the newer steps that it passed over, newest first. It is not stored.
    pub left_alone: Vec<LeftAlone>,
    /// Set by a dry run: names the change, for [`Workspace::if_change`](crate::Workspace::if_change).
    pub change_id: Option<Hash>,
    /// The stored record's checksum; 0 in a preview.
    pub(crate) checksum: u64,
    pub(crate) operation_id: [u8; 8],
}

impl Record {
    /// A record with no author and no changes.
    pub(crate) fn new(seq: u64, time: Timestamp, op: Operation, details: &Details) -> Self {
        Self {
            seq,
            time,
            op,
            actor: None,
            turn: None,
            changes: Vec::new(),
            changes_omitted: 0,
            message: details.message.clone(),
            command: details.command.clone(),
            exit_code: details.exit_code,
            took_back: details.took_back.clone(),
            taken_back_by: None,
            merged: details.merged.clone(),
            moves: details.moves.clone(),
            git: details.git.clone(),
            shared_by: details.shared_by.clone(),
            first_save: details.first_save,
            left_alone: Vec::new(),
            change_id: None,
            checksum: 0,
            operation_id: [0; 8],
        }
    }

    /// Whether it comes directly after the record with `checksum`. Numbers cannot show that, since
    /// a store that was rolled back uses them again.
    pub(crate) fn follows(&self, checksum: u64) -> bool {
        self.checksum == super::chain(checksum, self.operation_id)
    }
}

/// What one record did to one path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Change {
    /// The path that changed.
    pub path: String,
    /// What it held before; `None` if it was created.
    pub before: Option<FileInfo>,
    /// What it holds after; `None` if it was deleted or moved away.
    pub after: Option<FileInfo>,
    /// Where `after` was moved from, in a rename.
    pub moved_from: Option<String>,
    /// Where `before` was moved to, in a rename.
    pub moved_to: Option<String>,
}

/// The kind of step that a record holds. It prints as its name, such as `write`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Operation {
    /// A file was created or replaced.
    Write,
    /// Bytes were added to the end of a file.
    Append,
    /// Text was replaced in a file.
    Edit,
    /// A file or directory was moved.
    Rename,
    /// A file or directory was copied.
    Copy,
    /// A file or directory was deleted.
    Delete,
    /// A directory was created.
    Mkdir,
    /// A file's modification time was set.
    Touch,
    /// A real directory was imported.
    Import,
    /// An earlier step, or part of one, was reversed.
    #[non_exhaustive]
    Undo {
        /// The record that was reversed.
        of: u64,
    },
    /// An undo, or part of one, was reversed.
    #[non_exhaustive]
    Redo {
        /// The undo that was reversed.
        of: u64,
    },
    /// It stands for a record that was lost to damage, and holds the changes that were recovered.
    Repair,
    /// Several operations were committed together.
    Transaction,
    /// A file was marked as a final artifact.
    Finalize,
    /// A state was given a name.
    #[non_exhaustive]
    Checkpoint {
        /// The checkpoint's name.
        name: String,
    },
    /// A checkpoint's name was given up.
    #[non_exhaustive]
    DeleteCheckpoint {
        /// The checkpoint's name.
        name: String,
    },
    /// A turn began.
    BeginTurn,
    /// Files were returned to an earlier state.
    #[non_exhaustive]
    Restore {
        /// The record whose state they were given.
        to: u64,
    },
    /// Files were returned to their state before a turn.
    #[non_exhaustive]
    Rewind {
        /// The first turn that was taken back.
        turn: String,
    },
    /// Chosen records were reversed, and later work kept.
    Revert,
    /// The namespace began as a copy of another.
    Fork,
    /// Another namespace's changes were brought in.
    Merge,
    /// It stands for all the earlier history, which was discarded.
    Prune,
    /// Files were deleted because their time to live ran out.
    Expire,
    /// Text that is not a file was given to ranked search, or taken from it.
    Index,
    /// A command changed files.
    Exec,
    /// A large tool output was stored, or old ones were dropped. A bare undo passes over it.
    Offload,
    /// What had changed in a tracked folder was saved.
    Save,
}

impl Operation {
    /// The record that it reversed or returned to.
    #[cfg(feature = "cli")]
    pub(crate) fn of(&self) -> Option<u64> {
        match self {
            Self::Undo { of } | Self::Redo { of } | Self::Restore { to: of } => Some(*of),
            _ => None,
        }
    }

    /// The checkpoint that it made or deleted, or the turn that it rewound.
    #[cfg(feature = "cli")]
    pub(crate) fn name(&self) -> Option<&str> {
        match self {
            Self::Checkpoint { name }
            | Self::DeleteCheckpoint { name }
            | Self::Rewind { turn: name } => Some(name),
            _ => None,
        }
    }

    /// Whether a bare undo stops at a record of this kind.
    pub(crate) fn is_step(&self) -> bool {
        !self.is_marker()
            && !matches!(self, Self::Undo { .. } | Self::Expire | Self::Offload | Self::Index)
    }

    /// Whether it changes files with no regard to history, so that a transaction can hold it.
    pub(crate) fn is_on_files(&self) -> bool {
        use Operation::*;
        matches!(
            self,
            Write | Append | Edit | Rename | Copy | Delete | Mkdir | Touch | Import | Finalize
        )
    }

    /// Whether a record of this kind is worth adding though it changes no file.
    pub(crate) fn is_marker(&self) -> bool {
        matches!(
            self,
            Self::Checkpoint { .. }
                | Self::DeleteCheckpoint { .. }
                | Self::BeginTurn
                | Self::Fork
                | Self::Prune
        )
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&super::variant::variant_name(self))
    }
}

/// A point in a namespace's history. Text made of digits converts to a record number.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Revision {
    /// The state after this record; 0 is the empty state before the first.
    Seq(u64),
    /// The state that a checkpoint names.
    Checkpoint(String),
}

impl From<u64> for Revision {
    fn from(seq: u64) -> Self {
        Self::Seq(seq)
    }
}

impl From<&str> for Revision {
    fn from(text: &str) -> Self {
        text.parse().map_or_else(|_| Self::Checkpoint(text.to_owned()), Self::Seq)
    }
}
