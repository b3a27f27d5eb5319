//! Applies patches to a draft, and deals with their conflicts as the caller asked.

use std::collections::{BTreeMap, HashSet};

use super::explain::Clash;
use super::options::OnConflict;
use super::patch::Patch;
use super::paths::{extract_with_renames, file_ids};
use super::three_way;
use crate::model::{Conflict, Difference, Error, Result};
use crate::workspace::Draft;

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
        let (clashes, skipped) = if on_conflict == OnConflict::Skip {
            self.apply_skipping(&mut patches)?
        } else {
            (three_way::merge(self, &patches, on_conflict)?, Vec::new())
        };
        let taken_back = self.details.took_back.as_ref();
        let is_reverted = |seq| taken_back.is_some_and(|steps| steps.contains(seq));
        let conflicts = self.base.explain(clashes, is_reverted)?;
        if on_conflict == OnConflict::Refuse && !conflicts.is_empty() {
            let hint = "to go on, set on_conflict to markers, ours, theirs or skip";
            return Err(Error::conflicts(refusal, conflicts).with_hint(hint));
        }
        Ok(Applied { conflicts, skipped })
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
