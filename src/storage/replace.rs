//! Replaces a file all at once.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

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
