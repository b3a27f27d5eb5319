//! The text of a document, with the places that a reader can cite.

use std::ops::Range;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Source;
use super::cache::Weighed;
use crate::model::Result;

/// What every read and search sees of a PDF or Office file.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Extracted {
    pub text: String,
    marks: Vec<Mark>,
    /// The pages of a PDF, or the slides of a presentation.
    pub pages: Option<u64>,
    /// The pages that are pictures, whose words are not in `text`.
    pub scanned_pages: Vec<u64>,
    /// Whether some characters could not be identified.
    pub has_unknown_characters: bool,
    /// Whether all the text is marks and remarks of ours.
    pub is_scan: bool,
    #[serde(skip)]
    #[cfg(feature = "documents")]
    lines: u64,
}

/// A line such as `[Page 3]`, whose location is `page 3`.
#[derive(Serialize, Deserialize)]
struct Mark {
    line: u64,
    offset: usize,
    location: String,
}

impl Extracted {
    /// A text that has no pages.
    pub fn plain(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    /// The offset at which each page, slide or sheet starts.
    pub fn part_starts(&self) -> Vec<usize> {
        self.marks.iter().map(|mark| mark.offset).collect()
    }

    /// The page, slide or sheet that holds a line of the text.
    pub fn location(&self, line: u64) -> Option<&str> {
        let after = self.marks.partition_point(|mark| mark.line <= line);
        self.marks[..after].last().map(|mark| mark.location.as_str())
    }

    /// Whether a search of the text can miss words that a person would see.
    pub fn is_partial(&self) -> bool {
        !self.scanned_pages.is_empty() || self.has_unknown_characters
    }
}

#[cfg(feature = "documents")]
impl Extracted {
    /// Adds whole lines.
    pub(super) fn push(&mut self, lines: &str) -> Result<()> {
        crate::model::limits::DOCUMENT_TEXT.check(self.text.len() + lines.len())?;
        self.lines += crate::text::count_newlines(lines.as_bytes()) as u64 + 1;
        self.text.push_str(lines);
        self.text.push('\n');
        Ok(())
    }

    /// Adds lines with an empty one before them, unless they are blank.
    pub(super) fn push_block(&mut self, lines: &str) -> Result<()> {
        if lines.trim().is_empty() {
            return Ok(());
        }
        if !self.text.is_empty() {
            self.push("")?;
        }
        self.push(lines)
    }

    /// Starts a page, slide or sheet.
    pub(super) fn mark(&mut self, part: &str, name: impl std::fmt::Display) -> Result<()> {
        let name = name.to_string().replace(char::is_control, " ");
        let (mark, location) =
            (format!("[{part} {name}]"), format!("{} {name}", part.to_lowercase()));
        self.push_block(&mark)?;
        self.marks.push(Mark {
            line: self.lines,
            offset: self.text.len() - mark.len() - 1,
            location,
        });
        Ok(())
    }

    pub(super) fn finish(mut self) -> Self {
        self.text.truncate(self.text.trim_end().len());
        self.text.shrink_to_fit();
        self
    }
}

impl Weighed for Extracted {
    fn weight(&self) -> usize {
        self.text.len() + self.marks.len() * 64
    }
}

impl Source for Extracted {
    fn size(&self) -> u64 {
        self.text.len() as u64
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let end = range.end.min(self.size());
        let range = range.start.min(end) as usize..end as usize;
        Ok(Bytes::copy_from_slice(&self.text.as_bytes()[range]))
    }
}

/// One row of a Markdown table.
#[cfg(feature = "documents")]
pub(super) fn table_row(cells: impl IntoIterator<Item = String>) -> String {
    let cell = |text: String| {
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        format!(" {} |", lines.join("<br>").replace('|', "\\|"))
    };
    format!("|{}", cells.into_iter().map(cell).collect::<String>())
}

/// The line below a Markdown table's first row.
#[cfg(feature = "documents")]
pub(super) fn table_rule(columns: usize) -> String {
    format!("|{}", " --- |".repeat(columns))
}
