//! Finds what a command changed in a working directory.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::directory::Checkout;
use super::list::Item;
use super::survey::Survey;
use crate::content::{Difference, Staged, Stored};
use crate::folder::host::{self, relative};
use crate::folder::scan::{SkipReason, Skipped};
use crate::model::{Entry, Error, ErrorKind, FileKind, FilePath, Result, limits};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{Draft, Workspace};

/// A command's changes. Their content is in the store, and not yet in the namespace.
pub(crate) struct Effects {
    /// What each changed path held before the command, and holds after it.
    changes: BTreeMap<FilePath, (Option<Item>, Option<Item>)>,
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
        Ok(Effects { changes, base: self.base.take(), staged: upload.finish()?, skipped })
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
        self.recognise_renames(&mut differences);
        Difference::link_moves(&mut differences);
        differences.retain(|difference| difference.before != difference.after);
        draft.merge_keeping_both(differences, &base)
    }

    /// Gives a file that came to a path the identity of one that left another with the same content.
    /// The inode tells equal files apart; alone it would not do, since inodes are reused at once.
    fn recognise_renames(&self, differences: &mut [Difference]) {
        let is_file = |item: &Item| item.kind != FileKind::Directory;
        let mut left = HashMap::new();
        for (difference, (before, after)) in differences.iter().zip(self.changes.values()) {
            if let (Some(item), Some(entry), None) =
                (before.filter(is_file), &difference.before, after)
            {
                left.insert((item.stamp.inode, item.hash), entry.clone());
            }
        }
        for (difference, (_, after)) in differences.iter_mut().zip(self.changes.values()) {
            if let (Some(item), Some(entry)) = (after.filter(is_file), &mut difference.after)
                && let Some(moved) = left.remove(&(item.stamp.inode, item.hash))
            {
                *entry = Arc::new(Entry {
                    executable: item.executable_or_empty,
                    ..Entry::clone(&moved)
                });
            }
        }
    }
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
