//! Applies patches to a draft, and deals with their conflicts as the caller asked.

use std::collections::{BTreeMap, HashSet};

use super::explain::Clash;
use super::options::OnConflict;
use super::patch::Patch;
use super::paths::{extract_with_renames, file_ids};
use super::three_way;
use crate::model::{Conflict, Difference, Error, FilePath, Result};
use crate::workspace::Draft;
use crate::workspace::state::snapshot::Snapshot;

/// What is left to say once patches are applied.
pub(in crate::workspace::history) struct Applied {
    pub conflicts: Vec<Conflict>,
    /// What [`OnConflict::Skip`] left out.
    pub skipped: Vec<Difference>,
}

impl Draft {
    /// Applies `patches` in order. If conflicts are refused, the error starts with `refusal`.
    pub(in crate::workspace::history) fn apply_patches(
        &mut self,
        mut patches: Vec<Patch>,
        on_conflict: OnConflict,
        refusal: &str,
    ) -> Result<Applied> {
        let mut skipped = Vec::new();
        let clashes = if on_conflict == OnConflict::Skip {
            let clashes;
            (clashes, skipped) = self.apply_skipping(&mut patches)?;
            clashes
        } else if on_conflict == OnConflict::Refuse {
            self.apply_skipping_ignored(&mut patches, &mut skipped)?
        } else {
            three_way::merge(self, &patches, on_conflict)?
        };
        let taken_back = self.details.took_back.as_ref();
        let is_reverted = |seq| taken_back.is_some_and(|steps| steps.contains(seq));
        let conflicts = self.base.explain(clashes, is_reverted)?;
        if on_conflict == OnConflict::Refuse && !conflicts.is_empty() && skipped.is_empty() {
            let hint = "to go on, set on_conflict to markers, ours, theirs or skip";
            return Err(Error::conflicts(refusal, conflicts).with_hint(hint));
        }
        Ok(Applied { conflicts, skipped })
    }

    /// Applies `patches`, and returns the clashes to refuse. Ignored files never refuse a change: if
    /// only they clash, they are left as they are, and their differences go to `skipped`.
    fn apply_skipping_ignored(
        &mut self,
        patches: &mut [Patch],
        skipped: &mut Vec<Difference>,
    ) -> Result<Vec<Clash>> {
        let untouched = self.clone();
        let clashes = three_way::merge(self, patches, OnConflict::Refuse)?;
        if clashes.is_empty() {
            return Ok(clashes);
        }
        let differences = patches.iter().flat_map(|patch| &patch.differences);
        let theirs: HashSet<_> =
            differences.filter(|d| d.is_ignored()).flat_map(file_ids).collect();
        let partition = |clashes: Vec<Clash>| -> Result<(Vec<Clash>, Vec<Clash>)> {
            let (mut source, mut ignored) = (Vec::new(), Vec::new());
            for clash in clashes {
                let is_ignored = match untouched.base.was_last_ignored(&clash.path)? {
                    Some(is_ignored) => is_ignored,
                    None => clash.their_files.iter().any(|id| theirs.contains(id)),
                };
                if is_ignored { &mut ignored } else { &mut source }.push(clash);
            }
            Ok((source, ignored))
        };
        let (source, _) = partition(clashes)?;
        if !source.is_empty() {
            return Ok(source);
        }
        *self = untouched.clone();
        let (clashes, left_out) = self.apply_skipping(patches)?;
        // Leaving an ignored file where it is can put it in the way of another file.
        let (source, ignored) = partition(clashes)?;
        if !source.is_empty() {
            return Ok(source);
        }
        *skipped = left_out;
        Ok(ignored)
    }

    /// Leaves out the files that clash, and tries again until no more do. Leaving a file where it
    /// is can put it in the way of another.
    pub(super) fn apply_skipping(
        &mut self,
        patches: &mut [Patch],
    ) -> Result<(Vec<Clash>, Vec<Difference>)> {
        let (mut all, mut skipped) = (BTreeMap::new(), Vec::new());
        loop {
            let mut trial = self.clone();
            let clashes = three_way::merge(&mut trial, patches, OnConflict::Skip)?;
            let files: HashSet<_> = clashes.iter().flat_map(|c| c.their_files.clone()).collect();
            for clash in clashes {
                all.entry(clash.path.clone()).or_insert(clash);
            }
            let skipped_before = skipped.len();
            for patch in &mut *patches {
                let clashing = |d: &Difference| file_ids(d).any(|id| files.contains(&id));
                skipped.extend(extract_with_renames(&mut patch.differences, clashing));
            }
            if skipped.len() == skipped_before {
                *self = trial;
                return Ok((all.into_values().collect(), skipped));
            }
        }
    }
}

impl Snapshot {
    /// Whether the file at `path` is ignored, or was when it left. `None` if that is not known.
    fn was_last_ignored(&self, path: &FilePath) -> Result<Option<bool>> {
        if let Some(entry) = self.files.get(path)? {
            return Ok(Some(entry.is_ignored()));
        }
        let Some(gone) = self.gone(path)?.filter(|gone| self.log.holds(gone.seq)) else {
            return Ok(None);
        };
        let change = self.log.change(&*self.log.get(gone.seq)?, path)?;
        Ok(change.map(|change| change.difference.is_ignored()))
    }
}
