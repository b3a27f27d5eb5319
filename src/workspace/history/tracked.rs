//! What an undo, a revert or a restore must respect once a namespace holds a real folder's saves:
//! the person's own edits, the first save, and git's branches. All of it is read from the steps.

use std::sync::Arc;

use super::selection::Selection;
use super::taken_back::TakenBackMarks;
use crate::model::{
    Contributor, Error, ErrorKind, FilePath, GitState, LeftAlone, LeftAloneReason, OUTSIDE,
    Operation, Result, SHARED, StoredChange, StoredRecord, quoted,
};
use crate::workspace::state::links::Chain;
use crate::workspace::state::snapshot::Snapshot;

const MAX_PATHS_LISTED: usize = 256;
const FORCE_HINT: &str = "to do it all the same, use force (--force)";

impl Snapshot {
    pub(super) fn has_saves(&self) -> Result<bool> {
        self.has_chain(Chain::Save)
    }

    /// Refuses to take `step` back if that would empty the folder, or cross a change of branch.
    pub(super) fn check_can_take_back(&self, step: &StoredRecord) -> Result<()> {
        if !self.has_saves()? {
            return Ok(());
        }
        let seq = step.seq;
        if step.details.first_save {
            return Err(first_save_refusal(seq));
        }
        if let Some(left) = self.branch_left_since(seq)? {
            return Err(branch_refusal(&format!("step {seq} was made on {left}")));
        }
        let switched = step.details.git.as_ref().is_some_and(|git| git.previous_branch.is_some());
        match switched.then(|| self.branch_left_since(seq - 1)).transpose()?.flatten() {
            Some(left) => Err(branch_refusal(&format!("before step {seq}, git was on {left}"))),
            None => Ok(()),
        }
    }

    /// Refuses to return all files to the state after step `seq`, for the same reasons.
    pub(super) fn check_can_return_to(&self, seq: u64) -> Result<()> {
        if !self.has_saves()? {
            return Ok(());
        }
        if self.newest_save(seq)?.is_none() {
            let saves = self.follow(Chain::Save, self.seq)?;
            let oldest =
                saves.filter(|s| !s.as_ref().is_ok_and(|s| s.op != Operation::Save)).last();
            if let Some(first) = oldest.transpose()?.filter(|save| save.details.first_save) {
                return Err(first_save_refusal(first.seq));
            }
        }
        match self.branch_left_since(seq)? {
            Some(left) => Err(branch_refusal(&format!("at step {seq}, git was on {left}"))),
            None => Ok(()),
        }
    }

    fn newest_save(&self, up_to: u64) -> Result<Option<Arc<StoredRecord>>> {
        let mut steps = self.follow(Chain::Save, up_to)?;
        steps.find(|step| !step.as_ref().is_ok_and(|step| step.op != Operation::Save)).transpose()
    }

    /// Names both branches, if git was on another one at step `seq` than it is now. A new name for
    /// the same commit, as after `git switch -c`, has changed no file and does not count.
    fn branch_left_since(&self, seq: u64) -> Result<Option<String>> {
        let git_at = |seq| -> Result<Option<GitState>> {
            let step = self.log.get_if_held(seq)?;
            let save = match step {
                Some(step) if step.details.git.is_some() => Some(step),
                _ => self.newest_save(seq)?,
            };
            Ok(save.and_then(|save| save.details.git.clone()))
        };
        let Some((then, now)) = git_at(seq)?.zip(git_at(self.seq)?) else { return Ok(None) };
        let name = |git: &GitState| match &git.branch {
            Some(branch) => format!("the branch {}", quoted(branch)),
            None => "a detached HEAD".to_owned(),
        };
        // A step that was later committed on a new branch still has the old branch's commit.
        let has_left = then.branch != now.branch
            && (then.commit != now.commit || self.was_on_branch(&now.branch, seq)?);
        Ok(has_left.then(|| format!("{}, and the folder is now on {}", name(&then), name(&now))))
    }

    fn was_on_branch(&self, branch: &Option<String>, up_to: u64) -> Result<bool> {
        for save in self.follow(Chain::Save, up_to)? {
            let save = save?;
            let Some(git) = &save.details.git else { continue };
            if git.branch == *branch || branch.is_some() && git.previous_branch == *branch {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The steps after `oldest` that several actors share, newest first.
    pub(super) fn shared_steps(&self, oldest: u64) -> Result<Vec<Arc<StoredRecord>>> {
        if !self.has_chain(Chain::Actor(SHARED))? {
            return Ok(Vec::new());
        }
        let steps = self.follow(Chain::Actor(SHARED), self.seq)?;
        let recent = steps.take_while(|step| !step.as_ref().is_ok_and(|step| step.seq <= oldest));
        recent.filter(|step| !step.as_ref().is_ok_and(|s| s.details.shared_by.is_empty())).collect()
    }

    /// What the selected turn or actor, whose own are `steps`, still shares with others.
    pub(super) fn shared_with(
        &self,
        selection: &Selection,
        steps: &[Arc<StoredRecord>],
    ) -> Result<Vec<LeftAlone>> {
        if matches!(selection, Selection::Records(_)) {
            return Ok(Vec::new());
        }
        let is_whole_actor = matches!(selection, Selection::Actor(_));
        let oldest = steps.iter().map(|step| step.seq).min().unwrap_or(self.seq);
        let is_theirs = |by: &Contributor| {
            steps.iter().any(|step| {
                step.actor.as_deref() == Some(&by.actor)
                    && (is_whole_actor || step.turn.as_deref() == by.turn.as_deref())
            })
        };
        let mut shared = self.shared_steps(oldest)?;
        shared.retain(|step| step.details.shared_by.iter().any(is_theirs));
        let mut marks = TakenBackMarks::new(self, self.follow(Chain::TakingBack, self.seq)?);
        let mut left = Vec::new();
        for step in shared {
            let changes = self.log.changes(&step, &FilePath::root())?;
            if marks.of(step.seq, || Ok(changes.clone()))?.is_none_or(|mark| mark.partly) {
                left.push(left_alone(&step, LeftAloneReason::Shared, &changes));
            }
        }
        Ok(left)
    }

    /// Whether `step` changed anything but logs and the like.
    pub(super) fn has_changed_files(&self, step: &StoredRecord) -> Result<bool> {
        let changes = self.log.changes(step, &FilePath::root())?;
        Ok(!changes.is_empty() && !is_only_generated(&changes))
    }
}

/// Why a bare undo passes over `step`, if it does.
pub(super) fn reason_to_pass_over(
    step: &StoredRecord,
    changes: &[StoredChange],
) -> Option<LeftAloneReason> {
    if step.op == Operation::Save && step.actor.as_deref() == Some(OUTSIDE) {
        Some(LeftAloneReason::Outside)
    } else if step.details.shared_by.iter().any(|by| by.actor == OUTSIDE) {
        Some(LeftAloneReason::Shared)
    } else {
        is_only_generated(changes).then_some(LeftAloneReason::Generated)
    }
}

pub(super) fn is_only_generated(changes: &[StoredChange]) -> bool {
    !changes.is_empty() && changes.iter().all(|change| change.difference.is_generated())
}

pub(super) fn left_alone(
    step: &StoredRecord,
    reason: LeftAloneReason,
    changes: &[StoredChange],
) -> LeftAlone {
    let listed = changes.iter().take(MAX_PATHS_LISTED);
    LeftAlone {
        seq: step.seq,
        reason,
        shared_by: step.details.shared_by.clone(),
        paths: listed.map(|change| change.difference.path.as_str().to_owned()).collect(),
        paths_omitted: changes.len().saturating_sub(MAX_PATHS_LISTED) as u64,
    }
}

fn first_save_refusal(seq: u64) -> Error {
    let message = format!(
        "step {seq} is the folder's first save, and taking it back would delete the files in it"
    );
    Error::new(ErrorKind::Conflict, message).with_hint(FORCE_HINT)
}

fn branch_refusal(reason: &str) -> Error {
    Error::new(ErrorKind::Conflict, format!("nothing changed, because {reason}"))
        .with_hint(format!("switch back with git first; or {FORCE_HINT}"))
}
