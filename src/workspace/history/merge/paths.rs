//! Choosing some of the files of a patch.

use std::collections::{HashMap, HashSet};

use super::patch::Patch;
use crate::content::Follow;
use crate::model::{Difference, FileId, FilePath, Result};
use crate::workspace::state::snapshot::Snapshot;

/// The files that a user means by some paths, under every name that those files have had.
pub(in crate::workspace::history) struct PathFilter {
    paths: Vec<FilePath>,
    files: HashSet<FileId>,
}

impl PathFilter {
    /// No paths stand for every file.
    pub fn new(now: &Snapshot, asked: &[FilePath]) -> Result<Self> {
        let mut filter = Self { paths: Vec::new(), files: HashSet::new() };
        if asked.iter().any(FilePath::is_root) {
            return Ok(filter);
        }
        for path in asked {
            let path = now.as_stored(path, Follow::Parents)?;
            filter.files.extend(now.gone(&path)?.map(|gone| gone.id));
            for found in now.files.walk(&path, None) {
                filter.files.insert(found?.1.id);
            }
            filter.paths.push(path);
        }
        Ok(filter)
    }

    pub fn admits(&self, difference: &Difference) -> bool {
        self.paths.is_empty()
            || self.names(difference)
            || file_ids(difference).any(|id| self.files.contains(&id))
    }

    fn names(&self, difference: &Difference) -> bool {
        self.paths.iter().any(|path| difference.path.is_within(path))
    }

    /// Takes the other files out of `patches`, and returns what each patch lost.
    pub fn narrow(mut self, patches: &mut [Patch]) -> Vec<Vec<Difference>> {
        let all = patches.iter().flat_map(|patch| &patch.differences);
        let named: Vec<_> = all.filter(|d| self.names(d)).flat_map(file_ids).collect();
        self.files.extend(named);
        let narrow = |patch: &mut Patch| {
            let admitted = extract_with_renames(&mut patch.differences, |d| self.admits(d));
            std::mem::replace(&mut patch.differences, admitted)
        };
        patches.iter_mut().map(narrow).collect()
    }
}

/// The files on the two sides of `difference`.
pub(in crate::workspace::history) fn file_ids(
    difference: &Difference,
) -> impl Iterator<Item = FileId> {
    difference.before.iter().chain(&difference.after).map(|entry| entry.id)
}

/// Takes out the wanted differences, and those that renames tie to them. Half a rename would lose
/// a file or double it.
pub(super) fn extract_with_renames(
    differences: &mut Vec<Difference>,
    is_wanted: impl Fn(&Difference) -> bool,
) -> Vec<Difference> {
    let by_path: HashMap<_, _> = differences.iter().map(|d| (&d.path, d)).collect();
    let mut pending: Vec<_> = differences.iter().filter(|d| is_wanted(d)).collect();
    let mut paths = HashSet::new();
    while let Some(difference) = pending.pop() {
        if paths.insert(difference.path.clone()) {
            let ends = difference.moved_from.iter().chain(&difference.moved_to);
            pending.extend(ends.filter_map(|end| by_path.get(end).copied()));
        }
    }
    differences.extract_if(.., |difference| paths.contains(&difference.path)).collect()
}
