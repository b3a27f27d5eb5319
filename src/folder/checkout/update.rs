//! Works out what must be written for a directory to hold a newer state of its namespace.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::directory::Checkout;
use super::donor::Donor;
use super::item::Item;
use super::write::{Task, Written};
use crate::content::Files;
use crate::folder::rules::is_rule_file;
use crate::model::{Entry, FilePath, Result};
use crate::workspace::state::snapshot::Snapshot;

impl Checkout {
    /// Writes what differs between the base and `snapshot`, which becomes the base. A path that
    /// has changed since it was last saved is left alone, and stays stale.
    pub(in crate::folder) fn write_differences(
        &mut self,
        snapshot: &Arc<Snapshot>,
    ) -> Result<Written> {
        self.write_differences_from(snapshot, None)
    }

    /// [`write_differences`](Self::write_differences), with clones of the files that `donor` has.
    pub(super) fn write_differences_from(
        &mut self,
        snapshot: &Arc<Snapshot>,
        donor: Option<&Donor>,
    ) -> Result<Written> {
        self.committed(None);
        if self.state.stale.is_empty() && self.state.base == Some(snapshot.identity()) {
            return Ok(Written::default());
        }
        let tasks = self.plan(snapshot)?;
        if !tasks.is_empty() {
            let items = tasks.iter().map(|task| (task.path.clone(), task.wanted)).collect();
            // Removals are safe to repeat, and must work on a full disk.
            let only_removes =
                tasks.iter().all(|task| task.wanted.is_none() || !task.changes_something());
            self.announce_writes(items).or_else(|e| if only_removes { Ok(()) } else { Err(e) })?;
        }
        let written = self.write(&tasks, snapshot.files.content(), donor)?;
        let is_first = self.state.base.replace(snapshot.identity()).is_none();
        self.state.stale = written.unwritten().cloned().collect();
        if self.purpose.has_rules() && !is_first {
            let rule_files = tasks.iter().filter(|task| is_rule_file(task.path.name()));
            self.state.sight.revisit.extend(rule_files.filter_map(|task| task.path.parent()));
        }
        self.state.sight.revisit.extend(written.edited.iter().cloned());
        Ok(written)
    }

    /// The paths to write and the directories above them, sorted.
    fn plan(&mut self, snapshot: &Arc<Snapshot>) -> Result<Vec<Task>> {
        let (paths, in_base) = self.paths_to_compare(snapshot)?;
        let (mut tasks, mut parents) = (Vec::new(), BTreeSet::new());
        // Children come first, so that a directory knows whether anything inside it is written.
        for path in paths.into_iter().rev() {
            let mut known = self.item(&path)?;
            let (entry, mut wanted) = self.wanted(&snapshot.files, &path)?;
            if entry.as_ref().is_some_and(|entry| self.purpose.leaves_out(&path, entry)) {
                let inside = self.state.index.inside(&path).map_err(|e| self.failure(&e))?;
                inside.iter().try_for_each(|(path, _)| self.set_item(path, None))?;
                self.set_item(&path, None)?;
                continue;
            }
            // A purge erases a file from the store and not from the folder. Then it is unsaved.
            if let (Some(item), Some(saved)) = (known, in_base.get(&path))
                && !item.is_dir()
                && saved.as_ref().is_none_or(|saved| saved.hash != item.hash)
            {
                self.set_item(&path, None)?;
                known = None;
            }
            if let (Some(known), Some(wanted)) = (known, &mut wanted) {
                if entry.is_none() {
                    wanted.is_ignored = known.is_ignored;
                }
                if known.holds_the_same(wanted) {
                    *wanted = Item { is_ignored: wanted.is_ignored, ..known };
                    self.set_item(&path, Some(*wanted))?;
                }
            }
            let task = Task { path, known, wanted, entry };
            if task.changes_something() || parents.contains(&task.path) {
                parents.extend(task.path.parent());
                tasks.push(task);
            }
        }
        tasks.reverse();
        Ok(tasks)
    }

    /// The paths that may differ, with the directories above them. In a tracked folder, also what
    /// the base holds at those whose items should agree with it.
    fn paths_to_compare(&self, snapshot: &Arc<Snapshot>) -> Result<(BTreeSet<FilePath>, InBase)> {
        let (root, mut in_base) = (FilePath::root(), InBase::new());
        // A purge on another machine leaves this one's working directory in place.
        let base = (self.state.base)
            .filter(|base| self.purpose.is_tracked() || base.0 == snapshot.identity().0);
        let mut changed: Vec<_> = self.state.stale.iter().cloned().collect();
        if let Some(base) = base.map(|base| snapshot.recall(base)).transpose()?.flatten() {
            for difference in base.files.differences(&snapshot.files, &root)? {
                if self.purpose.is_tracked() && !self.state.stale.contains(&difference.path) {
                    in_base.insert(difference.path.clone(), difference.before);
                }
                changed.push(difference.path);
            }
        } else {
            let known = self.state.index.inside(&root).map_err(|e| self.failure(&e))?;
            changed.extend(known.into_iter().map(|(path, _)| path));
            changed.extend(self.filter.only.iter().cloned());
            for found in snapshot.files.walk(&root, None) {
                changed.push(found?.0);
            }
        }
        let mut paths = BTreeSet::new();
        for path in changed {
            let mut next = Some(path);
            while let Some(path) = next.filter(|path| !path.is_root() && !paths.contains(path)) {
                next = path.parent();
                paths.insert(path);
            }
        }
        Ok((paths, in_base))
    }

    /// What `path` should hold. A directory may have no entry.
    fn wanted(&self, files: &Files, path: &FilePath) -> Result<(Option<Arc<Entry>>, Option<Item>)> {
        let is_shown = self.shows(path);
        let leads_to_mount = self.filter.only.iter().any(|mount| mount.is_within(path));
        if !is_shown && !leads_to_mount {
            return Ok((None, None));
        }
        let entry = files.get(path)?.filter(|entry| is_shown || Item::of_entry(entry).is_dir());
        let item = match &entry {
            Some(entry) => {
                let item = Item::of_entry(entry);
                Some(Item { is_ignored: item.is_ignored && self.purpose.has_rules(), ..item })
            }
            None => (leads_to_mount || self.holds_any(files, path)?).then(Item::directory),
        };
        Ok((entry, item))
    }

    /// Whether anything inside `directory` is to be written out.
    fn holds_any(&self, files: &Files, directory: &FilePath) -> Result<bool> {
        for found in files.scan(&directory.dir_prefix(), "") {
            let (key, entry) = found?;
            if !self.purpose.leaves_out(&FilePath::from_key(&key), &entry) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

type InBase = HashMap<FilePath, Option<Arc<Entry>>>;
