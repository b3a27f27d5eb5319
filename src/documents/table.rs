//! What CSV files and workbooks share: headings and pages of rows.

use serde_json::Value;

use super::damaged;
use crate::model::{Error, Result};

#[derive(Clone, Default)]
pub(crate) struct Heading {
    /// The sheet's name.
    pub name: Option<String>,
    /// The rows above the header.
    pub preamble: Vec<String>,
    pub columns: Vec<Value>,
    /// The number of rows below the header, empty ones aside.
    pub rows: u64,
}

impl Heading {
    pub(super) fn weight(&self) -> usize {
        let cell = |cell: &Value| size_of::<Value>() + cell.as_str().map_or(0, str::len);
        self.columns.iter().map(cell).chain(self.preamble.iter().map(String::len)).sum()
    }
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
    pub next_offset: Option<u64>,
}

impl RowPage {
    /// Takes what fits of `rows`, which start at the request's offset.
    pub(super) fn fill(
        heading: &Heading,
        request: RowRequest,
        rows: impl Iterator<Item = Result<Vec<Value>>>,
    ) -> Result<Self> {
        if heading.columns.is_empty() {
            return Err(no_rows());
        }
        let left = usize::try_from(heading.rows.saturating_sub(request.offset));
        let (mut page, mut bytes) = (Vec::new(), 0);
        for row in rows.take(request.most_rows.min(left.unwrap_or(usize::MAX))) {
            let row = Value::from(row?);
            bytes += row.to_string().len() + 1;
            if bytes > request.most_bytes && !page.is_empty() {
                break;
            }
            page.push(row);
        }
        let next_offset = Some(request.offset + page.len() as u64).filter(|n| *n < heading.rows);
        Ok(Self { heading: heading.clone(), rows: page, next_offset })
    }
}

pub(super) fn no_rows() -> Error {
    Error::invalid("this table has no rows, not even a header")
}

/// The values of one sheet, kept compressed because a workbook cannot be read from the middle.
#[derive(Default)]
pub(crate) struct Sheet {
    pub(super) heading: Heading,
    /// The number of each block's first row, and its rows as JSON lines in zstd.
    pub(super) blocks: Vec<(u64, Box<[u8]>)>,
    /// The columns to the left of the table, which are empty in every row.
    pub(super) margin: usize,
}

impl Sheet {
    pub(super) fn weight(&self) -> usize {
        self.heading.weight() + self.blocks.iter().map(|(_, block)| block.len()).sum::<usize>()
    }

    pub(super) fn page(&self, request: RowRequest) -> Result<RowPage> {
        let after = self.blocks.partition_point(|(first, _)| *first <= request.offset);
        let rows = self.blocks[after.saturating_sub(1)..].iter().flat_map(|(first, block)| {
            let passed = request.offset.saturating_sub(*first) as usize;
            match zstd::decode_all(&block[..]) {
                Ok(lines) => {
                    let lines = lines.split_inclusive(|byte| *byte == b'\n');
                    lines.skip(passed).take(request.most_rows).map(|line| self.row(line)).collect()
                }
                Err(cause) => vec![Err(damaged("sheet", cause))],
            }
        });
        RowPage::fill(&self.heading, request, rows)
    }

    fn row(&self, line: &[u8]) -> Result<Vec<Value>> {
        let cells: Vec<Value> = serde_json::from_slice(line).map_err(|e| damaged("sheet", e))?;
        let mut cells: Vec<_> = cells.into_iter().skip(self.margin).collect();
        cells.resize(cells.len().max(self.heading.columns.len()), Value::Null);
        Ok(cells)
    }
}
