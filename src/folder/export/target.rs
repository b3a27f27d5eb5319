//! Every write of an export. They go through a handle that cannot reach outside the directory.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use super::plan::Write;
use crate::content::Content;
use crate::folder::host::shown;
use crate::folder::progress::Meter;
use crate::folder::replace::{self, Modes, Replaced, Replacement};
use crate::model::{Error, FilePath, Result};

pub(super) struct Target {
    root: Dir,
    real: PathBuf,
}

impl Target {
    pub fn create(dir: &Path) -> Result<Self> {
        let root = std::fs::create_dir_all(dir)
            .and_then(|()| Dir::open_ambient_dir(dir, cap_std::ambient_authority()))
            .map_err(|e| Error::io(format_args!("create {}", shown(dir)), &e))?;
        Ok(Self { root, real: dir.to_owned() })
    }

    pub fn remove_file(&self, path: &FilePath) -> Result<()> {
        self.parent(path)?.remove_file(path.name()).map_err(self.failed("delete", path))
    }

    pub fn remove_if_empty(&self, path: &FilePath) -> Result<()> {
        match self.parent(path)?.remove_dir(path.name()) {
            Err(e) if e.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(()),
            outcome => outcome.map_err(self.failed("delete", path)),
        }
    }

    /// On a disk that ignores case, the directory may be there under another spelling.
    pub fn create_directory(&self, path: &FilePath) -> Result<()> {
        let (parent, name) = (self.parent(path)?, path.name());
        match parent.create_dir(name) {
            Err(_) if parent.symlink_metadata(name).is_ok_and(|found| found.is_dir()) => Ok(()),
            outcome => outcome.map_err(self.failed("create", path)),
        }
    }

    pub fn set_directory_mode(&self, path: &FilePath, mode: u32) -> Result<()> {
        let set = replace::set_directory_mode(&self.parent(path)?, path.name(), mode);
        set.map_err(self.failed("set the permissions of", path))
    }

    pub fn write(&self, write: &Write, content: &Content, meter: &Meter) -> Result<Replaced> {
        let (Write { path, entry, .. }, modes) = (write, Modes::KeepExisting);
        let count = |bytes| meter.add_bytes(bytes);
        let ready = Replacement::prepare(&self.parent(path)?, path, entry, content, modes, count)?;
        let replaced = ready.commit()?;
        meter.add_file();
        Ok(replaced)
    }

    fn parent(&self, path: &FilePath) -> Result<Dir> {
        replace::open_parent(&self.root, path).map_err(self.failed("reach", path))
    }

    fn failed(&self, verb: &str, path: &FilePath) -> impl Fn(io::Error) -> Error {
        move |e| Error::io(format_args!("{verb} {path} in {}", shown(&self.real)), &e)
    }
}
