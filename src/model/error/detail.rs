//! The facts behind an error's message, for code that acts on them or words them differently.

use serde::{Deserialize, Serialize};

use super::Conflict;
use crate::model::quoted;

/// What an [`Error`](super::Error) says, as data.
///
/// In JSON it is an object with one key, the variant's name in snake case.
// It also crosses the owner's socket in bincode, which cannot read `tag`, `flatten`,
// `skip_serializing_if` or `serde_json::Value`. Add new variants at the end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorDetail {
    /// Nothing is at a path.
    #[non_exhaustive]
    NotFound {
        /// The path that was asked for.
        path: String,
        /// An existing path that differs only in case, spaces or invisible characters.
        similar: Option<String>,
        /// Where symlinks took the path, if elsewhere.
        leads_to: Option<String>,
    },
    /// The line that is most like the text that an edit did not find.
    #[non_exhaustive]
    NearestLine {
        /// Its number, from 1.
        line: usize,
        /// Its text, or the start of a long one.
        text: String,
        /// Whether whitespace is the only difference.
        differs_in_whitespace: bool,
    },
    /// Where the text of an ambiguous edit occurs.
    #[non_exhaustive]
    Occurrences {
        /// How often it occurs.
        count: usize,
        /// The first lines that hold it.
        lines: Vec<usize>,
        /// Whether later lines hold it too.
        truncated: bool,
    },
    /// A pattern is not a regular expression.
    #[non_exhaustive]
    InvalidRegex {
        /// What is wrong with it.
        cause: String,
    },
    /// Why a revert, a merge or an undo was refused.
    #[non_exhaustive]
    Conflicts {
        /// Each file in conflict, sorted by path.
        files: Vec<Conflict>,
    },
    /// The process that owns the store does not answer.
    #[non_exhaustive]
    OwnerNotAnswering {
        /// Its id, if that is known.
        process: Option<u32>,
    },
}

impl ErrorDetail {
    /// Words [`NearestLine`](Self::NearestLine): `line 3: 'let x', which differs in whitespace`.
    pub(crate) fn describe_line(line: usize, text: &str, differs_in_whitespace: bool) -> String {
        let note = if differs_in_whitespace { ", which differs in whitespace" } else { "" };
        format!("line {line}: {}{note}", quoted(text))
    }

    /// Words [`Occurrences`](Self::Occurrences): `line 3`, or `lines 3, 5 and 9`.
    pub(crate) fn describe_lines(lines: &[usize], truncated: bool) -> String {
        let mut items: Vec<_> = lines.iter().map(usize::to_string).collect();
        if truncated {
            items.push("later ones".to_owned());
        }
        let last = items.pop().unwrap_or_default();
        if items.is_empty() {
            format!("line {last}")
        } else {
            format!("lines {} and {last}", items.join(", "))
        }
    }
}
