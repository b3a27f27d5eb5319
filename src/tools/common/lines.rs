//! Cuts one page of numbered rows from a text that arrives in pieces, holding only that page.

use std::fmt::Write as _;

use crate::text::{count_newlines, without_ending};

/// The most UTF-16 units in one row, unless the rows are [shaped](Rows::shaped).
const ROW_UNITS: usize = 10_000;

/// A row: its line, and which part of that line. Both count from 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::tools) struct RowPosition {
    pub line: u64,
    pub part: u64,
}

impl RowPosition {
    pub fn label(self) -> String {
        match self.part {
            0 => self.line.saturating_add(1).to_string(),
            part => format!("{}.{part}", self.line.saturating_add(1)),
        }
    }
}

#[derive(Debug, Default)]
pub(in crate::tools) struct Rows {
    pub page: String,
    /// The page's last row.
    pub last: Option<RowPosition>,
    /// The first row that the page has no room for.
    pub next: Option<RowPosition>,
    /// Whether anything but whitespace has come.
    pub has_content: bool,
    first: RowPosition,
    end_line: u64,
    page_bytes: usize,
    max_row_units: usize,
    number_width: usize,
    at: RowPosition,
    row: String,
    row_units: usize,
    /// A CR that ended the last piece, and may be half of a line ending.
    held_return: bool,
    line_is_open: bool,
}

impl Rows {
    pub fn new(first: RowPosition, most_lines: u64, page_bytes: usize) -> Self {
        let end_line = first.line.saturating_add(most_lines);
        Self { first, end_line, page_bytes, ..Self::default() }.shaped(ROW_UNITS, 6)
    }

    pub fn shaped(self, max_row_units: usize, number_width: usize) -> Self {
        Self { max_row_units, number_width, ..self }
    }

    /// How many lines have begun.
    pub fn lines(&self) -> u64 {
        self.at.line + u64::from(self.line_is_open)
    }

    pub fn push(&mut self, mut piece: String, is_last: bool) {
        if self.held_return {
            piece.insert(0, '\r');
        }
        self.held_return = !is_last && piece.ends_with('\r');
        let mut rest = &piece[..piece.len() - usize::from(self.held_return)];
        self.has_content = self.has_content || !rest.trim_start().is_empty();
        if !rest.is_empty() {
            self.line_is_open = !rest.ends_with('\n');
        }
        while self.next.is_none() && !rest.is_empty() {
            let line;
            (line, rest) = rest.split_at(rest.find('\n').map_or(rest.len(), |end| end + 1));
            if self.at.line >= self.first.line {
                self.extend_row(without_ending(line));
            }
            if line.ends_with('\n') {
                self.end_row();
                self.at = RowPosition { line: self.at.line + 1, part: 0 };
            }
        }
        self.at.line += count_newlines(rest.as_bytes()) as u64;
        if is_last && self.line_is_open {
            self.end_row();
        }
    }

    fn extend_row(&mut self, text: &str) {
        for c in text.chars() {
            if self.row_units + c.len_utf16() > self.max_row_units {
                self.end_row();
                self.at.part += 1;
            }
            if self.next.is_some() {
                return;
            }
            self.row.push(c);
            self.row_units += c.len_utf16();
        }
    }

    fn end_row(&mut self) {
        if self.at >= self.first && self.next.is_none() {
            let is_full = self.page.len() + self.row.len() > self.page_bytes;
            if self.at.line >= self.end_line || (is_full && self.last.is_some()) {
                self.next = Some(self.at);
            } else {
                let separator = if self.last.replace(self.at).is_some() { "\n" } else { "" };
                let (label, width) = (self.at.label(), self.number_width);
                let _ = write!(self.page, "{separator}{label:>width$}\t{}", self.row);
            }
        }
        self.row.clear();
        self.row_units = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_hold_every_line_once_wherever_the_pieces_are_cut() {
        let long = ["x".repeat(9_999), "€".repeat(15_000)];
        let parts = ["\n", "\r\n", "\r", "a", "😀", &long[0], &long[1]];
        for seed in 0..40 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let pieces: Vec<_> = (0..rng.usize(1..14)).map(|_| parts[rng.usize(..7)]).collect();
            let text = pieces.concat();
            let (mut lines, mut next) = (Vec::<String>::new(), Some(RowPosition::default()));
            while let Some(first) = next {
                let mut rows = Rows::new(first, rng.u64(1..5), 64_000);
                for (index, piece) in pieces.iter().enumerate() {
                    rows.push((*piece).to_owned(), index + 1 == pieces.len());
                }
                assert_eq!(rows.lines(), text.lines().count() as u64, "seed {seed}");
                for (label, row) in rows.page.split('\n').map(|row| row.split_once('\t').unwrap()) {
                    assert!(row.encode_utf16().count() <= ROW_UNITS, "seed {seed}");
                    if label.contains('.') {
                        lines.last_mut().unwrap().push_str(row)
                    } else {
                        lines.push(row.to_owned())
                    }
                }
                next = rows.next;
            }
            assert!(lines.iter().eq(text.lines()), "seed {seed}");
        }
    }
}
