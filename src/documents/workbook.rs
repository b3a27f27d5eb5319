//! The values in an XLSX workbook, read cell by cell.

use std::io::{Read, Seek};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, Xlsx};
use serde_json::Value;

use super::header::{self, Row, SAMPLE_ROWS, is_blank};
use super::table::Sheet;
use super::{Source, damaged};
use crate::model::{Result, limits};

const BLOCK_BYTES: usize = 64 << 10;

pub(super) fn sheets(file: impl Read + Seek, source: &dyn Source) -> Result<Vec<Sheet>> {
    let broken = |cause| damaged("workbook", cause);
    let mut workbook = Xlsx::new(file).map_err(broken)?;
    let listed = workbook.sheets_metadata().iter().filter(|s| s.typ == SheetType::WorkSheet);
    let names: Vec<_> = listed.map(|sheet| sheet.name.clone()).collect();
    limits::ARCHIVE_ENTRIES.check(names.len())?;
    let (mut sheets, mut totals) = (Vec::new(), Totals::default());
    for name in names {
        let mut cells = workbook.worksheet_cells_reader(&name).map_err(broken)?;
        let mut builder = Builder::new(&mut totals);
        let mut row = Row { cells: Vec::new(), follows_gap: false };
        let (mut number, mut row_bytes) = (0, 0);
        while let Some(cell) = cells.next_cell().map_err(broken)? {
            let ((cell_row, column), value) = (cell.get_position(), value(cell.get_value()));
            if is_blank(&value) {
                continue;
            }
            if cell_row != number {
                source.check_cancelled()?;
                let follows_gap = cell_row.saturating_sub(number) > 1;
                builder
                    .push(std::mem::replace(&mut row, Row { cells: Vec::new(), follows_gap }))?;
                (number, row_bytes) = (cell_row, 0);
            }
            let column = column as usize;
            limits::COLUMNS.check(column.saturating_add(1))?;
            row_bytes += value.as_str().map_or(1, str::len);
            limits::ROW.check(row_bytes)?;
            row.cells.resize(row.cells.len().max(column + 1), Value::Null);
            row.cells[column] = value;
        }
        builder.push(row)?;
        sheets.push(builder.finish(name)?);
    }
    Ok(sheets)
}

fn value(cell: &DataRef<'_>) -> Value {
    match cell {
        DataRef::Empty => Value::Null,
        DataRef::Int(number) => (*number).into(),
        DataRef::Float(number) => whole_if_possible(*number),
        DataRef::Bool(flag) => (*flag).into(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.as_str().into()
        }
        DataRef::DateTime(date) => date_value(date),
        DataRef::Error(error) => error.to_string().into(),
    }
}

fn whole_if_possible(number: f64) -> Value {
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    if number.fract() == 0.0 && number.abs() <= EXACT {
        (number as i64).into()
    } else {
        number.into()
    }
}

/// A date as JavaScript writes it in JSON. A time of day or a duration has no date to give.
fn date_value(date: &ExcelDateTime) -> Value {
    const YEAR_10000: f64 = 2_958_466.0;
    let days = date.as_f64();
    if !(0.0..YEAR_10000).contains(&days) {
        return whole_if_possible(days);
    }
    if date.is_duration() || days < 1.0 {
        let seconds = (days * 86_400.0).round() as u64;
        return format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
            .into();
    }
    let (year, month, day, hour, minute, second, milli) = date.to_ymd_hms_milli();
    format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}Z").into()
}

/// Bytes in all sheets so far. Shared strings and empty cells can make this far exceed the XML.
#[derive(Default)]
struct Totals {
    values: usize,
    kept: usize,
}

struct Builder<'a> {
    sheet: Sheet,
    totals: &'a mut Totals,
    /// The first rows, until the header is known.
    sample: Option<Vec<Row>>,
    lines: Vec<u8>,
    first_line: u64,
}

impl<'a> Builder<'a> {
    fn new(totals: &'a mut Totals) -> Self {
        let sheet = Sheet::default();
        Self { sheet, totals, sample: Some(Vec::new()), lines: Vec::new(), first_line: 0 }
    }

    fn push(&mut self, row: Row) -> Result<()> {
        match &mut self.sample {
            _ if row.cells.is_empty() => Ok(()),
            Some(sample) => {
                sample.push(row);
                if sample.len() == SAMPLE_ROWS { self.find_header() } else { Ok(()) }
            }
            None => {
                self.sheet.margin = self.sheet.margin.min(margin(&row.cells));
                self.sheet.heading.rows += 1;
                self.lines.extend(Value::from(row.cells).to_string().as_bytes());
                self.lines.push(b'\n');
                if self.lines.len() >= BLOCK_BYTES { self.end_block() } else { Ok(()) }
            }
        }
    }

    fn find_header(&mut self) -> Result<()> {
        let Some(sample) = self.sample.take() else { return Ok(()) };
        let title_rows = header::title_rows(&sample);
        let mut rows = sample.into_iter();
        let heading = &mut self.sheet.heading;
        heading.preamble = rows.by_ref().take(title_rows).map(|row| header::title(&row)).collect();
        heading.columns = rows.next().map(|row| row.cells).unwrap_or_default();
        self.sheet.margin = margin(&heading.columns);
        self.totals.kept += heading.weight();
        rows.try_for_each(|row| self.push(row))
    }

    fn end_block(&mut self) -> Result<()> {
        let block = zstd::bulk::compress(&self.lines, 1).map_err(|e| damaged("workbook", e))?;
        self.totals.values += self.lines.len();
        self.totals.kept += block.len();
        limits::UNPACKED.check(self.totals.values)?;
        limits::DOCUMENT_PART.check(self.totals.kept)?;
        self.sheet.blocks.push((self.first_line, block.into()));
        self.first_line = self.sheet.heading.rows;
        self.lines.clear();
        Ok(())
    }

    fn finish(mut self, name: String) -> Result<Sheet> {
        self.find_header()?;
        self.end_block()?;
        self.sheet.heading.columns.drain(..self.sheet.margin);
        self.sheet.heading.name = Some(name);
        Ok(self.sheet)
    }
}

fn margin(cells: &[Value]) -> usize {
    cells.iter().take_while(|cell| cell.is_null()).count()
}
