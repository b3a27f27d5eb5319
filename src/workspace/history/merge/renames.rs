//! Where files and directories went.
//!
//! A file keeps its id through renames. Most directories have no entry, so a directory's move is
//! inferred from its files, as git infers it.

use std::collections::{BTreeSet, HashMap};
use std::iter::successors;
use std::sync::Arc;

use super::patch::{FileAt, Patch};
use crate::content::Files;
use crate::model::{Difference, Entry, FileId, FilePath, Result};
use crate::workspace::state::snapshot::Snapshot;

/// The new path of each file that moved.
type Moves = HashMap<FileId, FilePath>;

/// What became of a directory that is gone.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Fate {
    /// None of its files moved.
    Deleted,
    /// They all moved to this directory, which is new.
    Renamed(FilePath),
    /// They moved to several directories, or into one that existed.
    Scattered,
}

/// Answers questions about the renames on both sides of one patch. It loads a state only when an
/// answer needs it.
pub(super) struct Renames<'a> {
    patch: &'a Patch,
    snapshot: Arc<Snapshot>,
    /// Our files before the patch.
    ours: Files,
    ancestor: Option<Files>,
    theirs: Option<Files>,
    our_moves: Option<Moves>,
    our_directories: HashMap<FilePath, Fate>,
}

impl<'a> Renames<'a> {
    pub fn new(patch: &'a Patch, snapshot: Arc<Snapshot>, ours: Files) -> Self {
        let our_directories = HashMap::new();
        Self {
            patch,
            snapshot,
            ours,
            ancestor: None,
            theirs: None,
            our_moves: None,
            our_directories,
        }
    }

    fn ancestor(&mut self) -> Result<&Files> {
        let files = match self.ancestor.take() {
            Some(files) => files,
            None => self.patch.ancestor.load(&self.snapshot)?,
        };
        Ok(self.ancestor.insert(files))
    }

    /// Their files: the ancestor with the patch applied.
    pub fn theirs(&mut self) -> Result<&Files> {
        let files = match self.theirs.take() {
            Some(files) => files,
            None => {
                let mut files = self.ancestor()?.clone();
                for Difference { path, before, after, .. } in &self.patch.differences {
                    files.replace(path, before.as_ref(), after.as_ref());
                }
                files
            }
        };
        Ok(self.theirs.insert(files))
    }

    fn our_moves(&mut self) -> Result<&Moves> {
        let moves = match self.our_moves.take() {
            Some(moves) => moves,
            None => {
                let ancestor = self.ancestor()?.clone();
                moves_in(&ancestor.differences(&self.ours, &FilePath::root())?)
            }
        };
        Ok(self.our_moves.insert(moves))
    }

    /// Our version of one of the ancestor's files, wherever we moved it.
    pub fn find_ours(&mut self, (path, entry): FileAt) -> Result<Option<(FilePath, Arc<Entry>)>> {
        let there = self.ours.get(path)?;
        if there.as_ref().is_some_and(|there| there.id == entry.id) {
            return Ok(there.map(|there| (path.clone(), there)));
        }
        let moves = self.our_moves()?;
        if let Some(moved) = moves.get(&entry.id).cloned() {
            return Ok(self.ours.get(&moved)?.map(|found| (moved, found)));
        }
        // A file written in its place stands for it, but one that was moved there is another file.
        Ok(there.filter(|there| !moves.contains_key(&there.id)).map(|there| (path.clone(), there)))
    }

    /// The innermost directory above `path` whose files we moved away, if there is one.
    pub fn our_move_above(&mut self, path: &FilePath) -> Result<Option<(FilePath, Fate)>> {
        for directory in successors(path.parent(), FilePath::parent) {
            if self.ours.is_dir(&directory)? {
                break;
            }
            let fate = self.our_fate_of(&directory)?;
            if fate != Fate::Deleted {
                return Ok(Some((directory, fate)));
            }
        }
        Ok(None)
    }

    fn our_fate_of(&mut self, directory: &FilePath) -> Result<Fate> {
        if let Some(known) = self.our_directories.get(directory) {
            return Ok(known.clone());
        }
        let mut fate = Fate::Deleted;
        if self.ancestor()?.is_dir(directory)? {
            let ancestor = self.ancestor()?.clone();
            fate = fate_of(directory, &ancestor, self.our_moves()?)?;
        }
        self.our_directories.insert(directory.clone(), fate.clone());
        Ok(fate)
    }

    /// The directories whose files they moved away and in which `merged` still has something.
    /// Inner ones come first.
    pub fn their_moves(&mut self, merged: &Files) -> Result<Vec<(FilePath, Fate)>> {
        let mut left = BTreeSet::new();
        for Difference { path, moved_to, .. } in &self.patch.differences {
            if moved_to.as_ref().is_some_and(|to| to.parent() != path.parent()) {
                left.extend(successors(path.parent(), FilePath::parent));
            }
        }
        let (moves, mut found) = (moves_in(&self.patch.differences), Vec::new());
        for directory in left.into_iter().rev().filter(|directory| !directory.is_root()) {
            if merged.has_children(&directory)? && !self.theirs()?.is_dir(&directory)? {
                let fate = fate_of(&directory, self.ancestor()?, &moves)?;
                found.push((directory, fate));
            }
        }
        Ok(found)
    }

    /// Whether we put something at a path that the ancestor lacks.
    pub fn is_added_by_us(&mut self, path: &FilePath) -> Result<bool> {
        Ok(self.ours.get(path)?.is_some() && self.ancestor()?.get(path)?.is_none())
    }
}

/// The path in `other` of the file or directory that is at `path` in `files`. It is `path` itself
/// unless renames lead elsewhere.
pub(in crate::workspace::history) fn name_in(
    other: &Files,
    files: &Files,
    path: &FilePath,
) -> Result<FilePath> {
    let moves = moves_in(&files.differences(other, &FilePath::root())?);
    let mut names = BTreeSet::new();
    if let Some(file) = files.leaf(path.as_str())? {
        names.extend(moves.get(&file.id).cloned());
    } else if !other.is_dir(path)? {
        names = destinations(path, files, &moves)?;
    }
    Ok(names.pop_first().filter(|_| names.is_empty()).unwrap_or_else(|| path.clone()))
}

fn moves_in(differences: &[Difference]) -> Moves {
    let arrivals = differences.iter().filter(|d| d.moved_from.is_some());
    arrivals.filter_map(|d| Some((d.after.as_ref()?.id, d.path.clone()))).collect()
}

fn fate_of(directory: &FilePath, before: &Files, moves: &Moves) -> Result<Fate> {
    let mut destinations = destinations(directory, before, moves)?;
    Ok(match destinations.pop_first() {
        None => Fate::Deleted,
        Some(only) if destinations.is_empty() && !before.is_dir(&only)? => Fate::Renamed(only),
        Some(_) => Fate::Scattered,
    })
}

/// The directories to which files of `directory` moved. `/a/x/f` at `/b/x/f` says that `/a` went
/// to `/b`. At `/b/g` it says nothing about `/a`.
fn destinations(directory: &FilePath, before: &Files, moves: &Moves) -> Result<BTreeSet<FilePath>> {
    let mut destinations = BTreeSet::new();
    for found in before.walk(directory, None) {
        let (path, entry) = found?;
        let Some(moved) = moves.get(&entry.id) else { continue };
        let inside = path.as_str().strip_prefix(directory.as_str()).unwrap_or_default();
        let destination = moved.as_str().strip_suffix(inside);
        destinations.extend(destination.map(|to| FilePath::from_key(&format!("{to}/"))));
    }
    Ok(destinations)
}
