//! The pieces of Markdown that Word and PowerPoint files share.

use std::collections::BTreeMap;

use crate::documents::extracted::{Extracted, table_row, table_rule};
use crate::documents::script::Script;
use crate::model::{Result, limits};

/// What stands in a cell that is part of its neighbour.
pub(super) const MERGED_LEFT: &str = "(merged left)";
pub(super) const MERGED_UP: &str = "(merged up)";

/// The formatting that changes what text means. Bold and italics do not.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Look {
    pub script: Script,
    pub is_struck: bool,
}

/// The text of one paragraph. An editor cuts it into runs anywhere, so alike ones are joined.
#[derive(Default)]
pub(super) struct Inline {
    runs: Vec<(Look, String)>,
    bytes: usize,
}

impl Inline {
    pub fn push(&mut self, text: &str, look: Look) -> Result<()> {
        self.bytes += text.len();
        match self.runs.last_mut().filter(|(last, _)| *last == look) {
            Some((_, run)) => run.push_str(text),
            None => self.runs.push((look, text.to_owned())),
        }
        limits::DOCUMENT_TEXT.check(self.bytes)
    }

    pub fn plain(&mut self, text: &str) -> Result<()> {
        self.push(text, Look::default())
    }

    pub fn finish(self) -> String {
        let write = |(look, text): (Look, String)| match look.script.write(&text) {
            text if look.is_struck && !text.trim().is_empty() => format!("~~{text}~~"),
            text => text,
        };
        self.runs.into_iter().map(write).collect()
    }
}

pub(super) fn link(text: String, address: Option<&str>) -> String {
    match address.filter(|address| *address != text.trim() && !text.trim().is_empty()) {
        Some(address) => format!("[{text}]({address})"),
        None => text,
    }
}

/// Rows of cells as a table, with the first row as its header.
pub(super) fn table(rows: Vec<Vec<String>>) -> Result<String> {
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    limits::CELLS.check(width.saturating_mul(rows.len()))?;
    let mut lines = Vec::new();
    for mut cells in rows.into_iter().filter(|_| width > 0) {
        cells.resize(width, String::new());
        lines.push(table_row(cells));
        if lines.len() == 1 {
            lines.push(table_rule(width));
        }
    }
    Ok(lines.join("\n"))
}

/// Counts what a document holds that its text does not.
#[derive(Default)]
pub(super) struct LeftOut(BTreeMap<&'static str, u64>);

impl LeftOut {
    /// `what` is a plural.
    pub fn add(&mut self, what: &'static str) {
        *self.0.entry(what).or_default() += 1;
    }

    pub fn write(&self, out: &mut Extracted) -> Result<()> {
        let counts: Vec<_> = self.0.iter().map(|(what, n)| format!("{what} ({n})")).collect();
        if counts.is_empty() {
            return Ok(());
        }
        out.push_block(&format!("[Left out: {}.]", counts.join(", ")))
    }
}
