//! Lists a real directory, and decides what a transfer leaves alone.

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
#[derive(Serialize, Deserialize)]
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
        let mut scanner = Scanner::new(dir, base, rules)?;
        let files = scanner.by_ref().collect();
        Ok(Self { files, directories: scanner.directories, skipped: scanner.skipped })
    }
}

/// Gives the files of a [`Scan`] one by one, and gathers the rest of it meanwhile.
pub(super) struct Scanner<'a> {
    dir: &'a Path,
    base: &'a FilePath,
    rules: Option<&'a Rules>,
    /// Files and unlisted directories. The last is the next in order.
    waiting: Vec<ScannedFile>,
    pub directories: Vec<ScannedDirectory>,
    pub skipped: Vec<Skipped>,
}

impl<'a> Scanner<'a> {
    pub fn new(dir: &'a Path, base: &'a FilePath, rules: Option<&'a Rules>) -> Result<Self> {
        let (waiting, directories, skipped) = Default::default();
        let mut scanner = Self { dir, base, rules, waiting, directories, skipped };
        scanner.list(base, None).map_err(|e| Error::io(format_args!("list {}", shown(dir)), &e))?;
        Ok(scanner)
    }

    /// A failure leaves all as it was.
    fn list(&mut self, path: &FilePath, mode: Option<u32>) -> io::Result<()> {
        let (mut found, mut skipped) = (Vec::new(), Vec::new());
        for child in fs::read_dir(self.dir.join(path.relative_to(self.base).unwrap_or_default()))? {
            let child = child?;
            match examine(&child, path, self.base, self.rules) {
                Ok(child) => found.push(child),
                Err(reason) => {
                    let path = path.dir_prefix() + &child.file_name().to_string_lossy();
                    skipped.push(Skipped { path, reason });
                }
            }
        }
        let empty = found.is_empty() && skipped.is_empty();
        self.directories.push(ScannedDirectory { path: path.clone(), empty, mode });
        let name_start = path.dir_prefix().len();
        found.sort_unstable_by(|a, b| sort_key(b, name_start).cmp(sort_key(a, name_start)));
        self.waiting.append(&mut found);
        self.skipped.append(&mut skipped);
        Ok(())
    }
}

impl Iterator for Scanner<'_> {
    type Item = ScannedFile;

    fn next(&mut self) -> Option<ScannedFile> {
        loop {
            let found = self.waiting.pop()?;
            if found.kind != FileKind::Directory {
                return Some(found);
            }
            if self.list(&found.path, Some(found.mode)).is_err() {
                self.skipped.push(Skipped::new(&found.path, SkipReason::Unreadable));
            }
        }
    }
}

/// A directory sorts where the paths inside it do: `a/` comes after `a.txt`.
fn sort_key(found: &ScannedFile, name_start: usize) -> impl Iterator<Item = u8> {
    let slash = (found.kind == FileKind::Directory).then_some(b'/');
    found.path.as_str().bytes().skip(name_start).chain(slash)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_come_in_the_order_of_their_paths() {
        let dir = tempfile::tempdir().unwrap();
        let sorted = ["a-b/c", "a.txt", "a/b.c", "a/b/c", "a/b0", "a0", "é"];
        for path in sorted.map(|path| dir.path().join(path)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        for base in ["/", "/in"].map(FilePath::from_key) {
            let files = Scan::of(dir.path(), &base, None).unwrap().files;
            assert!(files.iter().filter_map(|file| file.path.relative_to(&base)).eq(sorted));
        }
    }
}
