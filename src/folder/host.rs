//! Real files, as the operating system has them.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::fs::OFlags;

use super::system::PATH_MAX;
use crate::model::{FileKind, FilePath, Hash, quoted};

/// A real path as a message shows it.
pub(super) fn shown(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}

/// `None` for a socket, FIFO or device.
pub(super) fn kind_of(metadata: &Metadata) -> Option<FileKind> {
    match metadata.file_type() {
        kind if kind.is_file() => Some(FileKind::File),
        kind if kind.is_dir() => Some(FileKind::Directory),
        kind if kind.is_symlink() => Some(FileKind::Symlink),
        _ => None,
    }
}

/// The content of a file, or the target of a symlink.
pub(super) fn open_content(path: &Path, kind: FileKind) -> io::Result<Box<dyn Read>> {
    if kind == FileKind::Symlink {
        let target = fs::read_link(path)?.into_os_string().into_encoded_bytes();
        return Ok(Box::new(io::Cursor::new(target)));
    }
    // The file may have been swapped for a link or a FIFO since it was listed.
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is no longer a regular file"));
    }
    Ok(Box::new(file))
}

pub(super) fn hash_content(path: &Path, kind: FileKind) -> io::Result<Hash> {
    let hash = blake3::Hasher::new().update_reader(open_content(path, kind)?)?.finalize();
    Ok(Hash::from_bytes(hash.into()))
}

/// Whether `dir` is a directory with nothing in it.
pub(super) fn is_empty(dir: &Path) -> bool {
    fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_none())
}

/// Whether the system's calls take a path this long.
pub(super) fn is_reachable(directory: &Path, inside: &str) -> bool {
    directory.as_os_str().len() + 1 + inside.len() < PATH_MAX
}

/// `path` as it is named from the real directory that stands for the root.
pub(super) fn relative(path: &FilePath) -> &str {
    path.as_str().trim_start_matches('/')
}

/// For a removal, which has nothing to do if the thing is gone.
pub(super) fn ignore_missing(removed: io::Result<()>) -> io::Result<()> {
    removed.or_else(|e| if e.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(e) })
}
