//! CSV and its relatives with semicolons, tabs or bars.

use super::dialect::{Dialect, Padding};
use super::header::{self, Row};
use super::page::{Heading, RowPage, RowRequest, TableOptions, lettered, no_rows};
use super::records::Rows;
use crate::documents::Source;
use crate::documents::cache::Weighed;
use crate::documents::text::TextIndex;
use crate::model::{Error, Result};

/// A row's position is noted about this often.
const MARK_BYTES: u64 = 64 << 10;

/// A table whose rows have been counted.
pub(in crate::documents) struct Delimited {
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
    pub fn scan(source: &dyn Source, index: &TextIndex, options: &TableOptions) -> Result<Self> {
        let dialect = Dialect::of(source, index, options)?;
        let Dialect { separator, start, padding, header, ref sample, .. } = dialect;
        if let Some(markup) = dialect.markup {
            let message = format!("this file is {markup}, whatever its name says, not a table");
            return Err(Error::invalid(message)
                .with_hint("read it as text, or ask for it to be saved as XLSX or CSV"));
        }
        let mut heading = Heading { separator: Some(separator), ..Heading::default() };
        heading.notes.extend(dialect.rival.map(|rival| {
            let rival = char::from(rival);
            format!(
                "The separator {rival:?} fits too. Give it as separator if the columns look wrong."
            )
        }));
        let mut rows = Rows::new(index.utf8(source, start), separator, padding.is_spaced);
        for _ in 0..header.map_or(0, |header| header + 1) {
            if !rows.advance()? {
                return Err(no_rows());
            }
        }
        if let Some(header) = header {
            heading.header_row = sample.get(header).map_or(1, |row| row.number);
            heading.preamble = header::preamble(&sample[..header]);
            heading.columns = padding.strip(rows.row().cells);
            if header::continues_header(sample.get(header + 1..).unwrap_or_default()) {
                let note = "The first row has words above numbers, so it may hold units or the \
                            rest of the header rather than data.";
                heading.notes.push(note.to_owned());
            }
        } else {
            let width = sample.iter().map(|row| padding.strip(row.cells.clone()).len()).max();
            heading.columns = lettered(0..width.unwrap_or(0));
        }
        let mut marks: Vec<(u64, u64)> = Vec::new();
        let mut doubt: Option<&str> = None;
        loop {
            let place = start + rows.position();
            if marks.last().is_none_or(|(_, marked)| place - marked >= MARK_BYTES) {
                marks.push((heading.rows, place));
            }
            if !rows.advance()? {
                heading.notes.extend(doubt.map(str::to_owned));
                return Ok(Self { heading, separator, padding, marks });
            }
            heading.rows += 1;
            doubt = header::last_row_doubt(rows.label());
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
        let mut rows = Rows::new(index.utf8(source, place), self.separator, self.padding.is_spaced);
        for _ in first..request.offset.min(self.heading.rows) {
            rows.advance()?;
        }
        let next = || {
            rows.advance()
                .map(|found| {
                    found.then(|| Row {
                        cells: self.padding.strip(rows.row().cells),
                        ..Row::default()
                    })
                })
                .transpose()
        };
        RowPage::fill(&self.heading, request, std::iter::from_fn(next))
    }
}
