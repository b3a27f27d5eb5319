//! Replaces a file all at once, by its path or through a directory's handle.
//!
//! A store's manifest is replaced in `disk/directory.rs`, where the simulated disk sees each call.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use cap_std::fs::Dir;

use crate::model::{Result, random_id};

/// Writes a temporary file beside `path` with `fill`, and renames it to `path`. After a failure
/// `path` is as it was. Nothing is synced unless `fill` does it, and the umask applies to `mode`.
pub(crate) fn replace_file<T>(
    path: &Path,
    mode: u32,
    fill: impl FnOnce(&mut File) -> io::Result<T>,
) -> io::Result<T> {
    let dir = path.parent().unwrap_or(path);
    let mut next =
        tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(dir)?;
    let filled = fill(next.as_file_mut())?;
    next.persist(path)?;
    Ok(filled)
}

/// Calls `write_and_rename` with a temporary name in `dir`, and removes that file if it fails.
/// `tempfile` works by path, and a path could be led out of `dir` by a symlink.
pub(crate) fn with_temporary_name(
    dir: &Dir,
    write_and_rename: impl FnOnce(&str) -> Result<()>,
) -> Result<()> {
    let name = temporary_name()?;
    // The first error is the one to report.
    write_and_rename(&name).inspect_err(|_| drop(dir.remove_file(&name)))
}

pub(crate) fn temporary_name() -> Result<String> {
    Ok(format!(".cairn-{:016x}.tmp", random_id()?))
}

pub(crate) fn is_temporary_name(name: &str) -> bool {
    let id = name.strip_prefix(".cairn-").and_then(|rest| rest.strip_suffix(".tmp"));
    id.is_some_and(|id| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
