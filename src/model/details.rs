//! What a step says about itself, beside its changes.

use std::fmt;
use std::ops::RangeInclusive;

use serde::Serialize;

use super::Extensions;

/// The actor of the changes in a tracked folder that no agent made.
pub(crate) const OUTSIDE: &str = "outside";
/// The actor of a step that has several [`Contributor`]s.
pub(crate) const SHARED: &str = "shared";

/// The optional fields of a record.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Details {
    pub message: Option<String>,
    pub command: Option<String>,
    pub exit_code: Option<i32>,
    pub took_back: Option<TakenBack>,
    /// It took back only one hunk of those steps.
    pub only_a_hunk: bool,
    /// The namespace that was merged. In a fork's first record, the fork's source.
    pub merged: Option<String>,
    /// The namespace from which the step was made, through a mount.
    pub origin: Option<String>,
    pub moves: Vec<DirectoryMove>,
    /// In a prune's record: the low halves of the checksums of the records just before it, newest
    /// first. They still prove which history this is, now that those records are gone.
    pub pruned_checksums: Vec<u32>,
    pub git: Option<GitState>,
    pub shared_by: Vec<Contributor>,
    /// It is the save with which a folder's tracking began.
    pub first_save: bool,
    /// It is an import that followed the ignore rules, so git ignored none of the files that it wrote.
    pub only_source: bool,
    pub extensions: Extensions,
}

/// Where git stood when a folder was saved.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GitState {
    /// The commit at `HEAD`, in hex. A new repository has none.
    pub commit: Option<String>,
    /// The branch, such as `main`. A detached `HEAD` has none.
    pub branch: Option<String>,
    /// The branch that was left since the save before.
    pub previous_branch: Option<String>,
    /// What git did since the save before. Of several things, the newest that is not a commit.
    pub operation: Option<GitOperation>,
}

/// Something that git did to a work tree. It prints as git's name for it, such as `checkout`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum GitOperation {
    /// A commit was made. Unlike the others, that changes no file.
    Commit,
    /// Another branch or commit was checked out.
    Checkout,
    /// A branch was merged.
    Merge,
    /// Commits were pulled.
    Pull,
    /// Commits were rebased.
    Rebase,
    /// `HEAD` was reset.
    Reset,
    /// Work was stashed, or taken off the stash.
    Stash,
    /// A commit was cherry-picked.
    CherryPick,
    /// A commit was reverted.
    Revert,
    /// `HEAD` moved in another way, or git's log of it does not say how.
    Other,
}

impl fmt::Display for GitOperation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&super::variant::variant_name(self))
    }
}

/// One of several actors that were at work when a change appeared. Any of them may have made it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Contributor {
    /// The actor's name.
    pub actor: String,
    /// The turn that it was in.
    pub turn: Option<String>,
}

/// A step that an undo passed over, or that a turn or an actor has only a share in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LeftAlone {
    /// The step's number. Reverting it by number takes it back.
    pub seq: u64,
    /// Why it was left.
    pub reason: LeftAloneReason,
    /// Who may have made it, if it is shared.
    pub shared_by: Vec<Contributor>,
    /// The first 256 paths that it changed.
    pub paths: Vec<String>,
    /// How many more it changed.
    pub paths_omitted: u64,
}

/// Why a step was [left alone](LeftAlone).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LeftAloneReason {
    /// No agent made it: it is the person's.
    Outside,
    /// Someone else may have made it.
    Shared,
    /// It changed only ignored files that commands made, such as logs.
    Generated,
}

/// The earlier steps that a step took back.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TakenBack {
    /// Their numbers, as runs of consecutive steps, oldest first. Both ends are in the run.
    pub steps: Vec<RangeInclusive<u64>>,
    /// How many older steps are not listed. Only the newest 4,096 runs are kept.
    pub steps_omitted: u64,
    /// The turn that they were chosen by.
    pub turn: Option<String>,
}

impl TakenBack {
    const MAX_RUNS: usize = 4096;

    /// Takes single steps (`seq..=seq`) and runs of them, in any order. They may overlap.
    pub(crate) fn new(
        steps: impl IntoIterator<Item = RangeInclusive<u64>>,
        turn: Option<String>,
    ) -> Self {
        let mut given: Vec<_> = steps.into_iter().filter(|run| !run.is_empty()).collect();
        given.sort_unstable_by_key(|run| *run.start());
        let mut steps: Vec<RangeInclusive<u64>> = Vec::new();
        for run in given {
            match steps.last_mut() {
                Some(last) if *run.start() <= last.end().saturating_add(1) => {
                    *last = *last.start()..=*last.end().max(run.end());
                }
                _ => steps.push(run),
            }
        }
        let omitted = steps.drain(..steps.len().saturating_sub(Self::MAX_RUNS));
        let steps_omitted = omitted.map(|run| run.end() - run.start() + 1).sum();
        Self { steps, steps_omitted, turn }
    }

    /// Whether step `seq` is among those listed.
    pub fn contains(&self, seq: u64) -> bool {
        let next = self.steps.partition_point(|run| *run.end() < seq);
        self.steps.get(next).is_some_and(|run| run.contains(&seq))
    }
}

/// Says that a later step has taken a step or a turn back, and that this still stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TakenBackBy {
    /// The step that did it. Of several, the newest.
    pub seq: u64,
    /// Whether some of the changes are still in effect.
    pub partly: bool,
}

impl TakenBackBy {
    pub(crate) fn whole(seq: u64) -> Self {
        Self { seq, partly: false }
    }

    /// The mark for several changes or steps together, given the mark of each.
    pub(crate) fn joined(marks: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let (mut newest, mut partly) = (None, false);
        for mark in marks {
            newest = newest.max(mark.map(|mark| mark.seq));
            partly |= mark.is_none_or(|mark| mark.partly);
        }
        Some(Self { seq: newest?, partly })
    }
}

/// A directory that a step moved as a whole. The step's changes still list each file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DirectoryMove {
    /// Its path before the step.
    pub from: String,
    /// Its path after the step.
    pub to: String,
}

impl DirectoryMove {
    /// A step records at most this many. Further ones show as the moves of their files.
    pub(crate) const MAX_PER_STEP: usize = 32;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_joined_into_runs() {
        let taken = TakenBack::new([9..=9, 3..=5, 4..=4, 6..=6, RangeInclusive::new(8, 7)], None);
        assert_eq!(taken.steps, [3..=6, 9..=9]);
        assert_eq!(Vec::from_iter((0..12).filter(|seq| taken.contains(*seq))), [3, 4, 5, 6, 9]);
    }

    #[test]
    fn only_the_newest_runs_are_listed_and_the_rest_are_counted() {
        let taken = TakenBack::new((0..5000).map(|n| n * 3..=n * 3 + 1), None);
        assert_eq!((taken.steps.len(), taken.steps_omitted), (4096, 2 * 904));
        assert!(taken.contains(4999 * 3) && !taken.contains(0));
    }
}
