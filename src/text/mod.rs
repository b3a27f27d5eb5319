//! Decoding, editing, paging and comparing text, as pure functions.
//!
//! Start at `charset`, which turns bytes into text for every reader. `edit` finds a match, and
//! `splice` and `offsets` put its replacement into the stored bytes; `rows` does both for
//! `patch` and `row_edits`, which work on whole lines. `diff` compares lines, `words`
//! refines that, and `file_diff` joins both with `git_patch` into one file's diff.

mod charset;
mod diff;
mod edit;
mod encoding;
mod escape;
mod file_diff;
mod git_patch;
mod hint;
mod lines;
mod mail;
mod merge;
mod occurrences;
mod offsets;
mod page;
mod patch;
mod row_edits;
mod rows;
mod splice;
mod words;

pub(crate) use charset::{Charset, decode, is_plain_ascii};
pub(crate) use diff::unchanged_lines;
pub use diff::{DiffLine, Hunk, LineKind};
pub use edit::Edit;
pub(crate) use edit::{EditSummary, apply_edits};
pub(crate) use encoding::{Encoding, TextForm, has_byte_lines};
pub(crate) use escape::one_line;
pub use file_diff::FileDiff;
pub(crate) use file_diff::{DiffBudget, Side};
pub(crate) use git_patch::is_in_git_directory;
pub(crate) use lines::{count_newlines, window, without_ending};
pub(crate) use mail::Mail;
pub(crate) use merge::{
    MAX_MARKED_BYTES, differing_lines, edited_lines, merge, merge_both_ways, trace_lines,
    with_markers,
};
pub(crate) use patch::{FilePatch, parse as parse_patch};
