//! What keeps a revert, a merge or an undo from being made cleanly.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::model::quoted;

/// One file in conflict.
///
/// *Ours* is the present file. *Theirs* is what the revert or the merge would make of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Conflict {
    /// The file's present path, or their path for a file that we do not have.
    pub path: String,
    /// How the two sides disagree.
    pub kind: ConflictKind,
    /// The lines of the present text that are in conflict, counted from 1. Both ends are included.
    pub lines: Vec<RangeInclusive<usize>>,
    /// This namespace's steps that are in the way, newest first.
    pub steps: Vec<ConflictingStep>,
    /// The other path in a conflict over a name, or where the version that gave way was put.
    pub other_path: Option<String>,
}

/// How the two sides of a [`Conflict`] disagree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ConflictKind {
    /// Both changed the same or neighbouring lines, a binary file, or a file's attributes.
    BothChanged,
    /// Each added a different file at this path.
    BothAdded,
    /// We deleted or replaced a file that they changed or moved.
    DeletedByUs,
    /// They deleted a file that we changed.
    DeletedByThem,
    /// Each moved the file to a different path.
    BothMoved,
    /// A file would move to a path that holds another.
    NameTaken,
    /// The path would be both a file and a directory.
    FileAndDirectory,
    /// Two names would differ only in their Unicode normalization.
    EqualNames,
    /// One side added the file to a directory whose files the other moved to several places, or
    /// into a directory that existed already.
    DirectoryMoved,
}

/// A step that is in the way of a revert, a merge or an undo.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ConflictingStep {
    /// Its record's number.
    pub seq: u64,
    /// Who made it.
    pub actor: Option<String>,
    /// The conversation turn that it belongs to.
    pub turn: Option<String>,
}

impl fmt::Display for ConflictKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::BothChanged => "changed by both sides",
            Self::BothAdded => "added by both sides",
            Self::DeletedByUs => "deleted here, and changed by the other side",
            Self::DeletedByThem => "changed here, and deleted by the other side",
            Self::BothMoved => "moved by both sides",
            Self::NameTaken => "holds another file",
            Self::FileAndDirectory => "would be both a file and a directory",
            Self::EqualNames => "would have a twin with a canonically equal name",
            Self::DirectoryMoved => "added to a directory whose files were moved away",
        })
    }
}

/// One line for a person, such as `'/a': changed by both sides; lines 2-3; record 7 by 'bo'`.
impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_NAMED: usize = 5;
        write!(f, "{}: {}", quoted(&self.path), self.kind)?;
        if let Some(other) = &self.other_path {
            write!(f, " (see {})", quoted(other))?;
        }
        for (at, lines) in self.lines.iter().take(MAX_NAMED).enumerate() {
            let is_one_line = self.lines.len() == 1 && lines.start() == lines.end();
            let label = if is_one_line { "; line " } else { "; lines " };
            write!(f, "{}{}", if at == 0 { label } else { ", " }, lines.start())?;
            if lines.start() != lines.end() {
                write!(f, "-{}", lines.end())?;
            }
        }
        if self.lines.len() > MAX_NAMED {
            f.write_str(" and more")?;
        }
        for (at, step) in self.steps.iter().take(MAX_NAMED).enumerate() {
            write!(f, "{}record {}", if at == 0 { "; in the way: " } else { ", " }, step.seq)?;
            if let Some(actor) = &step.actor {
                write!(f, " by {}", quoted(actor))?;
            }
        }
        if self.steps.len() > MAX_NAMED {
            f.write_str(" and more")?;
        }
        Ok(())
    }
}
