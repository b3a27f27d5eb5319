//! Paths inside a namespace.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Error, Result, limits, quoted};

/// A normalised absolute path, such as `/` or `/notes/a.txt`. It has no `.`, `..` or empty names,
/// and only the root ends in a slash.
///
/// It displays quoted, for messages; `as_str` gives the path itself.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct FilePath(Arc<str>);

impl FilePath {
    pub fn root() -> Self {
        Self("/".into())
    }

    /// Reads a path as a person or a model writes it.
    pub fn parse(text: &str) -> Result<Self> {
        if text.is_empty() {
            return Err(Error::invalid("the path is empty; write one like '/notes/a.txt'"));
        }
        let has_drive = matches!(text.as_bytes(), [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic());
        if has_drive || text.starts_with(r"\\") {
            return Err(Self::windows_style(text));
        }
        Self::root().join(text)
    }

    /// Fails if `text` ends in `/`, which marks a directory. Parsing drops that slash, so call this
    /// on the original text before creating a file.
    pub fn check_names_a_file(text: &str) -> Result<()> {
        if !text.ends_with('/') {
            return Ok(());
        }
        let message = format!("{} names a directory; add the file's name", quoted(text));
        Err(Error::new(super::ErrorKind::IsADirectory, message))
    }

    pub fn windows_style(text: &str) -> Error {
        Error::invalid(format!(
            "{} is a Windows path; separate names with '/' and leave out the drive, \
             as in '/notes/a.txt'",
            quoted(text)
        ))
    }

    /// This path followed by `relative`, which may hold `.` and `..`.
    pub fn join(&self, relative: &str) -> Result<Self> {
        limits::PATH.check(relative.len())?;
        if relative.contains('\0') {
            return Err(Error::invalid(format!("the path {} holds a NUL", quoted(relative))));
        }
        let mut path = String::with_capacity(self.0.len() + relative.len() + 1);
        if !self.is_root() {
            path.push_str(&self.0);
        }
        for name in relative.split('/').filter(|name| !matches!(*name, "" | ".")) {
            if name == ".." {
                let parent_end = path.rfind('/').ok_or_else(|| {
                    Error::invalid(format!("{} climbs above the root", quoted(relative)))
                })?;
                path.truncate(parent_end);
            } else {
                limits::NAME.check(name.len())?;
                path.push('/');
                path.push_str(name);
            }
        }
        limits::PATH.check(path.len())?;
        limits::DEPTH.check(path.matches('/').count())?;
        Ok(if path.is_empty() { Self::root() } else { Self(path.into()) })
    }

    /// The path that a key of the snapshot tree stands for: a directory's key ends in `/`.
    pub fn from_key(key: &str) -> Self {
        match key.strip_suffix('/') {
            Some("") => Self::root(),
            Some(directory) => Self(directory.into()),
            None => Self(key.into()),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The same text, without a copy.
    pub fn shared(&self) -> Arc<str> {
        self.0.clone()
    }

    pub fn is_root(&self) -> bool {
        &*self.0 == "/"
    }

    pub fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|name| !name.is_empty())
    }

    /// The last name; empty for the root.
    pub fn name(&self) -> &str {
        self.names().next_back().unwrap_or("")
    }

    pub fn parent(&self) -> Option<Self> {
        let end = self.0.rfind('/').filter(|_| !self.is_root())?;
        Some(Self::from_key(&self.0[..=end]))
    }

    /// What every path inside this directory starts with.
    pub fn dir_prefix(&self) -> String {
        if self.is_root() { "/".to_owned() } else { format!("{}/", self.0) }
    }

    /// The names after `ancestor`: empty for `ancestor` itself, `None` outside it.
    pub fn relative_to(&self, ancestor: &Self) -> Option<&str> {
        let rest = self.0.strip_prefix(ancestor.as_str())?;
        if ancestor.is_root() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// Whether this is `ancestor` or lies inside it. Whole names count: `/docs2` is not in `/docs`.
    pub fn is_within(&self, ancestor: &Self) -> bool {
        self.relative_to(ancestor).is_some()
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quoted(&self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    fn parse(text: &str) -> FilePath {
        FilePath::parse(text).unwrap()
    }

    #[test]
    fn every_spelling_gives_one_path() {
        for text in ["a/b", "/a/b", "//a//b", "./a/b", "/a/b/", "/x/../a/./b"] {
            assert_eq!(parse(text).as_str(), "/a/b");
        }
        for text in ["/app/[...slug]/p.tsx", "/v1..v2.txt", "/a:b", "/%2e%2e/x"] {
            assert_eq!(parse(text).as_str(), text);
        }
        assert!(parse(".").is_root() && parse("/a/..").is_root());
    }

    #[test]
    fn malformed_paths_are_refused() {
        for text in ["", "..", "/a/../..", "a\0b", r"D:\w\a.txt", "c:/w", r"\\host\share"] {
            assert_eq!(
                FilePath::parse(text).unwrap_err().kind(),
                ErrorKind::InvalidInput,
                "{text}"
            );
        }
    }

    #[test]
    fn limits_hold_to_the_byte() {
        let longest = format!("/{}", "n".repeat(255)).repeat(16);
        for (fits, too_much) in [
            ("n".repeat(255), "n".repeat(256)),
            ("/d".repeat(256), "/d".repeat(257)),
            (longest.clone(), longest + "/x"),
        ] {
            assert!(FilePath::parse(&fits).is_ok());
            assert_eq!(FilePath::parse(&too_much).unwrap_err().kind(), ErrorKind::LimitExceeded);
        }
    }

    #[test]
    fn containment_counts_whole_names() {
        let docs = parse("/docs");
        assert!(parse("//docs/a").is_within(&docs) && parse("/x/../docs/a").is_within(&docs));
        assert!(!parse("/docs2/a").is_within(&docs));
        assert_eq!(parse("/docs/a/b").relative_to(&FilePath::root()), Some("docs/a/b"));
        assert_eq!(docs.parent(), Some(FilePath::root()));
    }
}
