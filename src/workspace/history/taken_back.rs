//! Which steps stand taken back by an undo, redo, revert, restore or rewind.
//!
//! A change that was taken back counts for nothing, also if it took something back itself. After a
//! write, its undo and a redo, the redo cancels the undo, so the write stands. The steps are
//! therefore read from the newest back.

use std::collections::{HashMap, HashSet};
use std::iter::Peekable;
use std::ops::RangeInclusive;

use crate::model::{
    Changes, Entry, ErrorKind, FileId, FilePath, Operation, Result, StoredChange, StoredRecord,
    TakenBack, TakenBackBy,
};
use crate::workspace::state::links::Steps;
use crate::workspace::state::snapshot::Snapshot;

/// The steps that one step took back, in whole or in part.
pub(super) enum Targets {
    Steps(TakenBack),
    /// All between this one and itself.
    After(u64),
    /// A revert in format 1 does not say which.
    Unknown,
}

impl Snapshot {
    /// `None` for a step that takes nothing back.
    pub(super) fn targets(&self, step: &StoredRecord) -> Result<Option<Targets>> {
        Ok(Some(match &step.op {
            Operation::Undo { of } | Operation::Redo { of } => {
                Targets::Steps(TakenBack::new([*of..=*of], None))
            }
            Operation::Revert => {
                step.details.took_back.clone().map_or(Targets::Unknown, Targets::Steps)
            }
            Operation::Restore { to } => Targets::After(*to),
            Operation::Rewind { turn } => match self.turn_start(turn) {
                Ok(start) if start < step.seq => Targets::After(start.saturating_sub(1)),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                // The turn began in history that has been pruned since.
                _ => Targets::After(0),
            },
            _ => return Ok(None),
        }))
    }
}

/// Says of any step whether it is taken back. It reads only as far back as it is asked about.
pub(super) struct TakenBackMarks<'a> {
    snapshot: &'a Snapshot,
    /// Newest first. They include all that may have taken back a step that is asked about.
    unread: Peekable<Steps<'a>>,
    /// Those with one target, by that target. Most are of this kind.
    of_one: HashMap<u64, Vec<Reversal>>,
    of_many: Vec<(TakenBack, Reversal)>,
    /// The reverts of single hunks, which leave the rest of each change standing.
    of_hunks: Vec<(TakenBack, Reversal)>,
}

/// As much of a step's taking back as still stands.
struct Reversal {
    seq: u64,
    /// The files that it reached. `None` if it reached all that its targets changed.
    files: Option<HashSet<FileId>>,
    /// Those of them that a restore left under their present names. Their renames still stand.
    kept_names: HashSet<FileId>,
}

impl<'a> TakenBackMarks<'a> {
    pub fn new(snapshot: &'a Snapshot, steps: Steps<'a>) -> Self {
        let (of_one, of_many, of_hunks) = Default::default();
        Self { snapshot, unread: steps.peekable(), of_one, of_many, of_hunks }
    }

    /// The mark for step `seq`. `changes` gives those of its changes that are of interest.
    pub fn of(
        &mut self,
        seq: u64,
        changes: impl FnOnce() -> Result<Vec<StoredChange>>,
    ) -> Result<Option<TakenBackBy>> {
        while let Some(step) = self.unread.next_if(|s| !s.as_ref().is_ok_and(|s| s.seq <= seq)) {
            self.read(&*step?)?;
        }
        let is_untouched = self.aimed_at(seq).chain(self.hunks_of(seq)).next().is_none();
        if is_untouched || change_count(&*self.snapshot.log.get(seq)?) == 0 {
            return Ok(None);
        }
        if let Some(whole) = self.aimed_at(seq).find(|reversal| reversal.files.is_none()) {
            return Ok(Some(TakenBackBy { seq: whole.seq, partly: false }));
        }
        Ok(TakenBackBy::joined(changes()?.iter().map(|change| self.mark(seq, change))))
    }

    fn mark(&self, seq: u64, change: &StoredChange) -> Option<TakenBackBy> {
        self.reversed_by(seq, change).map(TakenBackBy::whole).or_else(|| {
            let reaches = |files: &HashSet<FileId>| files_in(change).any(|id| files.contains(&id));
            let hunk = self.hunks_of(seq).find(|hunk| hunk.files.as_ref().is_some_and(reaches))?;
            Some(TakenBackBy { seq: hunk.seq, partly: true })
        })
    }

    fn hunks_of(&self, seq: u64) -> impl Iterator<Item = &Reversal> {
        let aimed = self.of_hunks.iter().filter(move |(targets, _)| targets.contains(seq));
        aimed.map(|(_, reversal)| reversal)
    }

    fn aimed_at(&self, seq: u64) -> impl Iterator<Item = &Reversal> {
        let of_many = self.of_many.iter().filter(move |(targets, _)| targets.contains(seq));
        self.of_one.get(&seq).into_iter().flatten().chain(of_many.map(|(_, reversal)| reversal))
    }

    fn reversed_by(&self, seq: u64, change: &StoredChange) -> Option<u64> {
        let reaches = |reversal: &&Reversal| {
            let Some(files) = &reversal.files else { return true };
            let is_rename_kept =
                |id| change.difference.is_move() && reversal.kept_names.contains(&id);
            files_in(change).any(|id| files.contains(&id) && !is_rename_kept(id))
        };
        self.aimed_at(seq).find(reaches).map(|reversal| reversal.seq)
    }

    fn read(&mut self, step: &StoredRecord) -> Result<()> {
        let log = &self.snapshot.log;
        let is_untouched = self.aimed_at(step.seq).next().is_none();
        let (targets, is_whole) = match self.snapshot.targets(step)? {
            None | Some(Targets::Unknown) => return Ok(()),
            Some(Targets::After(seq)) => (
                TakenBack::new([seq.saturating_add(1)..=step.seq - 1], None),
                is_untouched && self.have_same_files(seq, step.seq)?,
            ),
            Some(Targets::Steps(targets)) => {
                let is_whole = match step.op {
                    Operation::Undo { of } | Operation::Redo { of } if log.holds(of) => {
                        is_untouched && change_count(&*log.get(of)?) == change_count(step)
                    }
                    _ => false,
                };
                (targets, is_whole)
            }
        };
        let files = if is_whole { None } else { Some(self.files_reached(step, &targets)?) };
        let mut kept_names = HashSet::new();
        if !is_whole && matches!(step.op, Operation::Restore { .. }) {
            for StoredChange { difference, .. } in log.changes(step, &FilePath::root())? {
                let [before, after] = [difference.before, difference.after].map(|e| Some(e?.id));
                kept_names.extend(after.filter(|_| before == after));
            }
        }
        let reversal = Reversal { seq: step.seq, files, kept_names };
        match &targets.steps[..] {
            _ if step.details.only_a_hunk => self.of_hunks.push((targets, reversal)),
            [run] if run.start() == run.end() => {
                self.of_one.entry(*run.start()).or_default().push(reversal);
            }
            _ => self.of_many.push((targets, reversal)),
        }
        Ok(())
    }

    fn have_same_files(&self, earlier: u64, later: u64) -> Result<bool> {
        let at = |seq: u64| self.snapshot.at(&seq.into());
        let first = self.snapshot.log.first();
        let earlier = at(if first > 1 { earlier.max(first) } else { earlier })?;
        Ok(earlier.files.differences(&at(later)?.files, &FilePath::root())?.is_empty())
    }

    fn files_reached(&self, step: &StoredRecord, targets: &TakenBack) -> Result<HashSet<FileId>> {
        let mut changes = self.snapshot.log.changes(step, &FilePath::root())?;
        changes.retain(|change| self.reversed_by(step.seq, change).is_none());
        let mut files: HashSet<_> = changes.iter().flat_map(files_in).collect();
        if step.op == Operation::Revert && !step.details.only_a_hunk && !files.is_empty() {
            files.extend(self.files_left_alone(&targets.steps)?);
        }
        Ok(files)
    }

    /// The files that these steps changed and put back, such as a scratch file. A revert of the
    /// steps has nothing to do to them.
    fn files_left_alone(&self, steps: &[RangeInclusive<u64>]) -> Result<Vec<FileId>> {
        let (log, mut by_path) = (&self.snapshot.log, HashMap::new());
        for seq in steps.iter().cloned().flatten().filter(|seq| log.holds(*seq)) {
            for change in log.changes(&*log.get(seq)?, &FilePath::root())? {
                let first = (change.difference.before.clone(), None, Vec::new());
                let (_, last, ids) = by_path.entry(change.difference.path.clone()).or_insert(first);
                ids.extend(files_in(&change));
                *last = change.difference.after;
            }
        }
        let (mut alone, mut changed) = (Vec::new(), HashSet::new());
        for (first, last, ids) in by_path.into_values() {
            if Entry::same(first.as_deref(), last.as_deref()) {
                alone.extend(ids);
            } else {
                changed.extend(ids);
            }
        }
        alone.retain(|id| !changed.contains(id));
        Ok(alone)
    }
}

fn files_in(change: &StoredChange) -> impl Iterator<Item = FileId> {
    change.difference.before.iter().chain(&change.difference.after).map(|entry| entry.id)
}

fn change_count(step: &StoredRecord) -> u64 {
    match &step.changes {
        Changes::Listed(changes) => changes.len() as u64,
        Changes::Tree(_, count) => *count,
    }
}
