//! The file calls that durability rests on, behind a trait so that tests can make them fail.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use super::ownership::give_to_store_owner;
use crate::model::quoted;

pub(super) trait Vfs: Send + Sync {
    /// Opens an existing file to read and write.
    fn open(&self, path: &Path) -> io::Result<Arc<dyn VfsFile>>;
    /// Opens a file, creating it if it is missing. What it holds is kept.
    fn create(&self, path: &Path) -> io::Result<Arc<dyn VfsFile>>;
    /// A whole file, or `None` if it is missing.
    fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// Durably creates a private directory and its missing parents.
    fn create_dir(&self, path: &Path) -> io::Result<()>;
    fn sync_dir(&self, path: &Path) -> io::Result<()>;
}

pub(super) trait VfsFile: Send + Sync {
    /// Fills `buffer`, or fails with `UnexpectedEof`.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    fn size(&self) -> io::Result<u64>;
    fn resize(&self, size: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
}

/// The operating system's files.
pub(super) struct OsVfs;

/// Options for a file that only its owner can read and write.
pub(super) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).mode(0o600);
    options
}

/// Opens one of the store's files, creating it if it is missing.
pub(super) fn create_private(path: &Path) -> io::Result<File> {
    let file = naming(path, private_file().create(true).open(path))?;
    give_to_store_owner(path);
    Ok(file)
}

/// Adds `path` to a permission error, so that the user knows which file to look at.
pub(super) fn naming<T>(path: &Path, result: io::Result<T>) -> io::Result<T> {
    result.map_err(|e| match e.kind() {
        io::ErrorKind::PermissionDenied => {
            io::Error::new(e.kind(), format!("{}: {e}", quoted(&path.to_string_lossy())))
        }
        _ => e,
    })
}

impl Vfs for OsVfs {
    fn open(&self, path: &Path) -> io::Result<Arc<dyn VfsFile>> {
        Ok(Arc::new(naming(path, private_file().open(path))?))
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn VfsFile>> {
        Ok(Arc::new(create_private(path)?))
    }

    fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        match fs::read(path) {
            Err(e) if e.kind() == io::ErrorKind::NotFound => Ok(None),
            read => naming(path, read).map(Some),
        }
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        naming(to, fs::rename(from, to))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        naming(path, fs::remove_file(path))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        let missing = path.ancestors().take_while(|dir| !dir.exists()).count();
        naming(path, DirBuilder::new().recursive(true).mode(0o700).create(path))?;
        path.ancestors().skip(1).take(missing).try_for_each(|parent| self.sync_dir(parent))
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        naming(path, File::open(path))?.sync_all()
    }
}

/// The operating system's files, for a store that this process may not change.
pub(super) struct ReadOnlyVfs;

impl Vfs for ReadOnlyVfs {
    fn open(&self, path: &Path) -> io::Result<Arc<dyn VfsFile>> {
        Ok(Arc::new(naming(path, File::open(path))?))
    }

    fn create(&self, _: &Path) -> io::Result<Arc<dyn VfsFile>> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        OsVfs.read(path)
    }

    fn rename(&self, _: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn remove(&self, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn create_dir(&self, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn sync_dir(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }
}

impl VfsFile for File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.read_exact_at(buffer, offset)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        self.set_len(size)
    }

    fn sync(&self) -> io::Result<()> {
        // On macOS this is F_FULLFSYNC, which reaches the medium.
        self.sync_data()
    }
}
