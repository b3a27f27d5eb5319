//! Finds what a command changed in a working directory.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::directory::Checkout;
use super::list::Item;
use super::survey::Survey;
use crate::content::{Content, Difference, Staged, Stored};
use crate::folder::host::{self, relative};
use crate::folder::renames::{Candidate, Renames, directory_moves, find_renames};
use crate::folder::scan::{SkipReason, Skipped};
use crate::model::{Entry, Error, ErrorKind, FileKind, FilePath, Result, limits};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{Draft, Workspace};

/// What each changed path held before the command, and holds after it.
type Changes = BTreeMap<FilePath, (Option<Item>, Option<Item>)>;

/// A command's changes. Their content is in the store, and not yet in the namespace.
pub(crate) struct Effects {
    changes: Changes,
    renames: Renames,
    base: Option<Arc<Snapshot>>,
    staged: Staged,
    pub skipped: Vec<Skipped>,
}

impl Checkout {
    /// Reads the files whose stamps have changed, and takes the directory as it now is into the list.
    pub fn effects(&mut self, workspace: &Workspace) -> Result<Effects> {
        self.await_items()?;
        let root = self.directory();
        let Survey { candidates, unchanged, mut skipped } =
            Survey::of(&root, &self.filter, &self.list.items).map_err(|e| self.failure(&e))?;
        let known = candidates.iter().filter(|(path, _)| self.list.items.contains_key(path));
        let still_there = unchanged.len() + known.count();

        let upload = workspace.content().upload();
        let read = candidates.par_iter().map(|&(ref path, item)| {
            if item.kind == FileKind::Directory {
                return Ok((path, Ok(item)));
            }
            let real = root.join(relative(path));
            let has_odd_target = item.kind == FileKind::Symlink
                && real.read_link().is_ok_and(|target| target.to_str().is_none());
            let content = match host::open_content(&real, item.kind) {
                _ if has_odd_target => return Ok((path, Err(SkipReason::NotUnicode))),
                _ if item.size > limits::FILE.most => return Ok((path, Err(SkipReason::TooLarge))),
                Err(_) => return Ok((path, Err(SkipReason::Unreadable))),
                Ok(content) => content,
            };
            let Stored { hash, size } =
                upload.add(content).map_err(|e| e.in_file(path.as_str()))?;
            Ok((path, Ok(Item { hash, size, ..item })))
        });
        let mut changes = BTreeMap::new();
        if still_there < self.list.items.len() {
            let present: HashSet<_> =
                candidates.iter().map(|(path, _)| path).chain(&unchanged).collect();
            let gone = self.list.items.extract_if(.., |path, _| !present.contains(path));
            changes.extend(gone.map(|(path, item)| (path, (Some(item), None))));
        }
        for (path, item) in read.collect::<Result<Vec<_>>>()? {
            self.is_saved = false;
            match item {
                Ok(item) => match self.list.items.insert(path.clone(), item) {
                    Some(before) if before.holds_the_same(&item) => {}
                    before => drop(changes.insert(path.clone(), (before, Some(item)))),
                },
                Err(reason) => {
                    skipped.push(Skipped::new(path, reason));
                    self.list.is_exact &= self.list.items.remove(path).is_none();
                }
            }
        }
        skipped.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let staged = upload.finish()?;
        let renames = renames_among(&changes, workspace.content())?;
        Ok(Effects { changes, renames, base: self.base.take(), staged, skipped })
    }
}

impl Effects {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// Merges the changes into `draft`, and returns where the versions that clashed were put.
    pub fn apply(&self, draft: &mut Draft) -> Result<BTreeMap<String, Option<String>>> {
        // A process with working directories of its own, as on PostgreSQL, did not wait for this one.
        if self.base.as_ref().is_some_and(|base| draft.was_deleted_since(base)) {
            let message = "the namespace was deleted while the command ran";
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        draft.stage(&self.staged);
        let base =
            self.base.as_ref().map_or_else(|| draft.files().clone(), |base| base.files.clone());
        let mut differences = Vec::new();
        for (path, (before, after)) in &self.changes {
            // Content comes from the list: after a crash, `base` is not the state that was written.
            let held = base
                .get(path)?
                .filter(|held| before.is_some_and(|before| before.kind == held.kind));
            let before = match before {
                Some(item) if item.kind != FileKind::Directory => {
                    Some(entry_of(item, held.as_deref(), draft)?)
                }
                _ => held,
            };
            let same_file = before
                .as_deref()
                .filter(|before| after.is_some_and(|after| after.kind == before.kind));
            let after = match after {
                // A directory needs an entry only while nothing else makes it exist.
                Some(item)
                    if item.kind == FileKind::Directory
                        && (!item.executable_or_empty || same_file.is_some()) =>
                {
                    before.clone().filter(|_| same_file.is_some())
                }
                Some(item) => Some(entry_of(item, same_file, draft)?),
                None => None,
            };
            differences.push(Difference::new(path.clone(), before, after));
        }
        self.carry_identities(&mut differences);
        Difference::link_moves(&mut differences);
        differences.retain(|difference| difference.before != difference.after);
        let before = draft.files().clone();
        let conflicts = draft.merge_keeping_both(differences, &base)?;
        draft.details.moves = directory_moves(&self.renames, &before, draft.files())?;
        Ok(conflicts)
    }

    /// Gives each renamed file the identity that it had at its old path.
    fn carry_identities(&self, differences: &mut [Difference]) {
        let position = |all: &[Difference], path| all.binary_search_by(|it| it.path.cmp(path)).ok();
        for (to, from) in &self.renames {
            if let Some((from, to)) = position(differences, from).zip(position(differences, to))
                && let Some(source) = differences[from].before.clone()
                && let Some(arrived) = &mut differences[to].after
            {
                *arrived = Arc::new(source.changed_to(arrived));
            }
        }
    }
}

/// A file that kept both its inode and its content was moved, even over another file. Neither alone
/// would show that: inodes are reused at once, and all empty files are equal. The rest go by likeness.
fn renames_among(changes: &Changes, content: &Content) -> Result<Renames> {
    let file = |item: &Option<Item>| item.filter(|item| item.kind != FileKind::Directory);
    let candidate = |path: &FilePath, Item { kind, hash, size, .. }| Candidate {
        path: path.clone(),
        kind,
        content: Stored { hash, size },
    };
    let deleted = changes.iter().filter(|(_, (_, after))| after.is_none());
    let mut gone: BTreeMap<_, _> =
        deleted.filter_map(|(path, (before, _))| Some((path, file(before)?))).collect();
    let identity = |item: &Item| (item.stamp.inode, item.kind, item.hash);
    let with_content = gone.iter().filter(|(_, item)| item.size > 0);
    let mut sources: HashMap<_, _> =
        with_content.map(|(path, item)| (identity(item), *path)).collect();

    let (mut renames, mut new) = (Renames::new(), Vec::new());
    for (path, (before, after)) in changes {
        let Some(after) = file(after) else { continue };
        if let Some(source) = sources.remove(&identity(&after)) {
            gone.remove(source);
            renames.insert(path.clone(), source.clone());
        } else if file(before).is_none() {
            new.push(candidate(path, after));
        }
    }
    let gone = gone.into_iter().map(|(path, item)| candidate(path, item)).collect();
    find_renames(gone, new, renames, content)
}

/// `item` as an entry: as a state of the file `known`, or else as a new file.
fn entry_of(item: &Item, known: Option<&Entry>, draft: &Draft) -> Result<Arc<Entry>> {
    if item.kind == FileKind::Directory {
        return draft.new_entry(item.kind, Stored::of(b"")).map(Arc::new);
    }
    let Item { kind, hash, size, executable_or_empty: executable, .. } = *item;
    let identity =
        known.cloned().map_or_else(|| draft.new_entry(kind, Stored { hash, size }), Ok)?;
    Ok(Arc::new(Entry { hash, size, executable, ..identity }))
}
