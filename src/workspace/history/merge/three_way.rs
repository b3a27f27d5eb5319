//! Makes one side's changes on top of the other's. Revert and merge both come down to this.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::content::{Difference, Files};
use crate::model::{Entry, Error, FileId, FileKind, FilePath, Result, limits};
use crate::text;
use crate::workspace::Draft;

type Placed<'a> = (&'a FilePath, &'a Arc<Entry>);

/// What their side did to one file: from where it was in the base to where it is.
struct Transition<'a> {
    from: Option<Placed<'a>>,
    to: Option<Placed<'a>>,
}

fn transitions(theirs: &[Difference]) -> Vec<Transition<'_>> {
    let by_path: HashMap<_, _> =
        theirs.iter().map(|difference| (&difference.path, difference)).collect();
    let mut all = Vec::new();
    for difference in theirs {
        let from = difference.before.as_ref().map(|entry| (&difference.path, entry));
        let to = difference.after.as_ref().map(|entry| (&difference.path, entry));
        let arrived = difference.moved_from.as_ref().is_some_and(|from| by_path.contains_key(from));
        let own = to.filter(|_| !arrived);
        match difference.moved_to.as_ref().and_then(|to| by_path.get(to)) {
            Some(moved) => {
                all.push(Transition {
                    from,
                    to: moved.after.as_ref().map(|entry| (&moved.path, entry)),
                });
                all.push(Transition { from: None, to: own });
            }
            None => all.push(Transition { from, to: own }),
        }
    }
    all
}

/// The side that changed, or `None` if both did, differently.
fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base || ours == theirs { Some(theirs) } else { (theirs == base).then_some(ours) }
}

/// Finds the base's files in the draft, wherever renames have taken them.
struct Finder<F> {
    base: Option<F>,
    moved: HashMap<FileId, FilePath>,
}

impl<F: FnOnce() -> Result<Files>> Finder<F> {
    fn find(
        &mut self,
        ours: &Files,
        (path, entry): Placed,
    ) -> Result<Option<(FilePath, Arc<Entry>)>> {
        let there = ours.get(path)?;
        if there.as_ref().is_some_and(|there| there.id == entry.id) {
            return Ok(there.map(|there| (path.clone(), there)));
        }
        if let Some(base) = self.base.take() {
            let arrivals = base()?
                .differences(ours, &FilePath::root())?
                .into_iter()
                .filter(|d| d.moved_from.is_some());
            self.moved.extend(arrivals.filter_map(|d| Some((d.after?.id, d.path))));
        }
        Ok(match self.moved.get(&entry.id) {
            Some(moved) => ours.get(moved)?.map(|found| (moved.clone(), found)),
            // A file written in its place stands for it; one that was moved there has its own past.
            None => there
                .filter(|there| !self.moved.contains_key(&there.id))
                .map(|there| (path.clone(), there)),
        })
    }
}

impl Draft {
    /// Applies `theirs`, their side's differences from `base`, and adds the paths where that
    /// clashes with this draft's files to `conflicts`. `base` is loaded only to follow renames.
    pub(in crate::workspace) fn three_way(
        &mut self,
        theirs: &[Difference],
        base: impl FnOnce() -> Result<Files>,
        conflicts: &mut Conflicts,
    ) -> Result<()> {
        let mut finder = Finder { base: Some(base), moved: HashMap::new() };
        let (mut vacated, mut placed) = (Vec::new(), Vec::new());
        let mut conflict = |ours: &FilePath, theirs: &FilePath| {
            conflicts.ours.insert(ours.as_str().to_owned());
            conflicts.theirs.insert(theirs.clone());
        };
        for Transition { from, to } in transitions(theirs) {
            let Some((base_path, base)) = from else {
                placed.extend(to.map(|(path, entry)| (path.clone(), Entry::clone(entry), path)));
                continue;
            };
            match (finder.find(&self.files, (base_path, base))?, to) {
                (None, None) => {}
                (None, Some((path, _))) => conflict(path, path),
                (Some((path, ours)), None) if ours.same_state(base) => vacated.push(path),
                (Some((path, _)), None) => conflict(&path, base_path),
                // They moved a file that we replaced: ours is not theirs to move.
                (Some((path, ours)), Some((their_path, _)))
                    if ours.id != base.id && their_path != base_path && !ours.same_state(base) =>
                {
                    conflict(&path, their_path);
                }
                (Some((path, ours)), Some((their_path, theirs))) => {
                    let merged =
                        self.merged(base, &ours, theirs).map_err(|e| e.in_file(path.as_str()))?;
                    match pick(base_path, &path, their_path).zip(merged) {
                        None => conflict(&path, their_path),
                        Some((to, merged)) if *to == path && merged.same_state(&ours) => {}
                        Some((to, merged)) => {
                            placed.push((to.clone(), merged, their_path));
                            vacated.push(path);
                        }
                    }
                }
            }
        }
        vacated.iter().try_for_each(|path| self.remove(path))?;
        for (path, entry, their_path) in placed {
            match self.files.get(&path)? {
                None => drop(self.place(&path, entry)?),
                Some(there) if there.same_state(&entry) => {}
                Some(_) => conflict(&path, their_path),
            }
        }
        Ok(())
    }

    /// Our file with their changes; `None` if the two sides clash.
    fn merged(&mut self, base: &Entry, ours: &Entry, theirs: &Entry) -> Result<Option<Entry>> {
        let content = |entry: &Entry| (entry.kind, entry.hash, entry.size);
        let (kind, hash, size) = match pick(content(base), content(ours), content(theirs)) {
            Some(content) => content,
            None => {
                let sides = [base, ours, theirs];
                if sides
                    .iter()
                    .any(|side| side.kind != FileKind::File || side.size > limits::TEXT.most)
                {
                    return Ok(None);
                }
                let [base_text, our_text, their_text] =
                    sides.map(|side| self.files.content().read(side));
                let Some(text) = text::merge(&base_text?, &our_text?, &their_text?) else {
                    return Ok(None);
                };
                let stored = self.store(text.into(), Some(ours))?;
                (FileKind::File, stored.hash, stored.size)
            }
        };
        let executable = pick(base.executable, ours.executable, theirs.executable);
        let attributes = pick(&base.attributes, &ours.attributes, &theirs.attributes).cloned();
        let modified = if hash == ours.hash { ours.modified } else { self.time };
        Ok(executable.zip(attributes).map(|(executable, attributes)| Entry {
            kind,
            hash,
            size,
            executable,
            attributes,
            modified,
            ..ours.clone()
        }))
    }
}

/// The files in conflict, by their paths on each side.
#[derive(Default)]
pub(in crate::workspace) struct Conflicts {
    ours: BTreeSet<String>,
    pub theirs: BTreeSet<FilePath>,
}

impl Conflicts {
    /// Fails if there are any.
    pub fn refuse(self, reason: &str) -> Result<()> {
        if self.ours.is_empty() {
            Ok(())
        } else {
            Err(Error::conflict(reason, self.ours.into_iter().collect()))
        }
    }
}
