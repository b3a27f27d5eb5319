//! Fills a fork's new working directory with clones from a *donor*: the directory of its source, or
//! of another fork of that source.
//!
//! A donor is neither locked nor trusted. Each clone is made where commands cannot see it, and
//! moves into place only after a check. A file must match its hash. A cache directory, such as
//! `node_modules`, must be unchanged since the fork, so that nothing which the source gained later
//! reaches the fork. If cloning fails, a file is written from the store, and a cache is left out.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

use super::cloning::{TreeCloner, can_clone_in, clone_file};
use super::directory::{Checkout, FILES, RUNNING, STATE};
use super::item::Item;
use crate::folder::host::relative;
use crate::folder::replace::open_parent;
use crate::folder::rules::{PathKind, is_cache_directory};
use crate::folder::stamp::Stamp;
use crate::model::{FileKind, FilePath, Hash, Result, Timestamp};
use crate::workspace::Workspace;
use crate::workspace::state::snapshot::Snapshot;

/// Where clones wait to be checked.
const INCOMING: &str = "incoming";
/// A file with the id of the fork's source. Other forks of that source find this checkout by it.
const ORIGIN: &str = "origin";
/// Writing this much takes about as long as looking into one namespace's directory.
const BYTES_PER_LOOK: u64 = 16 << 10;
/// Change times come from a clock that may be one tick behind, and Linux ticks at least this often.
const MAX_TICK_MILLIS: u64 = 10;

pub(super) struct Donor {
    root: PathBuf,
    files: Dir,
    /// The time of the fork. Caches unchanged since then may be cloned; with `None`, no cache may.
    forked: Option<Timestamp>,
    incoming: PathBuf,
    clones: AtomicU64,
}

impl Donor {
    /// `None` unless `workspace` is a fork, its checkout can hold clones, and there is a donor.
    pub fn find(
        checkout: &Checkout,
        workspace: &Workspace,
        snapshot: &Snapshot,
    ) -> Result<Option<Self>> {
        let own = &checkout.state_dir;
        let Some(fork) = snapshot.fork_point()?.filter(|_| can_clone_in(own)) else {
            return Ok(None);
        };
        let (name, incoming) = (own.file_name().unwrap_or_default(), own.join(INCOMING));
        let _ = fs::remove_dir_all(&incoming);
        let _ = fs::write(own.join(ORIGIN), &fork.source_id);

        let mut found = None;
        if let Some((source, was_present)) = workspace.source_of(&fork)? {
            let forked = was_present.then_some(fork.time);
            let state_dir = source.workdir_path()?.join(name);
            // A real folder's caches may hold paths that the filter hides.
            let is_filtered = checkout.filter.has_unversioned() || !checkout.filter.only.is_empty();
            let folder = source.folder_blocking()?;
            if state_dir.join(STATE).exists() && (is_filtered || folder.is_none()) {
                let is_at_rest = !state_dir.join(RUNNING).exists();
                found = Some((state_dir.join(FILES), forked.filter(|_| is_at_rest)));
            } else if let Some(folder) = folder {
                found = Some((folder.path, forked.filter(|_| !is_filtered)));
            }
        }
        let (count, bytes) = snapshot.files.totals();
        let most = count.saturating_add(bytes / BYTES_PER_LOOK);
        let sibling = || Some((find_sibling(own, &fork.source_id, most)?, None));
        let Some((root, forked)) = found.or_else(sibling) else { return Ok(None) };
        let open = || -> io::Result<Self> {
            let root = fs::canonicalize(root)?;
            let files = Dir::open_ambient_dir(&root, cap_std::ambient_authority())?;
            fs::create_dir(&incoming)?;
            Ok(Self { root, files, forked, incoming, clones: AtomicU64::new(0) })
        };
        Ok(open().ok())
    }

    fn new_name(&self) -> PathBuf {
        self.incoming.join(self.clones.fetch_add(1, Ordering::Relaxed).to_string())
    }

    /// Puts a clone at `path`, in the real directory `parent`, if the donor has `wanted` there.
    pub fn give_file(&self, path: &FilePath, wanted: Item, parent: &Dir) -> Option<Stamp> {
        if wanted.kind != FileKind::File || wanted.size == 0 {
            return None;
        }
        let mut options = OpenOptions::new();
        options.read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed());
        let from: File = self.files.open_with(relative(path), &options).ok()?.into_std();
        from.metadata().ok().filter(|found| found.is_file() && found.len() == wanted.size)?;
        let name = self.new_name();
        let clone = clone_file(&from, &name, wanted.mode).ok()?;
        let hash = blake3::Hasher::new().update_reader(&clone).ok()?.finalize();
        if Hash::from_bytes(hash.into()) != wanted.hash {
            return None;
        }
        rustix::fs::renameat(rustix::fs::CWD, &name, parent, path.name()).ok()?;
        // If the stamp cannot be read, an empty one makes the next survey read the file again.
        Some(clone.metadata().map(|metadata| Stamp::of(&metadata)).unwrap_or_default())
    }

    /// Clones the donor's caches that `checkout` lacks, and that it would never save.
    pub fn give_caches(&self, checkout: &Checkout) -> io::Result<()> {
        let Some(forked) = self.forked else { return Ok(()) };
        let rules = checkout.rules();
        if rules.is_none() && !checkout.filter.has_unversioned() {
            return Ok(());
        }
        let cloner = TreeCloner {
            unchanged_since: earliest_stamp_after(forked),
            original_place: &self.root,
        };
        for path in self.caches_beside(checkout)? {
            let (name, real) = (self.new_name(), checkout.real(&path));
            let cloned = open_parent(&self.files, &path)
                .and_then(|parent| cloner.clone_as(&parent, path.name().as_ref(), &name, 0))
                .and_then(|()| fs::rename(&name, &real));
            if let Err(error) = cloned {
                tracing::debug!(%error, "{path} was not taken over from the fork's source");
                continue;
            }
            // The rules recognise some caches by their contents, so ask them only after the clone
            // is in place, and take it out again if they would save it.
            let kind = rules.as_ref().map(|rules| rules.kind_of(relative(&path), true));
            if kind != Some(PathKind::Rebuildable) && !checkout.filter.is_unversioned(&path) {
                fs::rename(&real, &name)?;
            }
        }
        Ok(())
    }

    /// The donor's cache directories that `checkout` lacks, but whose parent directory it has.
    fn caches_beside(&self, checkout: &Checkout) -> io::Result<Vec<FilePath>> {
        let items = checkout.state.index.inside(&FilePath::root())?.into_iter();
        let directories = items.filter(|(_, item)| item.is_dir() && !item.is_empty);
        let mut caches = Vec::new();
        for directory in directories.map(|(path, _)| path).chain([FilePath::root()]) {
            let entries = fs::read_dir(self.root.join(relative(&directory))).into_iter().flatten();
            for entry in entries.flatten().filter(|it| it.file_type().is_ok_and(|it| it.is_dir())) {
                let path = entry.file_name().to_str().and_then(|name| directory.join(name).ok());
                caches.extend(path.filter(|path| {
                    fs::symlink_metadata(checkout.real(path)).is_err()
                        && is_cache_directory(path.name(), &entry.path())
                }));
            }
        }
        Ok(caches)
    }
}

impl Drop for Donor {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.incoming);
    }
}

/// The earliest change time that a change after `moment` can leave on a file.
fn earliest_stamp_after(moment: Timestamp) -> (i64, i64) {
    let millis = moment.as_millis().saturating_sub(MAX_TICK_MILLIS);
    ((millis / 1000).cast_signed(), (millis % 1000).cast_signed() * 1_000_000)
}

/// The directory of files of another fork of the source `source_id`. It tries no more than `most`
/// namespaces, so that the search never costs more than cloning can save.
fn find_sibling(own: &Path, source_id: &str, most: u64) -> Option<PathBuf> {
    let (name, all) = (own.file_name()?, own.parent()?.parent()?);
    let namespaces = fs::read_dir(all).ok()?.flatten().take(usize::try_from(most).ok()?);
    let is_sibling = |other: &PathBuf| {
        fs::read(other.join(ORIGIN)).is_ok_and(|origin| origin == source_id.as_bytes())
            && other.join(STATE).exists()
    };
    let sibling = namespaces.map(|namespace| namespace.path().join(name)).find(is_sibling)?;
    Some(sibling.join(FILES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_just_after_the_fork_may_bear_an_earlier_time() {
        assert_eq!(earliest_stamp_after(Timestamp::from_millis(100_004)), (99, 994_000_000));
    }
}
