//! What CSV files and workbooks share: headings and pages of rows.

use std::ops::Range;

use serde_json::Value;

use super::header::{Row, column_name};
use crate::model::{Error, Result};

/// What a caller knows better than detection.
#[derive(Debug, Clone, Default)]
pub(crate) struct TableOptions {
    pub sheet: Option<String>,
    pub separator: Option<u8>,
    /// The header's line or row, from 1; 0 if there is no header.
    pub header_row: Option<u64>,
}

#[derive(Clone, Default)]
pub(crate) struct Heading {
    /// The sheet's name.
    pub name: Option<String>,
    pub is_hidden: bool,
    pub separator: Option<u8>,
    /// As in [`TableOptions`].
    pub header_row: u64,
    /// The rows above the header.
    pub preamble: Vec<String>,
    pub columns: Vec<Value>,
    /// As [`RowPage::shown`], for the header.
    pub columns_shown: Value,
    /// The number of rows below the header, empty ones aside.
    pub rows: u64,
    /// Doubts, and what was not read.
    pub notes: Vec<String>,
}

impl Heading {
    pub(super) fn weight(&self) -> usize {
        let cell = |cell: &Value| size_of::<Value>() + cell.as_str().map_or(0, str::len);
        self.columns.iter().map(cell).chain(self.preamble.iter().map(String::len)).sum()
    }
}

/// The names of columns that have no header.
pub(super) fn lettered(columns: Range<usize>) -> Vec<Value> {
    columns.map(|column| column_name(column).into()).collect()
}

#[derive(Clone, Copy)]
pub(crate) struct RowRequest {
    pub offset: u64,
    pub most_rows: usize,
    /// As JSON. A page has at least one row whatever its size.
    pub most_bytes: usize,
}

pub(crate) struct RowPage {
    pub heading: Heading,
    pub rows: Vec<Value>,
    /// For each row: null, or for each cell null or what a person sees in it.
    pub shown: Vec<Value>,
    pub next_offset: Option<u64>,
}

impl RowPage {
    /// Takes what fits of `rows`, which start at the request's offset.
    pub(super) fn fill(
        heading: &Heading,
        request: RowRequest,
        rows: impl Iterator<Item = Result<Row>>,
    ) -> Result<Self> {
        if heading.columns.is_empty() {
            return Err(no_rows());
        }
        let left = usize::try_from(heading.rows.saturating_sub(request.offset));
        let (mut page, mut shown, mut bytes) = (Vec::new(), Vec::new(), 0);
        for row in rows.take(request.most_rows.min(left.unwrap_or(usize::MAX))) {
            let row = row?;
            let (row_shown, row) = (shown_cells(&row), Value::from(row.cells));
            bytes += row.to_string().len() + 1;
            if !row_shown.is_null() {
                bytes += row_shown.to_string().len();
            }
            if bytes > request.most_bytes && !page.is_empty() {
                break;
            }
            page.push(row);
            shown.push(row_shown);
        }
        let next_offset = Some(request.offset + page.len() as u64).filter(|n| *n < heading.rows);
        Ok(Self { heading: heading.clone(), rows: page, shown, next_offset })
    }
}

pub(super) fn shown_cells(row: &Row) -> Value {
    let Some(last) = row.shown.iter().map(|(column, _)| *column).max() else { return Value::Null };
    let mut cells = vec![Value::Null; row.cells.len().max(last + 1)];
    for (column, text) in &row.shown {
        cells[*column] = text.as_str().into();
    }
    cells.into()
}

pub(super) fn no_rows() -> Error {
    Error::invalid("this table has no rows, not even a header")
}
