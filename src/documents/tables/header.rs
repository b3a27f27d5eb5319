//! Tells a table's header from the titles and notes that people put above it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Error, Result, limits};

/// How many rows, from the top, decide a table's layout.
pub(super) const SAMPLE_ROWS: usize = 60;
const MAX_TITLE_ROWS: usize = 20;

/// A row that is not empty.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::documents) struct Row {
    /// Its line in a text or its row in a sheet, from 1.
    pub number: u64,
    pub cells: Vec<Value>,
    /// What a person sees in some columns, where that says more than the value.
    pub shown: Vec<(usize, String)>,
    pub follows_gap: bool,
}

pub(in crate::documents) fn is_blank(cell: &Value) -> bool {
    cell.is_null() || cell.as_str().is_some_and(|text| text.trim().is_empty())
}

/// The commonest of `widths` and how often it occurs; the wider wins a tie.
pub(super) fn commonest(widths: &[usize]) -> (usize, usize) {
    let count = |width| widths.iter().filter(|other| **other == width).count();
    let (times, width) = widths.iter().map(|&width| (count(width), width)).max().unwrap_or((0, 0));
    (width, times)
}

/// How many rows [`header_index`] needs.
pub(super) fn sample_rows(header_row: Option<u64>) -> usize {
    SAMPLE_ROWS + header_row.unwrap_or(0).min(limits::HEADER_ROW.most) as usize
}

/// Which row of `sample` is the header: the one numbered `chosen`, or else the likeliest. `None` if
/// `chosen` is 0, for a table without a header.
pub(super) fn header_index(sample: &[Row], chosen: Option<u64>) -> Result<Option<usize>> {
    let Some(chosen) = chosen else { return Ok(Some(title_rows(sample))) };
    limits::HEADER_ROW.check(chosen)?;
    match sample.iter().position(|row| row.number == chosen) {
        None if chosen > 0 => Err(Error::invalid(format!("row {chosen} is empty or past the end"))
            .with_hint("rows count from 1; give 0 for a table without a header")),
        found => Ok(found),
    }
}

/// How many of the first rows stand above the header.
///
/// Such a row is narrower than the table, and either at most half as wide, set apart from it by an
/// empty row, or a label with its value.
fn title_rows(sample: &[Row]) -> usize {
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
    let is_data = sample[first_full].cells.iter().any(is_amount);
    let is_above_data = !is_data && sample[first_full + 1].cells.iter().any(is_amount);
    let is_label = |row: &Row| {
        let first = row.cells.iter().find(|cell| filled(cell)).and_then(Value::as_str);
        first.is_some_and(|text| text.trim_end().ends_with(':'))
    };
    let is_title = |row: &&Row| {
        width(row) == 1 || is_label(row) || is_above_data || (width(row) * 2 <= usual && !is_data)
    };
    let titles = set_apart + sample[set_apart..first_full].iter().take_while(is_title).count();
    match titles.checked_sub(1).map(|last| &sample[last]) {
        // A header that names only its first columns, as in `name,,`, or stands apart from its rows.
        Some(above) if is_data && titles == first_full && above.cells.len() > 1 => {
            titles - usize::from(!is_label(above))
        }
        _ => titles,
    }
}

/// A number other than a year, which may head a column.
fn is_amount(cell: &Value) -> bool {
    let number = cell.as_f64().or_else(|| cell.as_str()?.trim().parse().ok());
    number.is_some_and(|n| n.is_finite() && (n.fract() != 0.0 || !(1900.0..=2100.0).contains(&n)))
}

/// Whether the first of `rows` has a word above some column of numbers, and no number itself.
pub(super) fn continues_header(rows: &[Row]) -> bool {
    let Some((first, below)) = rows.split_first() else { return false };
    let is_numeric = |column: usize| {
        let amounts = below.iter().filter(|row| row.cells.get(column).is_some_and(is_amount));
        amounts.count() * 2 > below.len()
    };
    let mut cells = first.cells.iter().enumerate();
    !first.cells.iter().any(is_amount)
        && cells.any(|(column, cell)| is_word(cell) && is_numeric(column))
}

fn is_word(cell: &Value) -> bool {
    !is_blank(cell) && cell.as_str().is_some_and(|text| !text.starts_with(char::is_numeric))
}

/// A doubt about a table's last row, from its first cell that is not blank.
pub(super) fn last_row_doubt(label: &str) -> Option<&'static str> {
    let totals = ["total", "totals", "grand total", "subtotal", "sum"];
    let word = label.trim_end_matches(':');
    if label == "```" {
        Some("The last row is the end of a code fence, not data.")
    } else if totals.iter().any(|total| word.eq_ignore_ascii_case(total)) {
        Some("The last row looks like a total. If it is one, leave it out of sums and counts.")
    } else {
        None
    }
}

/// The rows above the header, each as one short line.
pub(super) fn preamble(rows: &[Row]) -> Vec<String> {
    rows.iter().take(MAX_TITLE_ROWS).map(title).collect()
}

/// A column's name in a sheet: `A` for 0, `AA` for 26.
pub(in crate::documents) fn column_name(column: usize) -> String {
    let letter = char::from(b'A' + (column % 26) as u8);
    let before = (column / 26).checked_sub(1).map(column_name).unwrap_or_default();
    format!("{before}{letter}")
}

fn title(row: &Row) -> String {
    let text = |cell: &Value| cell.as_str().map_or_else(|| cell.to_string(), str::to_owned);
    let cells: Vec<_> = row.cells.iter().filter(|cell| !is_blank(cell)).map(text).collect();
    let mut line = cells.join(" | ");
    if let Some((cut, _)) = line.char_indices().nth(500) {
        line.replace_range(cut.., "…");
    }
    line
}
