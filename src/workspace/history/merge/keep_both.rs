//! A merge that never fails: a version that clashes is kept beside the one that it clashes with.

use std::collections::{BTreeMap, BTreeSet};

use super::three_way::Conflicts;
use crate::content::{Difference, Files};
use crate::model::{Entry, ErrorKind, FileKind, FilePath, Result, limits, random_id};
use crate::workspace::Draft;

impl Draft {
    /// Applies `theirs`, a command's differences from `base`. Returns, for each path that clashed,
    /// where the command's version went.
    pub(crate) fn merge_keeping_both(
        &mut self,
        mut theirs: Vec<Difference>,
        base: &Files,
    ) -> Result<BTreeMap<String, Option<String>>> {
        let mut set_aside = Vec::new();
        loop {
            let (mut trial, mut conflicts) = (self.clone(), Conflicts::default());
            trial.three_way(&theirs, || Ok(base.clone()), &mut conflicts)?;
            let clashes: Vec<_> = match trial.preview() {
                Err(error) if error.kind() == ErrorKind::Conflict => {
                    error.paths().iter().map(|path| FilePath::from_key(path)).collect()
                }
                preview => preview.map(|_| Vec::new())?,
            };
            let clashing = theirs.iter().filter(|d| {
                d.after.is_some() && clashes.iter().any(|clash| d.path.is_within(clash))
            });
            let mut paths: BTreeSet<_> =
                clashing.map(|d| d.path.clone()).chain(conflicts.theirs).collect();
            // Both ends of a rename go aside together.
            let ends: Vec<_> = theirs
                .iter()
                .filter(|d| paths.contains(&d.path))
                .flat_map(|d| d.moved_from.iter().chain(&d.moved_to))
                .cloned()
                .collect();
            paths.extend(ends);
            let count = set_aside.len();
            set_aside.extend(theirs.extract_if(.., |difference| paths.contains(&difference.path)));
            if set_aside.len() == count {
                *self = trial;
                break;
            }
        }
        let mut kept = BTreeMap::new();
        for Difference { path, after, moved_to, .. } in set_aside {
            let copy = match after {
                Some(entry) if entry.kind != FileKind::Directory => {
                    let beside = self.beside(&path)?;
                    self.place(
                        &beside,
                        Entry { id: random_id()?, edition: 0, ..Entry::clone(&entry) },
                    )?;
                    Some(beside.as_str().to_owned())
                }
                None if moved_to.is_none() => None,
                _ => continue,
            };
            kept.insert(path.as_str().to_owned(), copy);
        }
        Ok(kept)
    }

    /// A free path near `path`: `a.md` gives `a.command-7.md`. A file in the way of a directory
    /// moves the mark up to that name.
    fn beside(&self, path: &FilePath) -> Result<FilePath> {
        let mut blocked = path.clone();
        for above in std::iter::successors(path.parent(), FilePath::parent) {
            if self.files.leaf(above.as_str())?.is_some() {
                blocked = above;
            }
        }
        let name = blocked.name();
        let (stem, extension) = name.split_at(
            name.rfind('.').filter(|dot| *dot > 0 && name.len() - dot < 20).unwrap_or(name.len()),
        );
        let stem = &stem[..stem.floor_char_boundary(limits::NAME.most as usize - 60)];
        let (parent, rest) = (
            blocked.parent().unwrap_or_else(FilePath::root),
            path.relative_to(&blocked).unwrap_or_default(),
        );
        let mut number = self.seq();
        loop {
            let marked = parent.join(&format!("{stem}.command-{number}{extension}"))?;
            let free = marked.join(rest)?;
            if self.files.leaf(marked.as_str())?.is_none() && !self.files.exists(&free)? {
                return Ok(free);
            }
            number += 1;
        }
    }
}
