//! The socket in a directory of the store, reachable by the store's user alone.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use crate::storage::disk::SOCKET;

/// The shortest limit on a socket's path, among the supported systems.
const MAX_PATH_BYTES: usize = 103;

/// The caller holds the directory's lock, so a socket that is there is a dead process's.
pub(crate) fn listen(dir: &Path) -> io::Result<UnixListener> {
    remove(dir);
    let listener = with_short_path(dir, |path| UnixListener::bind(path))?;
    fs::set_permissions(dir.join(SOCKET), Permissions::from_mode(0o600))?;
    if let Some(owner) = fs::metadata(dir).ok().filter(|_| rustix::process::geteuid().is_root()) {
        // The store's owner must be able to reach a process of root's.
        let _ = lchown(dir.join(SOCKET), Some(owner.uid()), Some(owner.gid()));
    }
    Ok(listener)
}

pub(crate) fn connect(dir: &Path) -> io::Result<UnixStream> {
    with_short_path(dir, |path| UnixStream::connect(path))
}

pub(crate) fn remove(dir: &Path) {
    let _ = fs::remove_file(dir.join(SOCKET));
}

/// The file's mode keeps others out too, but it is set a moment after the socket appears.
#[cfg(target_os = "linux")]
pub(crate) fn is_trusted(peer: &UnixStream, dir: &Path) -> bool {
    let Ok(peer) = rustix::net::sockopt::socket_peercred(peer) else { return false };
    let owns_store = || fs::metadata(dir).is_ok_and(|dir| dir.uid() == peer.uid.as_raw());
    peer.uid == rustix::process::geteuid() || peer.uid.is_root() || owns_store()
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn is_trusted(_: &UnixStream, _: &Path) -> bool {
    true
}

fn with_short_path<T>(dir: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let path = dir.join(SOCKET);
    if path.as_os_str().len() <= MAX_PATH_BYTES {
        return open(&path);
    }
    #[cfg(target_os = "linux")]
    if Path::new("/proc/self/fd").is_dir() {
        use std::os::fd::AsRawFd;
        let dir = fs::File::open(dir)?;
        return open(&Path::new("/proc/self/fd").join(dir.as_raw_fd().to_string()).join(SOCKET));
    }
    let name = crate::model::random_id().map_err(io::Error::other)?;
    let alias = Path::new("/tmp").join(format!("cairn-{name:016x}"));
    std::os::unix::fs::symlink(dir, &alias)?;
    let opened = open(&alias.join(SOCKET));
    let _ = fs::remove_file(alias);
    opened
}

/// Starts a thread that serves or reads the socket.
pub(crate) fn spawn(work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    std::thread::Builder::new().name("cairn-socket".into()).spawn(work).map(drop)
}
