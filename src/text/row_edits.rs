//! The edits that work on whole rows: inserting some, and replacing some whatever their indentation.

use super::rows::{Likeness, Replacement, Rows};
use super::{hint, without_ending};
use crate::model::{Error, Result};

/// Puts the lines of `text` after the line `after`, where 0 is the top.
pub(super) fn insertion(rows: &Rows<'_>, after: usize, text: &str) -> Result<Replacement> {
    let lines = rows.lines();
    if after > lines {
        return Err(Error::invalid(format!(
            "Invalid `insert_line` parameter: {after}. It should be within the range [0, {lines}]."
        )));
    }
    // After a last line that has no ending, the text's own final ending is all there is.
    let text = if after == rows.count() { text } else { without_ending(text) };
    Ok(Replacement { rows: after..after, inserted: split(text) })
}

/// Replaces the one run of rows that equals those of `find` once each is trimmed. The new rows are
/// moved to the indentation that was found.
pub(super) fn reindented(
    rows: &Rows<'_>,
    find: &str,
    replace: &str,
) -> Result<Option<Replacement>> {
    let old = split(find);
    let from = |start| rows.find(&old, Likeness::Trimmed, start..rows.count());
    let Some(start) = from(0) else { return Ok(None) };
    if let Some(second) = from(start + 1) {
        return Err(hint::ambiguous_rows(find, [start + 1, second + 1]));
    }
    let base = indent(rows.row(start));
    let inserted = split(replace).into_iter().enumerate().map(|(index, new)| {
        let (was, is) = (old.get(index).map_or(0, |row| indent(row).len()), indent(&new).len());
        match index {
            0 => format!("{base}{}", new.trim_start()),
            _ if was == 0 || is == 0 => new,
            _ => format!("{base}{}{}", " ".repeat(is.saturating_sub(was)), new.trim_start()),
        }
    });
    Ok(Some(Replacement { rows: start..start + old.len(), inserted: inserted.collect() }))
}

fn split(text: &str) -> Vec<String> {
    text.replace("\r\n", "\n").split('\n').map(str::to_owned).collect()
}

fn indent(row: &str) -> &str {
    &row[..row.len() - row.trim_start().len()]
}
