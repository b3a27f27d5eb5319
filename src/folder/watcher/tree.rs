//! A watch on each directory of a folder, and what their events mean.
//!
//! The watches are not recursive, so that `.git` and directories such as `node_modules` use none of
//! the few that the system allows.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use notify::event::{EventKindMask, ModifyKind};
use notify::{Config, Event, EventHandler, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::journal::{Changes, Journal, WatchToken};
use crate::model::FilePath;
use crate::storage::disk::is_store;
use crate::storage::system::DiskKind;

/// After an error from any method, events may have been missed, and the tree must be dropped.
pub(super) struct WatchedTree {
    root: PathBuf,
    unwatched: Vec<String>,
    watches: RecommendedWatcher,
    directories: HashSet<PathBuf>,
    /// The devices whose file systems are known to report every change.
    local_devices: HashSet<u64>,
    journal: Journal,
}

impl WatchedTree {
    /// Watches `root`, and `marker_dir` through the same queue of events.
    pub fn new(
        root: &Path,
        unwatched: &[String],
        marker_dir: &Path,
        handler: impl EventHandler,
    ) -> io::Result<Self> {
        // A write through a memory map raises no event until the file is closed.
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let config = Config::default().with_event_kinds(kinds).with_follow_symlinks(false);
        let mut watches = RecommendedWatcher::new(handler, config).map_err(io::Error::other)?;
        watches.watch(marker_dir, RecursiveMode::NonRecursive).map_err(io::Error::other)?;
        let mut tree = Self {
            root: root.to_owned(),
            unwatched: unwatched.to_vec(),
            watches,
            directories: HashSet::new(),
            local_devices: HashSet::new(),
            journal: Journal::new().map_err(io::Error::other)?,
        };
        tree.watch_all(root)?;
        if !tree.directories.contains(root) {
            return Err(io::Error::other("the folder cannot be watched"));
        }
        Ok(tree)
    }

    pub fn changes(&self, since: Option<WatchToken>) -> Changes {
        self.journal.since(since)
    }

    pub fn apply(&mut self, event: &Event) -> io::Result<()> {
        if event.need_rescan() {
            return Err(io::Error::other("the queue of events overflowed"));
        }
        for real in &event.paths {
            let Some(path) = self.path_of(real) else { continue };
            match event.kind {
                EventKind::Modify(ModifyKind::Name(_)) if self.directories.contains(real) => {
                    return Err(io::Error::other("a directory moved, with the watches below it"));
                }
                EventKind::Remove(_) if real == &self.root => {
                    return Err(io::Error::other("the folder is gone"));
                }
                EventKind::Remove(_) => {
                    self.directories.remove(real);
                }
                _ => {}
            }
            if !self.directories.contains(real) {
                self.examine(real, &path)?;
            }
            self.journal.record(path);
        }
        Ok(())
    }

    /// Starts to observe whatever is at `real` now.
    fn examine(&mut self, real: &Path, path: &FilePath) -> io::Result<()> {
        match fs::symlink_metadata(real) {
            Ok(metadata) if metadata.is_dir() => {
                self.journal.remove_unobserved(path);
                self.watch_all(real)
            }
            Ok(metadata) if metadata.nlink() > 1 && !self.journal.is_unobserved(path) => {
                Err(io::Error::other("a file got a second name, and its first is not known"))
            }
            _ => Ok(()),
        }
    }

    fn watch_all(&mut self, top: &Path) -> io::Result<()> {
        let mut waiting = vec![top.to_owned()];
        while let Some(dir) = waiting.pop() {
            if dir != self.root && (dir.ends_with(".git") || is_store(&dir)) {
                continue;
            }
            // The watch comes before the listing, so that no new entry falls between the two.
            if !self.watch(&dir)? {
                if dir.exists() {
                    self.add_unobserved(&dir);
                }
                continue;
            }
            for entry in fs::read_dir(&dir).into_iter().flatten().flatten() {
                match entry.metadata() {
                    Ok(metadata) if metadata.is_dir() => waiting.push(entry.path()),
                    // A write through the file's other name raises no event here.
                    Ok(metadata) if metadata.nlink() > 1 => self.add_unobserved(&entry.path()),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Whether changes in `dir` will now raise events.
    fn watch(&mut self, dir: &Path) -> io::Result<bool> {
        if self.is_unwatched(dir) || !self.is_local(dir) {
            return Ok(false);
        }
        match self.watches.watch(dir, RecursiveMode::NonRecursive) {
            Ok(()) => {
                self.directories.insert(dir.to_owned());
                Ok(true)
            }
            Err(e) if matches!(e.kind, notify::ErrorKind::MaxFilesWatch) => {
                Err(io::Error::other(e))
            }
            // It is unreadable, or already gone.
            Err(_) => Ok(false),
        }
    }

    fn is_unwatched(&self, dir: &Path) -> bool {
        dir != self.root && self.unwatched.iter().any(|name| dir.ends_with(name))
    }

    fn is_local(&mut self, dir: &Path) -> bool {
        let Ok(device) = fs::metadata(dir).map(|metadata| metadata.dev()) else { return false };
        if !self.local_devices.contains(&device) && reports_every_change(dir) {
            self.local_devices.insert(device);
        }
        self.local_devices.contains(&device)
    }

    fn add_unobserved(&mut self, real: &Path) {
        if let Some(path) = self.path_of(real) {
            self.journal.add_unobserved(path);
        }
    }

    /// The path in the namespace, or its nearest ancestor whose name a namespace can hold.
    fn path_of(&self, real: &Path) -> Option<FilePath> {
        let mut ancestors = real.strip_prefix(&self.root).ok()?.ancestors();
        ancestors.find_map(|ancestor| FilePath::root().join(ancestor.to_str()?).ok())
    }
}

/// Network and shared file systems (NFS, SMB, 9p, FUSE) miss what other machines write.
pub(super) fn reports_every_change(dir: &Path) -> bool {
    matches!(DiskKind::of(dir), Ok(DiskKind::Local | DiskKind::Memory))
}
