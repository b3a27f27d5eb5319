//! Clones real files, where the file system can. A clone shares its blocks with the original until
//! either is written to, so unlike a hard link it gives no way to change the original.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

use cap_std::fs::Dir;
use rayon::prelude::*;
use rustix::fs::{Mode, OFlags};

use crate::folder::stamp::Stamp;
use crate::folder::system::share_blocks;

/// Bounds the recursion.
const MAX_DEPTH: usize = 64;
/// How much of the start of each file is searched for `original_place`. Scripts and settings that
/// name their install path do so near the top.
const SEARCHED_BYTES: u64 = 4 << 10;

pub(super) fn can_clone_in(directory: &Path) -> bool {
    let new = || tempfile::tempfile_in(directory);
    new().and_then(|from| share_blocks(&from, &new()?)).is_ok()
}

/// Creates `to` as a clone of `from`, and returns it open for reading.
pub(super) fn clone_file(from: &File, to: &Path, mode: u32) -> io::Result<File> {
    let clone = File::create_new(to)?;
    share_blocks(from, &clone)?;
    clone.set_permissions(Permissions::from_mode(mode))?;
    Ok(clone)
}

/// Opens `name` itself: it follows no symlink, and waits for no FIFO.
fn open_in(parent: &Dir, name: &OsStr) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(parent, name, flags, Mode::empty())?.into())
}

/// Clones a directory whole, or fails. Others may be changing the original meanwhile.
pub(super) struct TreeCloner<'a> {
    /// Cloning fails if any change time is this or later. Seconds and nanoseconds, as in [`Stamp`].
    pub unchanged_since: (i64, i64),
    /// Cloning fails if a file or a symlink contains this path, since using the clone would then
    /// reach into the original, as the `pip` of a copied virtual environment does.
    pub original_place: &'a Path,
}

impl TreeCloner<'_> {
    /// Clones `name` in `parent` as `to`. Files keep their times, by which build tools judge them.
    pub fn clone_as(&self, parent: &Dir, name: &OsStr, to: &Path, depth: usize) -> io::Result<()> {
        if depth > 0 && parent.symlink_metadata(name)?.is_symlink() {
            // A symlink is only ever replaced, which shows in its directory's stamp.
            let target = parent.read_link_contents(name)?;
            self.check_text(target.as_os_str().as_bytes())?;
            return std::os::unix::fs::symlink(target, to);
        }
        let from = open_in(parent, name)?;
        let metadata = from.metadata()?;
        self.check_stamp(&metadata)?;
        if metadata.is_file() {
            let mut start = Vec::with_capacity(SEARCHED_BYTES as usize);
            (&from).take(SEARCHED_BYTES).read_to_end(&mut start)?;
            self.check_text(&start)?;
            clone_file(&from, to, metadata.mode() & 0o777)?.set_modified(metadata.modified()?)?;
        } else if metadata.is_dir() && depth < MAX_DEPTH {
            DirBuilder::new().mode(metadata.mode() & 0o777 | 0o700).create(to)?;
            let inside = Dir::from_std_file(from.try_clone()?);
            let names = inside.entries()?.map(|entry| entry.map(|entry| entry.file_name()));
            let names = names.collect::<io::Result<Vec<_>>>()?;
            (names.par_iter())
                .try_for_each(|name| self.clone_as(&inside, name, &to.join(name), depth + 1))?;
        } else {
            return Err(io::Error::other("it holds a special file, or is nested too deeply"));
        }
        self.check_stamp(&from.metadata()?)
    }

    fn check_stamp(&self, metadata: &Metadata) -> io::Result<()> {
        if Stamp::of(metadata).changed < self.unchanged_since {
            return Ok(());
        }
        Err(io::Error::other("it has changed"))
    }

    fn check_text(&self, text: &[u8]) -> io::Result<()> {
        match memchr::memmem::find(text, self.original_place.as_os_str().as_bytes()) {
            None => Ok(()),
            Some(_) => Err(io::Error::other("it names its own place")),
        }
    }
}
