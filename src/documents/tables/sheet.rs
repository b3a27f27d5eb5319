//! The rows of one sheet, kept compressed because a workbook cannot be read from the middle.

use serde_json::Value;

use super::header::{self, Row, column_name};
use super::page::{Heading, RowPage, RowRequest, lettered, shown_cells};
use crate::documents::damaged;
use crate::documents::extracted::{Extracted, table_row, table_rule};
use crate::model::{Result, limits};

const BLOCK_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(in crate::documents) struct Sheet {
    pub name: String,
    pub is_hidden: bool,
    pub notes: Vec<String>,
    /// How many rows are not empty.
    rows: u64,
    width: usize,
    /// The index of each block's first row, and its rows as JSON lines in zstd.
    blocks: Vec<(u64, Box<[u8]>)>,
    /// Rows' indexes with how many empty cells they start with, both rising. The first entry at or
    /// after a row has the least of all from there on.
    margins: Vec<(u64, usize)>,
}

/// Where a table lies in its sheet.
struct Layout {
    heading: Heading,
    first_row: u64,
    /// The columns to the left of the table, which are empty in every row.
    margin: usize,
}

impl Sheet {
    pub fn weight(&self) -> usize {
        self.blocks.iter().map(|(_, block)| block.len()).sum()
    }

    fn rows_from(&self, index: u64) -> impl Iterator<Item = Result<Row>> {
        let after = self.blocks.partition_point(|(first, _)| *first <= index);
        self.blocks[after.saturating_sub(1)..].iter().flat_map(move |(first, block)| {
            let parse = |line| serde_json::from_slice(line).map_err(|e| damaged("sheet", e));
            match zstd::decode_all(&block[..]) {
                Ok(lines) => {
                    let lines = lines.split_inclusive(|byte| *byte == b'\n');
                    lines.skip(index.saturating_sub(*first) as usize).map(parse).collect()
                }
                Err(cause) => vec![Err(damaged("sheet", cause))],
            }
        })
    }

    fn margin_from(&self, index: u64) -> usize {
        self.margins.iter().find(|(row, _)| *row >= index).map_or(0, |(_, margin)| *margin)
    }

    fn layout(&self, header_row: Option<u64>) -> Result<Layout> {
        let sample = self.rows_from(0).take(header::sample_rows(header_row));
        let sample = sample.collect::<Result<Vec<_>>>()?;
        let header = header::header_index(&sample, header_row)?.filter(|_| !sample.is_empty());
        let margin = self.margin_from(header.unwrap_or(0) as u64);
        let first_row = header.map_or(0, |header| header as u64 + 1);
        let mut heading = Heading {
            name: Some(self.name.clone()),
            is_hidden: self.is_hidden,
            notes: self.notes.clone(),
            rows: self.rows - first_row,
            columns: lettered(margin..self.width),
            ..Heading::default()
        };
        if let Some(header) = header {
            let row = without_margin(sample[header].clone(), margin);
            heading.preamble = header::preamble(&sample[..header]);
            (heading.header_row, heading.columns_shown) = (row.number, shown_cells(&row));
            heading.columns = row.cells;
        }
        Ok(Layout { heading, first_row, margin })
    }

    pub fn heading(&self) -> Result<Heading> {
        Ok(self.layout(None)?.heading)
    }

    pub fn page(&self, header_row: Option<u64>, request: RowRequest) -> Result<RowPage> {
        let Layout { heading, first_row, margin } = self.layout(header_row)?;
        let rows = self.rows_from(first_row.saturating_add(request.offset)).map(|row| {
            let mut row = without_margin(row?, margin);
            row.cells.resize(row.cells.len().max(heading.columns.len()), Value::Null);
            Ok(row)
        });
        RowPage::fill(&heading, request, rows)
    }

    /// Writes the sheet as a Markdown table, with its own column letters and row numbers.
    pub fn write(&self, out: &mut Extracted) -> Result<()> {
        out.mark("Sheet", &self.name)?;
        let hidden = self.is_hidden.then_some("This sheet is hidden.");
        let mut notes = hidden.into_iter().chain(self.notes.iter().map(String::as_str));
        notes.try_for_each(|note| out.push(&format!("[{note}]")))?;
        if self.rows == 0 {
            return Ok(());
        }
        let margin = self.margin_from(0);
        let letters = (margin..self.width).map(column_name);
        out.push_block(&table_row(["Row".to_owned()].into_iter().chain(letters)))?;
        out.push(&table_rule(1 + self.width - margin))?;
        for row in self.rows_from(0) {
            let row = without_margin(row?, margin);
            let shown = shown_cells(&row);
            let width = shown.as_array().map_or(row.cells.len(), Vec::len);
            let cells = (0..width).map(|column| {
                match (row.cells.get(column).unwrap_or_default(), shown[column].as_str()) {
                    (Value::Number(number), Some(shown)) => format!("{shown} ({number})"),
                    (_, Some(shown)) => shown.to_owned(),
                    (Value::Null, None) => String::new(),
                    (Value::String(text), None) => text.replace("T00:00:00.000Z", ""),
                    (other, None) => other.to_string(),
                }
            });
            out.push(&table_row([row.number.to_string()].into_iter().chain(cells)))?;
        }
        Ok(())
    }
}

fn without_margin(mut row: Row, margin: usize) -> Row {
    row.cells.drain(..margin.min(row.cells.len()));
    row.shown.retain(|(column, _)| *column >= margin);
    row.shown.iter_mut().for_each(|(column, _)| *column -= margin);
    row
}

/// Bytes in all sheets so far. Shared strings and empty cells can make this far exceed the file.
#[derive(Default)]
pub(in crate::documents) struct Totals {
    values: usize,
    kept: usize,
}

pub(in crate::documents) struct SheetBuilder<'a> {
    sheet: Sheet,
    totals: &'a mut Totals,
    lines: Vec<u8>,
    first_line: u64,
}

impl<'a> SheetBuilder<'a> {
    pub fn new(totals: &'a mut Totals) -> Self {
        Self { sheet: Sheet::default(), totals, lines: Vec::new(), first_line: 0 }
    }

    pub fn push(&mut self, row: &Row) -> Result<()> {
        let sheet = &mut self.sheet;
        let empty = row.cells.iter().take_while(|cell| cell.is_null()).count();
        let margin = row.shown.iter().map(|(column, _)| *column).fold(empty, usize::min);
        while sheet.margins.pop_if(|(_, earlier)| *earlier >= margin).is_some() {}
        sheet.margins.push((sheet.rows, margin));
        sheet.rows += 1;
        sheet.width = sheet.width.max(row.cells.len());
        serde_json::to_writer(&mut self.lines, row).map_err(|e| damaged("workbook", e))?;
        self.lines.push(b'\n');
        if self.lines.len() >= BLOCK_BYTES { self.end_block() } else { Ok(()) }
    }

    fn end_block(&mut self) -> Result<()> {
        let block = zstd::bulk::compress(&self.lines, 1).map_err(|e| damaged("workbook", e))?;
        self.totals.values += self.lines.len();
        self.totals.kept += block.len();
        limits::UNPACKED.check(self.totals.values)?;
        limits::DOCUMENT_PART.check(self.totals.kept)?;
        self.sheet.blocks.push((self.first_line, block.into()));
        self.first_line = self.sheet.rows;
        self.lines.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Sheet> {
        self.end_block()?;
        Ok(self.sheet)
    }
}
