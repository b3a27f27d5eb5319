//! Reading real files, and what differs between operating systems.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use crate::model::{FileKind, Hash, quoted};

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
    let mut options = File::options();
    options.read(true);
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        // The file may have been swapped for a link or a FIFO since it was listed.
        let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, flags);
    }
    let file = options.open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is no longer a regular file"));
    }
    Ok(Box::new(file))
}

pub(super) fn hash_content(path: &Path, kind: FileKind) -> io::Result<Hash> {
    let hash = blake3::Hasher::new().update_reader(open_content(path, kind)?)?.finalize();
    Ok(Hash::from_bytes(hash.into()))
}

#[cfg(unix)]
mod platform {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    pub fn is_executable(metadata: &Metadata) -> bool {
        metadata.is_file() && metadata.permissions().mode() & 0o100 != 0
    }

    /// Gives `file` the permissions of the file that it replaces, but for the executable bit.
    pub fn set_mode(file: &File, replaced: Option<&Metadata>, executable: bool) -> io::Result<()> {
        let model = match replaced {
            Some(replaced) => replaced.clone(),
            None if executable => file.metadata()?,
            None => return Ok(()),
        };
        let mode = model.permissions().mode() & 0o777;
        let mode = match (is_executable(&model), executable) {
            (false, true) => mode | 0o100 | ((mode & 0o444) >> 2),
            (true, false) => mode & !0o111,
            _ => mode,
        };
        file.set_permissions(fs::Permissions::from_mode(mode))
    }

    pub fn symlink(dir: &cap_std::fs::Dir, target: &str, name: &str) -> io::Result<()> {
        dir.symlink_contents(target, name)
    }
}

#[cfg(not(unix))]
mod platform {
    use super::*;

    pub fn is_executable(_: &Metadata) -> bool {
        false
    }

    pub fn set_mode(_: &File, _: Option<&Metadata>, _: bool) -> io::Result<()> {
        Ok(())
    }

    pub fn symlink(dir: &cap_std::fs::Dir, target: &str, name: &str) -> io::Result<()> {
        dir.symlink_file(target, name)
    }
}

pub(crate) use platform::set_mode;
pub(super) use platform::{is_executable, symlink};
