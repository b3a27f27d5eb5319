//! Changing a directory. Each change is checked first, and is on disk when it returns.

use std::io::{self, Write as _};
use std::time::SystemTime;

use cap_std::fs::{Dir, OpenOptions};

use super::root::{Root, failed, relative};
use crate::backend::unsupported;
use crate::folder::inherit;
use crate::model::{Error, ErrorKind, FileInfo, FilePath, Result, limits};
use crate::storage::system::sync_file;
use crate::storage::{temporary_name, with_temporary_name};
use crate::{Edit, Edited, WriteOptions, text};

impl Root {
    /// Writes a temporary file and renames it into place, so no reader sees part of it.
    pub fn write(
        &self,
        path: &FilePath,
        content: &[u8],
        options: &WriteOptions,
    ) -> Result<FileInfo> {
        if options.metadata.is_some() || options.artifact_kind.is_some() {
            return Err(unsupported("keep metadata or artifacts"));
        }
        let path = self.resolve(path)?;
        let current = self.find(&path)?;
        let old = current.as_ref().map(|_| self.open_file(&path)).transpose()?;
        options.check(&path, current.as_ref().map(|info| info.version))?;
        let executable = options.executable.unwrap_or(current.is_some_and(|info| info.executable));

        let parent = self.create_parent(&path)?;
        let replace = |temporary: &str| {
            let file = parent.open_with(temporary, OpenOptions::new().write(true).create_new(true));
            let mut file = file?.into_std();
            inherit(&file, old.as_ref(), executable)?;
            if let Some(mut old) = old.filter(|_| options.append) {
                io::copy(&mut old, &mut file)?;
            }
            file.write_all(content)?;
            // The kernel's own stamp is too coarse to tell quick writes apart.
            file.set_modified(SystemTime::now())?;
            sync_file(&file)?;
            if options.if_version == Some(0) {
                rename_new(&parent, temporary, path.name())?;
            } else {
                parent.rename(temporary, &parent, path.name())?;
            }
            sync(&parent)
        };
        with_temporary_name(&parent, |name| replace(name).map_err(failed("write", &path)))?;
        self.require(&path)
    }

    pub fn edit(&self, path: &FilePath, edits: &[Edit], options: WriteOptions) -> Result<Edited> {
        let path = self.resolve(path)?;
        let before = self.require(&path)?;
        options.check(&path, Some(before.version))?;
        let in_file = |error: Error| error.in_file(path.as_str());
        limits::TEXT.check(before.size).map_err(in_file)?;
        let content = self.read(&path, 0..before.size)?;
        let (content, summary) = text::apply_edits(&content, edits).map_err(in_file)?;
        // Another process may have written meanwhile.
        let options = options.append(false).if_version(before.version);
        Ok(Edited::of(self.write(&path, &content, &options)?, summary))
    }

    pub fn rename(&self, from: &FilePath, to: &FilePath, overwrite: bool) -> Result<FileInfo> {
        let (from, to) = (self.resolve_parents(from)?, self.resolve_parents(to)?);
        let source = self.require(&from)?;
        if from == to {
            return Ok(source);
        }
        if to.is_within(&from) || from.is_within(&to) {
            return Err(Error::invalid(format!("{from} cannot move to {to}: one holds the other")));
        }
        let aside = match (source.is_dir(), self.find(&to)?.map(|info| info.is_dir())) {
            (false, Some(true)) => return Err(Error::is_a_directory(&to)),
            (true, Some(false)) => return Err(Error::not_a_directory(&to)),
            (_, Some(_)) if !overwrite => {
                let message = "it exists already; choose another path, or ask to overwrite it";
                return Err(Error::new(ErrorKind::AlreadyExists, message).in_file(to.as_str()));
            }
            // The system replaces only an empty directory.
            (_, Some(true)) => Some(temporary_name()?),
            _ => None,
        };
        let (origin, parent) = (self.open_parent(&from)?, self.create_parent(&to)?);
        let relocate = || {
            if let Some(aside) = &aside {
                parent.rename(to.name(), &parent, aside)?;
            }
            match (origin.rename(from.name(), &parent, to.name()), &aside) {
                (Ok(()), Some(aside)) => parent.remove_dir_all(aside)?,
                (Err(e), Some(aside)) => parent.rename(aside, &parent, to.name()).and(Err(e))?,
                (outcome, None) => outcome?,
            }
            sync(&parent).and_then(|()| sync(&origin))
        };
        relocate().map_err(failed("move", &from))?;
        self.require(&to)
    }

    pub fn delete(&self, path: &FilePath, recursive: bool) -> Result<()> {
        let path = self.resolve_parents(path)?;
        if path.is_root() {
            return Err(Error::invalid("the root cannot be deleted; name something inside it"));
        }
        let (info, parent) = (self.require(&path)?, self.open_parent(&path)?);
        let removed = match (info.is_dir(), recursive) {
            (false, _) => parent.remove_file(path.name()),
            (true, false) => parent.remove_dir(path.name()),
            (true, true) => parent.remove_dir_all(path.name()),
        };
        removed.and_then(|()| sync(&parent)).map_err(failed("delete", &path))
    }

    pub fn mkdir(&self, path: &FilePath) -> Result<FileInfo> {
        let path = self.resolve(path)?;
        self.create_directory(&path)?;
        self.require(&path)
    }

    pub fn touch(&self, path: &FilePath) -> Result<FileInfo> {
        let path = self.resolve(path)?;
        let file = self.open_file(&path)?;
        let touched = file.set_modified(SystemTime::now()).and_then(|()| sync_file(&file));
        touched.map_err(failed("touch", &path))?;
        self.require(&path)
    }

    fn create_directory(&self, path: &FilePath) -> Result<()> {
        match self.find(path)? {
            Some(info) if info.is_dir() => Ok(()),
            Some(_) => Err(Error::not_a_directory(path)),
            None if path.is_root() => self.require(path).map(drop),
            None => {
                let parent = self.create_parent(path)?;
                let created = parent.create_dir_all(path.name()).and_then(|()| sync(&parent));
                created.map_err(failed("create", path))
            }
        }
    }

    fn create_parent(&self, path: &FilePath) -> Result<Dir> {
        path.parent().map_or(Ok(()), |parent| self.create_directory(&parent))?;
        self.open_parent(path)
    }

    fn open_parent(&self, path: &FilePath) -> Result<Dir> {
        let parent = path.parent().unwrap_or_else(FilePath::root);
        self.dir.open_dir(relative(&parent)).map_err(failed("reach", path))
    }
}

/// Renames without replacing what another process has put at `to`.
fn rename_new(dir: &Dir, from: &str, to: &str) -> io::Result<()> {
    match dir.hard_link(from, dir, to) {
        Ok(()) => dir.remove_file(from),
        Err(e) if e.kind() == io::ErrorKind::AlreadyExists => Err(e),
        // Some filesystems have no hard links.
        Err(_) => dir.rename(from, dir, to),
    }
}

fn sync(dir: &Dir) -> io::Result<()> {
    // The handle itself may be one that cannot be synced.
    sync_file(&dir.open(".")?.into_std())
}
