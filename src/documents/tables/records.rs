//! The rows of a delimited text, as the `csv` crate parses them.

use std::collections::VecDeque;
use std::io::{self, Read};

use csv::StringRecord;
use serde_json::Value;

use super::header::Row;
use crate::documents::damaged;
use crate::model::{Error, Result, limits};

/// A sentinel row that is added after the text. If the parser never returns it, a quote was left
/// open.
const END: &[u8] = b"\n\0\n";

type WithEnd<R> = io::Chain<R, &'static [u8]>;

/// The rows of a text that are not empty.
pub(super) struct Rows<R> {
    reader: csv::Reader<io::Take<QuotesFirst<WithEnd<R>>>>,
    record: StringRecord,
    follows_gap: bool,
}

impl<R: Read> Rows<R> {
    /// With `is_spaced`, a quote may follow the spaces after a separator.
    pub fn new(text: R, separator: u8, is_spaced: bool) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true);
        let text = QuotesFirst::new(text.chain(END), is_spaced.then_some(separator));
        let reader = builder.from_reader(text.take(0));
        Self { reader, record: StringRecord::new(), follows_gap: false }
    }

    /// How many bytes it has passed.
    pub fn position(&self) -> u64 {
        self.reader.position().byte()
    }

    /// Moves to the next row. False at the end.
    pub fn advance(&mut self) -> Result<bool> {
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

    /// The row's first cell that is not blank.
    pub fn label(&self) -> &str {
        self.record.iter().map(str::trim).find(|cell| !cell.is_empty()).unwrap_or_default()
    }

    pub fn row(&self) -> Row {
        let cells = self.record.iter().map(Value::from).collect();
        Row { cells, follows_gap: self.follows_gap, ..Row::default() }
    }
}

/// Unwraps the source's own error from the I/O error that the CSV parser returned.
pub(super) fn cause(error: &io::Error) -> Error {
    let inner = error.get_ref().and_then(|inner| inner.downcast_ref::<Error>());
    inner.cloned().unwrap_or_else(|| Error::io("read the table", error))
}

/// Turns `, "a"` into `," a"`, since the parser takes a quote only at the very start of a cell.
/// Lengths stay the same, so positions still hold.
struct QuotesFirst<R> {
    text: R,
    /// `None` leaves the text as it is.
    separator: Option<u8>,
    place: Place,
    ready: VecDeque<u8>,
}

#[derive(Clone, Copy)]
enum Place {
    /// At the start of a cell, after this many spaces, which are held back.
    Start(u8),
    Plain,
    Quoted,
    AfterQuote,
}

impl<R> QuotesFirst<R> {
    fn new(text: R, separator: Option<u8>) -> Self {
        Self { text, separator, place: Place::Start(0), ready: VecDeque::new() }
    }

    fn push(&mut self, byte: u8, separator: u8) {
        let held = if let Place::Start(spaces) = self.place { spaces } else { 0 };
        self.place = match (self.place, byte) {
            (Place::Start(_), b' ') if held < u8::MAX => {
                self.place = Place::Start(held + 1);
                return;
            }
            (Place::Start(_) | Place::AfterQuote, b'"') => Place::Quoted,
            (Place::Quoted, b'"') => Place::AfterQuote,
            (Place::Quoted, _) => Place::Quoted,
            _ if [separator, b'\r', b'\n'].contains(&byte) => Place::Start(0),
            _ => Place::Plain,
        };
        let spaces = std::iter::repeat_n(b' ', held.into());
        if byte == b'"' {
            self.ready.extend([byte].into_iter().chain(spaces));
        } else {
            self.ready.extend(spaces.chain([byte]));
        }
    }
}

impl<R: Read> Read for QuotesFirst<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(separator) = self.separator else { return self.text.read(buffer) };
        while self.ready.is_empty() {
            let count = self.text.read(buffer)?;
            if count == 0 {
                break;
            }
            buffer[..count].iter().for_each(|byte| self.push(*byte, separator));
        }
        self.ready.read(buffer)
    }
}
