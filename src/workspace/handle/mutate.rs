//! Runs every step, from the write queue to the commit.

use std::sync::Arc;

use super::folder::{FolderSync, Tracking};
use super::{Mode, Workspace};
use crate::model::{Error, ErrorKind, Operation, Record, Result};
use crate::workspace::commit::change_id;
use crate::workspace::commit::preconditions::CommitOutcome;
use crate::workspace::commit::rewrite::Rewrite;
use crate::workspace::commit::write_queue::WritePriority;
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{Draft, blocking};

impl Workspace {
    /// Lets `compute` fill a draft, and commits that as one step.
    ///
    /// `compute` runs again if another process commits first. No record means that nothing changed.
    /// A tracked folder is saved before the step, and written after it.
    pub(crate) async fn mutate<T: Send + 'static>(
        &self,
        op: Operation,
        mut compute: impl FnMut(&mut Draft) -> Result<T> + Send + 'static,
    ) -> Result<(T, Option<Record>)> {
        self.check_writable()?;
        let op = if self.options.offloading { Operation::Offload } else { op };
        if let Mode::Transaction { open, dry_run } = self.mode.clone() {
            let now = self.store.now();
            return blocking(move || open.stage(op, now, !dry_run, compute)).await;
        }
        self.with_write_lock(move |this| {
            let Some(folder) = this.hold_saved_folder()? else {
                return this.commit_step(op, &mut compute);
            };
            let (value, record) = this.commit_step(op, &mut |draft| {
                // The folder is written from the whole list of changes.
                draft.may_send_ahead = false;
                let value = compute(draft)?;
                draft.returns_changes = true;
                folder.prepare(draft).map(|()| value)
            })?;
            if let Some(record) = record.as_ref().filter(|_| this.is_live()) {
                folder.write_step(record)?;
            }
            Ok((value, record))
        })
        .await
    }

    /// The part of [`mutate`](Self::mutate) that concerns the namespace alone. It blocks, and the
    /// caller holds the write queue.
    pub(crate) fn commit_step<T>(
        &self,
        op: Operation,
        mut compute: &mut dyn FnMut(&mut Draft) -> Result<T>,
    ) -> Result<(T, Option<Record>)> {
        let is_plain = matches!(op, Operation::Write | Operation::Append | Operation::Edit);
        let mut attempt =
            |base| self.attempt(Draft::new(base, op.clone(), self.store.now()), &mut compute);
        // Starting from the cached state saves a round trip, and the commit fails if that state
        // is stale. Only a commit proves that it was current, so any other result is dropped.
        if is_plain
            && let Some(guess) = self.worth_guessing_from()
            && let Attempt::Committed(done) = attempt(guess).or_else(unless_in_doubt)?
        {
            return Ok(done);
        }
        self.retry_on_lost_race(|base| match attempt(base.clone()) {
            Ok(Attempt::Committed(done) | Attempt::Uncommitted(done)) => Ok(Some(done)),
            Ok(Attempt::Lost) => Ok(None),
            // What it was reading went with history that has just been discarded.
            Err(e) if is_missing_data(&e) && base.log.is_discarded()? => Ok(None),
            Err(e) => Err(e),
        })
    }

    /// The cached state, if asking storage for the head is slow. A guard may show the changes to a
    /// person, so with a guard they are always computed from the current state.
    fn worth_guessing_from(&self) -> Option<Arc<Snapshot>> {
        let shared = &self.store.shared;
        let is_worth =
            shared.content.storage().is_remote() && self.is_live() && self.options.guard.is_none();
        is_worth.then(|| shared.last_seen(&self.namespace))?
    }

    /// Runs `job` when no other writer of this process has the namespace.
    pub(crate) async fn with_write_lock<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let lock = self.store.shared.write_queues.lock(&self.namespace).await;
        let this = self.clone();
        blocking(move || {
            let _lock = lock;
            job(&this)
        })
        .await
    }

    /// Repeats `attempt` on the latest state for as long as it answers `None`, for a lost race.
    pub(super) fn retry_on_lost_race<T>(
        &self,
        mut attempt: impl FnMut(&Arc<Snapshot>) -> Result<Option<T>>,
    ) -> Result<T> {
        let mut priority = WritePriority::new(&**self.content().storage(), &self.namespace);
        loop {
            match attempt(&self.store.shared.latest(&self.namespace)?)? {
                Some(done) => return Ok(done),
                None => priority.lost_a_race()?,
            }
        }
    }

    fn attempt<T>(
        &self,
        mut draft: Draft,
        compute: &mut impl FnMut(&mut Draft) -> Result<T>,
    ) -> Result<Attempt<(T, Option<Record>)>> {
        let preconditions =
            self.options.preconditions.as_deref().filter(|preconditions| preconditions.apply());
        preconditions.iter().try_for_each(|preconditions| preconditions.check(&draft.base))?;
        let (base, plan) = (draft.base.clone(), self.plan_for(&draft.base)?);
        let quota = self.quota_under(&plan);
        let needs_id = self.options.if_change.is_some() || !self.is_live();
        draft.may_send_ahead = !needs_id
            && preconditions.is_none()
            && self.options.guard.is_none()
            && !quota.limits_each_file()
            && !plan.totals.iter().any(|total| total.counts_history);
        let value = compute(&mut draft)?;
        quota.check(&draft)?;
        let _room = self.take_room(&plan, &base, &draft)?;
        draft.details.origin = self.options.origin.as_deref().map(str::to_owned);
        let replacements = draft.replacements;
        let with_changes = draft.returns_changes || preconditions.is_some();
        let Some(step) = draft.seal(&self.options.author, preconditions)? else {
            change_id::check(self.options.if_change, None)?;
            return Ok(Attempt::Uncommitted((value, None)));
        };
        let id = needs_id.then(|| step.change_id()).transpose()?;
        change_id::check(self.options.if_change, id)?;
        self.options.guard.iter().try_for_each(|guard| guard(&step.proposal()))?;
        let record =
            Record { change_id: id.filter(|_| !self.is_live()), ..step.record(with_changes) };
        let mut proposal = None;
        if matches!(self.mode, Mode::DryRun) {
            proposal = preconditions.map(|_| step.proposal());
        } else {
            let Some(snapshot) = step.commit()? else { return Ok(Attempt::Lost) };
            let snapshot = self.store.shared.remember(snapshot);
            if base.log.head.is_none() {
                self.withdraw_if_erased()?;
            }
            self.store.retain_after_write(&snapshot, &plan.settings);
        }
        if let Some(preconditions) = preconditions {
            preconditions.set_committed(CommitOutcome {
                record: record.clone(),
                replacements,
                proposal,
            });
        }
        let done = (value, Some(record));
        Ok(if self.is_live() { Attempt::Committed(done) } else { Attempt::Uncommitted(done) })
    }

    /// An erasure marks its scope and then lists the namespaces, so it can miss one that was being
    /// created just then. Its creator looks for the mark afterwards, and so one of them sees the other.
    fn withdraw_if_erased(&self) -> Result<()> {
        // The step is committed, so a failure to look must not be reported as its failure.
        let Ok(plan) = self.store.shared.plan(&self.namespace) else { return Ok(()) };
        if plan.erased.is_some() {
            self.retry_on_lost_race(|base| {
                Ok((base.log.head.is_none() || Rewrite::deletion().commit(base)?).then_some(()))
            })?;
        }
        plan.check_not_erased()
    }

    /// [`mutate`](Self::mutate) for a step that fails unless it changes something.
    pub(in crate::workspace) async fn step(
        &self,
        op: Operation,
        compute: impl FnMut(&mut Draft) -> Result<()> + Send + 'static,
    ) -> Result<Record> {
        let ((), record) = self.mutate(op, compute).await?;
        record.ok_or_else(|| Error::new(ErrorKind::NothingToUndo, "there is nothing to change"))
    }
}

/// A discarded record is not found, and a collected blob reads as damage.
fn is_missing_data(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Damaged)
}

enum Attempt<T> {
    Committed(T),
    /// It changes nothing, or is a dry run.
    Uncommitted(T),
    /// Another writer came first.
    Lost,
}

/// A commit that failed for want of an answer may have been applied, and must not be made again.
fn unless_in_doubt<T>(error: Error) -> Result<Attempt<T>> {
    // A store that could not be reached would only keep a second attempt waiting as long.
    let is_final = error.is_in_doubt() || error.kind() == ErrorKind::Unavailable;
    if is_final { Err(error) } else { Ok(Attempt::Lost) }
}
