//! Whether the store opens and takes writes, and whether its disk suits it.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use indicatif::HumanBytes;
use rustix::fs::{Access, access, statvfs};

use super::finding::Finding;
use crate::cli::missing::missing_namespace;
use crate::cli::session::Session;
use crate::model::quoted;
use crate::storage::system::DiskKind;
use crate::storage::{disk, is_address};
use crate::{Error, ErrorKind, Result};

const STORE: &str = "store";
const DISK: &str = "disk";
/// With less free space, even a small project may not fit.
const NEARLY_FULL: u64 = 16 << 20;
const LOW_SPACE: u64 = 512 << 20;
const CHOOSE_LOCAL_DISK: &str = "copy the store to a local disk with `cairn backup DIR`, and set \
    CAIRN_STORE to that; several machines share a store through PostgreSQL";

pub(super) async fn check(opened: &Result<Session>) -> Finding {
    let failed = |error: &Error| {
        let cure = match error.kind() {
            ErrorKind::Damaged => "run `cairn verify`, then `cairn repair`",
            _ => "check that --store or CAIRN_STORE names your store, and that you can reach it",
        };
        Finding::of_error(STORE, error, cure)
    };
    match opened {
        Ok(session) => check_open(session).await.unwrap_or_else(|error| failed(&error)),
        Err(error) => failed(error),
    }
}

async fn check_open(session: &Session) -> Result<Finding> {
    let dir = directory(session);
    if let Some(dir) = &dir
        && let Some(finding) = check_directory(dir, session.chosen_store()?.is_some())?
    {
        return Ok(finding);
    }
    if session.workspace().head().await? == 0 && session.has_explicit_namespace() {
        let cure = "check --namespace and CAIRN_NAMESPACE, or write a file to create it";
        return Ok(Finding::warning(STORE, missing_namespace(session).await?, cure));
    }
    // A URL may hold a password.
    let place = dir.map_or("in PostgreSQL".to_owned(), |dir| format!("at {}", shown(&dir)));
    Ok(Finding::ok(STORE, format!("the store {place} opens and can be read")))
}

/// `None` if `dir` holds a private store that this user can write to.
fn check_directory(dir: &Path, was_chosen: bool) -> Result<Option<Finding>> {
    let nearest = nearest_existing(dir);
    if let Err(cause) = access(nearest, Access::WRITE_OK | Access::EXEC_OK) {
        let message = format!("you cannot write to {}: {cause}", shown(nearest));
        let cure = "run Cairn as its owner, or choose another place with --store or CAIRN_STORE";
        return Ok(Some(Finding::problem(STORE, message, cure)));
    }
    if !disk::exists(dir)? {
        let message =
            format!("there is no store at {} yet; the first write creates it", shown(dir));
        return Ok(Some(if was_chosen {
            Finding::warning(STORE, message, "if you expected one, check --store and CAIRN_STORE")
        } else {
            Finding::ok(STORE, message)
        }));
    }
    let is_open_to_others = dir.metadata().is_ok_and(|found| found.mode() & 0o077 != 0);
    Ok(is_open_to_others.then(|| {
        let message = format!("other users have access to the directory {}", shown(dir));
        Finding::warning(STORE, message, "make it private with `chmod 700`")
    }))
}

pub(super) fn check_disk(session: &Session) -> Finding {
    let Some(dir) = directory(session) else {
        return Finding::skipped(DISK, "the store is not a directory on this machine");
    };
    check_disk_at(nearest_existing(&dir)).unwrap_or_else(|cause| {
        let error = Error::io(format_args!("examine the disk of {}", shown(&dir)), &cause);
        Finding::of_error(DISK, &error, "check that the disk is mounted, and that you may use it")
    })
}

fn check_disk_at(dir: &Path) -> io::Result<Finding> {
    let space = statvfs(dir)?;
    let bytes = space.f_bavail.saturating_mul(space.f_frsize);
    let free = HumanBytes(bytes);
    let low = format!("the store's disk has only {free} free");
    let make_room = "free some space; `cairn du` shows what the store can give back";
    Ok(match DiskKind::of(dir)? {
        DiskKind::Network => Finding::problem(
            DISK,
            "the store is on a network file system, where its locks and syncs are not safe",
            CHOOSE_LOCAL_DISK,
        ),
        _ if bytes < NEARLY_FULL => Finding::problem(DISK, low, make_room),
        DiskKind::Memory => Finding::warning(
            DISK,
            "the store is on a file system in memory, and is lost when the machine restarts",
            CHOOSE_LOCAL_DISK,
        ),
        _ if bytes < LOW_SPACE => Finding::warning(DISK, low, make_room),
        DiskKind::Unknown => Finding::warning(
            DISK,
            format!("the store is on a kind of file system that Cairn does not know ({free} free)"),
            format!("if it is shared with another machine, {CHOOSE_LOCAL_DISK}"),
        ),
        DiskKind::Local => Finding::ok(DISK, format!("a local file system, with {free} free")),
    })
}

/// `None` for a store in a database.
fn directory(session: &Session) -> Option<PathBuf> {
    let place = session.store_place().ok().filter(|place| !is_address(&place.to_string_lossy()))?;
    std::path::absolute(place).ok()
}

/// `dir`, or its nearest ancestor that exists. A store that is not created yet is checked there.
fn nearest_existing(dir: &Path) -> &Path {
    dir.ancestors().find(|above| above.exists()).unwrap_or(dir)
}

fn shown(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}
