//! Reading a directory through a handle that cannot reach outside it.

use std::fs::File;
use std::hash::{DefaultHasher, Hash as _, Hasher as _};
use std::io::{self, Read as _, Seek as _};
use std::ops::Range;
use std::path::{Component, Path};

use bytes::Bytes;
use cap_std::fs::{Dir, Metadata, MetadataExt as _, OpenOptions};

use crate::model::{Error, ErrorKind, FileInfo, FileKind, FilePath, Result, limits};
use crate::storage::is_temporary_name;

pub(super) struct Root {
    pub dir: Dir,
}

impl Root {
    pub fn open(directory: &Path) -> io::Result<Self> {
        Ok(Self { dir: Dir::open_ambient_dir(directory, cap_std::ambient_authority())? })
    }

    /// Where `path` leads; nothing need exist there. Confinement does not rest on this: the handle
    /// also refuses a symlink that is put in place afterwards.
    pub fn resolve(&self, path: &FilePath) -> Result<FilePath> {
        let outside = || {
            let message =
                format!("{path} leads through a symlink that is absolute or leaves the root");
            Error::new(ErrorKind::PermissionDenied, message)
        };
        let (mut reached, mut hops) = (FilePath::root(), 0_u64);
        let mut names: Vec<String> = path.names().rev().map(str::to_owned).collect();
        while let Some(name) = names.pop() {
            let next = match name.as_str() {
                ".." => reached.parent().ok_or_else(outside)?,
                name => reached.join(name)?,
            };
            match self.find(&next)?.map(|info| info.kind) {
                Some(FileKind::Symlink) => {
                    hops += 1;
                    limits::SYMLINK_HOPS.check(hops).map_err(|e| e.in_file(path.as_str()))?;
                    let target = self.dir.read_link_contents(relative(&next));
                    for part in target.map_err(failed("follow", path))?.components().rev() {
                        if matches!(part, Component::RootDir | Component::Prefix(_)) {
                            return Err(outside());
                        }
                        let not_text =
                            || Error::invalid(format!("{next} leads to a name that is not UTF-8"));
                        names.push(part.as_os_str().to_str().ok_or_else(not_text)?.to_owned());
                    }
                }
                Some(FileKind::File) if !names.is_empty() => {
                    return Err(Error::not_a_directory(&next));
                }
                _ => reached = next,
            }
        }
        Ok(reached)
    }

    /// [`resolve`](Self::resolve) for a call that acts on a symlink itself.
    pub fn resolve_parents(&self, path: &FilePath) -> Result<FilePath> {
        match path.parent() {
            Some(parent) => self.resolve(&parent)?.join(path.name()),
            None => Ok(path.clone()),
        }
    }

    /// What is at `path` itself.
    pub fn find(&self, path: &FilePath) -> Result<Option<FileInfo>> {
        match self.dir.symlink_metadata(relative(path)) {
            Ok(metadata) => describe(path, &metadata).map(Some).ok_or_else(|| special(path)),
            Err(e) if e.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(e) => Err(failed("reach", path)(e)),
        }
    }

    pub fn require(&self, path: &FilePath) -> Result<FileInfo> {
        self.find(path)?
            .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("{path} does not exist")))
    }

    /// Leaves out what no call could use: special files, and names that are not a valid path.
    pub fn children(&self, path: &FilePath) -> Result<Vec<FileInfo>> {
        let path = self.resolve(path)?;
        if !self.require(&path)?.is_dir() {
            return Err(Error::not_a_directory(&path));
        }
        let mut children = Vec::new();
        for entry in self.dir.read_dir(relative(&path)).map_err(failed("list", &path))? {
            let entry = entry.map_err(failed("list", &path))?;
            let name = entry.file_name().into_string().ok().filter(|name| !is_temporary_name(name));
            let Some(child) = name.and_then(|name| path.join(&name).ok()) else { continue };
            match entry.metadata() {
                Ok(metadata) => children.extend(describe(&child, &metadata)),
                Err(e) if e.kind() == io::ErrorKind::NotFound => {}
                Err(e) => return Err(failed("list", &child)(e)),
            }
        }
        Ok(children)
    }

    pub fn read(&self, path: &FilePath, range: Range<u64>) -> Result<Bytes> {
        let path = self.resolve(path)?;
        let mut file = self.open_file(&path)?;
        let mut content = Vec::new();
        let mut read = || {
            let size = file.metadata()?.len();
            file.seek(io::SeekFrom::Start(range.start.min(size)))?;
            (&file).take(range.end.min(size).saturating_sub(range.start)).read_to_end(&mut content)
        };
        read().map_err(failed("read", &path))?;
        Ok(content.into())
    }

    /// Opens the regular file at a resolved path.
    pub fn open_file(&self, path: &FilePath) -> Result<File> {
        if self.require(path)?.is_dir() {
            return Err(Error::is_a_directory(path));
        }
        let mut options = OpenOptions::new();
        // If the file has been replaced by a pipe, a blocking open would never return.
        cap_std::fs::OpenOptionsExt::custom_flags(
            &mut options,
            rustix::fs::OFlags::NONBLOCK.bits().cast_signed(),
        );
        let file = self.dir.open_with(relative(path), options.read(true));
        Ok(file.map_err(failed("open", path))?.into_std())
    }
}

fn describe(path: &FilePath, metadata: &Metadata) -> Option<FileInfo> {
    let (kind, size) = match metadata.file_type() {
        kind if kind.is_file() => (FileKind::File, metadata.len()),
        kind if kind.is_dir() => (FileKind::Directory, 0),
        kind if kind.is_symlink() => (FileKind::Symlink, metadata.len()),
        _ => return None,
    };
    let mut info = FileInfo::new(path.as_str(), kind, size);
    let modified = metadata.modified().ok().map(|time| time.into_std());
    info.modified = modified.map(Into::into).unwrap_or_default();
    info.created = metadata.created().map_or(info.modified, |time| time.into_std().into());
    let mut state = DefaultHasher::new();
    (modified, size).hash(&mut state);
    (metadata.ino(), metadata.mode()).hash(&mut state);
    info.executable = kind == FileKind::File && metadata.mode() & 0o100 != 0;
    // Never 0, which means "missing", and small enough to pass through JSON exactly.
    info.version = (state.finish() >> 12) + 1;
    Some(info)
}

/// `path` as the handle takes it.
pub(super) fn relative(path: &FilePath) -> &str {
    if path.is_root() { "." } else { path.as_str().trim_start_matches('/') }
}

pub(super) fn failed(verb: &str, path: &FilePath) -> impl Fn(io::Error) -> Error {
    move |cause| {
        let doing = format!("{verb} {path}");
        let kind = match cause.kind() {
            io::ErrorKind::AlreadyExists => ErrorKind::AlreadyExists,
            io::ErrorKind::DirectoryNotEmpty => ErrorKind::DirectoryNotEmpty,
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                return Error::storage(doing, &cause);
            }
            _ => return Error::io(doing, &cause),
        };
        Error::new(kind, format!("cannot {doing}: {cause}"))
    }
}

fn special(path: &FilePath) -> Error {
    Error::new(ErrorKind::Unsupported, format!("{path} is a device, a pipe or a socket"))
}
