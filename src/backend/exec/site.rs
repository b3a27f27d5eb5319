//! What Cairn's own launchers are told about a command, beside what its caller chose.

use std::path::PathBuf;

use super::live::Live;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Site {
    /// A directory in the store to use as the home directory. Without one, the home is temporary.
    pub home: Option<PathBuf>,
    /// Whether the files are a user's tracked folder, and not a working copy in the store.
    pub is_real_folder: bool,
    /// Whether a running process may be able to replace that folder's `.git`. Mounting it then could
    /// show any path of the host, so it is left as it is.
    pub git_is_unsettled: bool,
    /// Whether a sandbox puts its defaults in place of the limits that its policy leaves out.
    pub default_limits: bool,
    /// Whether stderr goes into stdout, as on a terminal. A cut then leaves out the middle.
    pub interleaved: bool,
    /// The streams of a background process.
    pub live: Option<Live>,
}
