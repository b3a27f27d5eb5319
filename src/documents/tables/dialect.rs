//! Finds a delimited text's separator and header from its first rows.

use std::io::Read;

use serde_json::Value;

use super::header::{self, Row};
use super::page::TableOptions;
use super::records::{Rows, cause};
use crate::documents::Source;
use crate::documents::text::TextIndex;
use crate::model::Result;

/// From the commonest inside a value to the rarest.
const SEPARATORS: [u8; 4] = *b"|,;\t";
const SAMPLE_BYTES: u64 = 256 << 10;

pub(in crate::documents) struct Dialect {
    pub(super) separator: u8,
    /// Another separator that fits as well.
    pub(super) rival: Option<u8>,
    /// Where the rows start: past a `sep=` line.
    pub(super) start: u64,
    pub(super) sample: Vec<Row>,
    /// The header's index in the sample.
    pub(super) header: Option<usize>,
    pub(super) padding: Padding,
    /// The language of a text that is markup, which some programs export under the name of a table.
    pub(super) markup: Option<&'static str>,
}

impl Dialect {
    pub fn of(source: &dyn Source, index: &TextIndex, options: &TableOptions) -> Result<Self> {
        let mut text = Vec::new();
        index.utf8(source, 0).take(SAMPLE_BYTES).read_to_end(&mut text).map_err(|e| cause(&e))?;
        let (declared, start) = declared_separator(&text).unzip();
        let (start, most) = (start.unwrap_or(0), header::sample_rows(options.header_row));
        let sample = |separator, is_spaced| sample(&text, start, separator, is_spaced, most);
        let (separator, rival) = match options.separator.or(declared) {
            Some(separator) => (separator, None),
            None => likeliest(&text, |separator| sample(separator, true)),
        };
        let read = |is_spaced| -> Result<_> {
            let sample = sample(separator, is_spaced);
            let header = header::header_index(&sample, options.header_row)?;
            Ok((Padding::of(&sample[header.unwrap_or(0)..]), header, sample))
        };
        let spaced = read(true)?;
        let (padding, header, sample) = if spaced.0.is_spaced { spaced } else { read(false)? };
        let markup = markup(&text).filter(|_| options.separator.is_none());
        Ok(Self { separator, rival, start: start as u64, sample, header, padding, markup })
    }

    /// Whether most rows have the header's columns, and there are several.
    pub fn is_regular(&self) -> bool {
        let table = self.sample[self.header.unwrap_or(0)..].split_first();
        table.filter(|_| self.markup.is_none()).is_some_and(|(header, rows)| {
            let alike = rows.iter().filter(|row| row.cells.len() == header.cells.len()).count();
            header.cells.len() > 1 && alike * 2 > rows.len()
        })
    }
}

/// The first rows from `start` on, with the numbers of their lines.
fn sample(text: &[u8], start: usize, separator: u8, is_spaced: bool, most: usize) -> Vec<Row> {
    let ends_line = |text: &[u8], at: usize| {
        text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'))
    };
    let breaks = |text: &[u8]| (0..text.len()).filter(|at| ends_line(text, *at)).count() as u64;
    let mut rows = Rows::new(&text[start..], separator, is_spaced);
    let (mut counted, mut last_line) = (0, 1);
    let next = || {
        // The sample may end inside a quoted value.
        rows.advance().ok().filter(|found| *found)?;
        let passed = &text[..text.len().min(start + rows.position() as usize)];
        let end = passed.iter().rposition(|byte| !b"\r\n".contains(byte))?;
        last_line += breaks(text.get(counted..end)?);
        counted = end;
        let row = rows.row();
        let inside = row.cells.iter().filter_map(Value::as_str).map(|c| breaks(c.as_bytes()));
        Some(Row { number: last_line.saturating_sub(inside.sum()), ..row })
    };
    std::iter::from_fn(next).take(most).collect()
}

/// The separator that gives the most rows of one width, and another that does as well.
fn likeliest(text: &[u8], sample: impl Fn(u8) -> Vec<Row>) -> (u8, Option<u8>) {
    let fits = SEPARATORS.map(|separator| {
        let sample = sample(separator);
        let widths = sample.iter().map(|row| row.cells.len()).filter(|width| *width > 1);
        let (_, times) = header::commonest(&widths.collect::<Vec<_>>());
        (separator, if times * 4 > sample.len() { times } else { 0 })
    });
    let best = fits.iter().map(|(_, times)| *times).max().filter(|times| *times > 0);
    let equals: Vec<_> = fits.iter().filter(|fit| Some(fit.1) == best).map(|fit| fit.0).collect();
    let [.., _, rarest] = equals[..] else {
        return (equals.first().copied().unwrap_or(b','), None);
    };
    // The sniffer also weighs how much the cells look like values.
    let sniffed = csv_nose::Sniffer::new().sniff_bytes(text).map(|found| found.dialect.delimiter);
    let chosen = sniffed.ok().filter(|sniffed| equals.contains(sniffed)).unwrap_or(rarest);
    (chosen, equals.into_iter().rfind(|other| *other != chosen))
}

fn markup(text: &[u8]) -> Option<&'static str> {
    let start = text.trim_ascii_start();
    let starts = |tag: &str| {
        start.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()))
    };
    let html = ["<!doctype html", "<html", "<head", "<meta", "<style", "<body", "<div", "<table"];
    let is_html = html.into_iter().any(starts) || starts("MIME-Version:");
    is_html.then_some("HTML").or(starts("<?xml").then_some("XML"))
}

/// What a writer put around the cells of every row, and so is no part of them.
#[derive(Clone, Copy)]
pub(super) struct Padding {
    /// A space follows each separator.
    pub is_spaced: bool,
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

    pub fn strip(self, mut cells: Vec<Value>) -> Vec<Value> {
        if self.empty_column == cells.len().checked_sub(1) {
            cells.pop_if(|cell| header::is_blank(cell));
        }
        for cell in cells.iter_mut().skip(1).filter(|_| self.is_spaced) {
            *cell = cell.as_str().unwrap_or_default().trim_start_matches(' ').into();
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
