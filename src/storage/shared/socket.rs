//! The socket in a directory of the store, reachable by the store's user alone.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use crate::storage::disk::SOCKET;
use crate::storage::system;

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
pub(crate) fn is_trusted(peer: &UnixStream, dir: &Path) -> bool {
    let Ok(user) = system::peer_user(peer) else { return false };
    let owns_store = || fs::metadata(dir).is_ok_and(|dir| dir.uid() == user);
    user == rustix::process::geteuid().as_raw() || user == 0 || owns_store()
}

fn with_short_path<T>(dir: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let path = dir.join(SOCKET);
    if path.as_os_str().len() <= MAX_PATH_BYTES {
        return open(&path);
    }
    let held = fs::File::open(dir)?;
    if let Some(short) = system::short_path_of(&held) {
        return open(&short.join(SOCKET));
    }
    // Not the user's temporary directory, whose own path is long on macOS.
    let name = crate::model::random_id().map_err(io::Error::other)?;
    let alias = Path::new("/tmp").join(format!("cairn-{name:016x}"));
    std::os::unix::fs::symlink(std::path::absolute(dir)?, &alias)?;
    let opened = open(&alias.join(SOCKET));
    let _ = fs::remove_file(alias);
    opened
}

/// Starts a thread that serves or reads the socket.
pub(crate) fn spawn(work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    std::thread::Builder::new().name("cairn-socket".into()).spawn(work).map(drop)
}
