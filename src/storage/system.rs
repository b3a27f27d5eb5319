//! The calls on files and sockets that differ between Linux and macOS.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

/// What kind of file system a directory is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DiskKind {
    /// A usual disk, which only this machine writes to.
    Local,
    /// Its files are lost at a restart.
    Memory,
    /// Other machines can write to it.
    Network,
    /// Any other, FUSE included.
    Unknown,
}

impl DiskKind {
    #[cfg(target_os = "linux")]
    pub fn of(dir: &Path) -> io::Result<Self> {
        const EXT4: u32 = 0xef53;
        const XFS: u32 = 0x5846_5342;
        const BTRFS: u32 = 0x9123_683e;
        const ZFS: u32 = 0x2fc1_2fc1;
        const F2FS: u32 = 0xf2f5_2010;
        const OVERLAY: u32 = 0x794c_7630;
        const TMPFS: u32 = 0x0102_1994;
        const NFS: u32 = 0x6969;
        const CIFS: u32 = 0xff53_4d42;
        const SMB2: u32 = 0xfe53_4d42;
        const CEPH: u32 = 0x00c3_6400;
        /// Also how WSL shows the drives of Windows.
        const PLAN9: u32 = 0x0102_1997;
        Ok(match rustix::fs::statfs(dir)?.f_type as u32 {
            EXT4 | XFS | BTRFS | ZFS | F2FS | OVERLAY => Self::Local,
            TMPFS => Self::Memory,
            NFS | CIFS | SMB2 | CEPH | PLAN9 => Self::Network,
            _ => Self::Unknown,
        })
    }

    #[cfg(target_os = "macos")]
    pub fn of(dir: &Path) -> io::Result<Self> {
        let found = rustix::fs::statfs(dir)?;
        let name = found.f_fstypename.map(i8::cast_unsigned);
        Ok(if found.f_flags & libc::MNT_LOCAL.cast_unsigned() == 0 {
            Self::Network
        } else if name.starts_with(b"apfs\0") || name.starts_with(b"hfs\0") {
            Self::Local
        } else {
            Self::Unknown
        })
    }

    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    pub fn of(_: &Path) -> io::Result<Self> {
        Ok(Self::Unknown)
    }
}

/// Whether the file system lacks the call. macOS has two codes for that, and `std` knows only one.
pub(crate) fn is_unsupported(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::Unsupported || Errno::from_io_error(error) == Some(Errno::NOTSUP)
}

/// Syncs a file outside the store, with the strongest sync that its disk supports.
///
/// On macOS, `std` asks for `F_FULLFSYNC`. Network disks refuse that, so this falls back to
/// `fsync`. The store's own files must not use it, since `fsync` there leaves bytes in the drive's
/// cache.
pub(crate) fn sync_file(file: &File) -> io::Result<()> {
    let is_refused = |error: &io::Error| {
        is_unsupported(error)
            || matches!(Errno::from_io_error(error), Some(Errno::INVAL | Errno::NOTTY))
    };
    match file.sync_all() {
        Err(error) if cfg!(target_os = "macos") && is_refused(&error) => {
            Ok(rustix::fs::fsync(file)?)
        }
        synced => synced,
    }
}

/// Makes sure that a file's content reaches the disk no later than a rename that follows.
#[cfg(not(target_os = "macos"))]
pub(crate) fn sync_before_rename(file: &File) -> io::Result<()> {
    file.sync_data()
}

/// Makes sure that a file's content reaches the disk no later than a rename that follows. A barrier
/// does that without waiting for the drive to empty its cache for every file.
#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
pub(crate) fn sync_before_rename(file: &File) -> io::Result<()> {
    // SAFETY: the descriptor is open, and this command takes no argument.
    let status = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_BARRIERFSYNC) };
    if status == -1 { sync_file(file) } else { Ok(()) }
}

/// The user of the process at the other end.
#[cfg(target_os = "linux")]
pub(super) fn peer_user(peer: &UnixStream) -> io::Result<u32> {
    Ok(rustix::net::sockopt::socket_peercred(peer)?.uid.as_raw())
}

#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
pub(super) fn peer_user(peer: &UnixStream) -> io::Result<u32> {
    let (mut user, mut group) = (0, 0);
    // SAFETY: the descriptor is open, and both pointers are valid for the call.
    let status = unsafe { libc::getpeereid(peer.as_raw_fd(), &raw mut user, &raw mut group) };
    if status == 0 { Ok(user) } else { Err(io::Error::last_os_error()) }
}

/// Assumes that the peer is this user. On these systems, only the modes of the socket and of its
/// directory keep other users out.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub(super) fn peer_user(_: &UnixStream) -> io::Result<u32> {
    Ok(rustix::process::geteuid().as_raw())
}

/// Whether this is how macOS refuses a timeout on a socket whose other end has closed.
pub(super) fn is_closed_socket(error: &io::Error) -> bool {
    cfg!(target_os = "macos") && Errno::from_io_error(error) == Some(Errno::INVAL)
}

/// A short path that leads into `dir` while it is open, if the system has such paths.
pub(super) fn short_path_of(dir: &File) -> Option<PathBuf> {
    let open_files = Path::new("/proc/self/fd");
    (cfg!(target_os = "linux") && open_files.is_dir())
        .then(|| open_files.join(dir.as_raw_fd().to_string()))
}
