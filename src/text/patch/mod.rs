//! The patch format of OpenAI's `apply_patch` tool. `parse` reads a patch, and `locate` finds where
//! its hunks go in a file.

mod locate;
mod parse;

pub(super) use locate::locate;
pub(crate) use parse::parse;

/// What a patch does to one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum FilePatch {
    Add { path: String, content: String },
    Delete { path: String },
    Update { path: String, move_to: Option<String>, hunks: Vec<PatchHunk> },
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct PatchHunk {
    /// Lines that come before it, each narrowing the search.
    anchors: Vec<String>,
    /// How many `@@` lines it has, with an anchor or without.
    headers: usize,
    /// The lines that the file must hold: the context, and those that are removed.
    old: Vec<String>,
    /// Which of `old` go, and what comes in their place.
    changes: Vec<(std::ops::Range<usize>, Vec<String>)>,
    at_end: bool,
}
