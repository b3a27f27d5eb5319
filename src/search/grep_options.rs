//! The options and the results of a grep.

use serde::{Deserialize, Serialize};

/// What a grep searches, and how much it returns.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct GrepOptions {
    pub(crate) path: Option<String>,
    pub(crate) glob: Option<String>,
    pub(crate) ignored: bool,
    pub(crate) documents: bool,
    pub(crate) literal: bool,
    pub(crate) ignore_case: bool,
    pub(crate) context: usize,
    pub(crate) limit: Option<usize>,
    pub(crate) max_line_chars: Option<usize>,
    pub(crate) files_only: bool,
    pub(crate) offset: usize,
    /// Only files after this path are searched, so that a later page reads no file again.
    pub(crate) after: Option<String>,
    /// Fills in [`GrepResult::binary`], which costs reading binary files in every search.
    pub(crate) names_binary: bool,
    /// Leaves out the stored outputs of tools.
    pub(crate) skips_tool_outputs: bool,
}

impl GrepOptions {
    /// A case-sensitive regex over the whole workspace, with no limit.
    pub fn new() -> Self {
        Self::default()
    }

    /// Searches only this file or directory.
    pub fn path(self, path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Searches only the files in the directory that match this glob, as with ripgrep's `-g`.
    pub fn glob(self, glob: impl Into<String>) -> Self {
        Self { glob: Some(glob.into()), ..self }
    }

    /// Also searches the files that a folder's ignore rules cover. Without it they count only
    /// where a path names one, or names a directory that holds nothing else.
    pub fn ignored(self, ignored: bool) -> Self {
        Self { ignored, ..self }
    }

    /// Also searches the text of PDF and Office files. Lines are then those of that text.
    pub fn documents(self, documents: bool) -> Self {
        Self { documents, ..self }
    }

    /// Takes the pattern as plain text.
    pub fn literal(self, literal: bool) -> Self {
        Self { literal, ..self }
    }

    /// Lets upper and lower case match each other.
    pub fn ignore_case(self, ignore_case: bool) -> Self {
        Self { ignore_case, ..self }
    }

    /// Returns this many lines before and after each match.
    pub fn context(self, lines: usize) -> Self {
        Self { context: lines, ..self }
    }

    /// Returns at most this many matching lines.
    pub fn limit(self, lines: usize) -> Self {
        Self { limit: Some(lines), ..self }
    }

    /// Cuts a longer line to this many characters around its first match.
    /// A longer context line keeps its start, followed by `…`.
    pub fn max_line_chars(self, chars: usize) -> Self {
        Self { max_line_chars: Some(chars), ..self }
    }

    /// Returns only the first matching line of each file.
    pub fn files_only(self, files_only: bool) -> Self {
        Self { files_only, ..self }
    }

    pub(crate) fn naming_binary(self) -> Self {
        Self { names_binary: true, ..self }
    }

    /// Leaves out this many matching lines at the start, to reach a later page.
    pub fn offset(self, lines: usize) -> Self {
        Self { offset: lines, ..self }
    }
}

/// The lines that a grep found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GrepResult {
    /// Sorted by path, then by line.
    pub matches: Vec<GrepMatch>,
    /// Whether more lines match than the limit let through.
    pub truncated: bool,
    /// The files that were passed over because they are damaged. They may hold more matches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub damaged: Vec<String>,
    /// How many PDF and Office files were passed over, because they were not asked for.
    #[serde(default)]
    pub documents_skipped: u64,
    /// The documents whose text could not all be read, such as scans and files with a password.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<String>,
    /// The binary files that were passed over although their bytes match.
    #[serde(skip)]
    pub(crate) binary: Vec<String>,
}

/// One matching line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GrepMatch {
    /// The file that holds it.
    pub path: String,
    /// Its number, from 1.
    pub line: u64,
    /// In a document, where the line is: `page 3`, `slide 2` or `sheet Q1`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// The line without its ending.
    pub text: String,
    /// Whether `text` is only a part of the line.
    pub clipped: bool,
    /// Where each of the first 1,000 occurrences starts in the whole line, in UTF-16 units from 1.
    pub columns: Vec<u64>,
    /// The lines before it, matching or not.
    pub before: Vec<String>,
    /// The lines after it, matching or not.
    pub after: Vec<String>,
}

impl GrepMatch {
    /// A whole line with no context. Set the other fields where they are known.
    pub fn new(path: impl Into<String>, line: u64, text: impl Into<String>) -> Self {
        let (location, clipped, columns, before, after) = Default::default();
        Self {
            path: path.into(),
            line,
            location,
            text: text.into(),
            clipped,
            columns,
            before,
            after,
        }
    }
}

/// A location as it is printed before a line's text: `[page 3] `, or nothing.
pub(crate) fn in_brackets(location: Option<&str>) -> String {
    location.map(|location| format!("[{location}] ")).unwrap_or_default()
}
