//! Every write of an export. They go through a handle that cannot reach outside the directory.

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};

use super::plan::Write;
use crate::content::Content;
use crate::folder::host::{self, shown};
use crate::folder::progress::Meter;
use crate::model::{Error, FileKind, FilePath, Result};
use crate::storage::with_temporary_name;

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

    pub fn create_directory(&self, path: &FilePath) -> Result<()> {
        self.parent(path)?.create_dir(path.name()).map_err(self.failed("create", path))
    }

    /// Builds the file beside its place and renames it there, so no reader sees part of it.
    pub fn write(&self, write: &Write, content: &Content, meter: &Meter) -> Result<()> {
        let parent = self.parent(&write.path)?;
        with_temporary_name(&parent, |temporary| {
            self.build(&parent, temporary, write, content, meter)?;
            let renamed = parent.rename(temporary, &parent, write.path.name());
            renamed.map_err(self.failed("write", &write.path))
        })?;
        meter.add_file();
        Ok(())
    }

    fn build(
        &self,
        parent: &Dir,
        name: &str,
        Write { path, entry, replaces }: &Write,
        content: &Content,
        meter: &Meter,
    ) -> Result<()> {
        let failed = self.failed("write", path);
        let in_file = |e: Error| e.in_file(path.as_str());
        if entry.kind == FileKind::Symlink {
            let target = content.read(entry).map_err(in_file)?;
            meter.add_bytes(target.len());
            return parent
                .symlink_contents(&*String::from_utf8_lossy(&target), name)
                .map_err(failed);
        }
        let file = parent.open_with(name, OpenOptions::new().write(true).create_new(true));
        let mut file = file.map_err(&failed)?.into_std();
        host::set_mode(&file, replaces.as_ref(), entry.executable).map_err(&failed)?;
        for piece in content.pieces(entry).map_err(in_file)? {
            let piece = piece.map_err(in_file)?;
            file.write_all(&piece).map_err(&failed)?;
            meter.add_bytes(piece.len());
        }
        if replaces.is_some() {
            // Otherwise a power cut could leave neither the old content nor the new.
            file.sync_data().map_err(failed)?;
        }
        Ok(())
    }

    /// The directory that holds `path`, reached through real directories alone.
    fn parent(&self, path: &FilePath) -> Result<Dir> {
        let descend = |dir: Dir, name: &str| {
            if !dir.symlink_metadata(name)?.is_dir() {
                return Err(io::Error::from(io::ErrorKind::NotADirectory));
            }
            dir.open_dir(name)
        };
        let mut names = path.names();
        names.next_back();
        let parent = self.root.try_clone().and_then(|root| names.try_fold(root, descend));
        parent.map_err(self.failed("reach", path))
    }

    fn failed(&self, verb: &str, path: &FilePath) -> impl Fn(io::Error) -> Error {
        move |e| Error::io(format_args!("{verb} {path} in {}", shown(&self.real)), &e)
    }
}
