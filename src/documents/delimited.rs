//! CSV and its relatives with semicolons, tabs or bars.

use std::io::{self, Read};

use csv::StringRecord;
use serde_json::Value;

use super::cache::Weighed;
use super::header::{self, Row, SAMPLE_ROWS};
use super::table::{Heading, RowPage, RowRequest, no_rows};
use super::text::TextIndex;
use super::{Source, damaged};
use crate::model::{Error, Result, limits};

/// If two separators fit equally well, the later one wins, since it is rarer inside a value.
const SEPARATORS: [u8; 4] = *b"|,;\t";
const SAMPLE_BYTES: u64 = 256 << 10;
/// A row's position is noted about this often.
const MARK_BYTES: u64 = 64 << 10;
/// A sentinel row that is added after the text. If the parser never returns it, a quote was left
/// open.
const END: &[u8] = b"\n\0\n";

pub(super) struct Dialect {
    separator: u8,
    /// Where the rows start: past a `sep=` line.
    start: u64,
    title_rows: usize,
    padding: Padding,
    /// Whether most rows have the header's columns, and there are several.
    pub is_regular: bool,
}

impl Dialect {
    pub fn of(source: &dyn Source, index: &TextIndex) -> Result<Self> {
        let mut text = Vec::new();
        index.utf8(source, 0).take(SAMPLE_BYTES).read_to_end(&mut text).map_err(|e| cause(&e))?;
        let (separators, start) = match declared_separator(&text) {
            Some((separator, start)) => (vec![separator], start),
            None => (SEPARATORS.to_vec(), 0),
        };
        let candidates = separators.into_iter().map(|separator| {
            let mut rows = Rows::new(&text[start..], separator);
            // The sample may end inside a quoted value.
            let sample = std::iter::from_fn(|| rows.advance().ok()?.then(|| rows.row()));
            (separator, sample.take(SAMPLE_ROWS).collect::<Vec<_>>())
        });
        let fit = |(separator, sample): &(u8, Vec<Row>)| {
            let widths = sample.iter().map(|row| row.cells.len()).filter(|width| *width > 1);
            match header::commonest(&widths.collect::<Vec<_>>()) {
                (width, times) if times * 4 > sample.len() => (times, width, false),
                _ => (0, 0, *separator == b','),
            }
        };
        let (separator, sample) = candidates.max_by_key(fit).unwrap_or((b',', Vec::new()));
        let title_rows = header::title_rows(&sample);
        let is_regular = sample[title_rows..].split_first().is_some_and(|(header, rows)| {
            let alike = rows.iter().filter(|row| row.cells.len() == header.cells.len()).count();
            header.cells.len() > 1 && alike * 2 > rows.len()
        });
        let padding = Padding::of(&sample[title_rows..]);
        Ok(Self { separator, start: start as u64, title_rows, padding, is_regular })
    }
}

/// What a writer put around the cells of every row, and so is no part of them.
#[derive(Clone, Copy)]
struct Padding {
    /// A space follows each separator.
    is_spaced: bool,
    /// Each row ends in a separator, which seems to open one more column, with this number.
    empty_column: Option<usize>,
}

impl Padding {
    fn of(table: &[Row]) -> Self {
        let header = table.first().map_or(&[][..], |row| &row.cells);
        let last = header.len().saturating_sub(1);
        let is_empty =
            last > 0 && table.iter().all(|row| row.cells.get(last).is_none_or(header::is_blank));
        let named = header.get(1..header.len() - usize::from(is_empty)).unwrap_or_default();
        let has_space = |cell: &Value| cell.as_str().is_some_and(|text| text.starts_with(' '));
        Self {
            is_spaced: !named.is_empty() && named.iter().all(has_space),
            empty_column: is_empty.then_some(last),
        }
    }

    fn strip(self, mut cells: Vec<Value>) -> Vec<Value> {
        if self.empty_column == cells.len().checked_sub(1) {
            cells.pop_if(|cell| header::is_blank(cell));
        }
        for cell in cells.iter_mut().skip(1).filter(|_| self.is_spaced) {
            let text = cell.as_str().unwrap_or_default().trim_start_matches(' ');
            // Quotes count only at the very start of a cell, so the parser has left these.
            let quoted = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
            *cell =
                quoted.map_or_else(|| text.to_owned(), |text| text.replace("\"\"", "\"")).into();
        }
        cells
    }
}

/// The separator of a first line such as `sep=;`, and that line's length.
fn declared_separator(text: &[u8]) -> Option<(u8, usize)> {
    let end = memchr::memchr2(b'\r', b'\n', text)?;
    let line = &text[..end];
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    let (name, [separator, padding @ ..]) = line.split_at_checked(4)? else { return None };
    let is_declaration = name.eq_ignore_ascii_case(b"sep=")
        && separator.is_ascii()
        && padding.iter().all(|byte| byte == separator);
    is_declaration.then_some((*separator, end))
}

/// A table whose rows have been counted.
pub(super) struct Delimited {
    pub heading: Heading,
    separator: u8,
    padding: Padding,
    /// The numbers of some rows, and where each starts in the text as UTF-8.
    marks: Vec<(u64, u64)>,
}

impl Weighed for Delimited {
    fn weight(&self) -> usize {
        self.heading.weight() + self.marks.capacity() * size_of::<(u64, u64)>()
    }
}

impl Delimited {
    pub fn scan(source: &dyn Source, index: &TextIndex) -> Result<Self> {
        let Dialect { separator, start, title_rows, padding, .. } = Dialect::of(source, index)?;
        let mut rows = Rows::new(index.utf8(source, start), separator);
        let mut heading = Heading::default();
        while heading.columns.is_empty() {
            if !rows.advance()? {
                return Err(no_rows());
            }
            if heading.preamble.len() == title_rows {
                heading.columns = padding.strip(rows.row().cells);
            } else {
                heading.preamble.push(header::title(&rows.row()));
            }
        }
        let mut marks: Vec<(u64, u64)> = Vec::new();
        loop {
            let place = start + rows.reader.position().byte();
            if marks.last().is_none_or(|(_, marked)| place - marked >= MARK_BYTES) {
                marks.push((heading.rows, place));
            }
            if !rows.advance()? {
                return Ok(Self { heading, separator, padding, marks });
            }
            heading.rows += 1;
        }
    }

    pub fn page(
        &self,
        source: &dyn Source,
        index: &TextIndex,
        request: RowRequest,
    ) -> Result<RowPage> {
        let after = self.marks.partition_point(|(row, _)| *row <= request.offset);
        let (first, place) = self.marks.get(after.saturating_sub(1)).copied().unwrap_or_default();
        let mut rows = Rows::new(index.utf8(source, place), self.separator);
        for _ in first..request.offset.min(self.heading.rows) {
            rows.advance()?;
        }
        let next = || {
            rows.advance()
                .map(|found| found.then(|| self.padding.strip(rows.row().cells)))
                .transpose()
        };
        RowPage::fill(&self.heading, request, std::iter::from_fn(next))
    }
}

/// The rows of a text that are not empty.
struct Rows<R> {
    reader: csv::Reader<io::Take<io::Chain<R, &'static [u8]>>>,
    record: StringRecord,
    follows_gap: bool,
}

impl<R: Read> Rows<R> {
    fn new(text: R, separator: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true);
        let reader = builder.from_reader(text.chain(END).take(0));
        Self { reader, record: StringRecord::new(), follows_gap: false }
    }

    /// Moves to the next row. False at the end.
    fn advance(&mut self) -> Result<bool> {
        self.follows_gap = false;
        loop {
            let line = self.reader.position().line();
            self.reader.get_mut().set_limit(limits::ROW.most);
            let found = self.reader.read_record(&mut self.record);
            if self.reader.get_ref().limit() == 0 {
                let limit = limits::ROW.exceeded();
                let message = format!("{limit}; look for an unclosed quote near line {line}");
                return Err(Error::new(limit.kind(), message));
            }
            let found = found.map_err(|error| match error.kind() {
                csv::ErrorKind::Io(error) => cause(error),
                _ => damaged("table", error),
            })?;
            let text = self.record.as_slice();
            if !found || text == "\0" {
                return Ok(false);
            }
            let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64;
            let lines = self.reader.position().line() - line;
            if text.ends_with("\0\n") {
                let last = self.record.iter().next_back().unwrap_or_default();
                let line = line + lines - last.matches('\n').count() as u64;
                return Err(Error::invalid(format!(
                    "this is not valid CSV: the quote on line {line} is never closed"
                )));
            }
            let is_empty = text.trim().is_empty();
            self.follows_gap |= is_empty || lines > breaks + 1;
            if !is_empty {
                return Ok(true);
            }
        }
    }

    fn row(&self) -> Row {
        Row { cells: self.record.iter().map(Value::from).collect(), follows_gap: self.follows_gap }
    }
}

/// Unwraps the source's own error from the I/O error that the CSV parser returned.
fn cause(error: &io::Error) -> Error {
    let inner = error.get_ref().and_then(|inner| inner.downcast_ref::<Error>());
    inner.cloned().unwrap_or_else(|| Error::io("read the table", error))
}
