//! Describes each clash of a merge as a [`Conflict`], with the steps that are in the way.

use std::ops::Range;

use crate::content::unless_damaged;
use crate::model::{
    Conflict, ConflictKind, ConflictingStep, Entry, Error, ErrorDetail, FileId, FilePath, Result,
    StoredRecord,
};
use crate::text;
use crate::workspace::state::snapshot::Snapshot;

/// Steps are named for this many files of one merge.
const MAX_FILES_EXPLAINED: usize = 100;
/// This many of a file's newest changes are looked at.
const MAX_CHANGES_READ: usize = 100;
/// In a larger file every step counts, whichever lines it changed.
const MAX_TRACED_BYTES: u64 = 1 << 20;

/// A conflict as the merge finds it, before any history is read.
pub(in crate::workspace::history) struct Clash {
    pub path: FilePath,
    pub kind: ConflictKind,
    pub other_path: Option<FilePath>,
    /// Counted from 0 in the present text.
    pub lines: Vec<Range<usize>>,
    /// The present path whose changes explain it.
    pub caused_at: FilePath,
    /// Only later steps can be in the way.
    pub known_to: u64,
    /// The files of the patch that must be left out to avoid it.
    pub their_files: Vec<FileId>,
}

impl Clash {
    pub fn new(path: FilePath, kind: ConflictKind, known_to: u64) -> Self {
        let (caused_at, lines, their_files) = (path.clone(), Vec::new(), Vec::new());
        Self { path, kind, other_path: None, lines, caused_at, known_to, their_files }
    }
}

impl Error {
    /// The refusal of a change because of `conflicts`.
    pub(in crate::workspace::history) fn conflicts(reason: &str, conflicts: Vec<Conflict>) -> Self {
        let paths = conflicts.iter().map(|conflict| conflict.path.clone()).collect();
        Self::conflict(reason, paths).with_detail(ErrorDetail::Conflicts { files: conflicts })
    }
}

impl Snapshot {
    /// The steps for which `is_reverted` holds are never in the way.
    pub(in crate::workspace::history) fn explain(
        &self,
        clashes: impl IntoIterator<Item = Clash>,
        is_reverted: impl Fn(u64) -> bool,
    ) -> Result<Vec<Conflict>> {
        let mut conflicts = Vec::new();
        for clash in clashes {
            let mut steps = Vec::new();
            if conflicts.len() < MAX_FILES_EXPLAINED {
                steps = self.steps_in_the_way(&clash, &is_reverted)?;
            }
            // An empty range is a gap where lines were deleted, and shows as the line before it.
            let from_one = |lines: &Range<usize>| {
                let last = lines.end.max(1);
                last.min(lines.start + 1)..=last
            };
            conflicts.push(Conflict {
                path: clash.path.as_str().to_owned(),
                kind: clash.kind,
                lines: clash.lines.iter().map(from_one).collect(),
                steps,
                other_path: clash.other_path.map(|path| path.as_str().to_owned()),
            });
        }
        Ok(conflicts)
    }

    /// Walks the file's changes back through its renames, and picks those that caused `clash`.
    fn steps_in_the_way(
        &self,
        clash: &Clash,
        is_reverted: impl Fn(u64) -> bool,
    ) -> Result<Vec<ConflictingStep>> {
        use ConflictKind::{BothAdded, BothChanged, DeletedByThem};
        let is_over_content = matches!(clash.kind, BothChanged | BothAdded | DeletedByThem);
        let mut path = self.where_it_went(clash.caused_at.clone())?;
        let (mut seq, mut lines) = (self.last_change(&path)?, clash.lines.clone());
        let (mut causes, mut others) = (Vec::new(), Vec::new());
        for _ in 0..MAX_CHANGES_READ {
            if seq <= clash.known_to || !self.log.holds(seq) {
                break;
            }
            let record = self.log.get(seq)?;
            let Some(change) = self.log.change(&record, &path)? else { break };
            let source = match &change.difference.moved_from {
                Some(from) => self.log.change(&record, from)?,
                None => None,
            };
            let earlier = source.as_ref().unwrap_or(&change);
            let before = earlier.difference.before.as_deref();
            let after = change.difference.after.as_deref();
            let is_cause = if is_over_content {
                self.changes_lines(before, after, &mut lines)?
            } else {
                source.is_some() || before.map(|entry| entry.id) != after.map(|entry| entry.id)
            };
            if !is_reverted(seq) {
                let list = if is_cause { &mut causes } else { &mut others };
                list.push(conflicting(&record));
            }
            if before.is_none() || (!is_over_content && !causes.is_empty()) {
                break;
            }
            (path, seq) = (earlier.difference.path.clone(), earlier.previous.min(seq - 1));
        }
        Ok(if causes.is_empty() { others } else { causes })
    }

    /// Whether a change touched `lines`, which are then moved to where they were before it. With no
    /// lines, any change of state counts.
    fn changes_lines(
        &self,
        before: Option<&Entry>,
        after: Option<&Entry>,
        lines: &mut Vec<Range<usize>>,
    ) -> Result<bool> {
        let Some((before, after)) = before.zip(after) else { return Ok(true) };
        if before.hash == after.hash {
            return Ok(lines.is_empty() && !before.same_state(after));
        }
        if before.kind != after.kind || before.size.max(after.size) > MAX_TRACED_BYTES {
            lines.clear();
        }
        if lines.is_empty() {
            return Ok(true);
        }
        let read = |entry| unless_damaged(self.files.content().read(entry));
        let Some((before, after)) = read(before)?.zip(read(after)?) else {
            lines.clear();
            return Ok(true);
        };
        let (earlier, touched) = text::trace_lines(&after, &before, lines);
        *lines = earlier;
        Ok(touched)
    }
}

fn conflicting(record: &StoredRecord) -> ConflictingStep {
    let [actor, turn] =
        [&record.actor, &record.turn].map(|label| label.as_deref().map(str::to_owned));
    ConflictingStep { seq: record.seq, actor, turn }
}
