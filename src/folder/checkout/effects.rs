//! Turns the changes in a directory into one step of the namespace.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::changes::{Change, Changes};
use super::directory::{Checkout, Purpose};
use super::item::Item;
use crate::content::{Content, Difference, Files, Staged, Stored};
use crate::folder::renames::{Candidate, Renames, directory_moves, find_renames};
use crate::folder::scan::Skipped;
use crate::model::{Entry, Error, ErrorKind, FileKind, FilePath, Ignored, Result};
use crate::workspace::Draft;
use crate::workspace::state::snapshot::Snapshot;

/// Changes whose content is in the store, and not yet in the namespace.
pub(crate) struct Effects {
    pub(super) changes: Changes,
    renames: Renames,
    staged: Staged,
    purpose: Purpose,
    /// The mark of an ignored file that these changes make.
    mark: Ignored,
    base_identity: Option<(u64, u64, u64)>,
    base: Option<Arc<Snapshot>>,
    stale: BTreeSet<FilePath>,
    pub skipped: Vec<Skipped>,
}

impl Checkout {
    pub(in crate::folder) fn effects_of(
        &self,
        changes: Changes,
        renames: Renames,
        staged: Staged,
        mark: Ignored,
    ) -> Effects {
        Effects {
            changes,
            renames,
            staged,
            purpose: self.purpose,
            mark,
            base_identity: self.state.base,
            base: self.base.clone(),
            stale: self.state.stale.clone(),
            skipped: Vec::new(),
        }
    }

    /// Takes the directory as `effects` found it into the index. `committed` must follow.
    pub(in crate::folder) fn accept(&mut self, effects: &Effects) -> Result<()> {
        self.unconfirmed.extend(effects.changes.keys().cloned());
        if !self.purpose.has_rules() {
            // With no mark to say that it is not saved, the stored version must come back.
            let left_out = effects.changes.iter().filter(|(_, change)| change.is_left_out);
            self.state.stale.extend(left_out.map(|(path, _)| path.clone()));
        }
        effects.changes.iter().try_for_each(|(path, change)| self.set_item(path, change.after))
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
        let (latest, current) = (draft.base_state().clone(), draft.files().clone());
        let base = match (&self.base, self.base_identity) {
            (None, Some(identity)) => latest.recall(identity)?,
            (base, _) => base.clone(),
        };
        let base_files = base.as_ref().map_or(&current, |base| &base.files);
        let mut differences = Vec::with_capacity(self.changes.len());
        let mut is_direct = base.as_ref().is_some_and(|base| base.identity() == latest.identity());
        for (path, change) in &self.changes {
            let held = base_files.get(path)?;
            let is_exact = base.is_some() && !self.stale.contains(path);
            let before = self.before((path, change), held.clone(), is_exact, draft)?;
            is_direct &= before == held;
            let after = self.after(change, before.as_ref(), draft)?;
            differences.push(Difference::new(path.clone(), before, after));
        }
        self.carry_identities(&mut differences);
        Difference::link_moves(&mut differences);
        differences.retain(|difference| difference.before != difference.after);
        let conflicts = if is_direct {
            put_all(draft, differences, &current)?;
            BTreeMap::new()
        } else {
            draft.merge_keeping_both(differences, base_files)?
        };
        draft.details.moves = directory_moves(&self.renames, &current, draft.files())?;
        Ok(conflicts)
    }

    /// The entry that the change was made to. `held` is the base's, and `is_exact` says that the
    /// index agrees with it. If not, the content comes from the index.
    fn before(
        &self,
        (path, change): (&FilePath, &Change),
        held: Option<Arc<Entry>>,
        is_exact: bool,
        draft: &Draft,
    ) -> Result<Option<Arc<Entry>>> {
        let Some(item) = change.before else {
            let is_own = is_exact && self.purpose.is_tracked();
            return Ok(held.filter(|held| is_own || self.purpose.leaves_out(path, held)));
        };
        if is_exact && self.purpose.is_tracked() {
            return Ok(held);
        }
        match held.filter(|held| held.kind == item.kind) {
            None if item.is_dir() => Ok(None),
            held => self.entry_of(&item, held.as_deref(), draft).map(Some),
        }
    }

    fn after(
        &self,
        change: &Change,
        before: Option<&Arc<Entry>>,
        draft: &Draft,
    ) -> Result<Option<Arc<Entry>>> {
        let Some(item) = change.after else {
            // A file that is no longer saved is not thereby deleted.
            let mut kept = before.filter(|_| change.is_left_out).map(|entry| Entry::clone(entry));
            for entry in kept.iter_mut().filter(|_| self.purpose.has_rules()) {
                entry.set_ignored(Some(Ignored::NoLongerSaved));
            }
            return Ok(kept.map(Arc::new));
        };
        let same_file = before.filter(|before| before.kind == item.kind);
        // A plain directory needs no entry while something else makes it exist.
        if same_file.is_none() && !item.is_empty && item.holds_the_same(&Item::directory()) {
            return Ok(None);
        }
        self.entry_of(&item, same_file.map(Arc::as_ref), draft).map(Some)
    }

    /// `item` as an entry: as a state of the file `known`, or else as a new file.
    fn entry_of(&self, item: &Item, known: Option<&Entry>, draft: &Draft) -> Result<Arc<Entry>> {
        let content = if item.is_dir() {
            Stored::of(b"")
        } else {
            Stored { hash: item.hash, size: item.size }
        };
        let mut entry = known.cloned().map_or_else(|| draft.new_entry(item.kind, content), Ok)?;
        (entry.hash, entry.size) = (content.hash, content.size);
        entry.set_mode(item.mode);
        if self.purpose.has_rules() {
            let mark = match known.map(Entry::ignored) {
                // A file counts as generated only for as long as commands alone change it.
                None | Some(Some(Ignored::Generated)) => self.mark,
                Some(_) => Ignored::Original,
            };
            entry.set_ignored(item.is_ignored.then_some(mark));
        }
        Ok(Arc::new(entry))
    }

    /// Gives each renamed file the identity that it had at its old path.
    fn carry_identities(&self, differences: &mut [Difference]) {
        let position = |all: &[Difference], path| all.binary_search_by(|it| it.path.cmp(path)).ok();
        for (to, from) in &self.renames {
            if let Some((from, to)) = position(differences, from).zip(position(differences, to))
                && let Some(source) = differences[from].before.clone()
                && let Some(arrived) = &mut differences[to].after
            {
                let mut moved = source.changed_to(arrived);
                // A command that moves a person's file has not made it.
                if moved.is_ignored() && source.ignored() != Some(Ignored::Generated) {
                    moved.set_ignored(Some(Ignored::Original));
                }
                *arrived = Arc::new(moved);
            }
        }
    }
}

/// Applies differences from `current`, the draft's own files, which needs no merge.
fn put_all(draft: &mut Draft, differences: Vec<Difference>, current: &Files) -> Result<()> {
    for Difference { path, before, after, .. } in differences {
        let Some(after) = after else {
            draft.remove(&path)?;
            continue;
        };
        if before.is_some_and(|before| before.id == after.id) {
            draft.put(&path, Arc::unwrap_or_clone(after))?;
            continue;
        }
        if after.kind != FileKind::Directory {
            // The directory that was here may have held entries that were never written out.
            for inside in current.scan(&path.dir_prefix(), "") {
                draft.remove(&FilePath::from_key(&inside?.0))?;
            }
        }
        draft.place(&path, Arc::unwrap_or_clone(after))?;
    }
    Ok(())
}

/// A file that kept both its inode and its content was moved, even over another file. Neither alone
/// would show that: inodes are reused at once, and all empty files are equal. The rest go by likeness.
pub(in crate::folder) fn renames_among(changes: &Changes, content: &Content) -> Result<Renames> {
    let file = |item: &Option<Item>| item.filter(|item| !item.is_dir());
    let candidate = |path: &FilePath, Item { kind, hash, size, .. }| Candidate {
        path: path.clone(),
        kind,
        content: Stored { hash, size },
    };
    let deleted = changes.iter().filter(|(_, it)| it.after.is_none() && !it.is_left_out);
    let mut gone: BTreeMap<_, _> =
        deleted.filter_map(|(path, change)| Some((path, file(&change.before)?))).collect();
    if gone.is_empty() {
        return Ok(Renames::new());
    }
    let identity = |item: &Item| (item.stamp.inode, item.kind, item.hash);
    let with_content = gone.iter().filter(|(_, item)| item.size > 0);
    let mut sources: HashMap<_, _> =
        with_content.map(|(path, item)| (identity(item), *path)).collect();

    let (mut renames, mut new) = (Renames::new(), Vec::new());
    for (path, change) in changes {
        let Some(after) = file(&change.after) else { continue };
        if let Some(source) = sources.remove(&identity(&after)) {
            gone.remove(source);
            renames.insert(path.clone(), source.clone());
        } else if file(&change.before).is_none() {
            new.push(candidate(path, after));
        }
    }
    let gone = gone.into_iter().map(|(path, item)| candidate(path, item)).collect();
    find_renames(gone, new, renames, content)
}
