//! Makes a working directory hold a snapshot, writing only what differs.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rayon::prelude::*;

use super::directory::{Checkout, LIST, RUNNING, UPDATING};
use super::list::{Item, List, this_boot};
use super::survey::Survey;
use crate::content::{Content, unless_damaged};
use crate::folder::host::{self, relative};
use crate::folder::stamp::Stamp;
use crate::model::{Entry, Error, FileKind, FilePath, Result};
use crate::workspace::Author;
use crate::workspace::state::snapshot::Snapshot;

/// The coarsest file systems count time in steps of two seconds.
const MAX_CLOCK_TICK: Duration = Duration::from_millis(2100);

/// What each path should hold; `None` is a directory.
type Wanted = BTreeMap<FilePath, Option<Arc<Entry>>>;

impl Checkout {
    /// Brings the files up to `snapshot`, and marks a command of `author` as running.
    ///
    /// Returns the files that were left out because their content is damaged. They are not in the
    /// list either, so their absence is never taken for a deletion.
    pub fn update(&mut self, snapshot: &Arc<Snapshot>, author: &Author) -> Result<Vec<String>> {
        let is_current = self.list.is_exact && self.list.base == snapshot.identity();
        let damaged = if is_current { Vec::new() } else { self.write_differences(snapshot)? };
        self.base = Some(snapshot.clone());
        self.save().and_then(|()| self.mark_running(author)).map_err(|e| self.failure(&e))?;
        Ok(damaged)
    }

    /// Removes all but the unversioned files, changes that are not recorded included. It needs no
    /// free space. The next update writes every file again.
    pub fn discard(&mut self) -> Result<()> {
        self.await_items()?;
        (self.list, self.is_saved, self.base) = (List::default(), false, None);
        for state in [LIST, RUNNING] {
            host::ignore_missing(fs::remove_file(self.root.join(state)))
                .map_err(|e| self.failure(&e))?;
        }
        let cleared = self.clear_the_way(&Wanted::new());
        cleared.map(drop).map_err(|e| self.failure(&e))
    }

    fn write_differences(&mut self, snapshot: &Snapshot) -> Result<Vec<String>> {
        let wanted = self.wanted(snapshot)?;
        self.await_items()?;
        let dir = fs::write(self.root.join(UPDATING), "")
            .and_then(|()| self.clear_the_way(&wanted))
            .map_err(|e| self.failure(&e))?;
        let missing = wanted.iter().filter(|(path, _)| !self.list.items.contains_key(path));
        let missing: Vec<_> =
            missing.filter_map(|(path, entry)| Some((path, entry.as_deref()?))).collect();
        let written = missing.par_iter().map(|&(path, entry)| {
            let item = unless_damaged(self.write(&dir, path, entry, snapshot.files.content()));
            Ok((path, item.map_err(|e| e.in_file(path.as_str()))?))
        });
        let mut damaged = Vec::new();
        for (path, item) in written.collect::<Result<Vec<_>>>()? {
            if let Some(item) = item {
                self.list.items.insert(path.clone(), item);
            } else {
                self.leave_out(&dir, path).map_err(|e| self.failure(&e))?;
                damaged.push(path.as_str().to_owned());
            }
        }
        (self.list.boot, self.list.base) = (this_boot(), snapshot.identity());
        // The next update tries the damaged files again: they may have been healed.
        (self.list.is_exact, self.is_saved) = (damaged.is_empty(), false);
        self.save()
            .and_then(|()| fs::remove_file(self.root.join(UPDATING)))
            .map_err(|e| self.failure(&e))?;
        Ok(damaged)
    }

    /// Removes what was written of a damaged file, and notes whether that empties its directory.
    fn leave_out(&mut self, dir: &Dir, path: &FilePath) -> io::Result<()> {
        host::ignore_missing(dir.remove_file(relative(path)))?;
        if let Some(parent) = path.parent().filter(|parent| !parent.is_root()) {
            let is_empty = dir.read_dir(relative(&parent))?.next().is_none();
            self.list.items.insert(parent, Item::directory(is_empty));
        }
        Ok(())
    }

    fn wanted(&self, snapshot: &Snapshot) -> Result<Wanted> {
        let (mut wanted, root) = (Wanted::new(), self.directory());
        let mut add = |path: FilePath, entry: Option<Arc<Entry>>| {
            let mut above = path.parent();
            wanted.insert(path, entry);
            while let Some(parent) = above.filter(|parent| !wanted.contains_key(parent)) {
                above = parent.parent();
                wanted.insert(parent, None);
            }
        };
        self.filter.only.iter().for_each(|mount| add(mount.clone(), None));
        for found in snapshot.files.walk(&FilePath::root(), None) {
            let (path, entry) = found?;
            if !self.filter.shows(&path) {
                continue;
            }
            // Of a path that is too long for the host, only the directories that fit are shown.
            let mut upwards = std::iter::successors(Some(path.clone()), FilePath::parent);
            if let Some(shown) = upwards.find(|shown| host::is_reachable(&root, relative(shown))) {
                let is_file = shown == path && entry.kind != FileKind::Directory;
                add(shown, is_file.then_some(entry));
            }
        }
        wanted.remove(&FilePath::root());
        Ok(wanted)
    }

    /// Removes what is not wanted as it is, and makes the directories.
    fn clear_the_way(&mut self, wanted: &Wanted) -> io::Result<Dir> {
        if self.list.boot.is_empty() {
            // There is no list to trust, so every file is treated as stale.
            self.list.items = Survey::of(&self.directory(), &self.filter, &BTreeMap::new())?
                .candidates
                .into_iter()
                .collect();
        }
        let dir = Dir::open_ambient_dir(self.directory(), cap_std::ambient_authority())?;
        let stale = self.list.items.extract_if(.., |path, item| match wanted.get(path) {
            Some(None) => item.kind != FileKind::Directory,
            Some(Some(entry)) => {
                (item.kind, item.hash, item.executable_or_empty)
                    != (entry.kind, entry.hash, entry.executable)
            }
            None => true,
        });
        for (path, item) in stale.collect::<Vec<_>>().into_iter().rev() {
            let removed = if item.kind == FileKind::Directory {
                dir.remove_dir(relative(&path))
            } else {
                dir.remove_file(relative(&path))
            };
            match removed {
                // It holds something unversioned.
                Err(e) if e.kind() == io::ErrorKind::DirectoryNotEmpty => {
                    self.list.items.insert(path, item);
                }
                Err(e) if e.kind() != io::ErrorKind::NotFound => return Err(e),
                _ => {}
            }
        }
        for (path, entry) in wanted {
            // What the list does not know, such as a socket, gives way to the namespace's file.
            let is_in_the_way = match self.list.items.get(path) {
                Some(item) => item.kind == FileKind::Directory && entry.is_some(),
                None => dir.symlink_metadata(relative(path)).is_ok(),
            };
            if is_in_the_way {
                self.list.items.retain(|held, _| !held.is_within(path));
                dir.remove_file(relative(path)).or_else(|_| dir.remove_dir_all(relative(path)))?;
            }
            if entry.is_none() {
                if !self.list.items.contains_key(path) {
                    dir.create_dir(relative(path))?;
                }
                let inside = FilePath::from_key(&format!("{}\0", path.dir_prefix()));
                let is_empty =
                    wanted.range(inside..).next().is_none_or(|(next, _)| !next.is_within(path));
                self.list.items.insert(path.clone(), Item::directory(is_empty));
            }
        }
        Ok(dir)
    }

    fn write(&self, dir: &Dir, path: &FilePath, entry: &Entry, content: &Content) -> Result<Item> {
        let failed = |e: io::Error| -> Error { self.failure(&e) };
        if entry.kind == FileKind::Symlink {
            dir.symlink_contents(&*String::from_utf8_lossy(&content.read(entry)?), relative(path))
                .map_err(failed)?;
        } else {
            let mut options = OpenOptions::new();
            options.write(true).create_new(true).mode(if entry.executable { 0o755 } else { 0o644 });
            let mut file = dir.open_with(relative(path), &options).map_err(failed)?;
            content.pieces(entry)?.try_for_each(|piece| file.write_all(&piece?).map_err(failed))?;
        }
        let stamp = Stamp::of(
            &fs::symlink_metadata(self.directory().join(relative(path))).map_err(failed)?,
        );
        Ok(Item {
            kind: entry.kind,
            hash: entry.hash,
            size: entry.size,
            executable_or_empty: entry.executable,
            stamp,
        })
    }

    /// Also waits for the file system's clock to pass every stamp, so that any change alters one.
    fn mark_running(&self, author: &Author) -> io::Result<()> {
        let newest = self.list.newest;
        let (marker, began) = (self.root.join(RUNNING), Instant::now());
        loop {
            fs::write(&marker, serde_json::to_vec(author)?)?;
            if Some(Stamp::of(&fs::metadata(&marker)?).changed) > newest
                || began.elapsed() > MAX_CLOCK_TICK
            {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
