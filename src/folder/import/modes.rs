//! Which permission bits an import stores.
//!
//! An export lets the umask decide for entries with the usual bits. So bits that only reflect the
//! umask must not count as a change when they are imported again.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::sync::LazyLock;

use crate::model::{FileKind, usual_mode};

/// The bits that the umask lets through. Asking for the umask would change it for all threads, so
/// this makes a file and looks.
static ALLOWED: LazyLock<Option<u32>> = LazyLock::new(|| {
    let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o777)).tempfile();
    Some(file.ok()?.as_file().metadata().ok()?.permissions().mode() & 0o777)
});

/// The bits to store for something that has the `real` ones, and had `old` ones in the namespace.
pub(super) fn to_store(kind: FileKind, real: u32, old: Option<u32>) -> u32 {
    let executable = real & 0o100 != 0;
    let usual = usual_mode(kind, executable);
    if real == usual || old == Some(real) {
        return real;
    }
    let widest = if executable { 0o777 } else { 0o666 };
    let is_from_umask = ALLOWED.is_some_and(|allowed| real == widest & allowed);
    // A new file that is more private than usual keeps its bits, whatever made it so.
    let was_usual = old.is_some_and(|old| old == usual_mode(kind, old & 0o100 != 0));
    if is_from_umask && (was_usual || real & usual == usual) { usual } else { real }
}
