//! A text as rows: finding runs of them, and replacing some while the others keep their bytes.
//!
//! The rows are what lies between line endings, so a text that ends with one has an empty last row.

use std::cell::OnceCell;
use std::ops::Range;

use memchr::memmem;

use super::offsets::StoredOffsets;
use super::{Charset, without_ending};
use crate::model::{Result, limits};

/// How much of a row's whitespace counts when it is compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    Exact,
    TrimmedEnd,
    Trimmed,
}

impl Likeness {
    fn of(self, row: &str) -> &str {
        match self {
            Self::Exact => row,
            Self::TrimmedEnd => row.trim_end(),
            Self::Trimmed => row.trim(),
        }
    }
}

/// Rows that take the place of others.
pub(super) struct Replacement {
    pub rows: Range<usize>,
    pub inserted: Vec<String>,
}

pub(super) struct Rows<'a> {
    text: &'a str,
    starts: Vec<usize>,
    /// For each likeness, built on first use.
    views: [OnceCell<View>; 3],
}

/// Rows with an LF before and after each, so that a run of them is found by one substring search.
struct View {
    text: String,
    /// The offset of the LF before each row, and of the last LF.
    starts: Vec<usize>,
}

impl View {
    fn of<'r>(rows: impl Iterator<Item = &'r str>, likeness: Likeness) -> Self {
        let (mut text, mut starts) = (String::from("\n"), vec![0]);
        for row in rows {
            text.push_str(likeness.of(row));
            starts.push(text.len());
            text.push('\n');
        }
        Self { text, starts }
    }
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        limits::ROWS.check(super::count_newlines(text.as_bytes()))?;
        let later = memchr::memchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1);
        Ok(Self { text, starts: [0].into_iter().chain(later).collect(), views: Default::default() })
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// The number of rows without an empty last one.
    pub fn lines(&self) -> usize {
        self.count() - usize::from(self.row(self.count() - 1).is_empty())
    }

    pub fn row(&self, index: usize) -> &'a str {
        without_ending(self.with_ending(index))
    }

    pub fn has_crlf_in(&self, rows: &Range<usize>) -> bool {
        rows.clone().any(|index| self.with_ending(index).ends_with("\r\n"))
    }

    fn with_ending(&self, index: usize) -> &'a str {
        &self.text
            [self.starts[index]..self.starts.get(index + 1).copied().unwrap_or(self.text.len())]
    }

    /// Where the first run that is like `wanted` starts, among the rows `within`.
    pub fn find(
        &self,
        wanted: &[impl AsRef<str>],
        likeness: Likeness,
        within: Range<usize>,
    ) -> Option<usize> {
        let view = self.views[likeness as usize]
            .get_or_init(|| View::of((0..self.count()).map(|index| self.row(index)), likeness));
        let needle = View::of(wanted.iter().map(AsRef::as_ref), likeness).text;
        let (from, to) = (*view.starts.get(within.start)?, *view.starts.get(within.end)?);
        let found = memmem::find(view.text.as_bytes().get(from..=to)?, needle.as_bytes())?;
        view.starts.binary_search(&(from + found)).ok()
    }

    /// `content`, which these rows were decoded from, after `replacements`. Those are in order and
    /// do not overlap. A new row ends as the one that it replaces, or else as the text's rows do.
    pub fn replace(
        &self,
        content: &[u8],
        charset: Charset,
        replacements: &[Replacement],
    ) -> Result<Vec<u8>> {
        let usual = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let ending_of = |index: usize| {
            Some(&self.with_ending(index)[self.row(index).len()..]).filter(|end| !end.is_empty())
        };
        let mut offsets = StoredOffsets::new(content, self.text, charset);
        let mut edited = content[..charset.bom_len].to_vec();
        // A row's ending is written only once another row follows.
        let (mut ending, mut next) = ("", 0);
        let end = Replacement { rows: self.count()..self.count(), inserted: Vec::new() };
        for Replacement { rows, inserted } in replacements.iter().chain([&end]) {
            if next < rows.start {
                let last = rows.start - 1;
                let from = offsets.offset(self.starts[next]);
                let to = offsets.offset(self.starts[last] + self.row(last).len());
                edited.extend_from_slice(&charset.encode(ending)?);
                edited.extend_from_slice(content.get(from..to).unwrap_or_default());
                ending = ending_of(last).unwrap_or(usual);
            }
            let mut replaced = rows.clone();
            for row in inserted {
                edited.extend_from_slice(&charset.encode(ending)?);
                edited.extend_from_slice(&charset.encode(row)?);
                ending = replaced.next().and_then(ending_of).unwrap_or(usual);
            }
            next = rows.end;
        }
        limits::TEXT.check(edited.len())?;
        Ok(edited)
    }
}
