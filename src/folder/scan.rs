//! Lists a real directory, and decides what a transfer leaves alone.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use serde::{Deserialize, Serialize};

use super::host::{self, shown};
use super::rules::{Rules, is_git};
use super::stamp::Stamp;
use crate::model::{Error, FileKind, FilePath, Result, permission_bits};
use crate::storage::disk::is_store;

/// Something that an import or export left alone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Skipped {
    /// Its path in the workspace. Bytes that are not UTF-8 appear as U+FFFD.
    /// A directory stands for everything inside it.
    pub path: String,
    /// Why it was left alone.
    pub reason: SkipReason,
}

/// Why an import or export left something alone. It prints as a short phrase.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SkipReason {
    /// A `.gitignore` covers it.
    Ignored,
    /// It is a `.git` directory or file.
    Git,
    /// It is a Cairn store.
    Store,
    /// It is a socket, FIFO or device.
    Special,
    /// Its name, or a symlink's target, is not UTF-8.
    NotUnicode,
    /// Its name or path is past the limit.
    PathTooLong,
    /// It is past the limit for a file.
    TooLarge,
    /// The operating system would not let it be read.
    Unreadable,
    /// An export did not delete it, because the namespace has never held its content at that path,
    /// or holds only a damaged copy.
    NeverHeld,
    /// The disk takes its name for that of another file, which differs only in case or Unicode form.
    NameTaken,
    /// macOS put it into an archive for its own use.
    SystemMetadata,
    /// It is a symlink in an archive that leads outside the directory which it is unpacked into.
    LeadsOutside,
    /// The ignore rules cover it, and it is a known cache or past the budget for ignored files.
    Rebuildable,
    /// A `.cairnignore` covers it.
    Excluded,
    /// It was being changed each time that it was read. The next save tries again.
    Changing,
}

impl fmt::Display for SkipReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ignored => "ignored by .gitignore",
            Self::Git => "Git's own data",
            Self::SystemMetadata => "the metadata of macOS",
            Self::LeadsOutside => "a symlink that leads outside",
            Self::Store => "a Cairn store",
            Self::Special => "a socket, FIFO or device",
            Self::NotUnicode => "the name or link target is not UTF-8",
            Self::PathTooLong => "the name or path is too long",
            Self::TooLarge => "it is too large",
            Self::Unreadable => "it cannot be read",
            Self::NeverHeld => "it is new or changed, or its stored copy is damaged",
            Self::NameTaken => "this disk cannot tell its name from that of another file",
            Self::Rebuildable => "ignored by git, and a cache or too large to keep",
            Self::Excluded => "named in .cairnignore",
            Self::Changing => "it kept changing while it was read",
        })
    }
}

impl Skipped {
    pub(super) fn new(path: &FilePath, reason: SkipReason) -> Self {
        Self { path: path.as_str().to_owned(), reason }
    }
}

/// The real path of `dir`, which must exist and lie outside every store.
pub(super) fn real_directory(dir: &Path) -> Result<PathBuf> {
    let failed = |e| Error::io(format_args!("open the directory {}", shown(dir)), &e);
    let real = fs::canonicalize(dir).map_err(failed)?;
    if !real.is_dir() {
        return Err(failed(io::ErrorKind::NotADirectory.into()));
    }
    refuse_store(&real)?;
    Ok(real)
}

fn refuse_store(dir: &Path) -> Result<()> {
    match dir.ancestors().find(|ancestor| is_store(ancestor)) {
        Some(store) => Err(Error::invalid(format!(
            "{} is a Cairn store; choose a directory outside it",
            shown(store)
        ))),
        None => Ok(()),
    }
}

/// A real file or symlink.
pub(super) struct ScannedFile {
    pub path: FilePath,
    pub kind: FileKind,
    pub size: u64,
    /// The permission bits.
    pub mode: u32,
    pub stamp: Stamp,
}

pub(super) struct ScannedDirectory {
    pub path: FilePath,
    pub empty: bool,
    /// The permission bits. Those of the scanned directory itself are not read.
    pub mode: Option<u32>,
}

/// What a real directory holds, named as if the directory were at `base` in the workspace.
#[derive(Default)]
pub(super) struct Scan {
    /// Sorted by path.
    pub files: Vec<ScannedFile>,
    /// Each comes before the directories inside it; the first is `base`.
    pub directories: Vec<ScannedDirectory>,
    pub skipped: Vec<Skipped>,
}

impl Scan {
    /// Symlinks are listed, never followed. With `rules`, only source is listed.
    pub fn of(dir: &Path, base: &FilePath, rules: Option<&Rules>) -> Result<Self> {
        let mut scan = Self::default();
        let mut waiting = vec![(dir.to_owned(), base.clone(), None)];
        while let Some((real, path, mode)) = waiting.pop() {
            let children =
                match fs::read_dir(&real).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
                    Ok(children) => children,
                    Err(e) if path == *base => {
                        return Err(Error::io(format_args!("list {}", shown(dir)), &e));
                    }
                    Err(_) => {
                        scan.skipped.push(Skipped::new(&path, SkipReason::Unreadable));
                        continue;
                    }
                };
            for child in &children {
                match examine(child, &path, base, rules) {
                    Ok(found) if found.kind == FileKind::Directory => {
                        waiting.push((child.path(), found.path, Some(found.mode)));
                    }
                    Ok(found) => scan.files.push(found),
                    Err(reason) => scan.skip(&path, &child.file_name(), reason),
                }
            }
            scan.directories.push(ScannedDirectory { path, empty: children.is_empty(), mode });
        }
        scan.files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(scan)
    }

    fn skip(&mut self, parent: &FilePath, name: &OsStr, reason: SkipReason) {
        let path = parent.dir_prefix() + &name.to_string_lossy();
        self.skipped.push(Skipped { path, reason });
    }
}

fn examine(
    child: &fs::DirEntry,
    parent: &FilePath,
    base: &FilePath,
    rules: Option<&Rules>,
) -> Result<ScannedFile, SkipReason> {
    let name = child.file_name().into_string().map_err(|_| SkipReason::NotUnicode)?;
    let path = parent.join(&name).map_err(|_| SkipReason::PathTooLong)?;
    if is_git(&name) {
        return Err(SkipReason::Git);
    }
    let metadata = child.metadata().map_err(|_| SkipReason::Unreadable)?;
    let kind = host::kind_of(&metadata).ok_or(SkipReason::Special)?;
    if kind == FileKind::Directory && is_store(&child.path()) {
        return Err(SkipReason::Store);
    }
    if let Some((rules, relative)) = rules.zip(path.relative_to(base))
        && !rules.is_source(relative, kind == FileKind::Directory)
    {
        return Err(SkipReason::Ignored);
    }
    if kind == FileKind::Symlink {
        let target = fs::read_link(child.path()).map_err(|_| SkipReason::Unreadable)?;
        target.to_str().ok_or(SkipReason::NotUnicode)?;
    }
    let mode = permission_bits(kind, metadata.mode());
    Ok(ScannedFile { path, kind, size: metadata.len(), mode, stamp: Stamp::of(&metadata) })
}
