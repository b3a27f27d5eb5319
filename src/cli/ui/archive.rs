//! `import` and `export` where the other side is an archive's file.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use futures_util::TryStreamExt;

use crate::model::quoted;
use crate::storage::system::sync_file;
use crate::{ArchiveFormat, Error, ErrorKind, PackOptions, Result, Workspace};

/// The format that the name of `path` ends in, unless it is a directory.
pub(in crate::cli) fn format_of(path: &Path) -> Option<ArchiveFormat> {
    ArchiveFormat::of_name(&path.to_string_lossy()).filter(|_| !path.is_dir())
}

pub(in crate::cli) fn open(path: &Path) -> Result<File> {
    File::open(path)
        .map_err(|e| Error::io(format_args!("read {}", quoted(&path.to_string_lossy())), &e))
}

/// Writes the archive whole or not at all, and returns its size. A dry run only measures it.
pub(in crate::cli) async fn write(
    files: &Workspace,
    path: &Path,
    options: PackOptions,
    (force, dry_run): (bool, bool),
) -> Result<u64> {
    let name = quoted(&path.to_string_lossy());
    let failed = |e: std::io::Error| Error::io(format_args!("write {name}"), &e);
    if path.exists() && !force {
        let exists = Error::new(ErrorKind::AlreadyExists, format!("{name} exists"));
        return Err(exists.with_hint("pass --force to replace it"));
    }
    let directory = std::path::absolute(path).map_err(failed)?.with_file_name("");
    let mut file = (!dry_run)
        .then(|| tempfile::NamedTempFile::new_in(directory))
        .transpose()
        .map_err(failed)?;
    let (mut pieces, mut size) = (files.export_archive("/", options).await?, 0);
    while let Some(piece) = pieces.try_next().await? {
        size += piece.len() as u64;
        file.iter_mut().try_for_each(|file| file.write_all(&piece)).map_err(failed)?;
    }
    if let Some(file) = file {
        sync_file(file.as_file()).map_err(failed)?;
        file.persist(path).map_err(|e| failed(e.error))?;
    }
    Ok(size)
}
