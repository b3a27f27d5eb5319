//! Tells a table's header from the titles and notes that people put above it.

use serde_json::Value;

/// How many rows, from the top, decide a table's layout.
pub(super) const SAMPLE_ROWS: usize = 60;
const MAX_TITLE_ROWS: usize = 20;

/// A row that is not empty.
pub(super) struct Row {
    pub cells: Vec<Value>,
    pub follows_gap: bool,
}

pub(super) fn is_blank(cell: &Value) -> bool {
    cell.is_null() || cell.as_str().is_some_and(|text| text.trim().is_empty())
}

/// The commonest of `widths` and how often it occurs; the wider wins a tie.
pub(super) fn commonest(widths: &[usize]) -> (usize, usize) {
    let count = |width| widths.iter().filter(|other| **other == width).count();
    let (times, width) = widths.iter().map(|&width| (count(width), width)).max().unwrap_or((0, 0));
    (width, times)
}

/// How many of the first rows stand above the header.
///
/// Such a row is narrower than the table, and either at most half as wide or set apart from it
/// by an empty row.
pub(super) fn title_rows(sample: &[Row]) -> usize {
    let filled = |cell: &Value| !is_blank(cell);
    let left = sample.iter().filter_map(|row| row.cells.iter().position(filled)).min().unwrap_or(0);
    let width = |row: &Row| row.cells.iter().rposition(filled).map_or(0, |last| last + 1 - left);
    let widths: Vec<_> = sample.iter().map(width).collect();
    // The table's width is the commonest one. One-cell rows do not count, since they may be notes.
    let several: Vec<_> = widths.iter().copied().filter(|width| *width > 1).collect();
    let (usual, times) = commonest(&several);
    let Some(first_full) = widths.iter().position(|width| *width >= usual) else { return 0 };
    let is_lone_wide_row = times == 1 && widths.len() - first_full > 2;
    if first_full > MAX_TITLE_ROWS || first_full + 1 == widths.len() || is_lone_wide_row {
        return 0;
    }
    let set_apart = sample[..=first_full].iter().rposition(|row| row.follows_gap).unwrap_or(0);
    // A full-width row that holds numbers is data, so the narrower row above it is the header.
    let is_data = sample[first_full].cells.iter().any(is_number);
    let is_title = |width: &&usize| **width == 1 || (**width * 2 <= usual && !is_data);
    match widths[set_apart..first_full].iter().take_while(is_title).count() {
        0 if is_data && widths[0] > 1 => 0,
        narrow => set_apart + narrow,
    }
}

fn is_number(cell: &Value) -> bool {
    cell.is_number() || cell.as_str().is_some_and(|text| text.trim().parse::<f64>().is_ok())
}

/// A row above the header, as one short line.
pub(super) fn title(row: &Row) -> String {
    let text = |cell: &Value| cell.as_str().map_or_else(|| cell.to_string(), str::to_owned);
    let cells: Vec<_> = row.cells.iter().filter(|cell| !is_blank(cell)).map(text).collect();
    let mut line = cells.join(" | ");
    if let Some((cut, _)) = line.char_indices().nth(500) {
        line.replace_range(cut.., "…");
    }
    line
}
