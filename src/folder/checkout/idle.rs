//! Keeps a store's idle working directories within a budget, by freeing the longest unused.
//!
//! Only what can be made again counts and is freed: copies of stored files, and ignored caches.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use cap_std::fs::Dir;

use super::directory::{Checkout, FILES, STATE, State};
use super::space::{has_unrecorded_changes, remove_listed_files, size_of_trees};
use crate::folder::checked;
use crate::folder::host::relative;
use crate::folder::replace::open_parent;
use crate::folder::rules::is_cache_directory;
use crate::folder::scan::SkipReason;
use crate::model::{Error, FilePath, Result, quoted};
use crate::workspace::workdirs::{CheckoutLock, children};

const BUDGET_VARIABLE: &str = "CAIRN_IDLE_WORKDIRS";
const DEFAULT_BUDGET: u64 = 2 << 30;
/// A directory counts as idle after this long without use. Those in steady use are never freed,
/// however large they are.
const IDLE_AFTER: Duration = Duration::from_secs(10 * 60);
const CHECK_EVERY: Duration = Duration::from_secs(60);
const BLOCK: u64 = 4096;
/// A file beside the namespaces' directories, which holds the [`Sizes`] from the last check.
const SIZES: &str = "sizes";
/// A file in a checkout that lists the caches which were freed, until they are reported to a
/// command.
const DROPPED: &str = "dropped";

/// How many bytes freeing each idle checkout would give back. The key is its inode and the time of
/// its last use, so it is measured again only after a use, and no namespace's name is stored.
type Sizes = BTreeMap<(u64, SystemTime), u64>;

impl Checkout {
    /// Frees other working directories of the store, if the idle ones are over their budget.
    pub(super) fn free_idle_others(&self) -> Result<()> {
        let all = self.state_dir.parent().and_then(Path::parent);
        if let Some((all, budget)) = all.zip(budget()?)
            && let Err(error) = enforce(all, budget)
        {
            tracing::debug!(%error, "idle working directories were not freed");
        }
        Ok(())
    }

    /// Returns the caches that were freed since the last command, and clears that list.
    pub fn take_dropped_caches(&self) -> Vec<FilePath> {
        let list = self.state_dir.join(DROPPED);
        checked::load(&list).inspect(|_| drop(fs::remove_file(&list))).unwrap_or_default()
    }
}

/// `None` if there is no limit.
fn budget() -> Result<Option<u64>> {
    let given = std::env::var_os(BUDGET_VARIABLE).unwrap_or_default();
    match given.to_string_lossy().trim() {
        "" => Ok(Some(DEFAULT_BUDGET)),
        "none" => Ok(None),
        size => size.parse::<bytesize::ByteSize>().map(|size| Some(size.as_u64())).map_err(|_| {
            Error::invalid(format!("{BUDGET_VARIABLE} cannot be {}", quoted(size)))
                .with_hint("give a size such as 10GB, or none")
        }),
    }
}

fn enforce(all: &Path, budget: u64) -> io::Result<()> {
    let sizes_file = all.join(SIZES);
    let last_check = fs::metadata(&sizes_file).and_then(|file| file.modified());
    if last_check.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < CHECK_EVERY)) {
        return Ok(());
    }
    let namespaces = children(all)?;
    let checkouts = namespaces.iter().flat_map(|dir| children(dir).unwrap_or_default());
    let checkouts: Vec<_> = checkouts.filter(|checkout| checkout.join(STATE).exists()).collect();
    let earlier: Sizes = checked::load(&sizes_file).unwrap_or_default();
    let (mut sizes, mut idle) = (Sizes::new(), Vec::new());
    for checkout in &checkouts {
        let Some((since, found)) = idle_since(checkout).zip(fs::metadata(checkout).ok()) else {
            continue;
        };
        let key = (found.ino(), since);
        let size = earlier.get(&key).copied().or_else(|| measure(checkout)).unwrap_or_default();
        sizes.insert(key, size);
        idle.push((since, size, checkout));
    }
    // Save before freeing: the file's new time makes other processes skip their own check. A
    // failure is ignored, since freeing must also work on a full disk.
    if checkouts.len() > 1 {
        let _ = checked::save(&sizes_file, &sizes);
    }
    idle.sort_unstable();
    let mut total: u64 = sizes.values().sum();
    for (_, size, checkout) in idle {
        if total > budget && free(checkout).unwrap_or(false) {
            total = total.saturating_sub(size);
        }
    }
    Ok(())
}

fn idle_since(checkout: &Path) -> Option<SystemTime> {
    CheckoutLock::last_use(checkout).filter(|time| time.elapsed().is_ok_and(|age| age > IDLE_AFTER))
}

fn measure(checkout: &Path) -> Option<u64> {
    let state = State::load(checkout)?;
    let items = state.index.inside(&FilePath::root()).ok()?;
    let listed: u64 = items.iter().map(|(_, item)| item.size.max(1).next_multiple_of(BLOCK)).sum();
    let caches = caches_in(checkout, &state);
    Some(listed + size_of_trees(caches.iter().map(|cache| real(checkout, cache)).collect()))
}

/// The cache directories that can be rebuilt. Files that were left out of history only for their
/// size may be irreplaceable, so they are not included.
fn caches_in(checkout: &Path, state: &State) -> Vec<FilePath> {
    let skipped = state.sight.skipped.iter().filter(|(_, why)| **why == SkipReason::Rebuildable);
    let is_cache = |path: &FilePath| {
        let real = real(checkout, path);
        fs::symlink_metadata(&real).is_ok_and(|found| found.is_dir())
            && is_cache_directory(path.name(), &real)
    };
    skipped.map(|(path, _)| FilePath::from_key(path)).filter(is_cache).collect()
}

fn real(checkout: &Path, path: &FilePath) -> PathBuf {
    checkout.join(FILES).join(relative(path))
}

/// Removes the checkout's caches and its copies of stored files. Returns false, and removes
/// nothing, if it is in use or has unrecorded changes.
fn free(checkout: &Path) -> io::Result<bool> {
    // A background process holds a lock beside its checkout, and not that of the checkout.
    let beside = children(checkout.parent().unwrap_or(checkout))?;
    let is_in_use = |path: &PathBuf| matches!(CheckoutLock::holder(path), Ok(Some(_)));
    if idle_since(checkout).is_none() || beside.iter().any(is_in_use) {
        return Ok(false);
    }
    let Ok(_lock) = CheckoutLock::try_take(checkout, None)? else { return Ok(false) };
    let Some(state) = State::load(checkout).filter(|_| !has_unrecorded_changes(checkout)) else {
        return Ok(false);
    };
    let caches = caches_in(checkout, &state);
    if !caches.is_empty() {
        let _ = checked::save(&checkout.join(DROPPED), &caches);
    }
    let files = Dir::open_ambient_dir(checkout.join(FILES), cap_std::ambient_authority())?;
    for cache in &caches {
        // What cannot be removed stays, as it does when a user frees the directory.
        let _ = open_parent(&files, cache).and_then(|parent| parent.remove_dir_all(cache.name()));
    }
    remove_listed_files(checkout).map(|()| true)
}
