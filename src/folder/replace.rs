//! Replaces a real file all at once, and keeps what belongs to the file rather than its content.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cap_std::fs::{Dir, MetadataExt as _, OpenOptions, OpenOptionsExt as _};
use rustix::fs::{Mode, OFlags, XattrFlags};

use super::system::is_about_content;
use crate::content::Content;
use crate::model::{Entry, Error, FileKind, FilePath, Result, permission_bits, with_executable};
use crate::storage::system::{is_unsupported, sync_before_rename};
use crate::storage::temporary_name;

/// Runs of zeros are left as holes in blocks of this size.
const BLOCK: usize = 4096;
/// A modification time up to this far ahead may be one that an earlier replacement set.
const MAX_LEAD: Duration = Duration::from_secs(60);
/// Linux allows no longer list of extended attributes, and no larger value.
const MAX_XATTR_BYTES: usize = 64 << 10;

/// Where a written file's permission bits come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Modes {
    /// From its entry.
    Exact,
    /// From the file that it replaces, as [`kept_mode`] says. A new file has its entry's, or follows
    /// the umask if the entry has the usual ones.
    KeepExisting,
}

/// The bits of a real file or directory that stays at `entry`'s path. It follows the executable
/// bit, and loses what unusual bits in the entry deny, but is never opened to anyone else.
pub(crate) fn kept_mode(st_mode: u32, entry: &Entry) -> u32 {
    let mut mode = permission_bits(entry.kind, st_mode);
    if entry.kind == FileKind::File {
        mode = with_executable(mode, entry.executable);
    }
    // A directory's set-group and sticky bits are no permissions, and stay.
    entry.stored_mode().map_or(mode, |stored| mode & (stored | 0o3000) | (stored & 0o700))
}

/// A file or symlink that is ready beside its place. Dropping it removes it.
pub(crate) struct Replacement {
    parent: Dir,
    path: FilePath,
    /// `None` once it is in its place.
    temporary: Option<String>,
    file: Option<File>,
    split_link: bool,
    lost_owner: bool,
}

/// What there is to say about a file that is now in its place.
pub(crate) struct Replaced {
    /// Of the file that was written, even if another has taken its place since. A symlink has none.
    pub metadata: Option<Metadata>,
    /// The old file had other names, and they still hold the old content.
    pub split_link: bool,
    /// This user could not give the new file the old one's owner or group.
    pub lost_owner: bool,
}

impl Replacement {
    /// Builds `entry` under a temporary name in `parent`, the real directory that holds `path`.
    pub fn prepare(
        parent: &Dir,
        path: &FilePath,
        entry: &Entry,
        content: &Content,
        modes: Modes,
        mut on_bytes: impl FnMut(usize),
    ) -> Result<Self> {
        let (failed, in_file) = (failure(path), |e: Error| e.in_file(path.as_str()));
        let old = parent.symlink_metadata(path.name()).ok().filter(|old| old.is_file());
        let temporary = temporary_name()?;
        let mut this = Self {
            parent: parent.try_clone().map_err(&failed)?,
            path: path.clone(),
            temporary: Some(temporary.clone()),
            file: None,
            split_link: old.as_ref().is_some_and(|old| old.nlink() > 1),
            lost_owner: false,
        };
        if entry.kind == FileKind::Symlink {
            let target = content.read(entry).map_err(in_file)?;
            on_bytes(target.len());
            let target = String::from_utf8_lossy(&target);
            parent.symlink_contents(&*target, &temporary).map_err(&failed)?;
            return Ok(this);
        }

        let mode = match (modes, &old) {
            (Modes::Exact, _) => Some(entry.mode()),
            (Modes::KeepExisting, Some(old)) => Some(kept_mode(old.mode(), entry)),
            (Modes::KeepExisting, None) => entry.stored_mode(),
        };
        // Nobody else may open it until it has its own mode, since it may hold a secret.
        let at_first = match mode {
            Some(_) => 0o600,
            None => with_executable(0o666, entry.executable),
        };
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(at_first);
        let file = parent.open_with(&temporary, &options).map_err(&failed)?.into_std();

        // A file whose zeros all took up space may be meant to, as a swap file is.
        let with_holes = old.as_ref().is_none_or(|old| old.blocks() * 512 < old.len());
        let (mut size, mut written_to) = (0, 0);
        for piece in content.pieces(entry).map_err(in_file)? {
            let piece = piece.map_err(in_file)?;
            let end = write_at(&file, &piece, size, with_holes).map_err(&failed)?;
            (size, written_to) = (size + piece.len() as u64, end.unwrap_or(written_to));
            on_bytes(piece.len());
        }
        if written_to < size {
            file.set_len(size).map_err(&failed)?;
        }

        if let Some(old) = &old {
            this.lost_owner = !keep_owner(&file, old.uid(), old.gid());
            let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
            if let Ok(old) = rustix::fs::openat(parent, path.name(), flags, Mode::empty()) {
                copy_extended_attributes(&old.into(), &file);
            }
            let old_time = old.modified().map_err(&failed)?.into_std();
            let time = noticeable_time(SystemTime::now(), old_time, old.len() == size);
            // Some file systems refuse, and the time of the write is then the best there is.
            let _ = file.set_modified(time);
        }
        if let Some(mode) = mode {
            unless_unsupported(file.set_permissions(Permissions::from_mode(mode)))
                .map_err(&failed)?;
        }
        if old.is_some() {
            // Otherwise a power cut could leave neither the old content nor the new.
            sync_before_rename(&file).map_err(&failed)?;
        }
        this.file = Some(file);
        Ok(this)
    }

    /// Renames it into its place, over any file or symlink that is there.
    pub fn commit(mut self) -> Result<Replaced> {
        if let Some(temporary) = &self.temporary {
            let renamed = self.parent.rename(temporary, &self.parent, self.path.name());
            renamed.map_err(failure(&self.path))?;
        }
        self.temporary = None;
        let metadata = self.file.as_ref().map(File::metadata).transpose();
        let metadata = metadata.map_err(failure(&self.path))?;
        Ok(Replaced { metadata, split_link: self.split_link, lost_owner: self.lost_owner })
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            let _ = self.parent.remove_file(temporary);
        }
    }
}

/// For a caller that fills `new` itself: gives it the owner, extended attributes and permission bits
/// of the file that it replaces, but for the executable bit.
pub(crate) fn inherit(new: &File, old: Option<&File>, executable: bool) -> io::Result<()> {
    let model = old.unwrap_or(new).metadata()?;
    if let Some(old) = old {
        keep_owner(new, model.uid(), model.gid());
        copy_extended_attributes(old, new);
    } else if !executable {
        return Ok(());
    }
    new.set_permissions(Permissions::from_mode(with_executable(model.mode() & 0o777, executable)))
}

/// The directory in `root` that holds `path`, reached through real directories alone.
pub(crate) fn open_parent(root: &Dir, path: &FilePath) -> io::Result<Dir> {
    let mut names = path.names();
    names.next_back();
    names.try_fold(root.try_clone()?, |dir, name| {
        if !dir.symlink_metadata(name)?.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        dir.open_dir(name)
    })
}

/// Sets the permission bits of the directory `name`, which must not be a symlink.
pub(crate) fn set_directory_mode(parent: &Dir, name: &str, mode: u32) -> io::Result<()> {
    if !parent.symlink_metadata(name)?.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    let permissions = cap_std::fs::Permissions::from_std(Permissions::from_mode(mode));
    unless_unsupported(parent.set_permissions(name, permissions))
}

fn failure(path: &FilePath) -> impl Fn(io::Error) -> Error {
    move |e| Error::io(format_args!("write {path}"), &e)
}

/// Some file systems, such as FAT, have no permission bits to set.
fn unless_unsupported(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|e| if is_unsupported(&e) { Ok(()) } else { Err(e) })
}

/// Writes `bytes` at `offset`, and returns where the last write ended. `with_holes` leaves out the
/// blocks that hold only zeros.
fn write_at(file: &File, bytes: &[u8], offset: u64, with_holes: bool) -> io::Result<Option<u64>> {
    let mut end = None;
    let mut write = |from: usize, to: usize| {
        if from < to {
            file.write_all_at(&bytes[from..to], offset + from as u64)?;
            end = Some(offset + to as u64);
        }
        io::Result::Ok(())
    };
    let (mut unwritten, mut at) = (0, 0);
    while with_holes && at < bytes.len() {
        let into_block = ((offset + at as u64) % BLOCK as u64) as usize;
        let next = bytes.len().min(at + BLOCK - into_block);
        if bytes[at..next] == [0; BLOCK][..next - at] {
            write(unwritten, at)?;
            unwritten = next;
        }
        at = next;
    }
    write(unwritten, bytes.len())?;
    Ok(end)
}

/// Whether `file` now has this owner and group. Only root can give a file away, but a user can
/// choose any group of their own.
fn keep_owner(file: &File, owner: u32, group: u32) -> bool {
    if file.metadata().is_ok_and(|new| (new.uid(), new.gid()) == (owner, group)) {
        return true;
    }
    fchown(file, Some(owner), Some(group))
        .inspect_err(|_| drop(fchown(file, None, Some(group))))
        .is_ok()
}

/// Copies the attributes that this user may read and set, access control lists among them.
fn copy_extended_attributes(old: &File, new: &File) {
    let mut names = vec![0; MAX_XATTR_BYTES];
    let length = rustix::fs::flistxattr(old, &mut names[..]).unwrap_or_default();
    let names = names[..length].split(|byte| *byte == 0);
    for name in names.filter(|name| !name.is_empty() && !is_about_content(name)) {
        let Ok(size) = rustix::fs::fgetxattr_query(old, name) else { continue };
        let mut value = vec![0; size];
        if let Ok(size) = rustix::fs::fgetxattr(old, name, &mut value[..]) {
            let _ = rustix::fs::fsetxattr(new, name, &value[..size], XattrFlags::empty());
        }
    }
}

/// The modification time for new content, where the old content had the time `old`.
///
/// Build tools need it to be newer than their output, so it is at least `now`. Python trusts its
/// cached bytecode while the source has the same size and the same whole second, so content of the
/// same size moves on to the next second.
fn noticeable_time(now: SystemTime, old: SystemTime, is_same_size: bool) -> SystemTime {
    let second = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    if second(old) < second(now) || old > now + MAX_LEAD {
        now
    } else if is_same_size {
        UNIX_EPOCH + Duration::from_secs(second(old) + 1)
    } else {
        now.max(old + Duration::from_millis(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_of_the_same_size_never_keeps_its_second() {
        let at = |millis| UNIX_EPOCH + Duration::from_millis(millis);
        let time = |old, is_same_size| noticeable_time(at(100_500), at(old), is_same_size);
        assert_eq!(time(99_900, true), at(100_500));
        assert_eq!(time(100_100, true), at(101_000));
        assert_eq!(time(101_000, true), at(102_000), "after an earlier replacement");
        assert_eq!(time(100_100, false), at(100_500));
        assert_eq!(time(101_000, false), at(101_001), "it never goes back to a used second");
        assert_eq!(time(900_000, true), at(100_500), "a clock that was wrong");
    }
}
