use std::fmt::Write as _;
use std::io;

use serde::{Deserialize, Serialize};

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A refused call has changed nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    paths: Vec<String>,
}

/// The kinds of failure that a caller would handle differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The path, revision or name does not exist.
    NotFound,
    /// The destination exists. Choose another, or ask to overwrite it.
    AlreadyExists,
    /// A file stands where the path needs a directory.
    NotADirectory,
    /// A directory stands where the call needs a file.
    IsADirectory,
    /// The directory holds files. Ask for a recursive call.
    DirectoryNotEmpty,
    /// An argument is malformed. The message says how to correct it.
    InvalidInput,
    /// The text to replace is not in the file. Read it again.
    NoMatch,
    /// The text to replace occurs several times. Add context, or choose an occurrence.
    AmbiguousMatch,
    /// The call needs text, and the content is binary.
    NotText,
    /// Another change is in the way. Read the current state and decide again.
    Conflict,
    /// History holds no step to undo or redo.
    NothingToUndo,
    /// The input is past a limit or quota, which the message names.
    LimitExceeded,
    /// A policy, a read-only handle or the operating system forbids the call.
    PermissionDenied,
    /// This backend, handle or version cannot do that.
    Unsupported,
    /// The call was cancelled or ran out of time before it changed anything.
    Cancelled,
    /// A file outside the store could not be read or written.
    Io,
    /// The disk is full. Free some space and try again.
    StorageFull,
    /// Stored bytes failed their check. `cairn verify` lists what is affected.
    Damaged,
    /// The store cannot be reached or opened. Trying again later may work.
    Unavailable,
}

impl ErrorKind {
    /// The stable name used in JSON, such as `not_found`.
    pub fn name(self) -> String {
        super::codec::variant_name(&self)
    }
}

impl Error {
    /// An error of `kind`. The message should name the cause and what to do next.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), paths: Vec::new() }
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The files in conflict or affected by damage, where there are any.
    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn damaged(what: impl std::fmt::Display) -> Self {
        Self::new(ErrorKind::Damaged, format!("{what}; run `cairn verify` to list the damage"))
    }

    pub(crate) fn not_a_directory(path: impl std::fmt::Display) -> Self {
        Self::new(ErrorKind::NotADirectory, format!("{path} is a file, not a directory"))
    }

    pub(crate) fn is_a_directory(path: impl std::fmt::Display) -> Self {
        Self::new(ErrorKind::IsADirectory, format!("{path} is a directory, not a file"))
    }

    /// A conflict over `paths`; the message names the first few.
    pub(crate) fn conflict(reason: &str, paths: Vec<String>) -> Self {
        const NAMED: usize = 10;
        let named: Vec<_> = paths.iter().take(NAMED).map(|path| quoted(path)).collect();
        let mut message = format!("{reason}: {}", named.join(", "));
        if paths.len() > NAMED {
            let _ = write!(message, " and {} more", paths.len() - NAMED);
        }
        Self { kind: ErrorKind::Conflict, message, paths }
    }

    /// A failure of the store's own files or connections while `doing` something.
    pub(crate) fn storage(doing: impl std::fmt::Display, cause: &io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::new(
                ErrorKind::StorageFull,
                format!("cannot {doing}: the disk is full; free some space and try again"),
            ),
            _ => Self::new(ErrorKind::Unavailable, format!("cannot {doing}: {cause}")),
        }
    }

    /// A failure of a file or stream outside the store while `doing` something.
    pub(crate) fn io(doing: impl std::fmt::Display, cause: &io::Error) -> Self {
        let kind = match cause.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::PermissionDenied => ErrorKind::PermissionDenied,
            io::ErrorKind::NotADirectory => ErrorKind::NotADirectory,
            io::ErrorKind::IsADirectory => ErrorKind::IsADirectory,
            _ => ErrorKind::Io,
        };
        Self::new(kind, format!("cannot {doing}: {cause}"))
    }

    /// Whether the store is at fault, and not the call.
    pub(crate) fn is_storage_failure(&self) -> bool {
        matches!(self.kind, ErrorKind::StorageFull | ErrorKind::Damaged | ErrorKind::Unavailable)
    }

    /// Damage is reported by file; other failures name what they are about already.
    pub(crate) fn naming_damage(self, path: &str) -> Self {
        if self.kind == ErrorKind::Damaged { self.in_file(path) } else { self }
    }

    /// The failure of a commit that may have been applied all the same.
    pub(crate) fn in_doubt(self) -> Self {
        const DOUBT: &str = "the change may or may not have been made, so look at the log: ";
        let cause = self.message.trim_start_matches(DOUBT);
        Self::new(ErrorKind::Unavailable, format!("{DOUBT}{cause}"))
    }

    pub(crate) fn prefixed(mut self, prefix: &str) -> Self {
        self.message.insert_str(0, prefix);
        self
    }

    /// Says which file the failure is about.
    pub(crate) fn in_file(mut self, path: &str) -> Self {
        if self.paths.is_empty() {
            self.message = format!("{}: {}", quoted(path), self.message);
            self.paths.push(path.to_owned());
        }
        self
    }
}

/// `text` as a message shows it: quoted, shortened, and with invisible characters escaped.
pub(crate) fn quoted(text: &str) -> String {
    const SHOWN: usize = 300;
    let mut out = String::from("'");
    for c in text.chars().take(SHOWN) {
        match c {
            '\'' | '"' | '\\' => out.push(c),
            _ => out.extend(c.escape_debug()),
        }
    }
    if text.chars().nth(SHOWN).is_some() {
        out.push('…');
    }
    out.push('\'');
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_reveals_invisible_characters_and_keeps_the_rest() {
        assert_eq!(quoted("/9.00\u{202f}AM é\x1b[1m\n"), r"'/9.00\u{202f}AM é\u{1b}[1m\n'");
        assert_eq!(quoted(&"€".repeat(301)), format!("'{}…'", "€".repeat(300)));
    }
}
