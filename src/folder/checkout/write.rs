//! Changes the real files. Each is checked just before it is replaced or removed.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use cap_std::fs::{Dir, Permissions, PermissionsExt};
use rayon::prelude::*;

use super::directory::Checkout;
use super::donor::Donor;
use super::item::Item;
use crate::content::Content;
use crate::folder::host;
use crate::folder::replace::{Modes, Replacement, open_parent, set_directory_mode};
use crate::folder::scan::SkipReason;
use crate::folder::stamp::Stamp;
use crate::model::{Entry, Error, ErrorKind, FileKind, FilePath, Result};
use crate::storage::disk::is_store;

/// The owner's permissions that changing a directory's contents needs.
const FULL_ACCESS: u32 = 0o700;

/// One path to bring from what the index knows to what the namespace wants.
pub(super) struct Task {
    pub path: FilePath,
    pub known: Option<Item>,
    pub wanted: Option<Item>,
    pub entry: Option<Arc<Entry>>,
}

impl Task {
    /// False for a directory that is only on the way to other tasks.
    pub fn changes_something(&self) -> bool {
        match (self.known, self.wanted) {
            (Some(known), Some(wanted)) => !known.holds_the_same(&wanted),
            (known, wanted) => known.is_some() || wanted.is_some(),
        }
    }

    fn wants_directory(&self) -> bool {
        self.wanted.is_some_and(|wanted| wanted.is_dir())
    }
}

/// How an update went.
#[derive(Default)]
pub(in crate::folder) struct Written {
    /// How many files were written or removed.
    pub count: u64,
    /// What was left alone because it has changed since it was last saved.
    pub edited: BTreeSet<FilePath>,
    pub failed: BTreeMap<FilePath, Error>,
    /// The latest change time of a written file.
    pub(super) newest: Option<(i64, i64)>,
}

impl Written {
    pub fn unwritten(&self) -> impl Iterator<Item = &FilePath> {
        self.edited.iter().chain(self.failed.keys())
    }

    /// Whether `path`, or a directory above it, could not be written. If so, it is noted likewise.
    fn is_held_up(&mut self, path: &FilePath) -> bool {
        if self.edited.is_empty() && self.failed.is_empty() {
            return false;
        }
        for above in successors(Some(path.clone()), FilePath::parent) {
            if let Some(error) = self.failed.get(&above).cloned() {
                self.failed.insert(path.clone(), error);
                return true;
            }
            if self.edited.contains(&above) {
                self.edited.insert(path.clone());
                return true;
            }
        }
        false
    }
}

enum Outcome {
    /// The path now holds this.
    Holds(Option<Item>),
    /// It holds something that is not saved.
    Edited,
    /// It holds something that never will be saved, so there is no use in trying again.
    LeftOut,
}

impl Checkout {
    /// Carries out `tasks`, which are sorted. One that fails does not stop the others.
    pub(super) fn write(
        &mut self,
        tasks: &[Task],
        content: &Content,
        donor: Option<&Donor>,
    ) -> Result<Written> {
        let mut written = Written::default();
        if tasks.is_empty() {
            return Ok(written);
        }
        let root = Dir::open_ambient_dir(&self.root, cap_std::ambient_authority())
            .map_err(|e| self.failure(&e))?;
        let unlocked = unlock_directories(&root, tasks);
        for task in tasks.iter().rev() {
            let Some(known) = task.known else { continue };
            if task.wanted.is_none_or(|wanted| wanted.is_dir() != known.is_dir()) {
                let outcome = self.remove(&root, task, known).map_err(|e| self.failed(task, &e));
                self.note(&mut written, task, outcome)?;
            }
        }
        for task in tasks.iter().filter(|task| task.wants_directory()) {
            if !task.known.is_some_and(|known| known.is_dir()) && !written.is_held_up(&task.path) {
                let outcome = self.create_directory(&root, task).map_err(|e| self.failed(task, &e));
                self.note(&mut written, task, outcome)?;
            }
        }
        self.write_files(&root, tasks, content, donor, &mut written)?;
        for task in tasks.iter().rev() {
            if let Some(item) = self.item(&task.path)?.filter(Item::is_dir) {
                let outcome =
                    self.finish_directory(&root, task, item, unlocked.contains(&task.path));
                let outcome = outcome.map_err(|e| self.failed(task, &e));
                self.note(&mut written, task, outcome)?;
            }
        }
        Ok(written)
    }

    /// Directories are written side by side, and the files of each in turn, so that two names
    /// which a disk takes for one cannot race.
    fn write_files(
        &mut self,
        root: &Dir,
        tasks: &[Task],
        content: &Content,
        donor: Option<&Donor>,
        written: &mut Written,
    ) -> Result<()> {
        let mut by_parent = BTreeMap::<_, Vec<_>>::new();
        for task in tasks.iter().filter(|task| task.changes_something()) {
            if let Some((wanted, entry)) = task.wanted.zip(task.entry.as_deref())
                && !wanted.is_dir()
                && !written.is_held_up(&task.path)
            {
                by_parent.entry(task.path.parent()).or_default().push((task, wanted, entry));
            }
        }
        let outcomes = by_parent.par_iter().flat_map_iter(|(_, siblings)| {
            let (parent, this) = (open_parent(root, &siblings[0].0.path), &*self);
            siblings.iter().map(move |&(task, wanted, entry)| match &parent {
                Ok(parent) => (task, this.write_file(parent, task, wanted, entry, content, donor)),
                Err(error) => (task, Err(this.failed(task, error))),
            })
        });
        for (task, outcome) in outcomes.collect::<Vec<_>>() {
            let is_damaged = outcome.as_ref().is_err_and(|e| e.kind() == ErrorKind::Damaged);
            // A command must not take an older version for the present one.
            if is_damaged && !self.purpose.is_tracked() {
                host::ignore_missing(root.remove_file(host::relative(&task.path)))
                    .map_err(|e| self.failure(&e))?;
                self.set_item(&task.path, None)?;
            }
            self.note(written, task, outcome)?;
        }
        Ok(())
    }

    fn note(&mut self, written: &mut Written, task: &Task, outcome: Result<Outcome>) -> Result<()> {
        match outcome {
            Ok(Outcome::Holds(item)) => {
                written.count += u64::from(item.or(task.known).is_some_and(|it| !it.is_dir()));
                written.newest = written.newest.max(item.map(|item| item.stamp.changed));
                self.set_item(&task.path, item)?;
            }
            Ok(Outcome::Edited) => drop(written.edited.insert(task.path.clone())),
            Ok(Outcome::LeftOut) => {
                tracing::warn!("{} is not saved, so it was left as it is", task.path);
            }
            Err(error) => drop(written.failed.insert(task.path.clone(), error)),
        }
        Ok(())
    }

    fn failed(&self, task: &Task, cause: &io::Error) -> Error {
        if self.purpose.is_tracked() {
            Error::io(format_args!("write {}", task.path), cause)
        } else {
            self.failure(cause)
        }
    }

    /// What is at `path` now, with its hash if it may equal one of `expected`. The inner `None` is
    /// a socket, FIFO or device.
    fn look(
        &self,
        path: &FilePath,
        expected: [Option<Item>; 2],
    ) -> io::Result<Option<Option<Item>>> {
        let real = self.real(path);
        let found = match fs::symlink_metadata(&real) {
            Err(e) if is_absent(&e) => return Ok(None),
            metadata => Item::of_metadata(&metadata?),
        };
        let Some(mut found) = found.filter(|found| !found.is_dir()) else { return Ok(Some(found)) };
        let mut expected = expected.into_iter().flatten();
        // A person's file is always read: a stamp can miss a write through a memory map.
        let is_proof = |item: &Item| {
            !self.purpose.is_tracked() && item.is_settled && item.stamp == found.stamp
        };
        if let Some(item) = expected.clone().find(is_proof) {
            found.hash = item.hash;
        } else if expected.any(|item| (item.kind, item.size) == (found.kind, found.size)) {
            found.hash = host::hash_content(&real, found.kind)?;
        }
        Ok(Some(Some(found)))
    }

    /// Whether `path` still has the stamp that it was read with, or is still absent.
    fn is_untouched(&self, path: &FilePath, stamp: Option<Stamp>) -> bool {
        fs::symlink_metadata(self.real(path)).ok().as_ref().map(Stamp::of) == stamp
    }

    fn remove(&self, root: &Dir, task: &Task, known: Item) -> io::Result<Outcome> {
        let (path, name) = (&task.path, task.path.name());
        let Some(found) = self.look(path, [Some(known), None])? else {
            return Ok(Outcome::Holds(None));
        };
        let removed = match found {
            Some(found) if found.is_dir() && known.is_dir() => {
                open_parent(root, path)?.remove_dir(name)
            }
            Some(found) if found.holds_the_same(&known) => {
                let parent = open_parent(root, path)?;
                if !self.is_untouched(path, Some(found.stamp)) {
                    return Ok(Outcome::Edited);
                }
                parent.remove_file(name)
            }
            _ => return Ok(Outcome::Edited),
        };
        match removed {
            // It stays for the sake of what is not saved, which may be in the way of a file.
            Err(e) if e.kind() == io::ErrorKind::DirectoryNotEmpty => {
                Ok(Outcome::Holds(Some(known)))
            }
            removed => host::ignore_missing(removed).map(|()| Outcome::Holds(None)),
        }
    }

    fn create_directory(&self, root: &Dir, task: &Task) -> io::Result<Outcome> {
        let (parent, name) = (open_parent(root, &task.path)?, task.path.name());
        let wanted = task.wanted.unwrap_or_else(Item::directory);
        match self.look(&task.path, [None, None])? {
            Some(Some(found)) if found.is_dir() => {
                let real = self.real(&task.path);
                check_spelling(&real)?;
                if self.purpose.is_tracked() && is_store(&real) {
                    return Err(io::Error::other("it is a Cairn store"));
                }
                // One that the namespace says nothing about keeps its mode until that is saved.
                return Ok(Outcome::Holds(Some(match task.entry {
                    Some(_) => Item { mode: found.mode, ..wanted },
                    None => wanted,
                })));
            }
            Some(found) => {
                if let Some(outcome) = self.make_way(&parent, task, found)? {
                    return Ok(outcome);
                }
            }
            None => {}
        }
        parent.create_dir(name)?;
        // Files may be private only through their directory, so it is never more open than wanted.
        let mode = wanted.mode | FULL_ACCESS;
        set_directory_mode(&parent, name, mode)?;
        Ok(Outcome::Holds(Some(Item { mode, ..wanted })))
    }

    fn write_file(
        &self,
        parent: &Dir,
        task: &Task,
        wanted: Item,
        entry: &Entry,
        content: &Content,
        donor: Option<&Donor>,
    ) -> Result<Outcome> {
        let (path, failed) = (&task.path, |e: io::Error| self.failed(task, &e));
        let known = task.known.filter(|known| !known.is_dir());
        let holds = |stamp| {
            // A command starts only once the clock has passed this stamp. A person does not wait.
            Outcome::Holds(Some(Item { stamp, is_settled: !self.purpose.is_tracked(), ..wanted }))
        };
        let replaced = match self.look(path, [known, Some(wanted)]).map_err(failed)? {
            None if known.is_some() => return Ok(Outcome::Edited),
            None => None,
            Some(Some(found)) if known.is_some_and(|known| known.holds_the_same(&found)) => {
                Some(found)
            }
            Some(found) => {
                check_spelling(&self.real(path)).map_err(failed)?;
                if let Some(found) = found.filter(|found| found.holds_the_same(&wanted)) {
                    return Ok(holds(found.stamp));
                }
                if let Some(outcome) = self.make_way(parent, task, found).map_err(failed)? {
                    return Ok(outcome);
                }
                None
            }
        };
        let stamp_now = || fs::symlink_metadata(self.real(path)).map(|now| Stamp::of(&now));
        if wanted.kind == FileKind::File
            && replaced.is_some_and(|old| (old.kind, old.hash) == (wanted.kind, wanted.hash))
        {
            parent
                .set_permissions(path.name(), Permissions::from_mode(wanted.mode))
                .map_err(failed)?;
            return stamp_now().map(holds).map_err(failed);
        }
        if replaced.is_none()
            && let Some(stamp) = donor.and_then(|donor| donor.give_file(path, wanted, parent))
        {
            return Ok(holds(stamp));
        }
        let replacement = Replacement::prepare(parent, path, entry, content, Modes::Exact, |_| {})?;
        if !self.is_untouched(path, replaced.map(|old| old.stamp)) {
            return Ok(Outcome::Edited);
        }
        let done = replacement.commit()?;
        if done.split_link && self.purpose.is_tracked() {
            tracing::warn!("{path} was a hard link; its other names keep the content that it had");
        }
        if done.lost_owner && self.purpose.is_tracked() {
            tracing::warn!("{path} could not keep its owner or group");
        }
        done.metadata.as_ref().map(Stamp::of).map_or_else(stamp_now, Ok).map(holds).map_err(failed)
    }

    /// Deals with `found`, which is not what the index knows. `None` if it was removed, which
    /// happens only in a working directory, and only to what no save would ever take.
    fn make_way(
        &self,
        parent: &Dir,
        task: &Task,
        found: Option<Item>,
    ) -> io::Result<Option<Outcome>> {
        let mut upwards = successors(Some(task.path.clone()), FilePath::parent);
        let skipped = upwards.find_map(|path| self.state.sight.skipped.get(path.as_str()));
        let is_left_out = skipped.is_some_and(|reason| *reason != SkipReason::Changing);
        if self.purpose.is_tracked() {
            let is_final = is_left_out && task.known.is_none();
            return Ok(Some(if is_final { Outcome::LeftOut } else { Outcome::Edited }));
        }
        match found {
            Some(found) if found.is_dir() => parent.remove_dir_all(task.path.name())?,
            Some(_) if !is_left_out => return Ok(Some(Outcome::Edited)),
            _ => parent.remove_file(task.path.name())?,
        }
        Ok(None)
    }

    /// Sets a directory's mode, now that nothing more is written into it.
    fn finish_directory(
        &self,
        root: &Dir,
        task: &Task,
        item: Item,
        was_unlocked: bool,
    ) -> io::Result<Outcome> {
        let real = self.real(&task.path);
        let is_empty = match fs::read_dir(&real) {
            Err(e) if is_absent(&e) => return Ok(Outcome::Edited),
            listed => listed.is_ok_and(|mut entries| entries.next().is_none()),
        };
        let mode = task.wanted.filter(Item::is_dir).map_or(item.mode, |wanted| wanted.mode);
        if mode != item.mode || was_unlocked {
            set_directory_mode(&open_parent(root, &task.path)?, task.path.name(), mode)?;
        }
        Ok(Outcome::Holds(Some(Item { mode, is_empty, ..item })))
    }
}

/// Makes read-only directories writable for the time being, and returns them.
fn unlock_directories(root: &Dir, tasks: &[Task]) -> BTreeSet<FilePath> {
    let unlock = |Task { path, known, .. }: &Task| {
        let known =
            known.filter(|known| known.is_dir() && known.mode & FULL_ACCESS != FULL_ACCESS)?;
        let parent = open_parent(root, path).ok()?;
        set_directory_mode(&parent, path.name(), known.mode | FULL_ACCESS).ok()?;
        Some(path.clone())
    };
    tasks.iter().filter_map(unlock).collect()
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Fails if what `real` leads to has another name, as on a disk that ignores case.
fn check_spelling(real: &Path) -> io::Result<()> {
    let (Some(parent), Some(name)) = (real.parent(), real.file_name()) else { return Ok(()) };
    let inode = |path: &Path| fs::symlink_metadata(path).ok().map(|found| found.ino());
    let (upper, lower) = (name.to_ascii_uppercase(), name.to_ascii_lowercase());
    let other_case = if upper == name { lower } else { upper };
    // Listing the directory is the only proof, and most disks never need it.
    if name.is_ascii() && (other_case == name || inode(&parent.join(other_case)) != inode(real)) {
        return Ok(());
    }
    if fs::read_dir(parent)?.flatten().any(|entry| entry.file_name() == name) {
        return Ok(());
    }
    Err(io::Error::other("this disk takes its name for that of another file; rename one of them"))
}
