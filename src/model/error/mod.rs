//! [`Error`], which every fallible call returns. `detail.rs` and `conflict.rs` have the facts that
//! it can carry as data.

mod conflict;
mod detail;

use std::cmp::Reverse;
use std::fmt::{self, Write as _};
use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::conflict::{Conflict, ConflictKind, ConflictingStep};
pub use self::detail::ErrorDetail;
use super::quoted;

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A refused call has changed nothing.
///
/// The message is for people. Code should look at the [kind](Self::kind), the
/// [detail](Self::detail) and [`is_in_doubt`](Self::is_in_doubt). The source stays in this process:
/// it is neither serialized nor compared.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    in_doubt: bool,
    /// The message up to the hint.
    statement: String,
    paths: Vec<String>,
    /// Boxed to keep every `Result` small.
    extras: Box<Extras>,
}

#[derive(Debug, Clone, Default)]
struct Extras {
    detail: Option<ErrorDetail>,
    hint: Option<String>,
    source: Option<Arc<AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>>>,
}

impl PartialEq for Extras {
    fn eq(&self, other: &Self) -> bool {
        self.detail == other.detail && self.hint == other.hint
    }
}

impl Eq for Extras {}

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
        super::variant::variant_name(&self)
    }
}

impl Error {
    /// An error of `kind`. The message should name the cause and what to do next.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let statement = message.into();
        Self { kind, in_doubt: false, statement, paths: Vec::new(), extras: Box::default() }
    }

    /// Says what to do next. The message ends with it, after a semicolon.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.extras.hint = Some(hint.into());
        self
    }

    /// Keeps the failure that caused this one. The message does not change.
    #[must_use]
    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.extras.source = Some(Arc::new(AssertUnwindSafe(Box::new(source))));
        self
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The files in conflict or affected by damage, where there are any.
    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    /// The facts behind the message, for the failures that have any.
    pub fn detail(&self) -> Option<&ErrorDetail> {
        self.extras.detail.as_ref()
    }

    /// What to do next, if that is known apart from the rest of the message.
    pub fn hint(&self) -> Option<&str> {
        self.extras.hint.as_deref()
    }

    /// Whether the change may have been made all the same. Look at the log before making it again.
    pub fn is_in_doubt(&self) -> bool {
        self.in_doubt
    }

    /// The message without its hint.
    pub(crate) fn statement(&self) -> &str {
        &self.statement
    }

    pub(crate) fn with_detail(mut self, detail: ErrorDetail) -> Self {
        self.extras.detail = Some(detail);
        self
    }

    pub(crate) fn with_paths(mut self, paths: Vec<String>) -> Self {
        self.paths = paths;
        self
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn damaged(what: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Damaged, what.to_string())
            .with_hint("run `cairn verify` to list the damage")
    }

    /// Nothing is at `path`. See [`ErrorDetail::NotFound`] for the other two.
    pub(crate) fn not_found(path: &str, similar: Option<&str>, leads_to: Option<&str>) -> Self {
        let mut error = Self::new(ErrorKind::NotFound, format!("{} not found", quoted(path)));
        error.extras.hint = match (similar, leads_to) {
            (Some(similar), _) => Some(format!("did you mean {}?", quoted(similar))),
            (None, Some(target)) => Some(format!("it leads to {}", quoted(target))),
            (None, None) => None,
        };
        let (similar, leads_to) = (similar.map(str::to_owned), leads_to.map(str::to_owned));
        error.with_detail(ErrorDetail::NotFound { path: path.to_owned(), similar, leads_to })
    }

    pub(crate) fn not_a_directory(path: impl fmt::Display) -> Self {
        Self::new(ErrorKind::NotADirectory, format!("{path} is a file, not a directory"))
    }

    pub(crate) fn is_a_directory(path: impl fmt::Display) -> Self {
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
        Self { paths, ..Self::new(ErrorKind::Conflict, message) }
    }

    /// A failure of the store's own files or connections while `doing` something.
    pub(crate) fn storage(doing: impl fmt::Display, cause: &io::Error) -> Self {
        let error = match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Self::new(ErrorKind::StorageFull, format!("cannot {doing}: the disk is full"))
                    .with_hint("free some space and try again")
            }
            _ => Self::new(ErrorKind::Unavailable, format!("cannot {doing}: {cause}")),
        };
        error.with_source(copy_of(cause))
    }

    /// A failure of a file or stream outside the store while `doing` something.
    pub(crate) fn io(doing: impl fmt::Display, cause: &io::Error) -> Self {
        let kind = match cause.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::PermissionDenied => ErrorKind::PermissionDenied,
            io::ErrorKind::NotADirectory => ErrorKind::NotADirectory,
            io::ErrorKind::IsADirectory => ErrorKind::IsADirectory,
            _ => ErrorKind::Io,
        };
        Self::new(kind, format!("cannot {doing}: {cause}")).with_source(copy_of(cause))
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
        if self.in_doubt {
            return self;
        }
        let error = self.prefixed("the change may or may not have been made, so look at the log: ");
        Self { kind: ErrorKind::Unavailable, in_doubt: true, ..error }
    }

    /// [`in_doubt`](Self::in_doubt) for an error whose message is to stay as it is.
    pub(crate) fn flagged_in_doubt(self) -> Self {
        Self { in_doubt: true, ..self }
    }

    pub(crate) fn prefixed(mut self, prefix: &str) -> Self {
        self.statement.insert_str(0, prefix);
        self
    }

    /// Adds `suffix` to the end of the message, and so to the hint if there is one.
    pub(crate) fn suffixed(mut self, suffix: &str) -> Self {
        self.extras.hint.as_mut().unwrap_or(&mut self.statement).push_str(suffix);
        self
    }

    /// Says which file the failure is about.
    pub(crate) fn in_file(mut self, path: &str) -> Self {
        if !self.paths.is_empty() {
            return self;
        }
        self.paths.push(path.to_owned());
        self.prefixed(&format!("{}: ", quoted(path)))
    }

    /// Moves the name that [`in_file`](Self::in_file) put first to the end of the statement.
    pub(crate) fn naming_file_last(mut self) -> Self {
        if let [path] = &self.paths[..]
            && let Some(cause) = self.statement.strip_prefix(&format!("{}: ", quoted(path)))
        {
            self.statement = format!("{cause} (in {})", quoted(path));
        }
        self
    }

    /// This error for a caller who knows the files by other names. `given` are the paths that the
    /// failed call was given. Only whole paths are replaced, each where it is first quoted, so a
    /// file's text later in the message stays as it is.
    pub(crate) fn with_paths_renamed(
        mut self,
        given: &[&str],
        rename: impl Fn(&str) -> String,
    ) -> Self {
        if let Some(ErrorDetail::NotFound { path, similar, leads_to }) = self.detail() {
            let (similar, leads_to) =
                (similar.as_deref().map(&rename), leads_to.as_deref().map(&rename));
            return Self::not_found(&rename(path), similar.as_deref(), leads_to.as_deref());
        }
        let paths = given.iter().copied().chain(self.paths.iter().map(String::as_str));
        let mut mentions: Vec<_> = paths
            .map(|path| (quoted(path), path))
            .filter_map(|(old, path)| Some((self.statement.find(&old)?, Reverse(old.len()), path)))
            .collect();
        mentions.sort_unstable();
        let (mut statement, mut copied) = (String::new(), 0);
        for (start, Reverse(len), path) in mentions {
            if start >= copied {
                statement += &self.statement[copied..start];
                statement += &quoted(&rename(path));
                copied = start + len;
            }
        }
        self.statement = statement + &self.statement[copied..];
        self.paths = self.paths.iter().map(|path| rename(path)).collect();
        if let Some(ErrorDetail::Conflicts { files }) = &mut self.extras.detail {
            for conflict in files {
                conflict.path = rename(&conflict.path);
                conflict.other_path = conflict.other_path.as_deref().map(&rename);
            }
        }
        self
    }
}

/// An `io::Error` cannot be cloned.
fn copy_of(cause: &io::Error) -> io::Error {
    match cause.raw_os_error() {
        Some(code) => io::Error::from_raw_os_error(code),
        None => io::Error::new(cause.kind(), cause.to_string()),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.hint() {
            Some(hint) => write!(f, "{}; {hint}", self.statement),
            None => f.write_str(&self.statement),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.extras.source.as_ref().map(|source| &*source.0 as _)
    }
}

/// An error's serialized form. `message` is the whole message, with the hint.
#[derive(Deserialize)]
#[serde(rename = "Error")]
struct Fields {
    kind: ErrorKind,
    message: String,
    paths: Vec<String>,
    detail: Option<ErrorDetail>,
    hint: Option<String>,
    #[serde(default)]
    in_doubt: bool,
}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;

        // JSON leaves out what is not set. bincode has no field names, so it needs every field.
        let all = !serializer.is_human_readable();
        let (detail, hint) = (all || self.detail().is_some(), all || self.hint().is_some());
        let in_doubt = all || self.in_doubt;
        let len = 3 + usize::from(detail) + usize::from(hint) + usize::from(in_doubt);
        let mut fields = serializer.serialize_struct("Error", len)?;
        fields.serialize_field("kind", &self.kind)?;
        fields.serialize_field("message", &self.to_string())?;
        fields.serialize_field("paths", &self.paths)?;
        if detail {
            fields.serialize_field("detail", &self.detail())?;
        }
        if hint {
            fields.serialize_field("hint", &self.hint())?;
        }
        if in_doubt {
            fields.serialize_field("in_doubt", &self.in_doubt)?;
        }
        fields.end()
    }
}

impl<'de> Deserialize<'de> for Error {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Fields { kind, message, paths, detail, hint, in_doubt } =
            Fields::deserialize(deserializer)?;
        let without_hint =
            hint.as_ref().and_then(|hint| message.strip_suffix(&format!("; {hint}")));
        let statement = without_hint.unwrap_or(&message).to_owned();
        let extras = Box::new(Extras { detail, hint, source: None });
        Ok(Self { kind, in_doubt, statement, paths, extras })
    }
}

#[cfg(test)]
mod tests;
