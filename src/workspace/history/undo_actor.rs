//! Undo and redo among the steps of others: for one actor, or around a person's edits in a folder.
//!
//! Where nobody has changed the same files since, this is a plain undo or redo. Otherwise the step
//! is reverted by three-way merge. To the actor, such a revert of one of its own steps is an undo
//! like any other: the next undo passes over it, and a redo reverses it.

use std::collections::HashSet;
use std::sync::Arc;

use super::merge::{OnConflict, PathFilter, file_ids};
use super::revert::reversal;
use super::taken_back::TakenBackMarks;
use super::tracked::{is_only_generated, left_alone, reason_to_pass_over};
use super::undo::{Reversing, Stack, revert_instead};
use crate::content::Follow;
use crate::model::{
    ErrorKind, FilePath, LeftAlone, LeftAloneReason, Operation, Result, StoredRecord, TakenBack,
    quoted,
};
use crate::workspace::Draft;
use crate::workspace::state::links::Chain;
use crate::workspace::state::snapshot::Snapshot;

/// What a step is to the actor who made it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Change,
    Undo,
    Redo,
}

impl Draft {
    pub(super) fn reverse_for_actor(
        &mut self,
        reversing: Reversing,
        actor: &str,
        path: Option<&FilePath>,
    ) -> Result<Vec<LeftAlone>> {
        let (base, stack, mut left) = (self.base.clone(), reversing.stack, Vec::new());
        let filter = base.filter_for(path)?;
        let mut marks = TakenBackMarks::new(&base, base.follow(Chain::TakingBack, base.seq)?);
        // A new change to a file ends that file's redo.
        let mut changed_since = HashSet::new();
        for step in base.steps_by(None, Some(actor))? {
            let step = step?;
            let role = base.role_of(&step)?;
            let is_on_stack = match stack {
                Stack::Undo => role != Role::Undo && (step.op.is_step() || path.is_some()),
                Stack::Redo => role == Role::Undo,
            };
            let ends_redo = stack == Stack::Redo && role == Role::Change;
            if !is_on_stack && !ends_redo {
                continue;
            }
            let mut standing = Vec::new();
            let changes = base.log.changes(&step, &FilePath::root())?;
            for change in &changes {
                let difference = &change.difference;
                if ends_redo {
                    changed_since.extend(file_ids(difference));
                } else if filter.admits(difference)
                    && !file_ids(difference).any(|id| changed_since.contains(&id))
                    && marks.of(step.seq, || Ok(vec![change.clone()]))?.is_none()
                {
                    standing.push(difference.path.clone());
                }
            }
            if standing.is_empty() {
                continue;
            }
            if stack == Stack::Undo && path.is_none() && is_only_generated(&changes) {
                left.push(left_alone(&step, LeftAloneReason::Generated, &changes));
            } else if self.reverse_keeping_later_work(reversing, &step, standing)? {
                return Ok(left);
            }
        }
        let what = path.map(|path| format!(" for {path}")).unwrap_or_default();
        Err(base.nothing_to(stack, &format!("{what} by {}", quoted(actor)))?)
    }

    /// Undoes the newest step that is not the person's own, or else the newest change to `path`.
    pub(super) fn undo_among_saves(
        &mut self,
        reversing: Reversing,
        path: Option<&FilePath>,
    ) -> Result<Vec<LeftAlone>> {
        let base = self.base.clone();
        let filter = base.filter_for(path)?;
        let mut marks = TakenBackMarks::new(&base, base.follow(Chain::TakingBack, base.seq)?);
        // Steps that a bare undo has passed over are off the stack, but a path may ask for them.
        let mut seq = if path.is_some() { base.seq } else { base.undo_top };
        let mut left = Vec::new();
        while base.log.holds(seq) {
            let step = base.log.get(seq)?;
            if step.details.first_save {
                break;
            }
            seq = if path.is_some() { seq - 1 } else { step.undo_below.min(seq - 1) };
            if !step.op.is_step() || (path.is_some() && matches!(step.op, Operation::Redo { .. })) {
                continue;
            }
            let mut changes = base.log.changes(&step, &FilePath::root())?;
            let reason = reason_to_pass_over(&step, &changes).filter(|_| path.is_none());
            changes.retain(|change| filter.admits(&change.difference));
            let mut standing = Vec::new();
            for change in changes {
                if marks.of(step.seq, || Ok(vec![change.clone()]))?.is_none() {
                    standing.push(change);
                }
            }
            if standing.is_empty() {
                continue;
            }
            if let Some(reason) = reason {
                left.push(left_alone(&step, reason, &standing));
                continue;
            }
            let paths = standing.into_iter().map(|change| change.difference.path).collect();
            if self.reverse_keeping_later_work(reversing, &step, paths)? {
                // As a revert, it would be the first thing that the next undo reverses.
                self.op = Operation::Undo { of: step.seq };
                self.undo_below = path.is_none().then_some(step.undo_below);
                return Ok(left);
            }
        }
        let what = path.map(|path| format!(" for {path}")).unwrap_or_default();
        let hint = "undo keeps the first save and your own edits; to take one of your edits back, \
                    use `cairn undo PATH` or `cairn revert STEP`";
        let error = base.nothing_to(Stack::Undo, &what)?;
        Err(match left.iter().find(|step| step.reason == LeftAloneReason::Shared) {
            Some(LeftAlone { seq, .. }) => error.with_hint(format!(
                "step {seq} may be an agent's or yours; see it with `cairn show {seq}`, and take it \
                 back with `cairn revert {seq}`"
            )),
            None if path.is_none() => error.with_hint(hint),
            None => error,
        })
    }

    /// Reverses what `step` did to `paths`. Returns false, with the draft as it was, if later work
    /// has removed that effect.
    fn reverse_keeping_later_work(
        &mut self,
        reversing: Reversing,
        step: &StoredRecord,
        paths: Vec<FilePath>,
    ) -> Result<bool> {
        reversing.check(&self.base, step)?;
        let (stack, part) = (reversing.stack, self.base.part(step, paths)?);
        let (mut trial, seq) = (self.clone(), step.seq);
        trial.take_back_bases_if_whole(step, part.len())?;
        if self.base.not_on_top(stack, seq, part.keys())?.is_empty() {
            trial.reverse(stack, step, part.into_values())?;
        } else {
            trial.op = Operation::Revert;
            trial.details.took_back = Some(TakenBack::new([seq..=seq], None));
            let patch = reversal(seq, part.into_values().map(|change| change.difference));
            let refusal =
                format!("cannot {} record {seq}, because later changes overlap in", stack.verb());
            match trial.apply_patches(vec![patch], OnConflict::Refuse, &refusal) {
                Err(error) if error.kind() == ErrorKind::Conflict => {
                    return Err(error.with_hint(revert_instead(seq)));
                }
                applied => applied?,
            };
            trial.note_directories_moved_back(step)?;
            if trial.preview()?.is_none() {
                return Ok(false);
            }
        }
        *self = trial;
        Ok(true)
    }
}

impl Snapshot {
    fn filter_for(&self, path: Option<&FilePath>) -> Result<PathFilter> {
        let Some(path) = path else { return PathFilter::new(self, &[]) };
        PathFilter::new(self, &[path.clone(), self.as_stored(path, Follow::All)?])
    }

    /// An actor's revert of its own undo is a redo, and its revert of any other own step is an undo.
    fn role_of(&self, step: &Arc<StoredRecord>) -> Result<Role> {
        let (mut first, mut reverts) = (step.clone(), 0_u64);
        while let Some(reverted) = self.own_step_reverted_by(&first)? {
            (first, reverts) = (reverted, reverts + 1);
        }
        let first_is_undo = matches!(first.op, Operation::Undo { .. });
        Ok(if first_is_undo == reverts.is_multiple_of(2) {
            Role::Undo
        } else if reverts > 0 || matches!(step.op, Operation::Redo { .. }) {
            Role::Redo
        } else {
            Role::Change
        })
    }

    /// The step that `step` reverted, if that is just one and has the same actor.
    fn own_step_reverted_by(&self, step: &StoredRecord) -> Result<Option<Arc<StoredRecord>>> {
        let runs = step.details.took_back.as_ref().filter(|_| step.op == Operation::Revert);
        let runs = runs.filter(|_| !step.details.only_a_hunk);
        let Some([run]) = runs.map(|taken| &taken.steps[..]) else { return Ok(None) };
        let seq = *run.start();
        if seq != *run.end() || seq >= step.seq || !self.log.holds(seq) {
            return Ok(None);
        }
        Ok(Some(self.log.get(seq)?).filter(|reverted| reverted.actor == step.actor))
    }
}
