//! Keeps a store usable by its owner after root has written to it.
//!
//! A store's files are private, so one that root made would lock the owner out. The owner is whoever
//! owns the store's directory. A failure here is ignored: the owner's next error names the file.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use rustix::fs::{Dir, Mode, OFlags};

/// Bounds the recursion, and the descriptors that it holds.
const MAX_DEPTH: usize = 256;

/// If this process is root, gives `path` and all below it to the owner of the directory that holds
/// it. That directory must be a store's, or lie inside one.
pub(crate) fn give_to_store_owner(path: &Path) {
    if let (Some(parent), Some(name)) = (path.parent().and_then(open_if_foreign), path.file_name())
    {
        let _ =
            parent.metadata().and_then(|owner| give(&parent, name, (owner.uid(), owner.gid()), 0));
    }
}

/// If this process is root, gives all that root made in `store` to its owner.
pub(crate) fn give_all_to_owner(store: &Path) {
    if let Some(dir) = open_if_foreign(store) {
        let _ = dir.metadata().and_then(|owner| give_contents(&dir, (owner.uid(), owner.gid()), 0));
    }
}

/// `None` unless this process is root and `dir` is another user's.
fn open_if_foreign(dir: &Path) -> Option<File> {
    let is_foreign = rustix::process::geteuid().is_root() && dir.metadata().ok()?.uid() != 0;
    is_foreign.then(|| File::open(dir).ok())?
}

fn give(parent: &File, name: &OsStr, owner: (u32, u32), depth: usize) -> io::Result<()> {
    // The owner can put links here, and must gain no file outside the store through one.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::openat(parent, name, flags, Mode::empty())?);
    let found = file.metadata()?;
    if found.uid() == 0 && (found.is_dir() || (found.is_file() && found.nlink() == 1)) {
        fchown(&file, Some(owner.0), Some(owner.1))?;
    }
    if found.is_dir() && depth < MAX_DEPTH {
        give_contents(&file, owner, depth + 1)?;
    }
    Ok(())
}

fn give_contents(dir: &File, owner: (u32, u32), depth: usize) -> io::Result<()> {
    for entry in Dir::read_from(dir)? {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name != "." && name != ".." && name != "lost+found" {
            let _ = give(dir, name, owner, depth);
        }
    }
    Ok(())
}
