//! Pages of grep results with one item for each occurrence, however many share a line.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use super::Call;
use crate::model::{Error, Result, quoted};
use crate::search::MAX_COLUMNS;
use crate::{GrepMatch, GrepOptions, GrepResult};

/// The most characters shown of one line.
pub(in crate::tools) const LINE_CHARS: usize = 400;
/// How many of them come before the match, in a clipped line.
const LEAD_CHARS: usize = 100;

/// A place in a search's results: the matching lines before it, and the occurrences on its line.
#[derive(Debug, Clone, Copy, Default)]
pub(in crate::tools) struct Position {
    lines: usize,
    occurrences: usize,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.lines, self.occurrences)
    }
}

impl FromStr for Position {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let position = text.split_once(':').and_then(|(lines, occurrences)| {
            let lines = lines.parse::<u32>().ok()? as usize;
            Some(Self { lines, occurrences: occurrences.parse().ok()? })
        });
        position.ok_or_else(|| {
            let text = quoted(text);
            Error::invalid(format!("{text} is not a cursor that this tool gave; leave it out"))
        })
    }
}

pub(in crate::tools) struct Occurrence {
    pub position: Position,
    pub path: String,
    pub line: u64,
    pub location: Option<String>,
    pub column: u64,
    pub text: String,
    pub clipped: bool,
    /// Whether the search stopped counting this line's occurrences here.
    pub ends_crowded_line: bool,
}

pub(in crate::tools) struct Search<'a> {
    pub call: &'a Call,
    pub pattern: &'a str,
    /// How to match, without saying where.
    pub matching: GrepOptions,
    pub path: &'a str,
    pub glob: Option<&'a str>,
}

impl Search<'_> {
    /// Up to `most` occurrences from `start` on, and a result that names the files passed over.
    pub async fn occurrences(
        &self,
        start: Position,
        most: usize,
    ) -> Result<(Vec<Occurrence>, GrepResult)> {
        // Ask for one more line, since the last page may have shown all of the first.
        let options =
            self.in_scope().offset(start.lines).limit(most + 1).max_line_chars(LINE_CHARS);
        let mut result = self.call.grep(self.pattern, options).await?;
        let lines = std::mem::take(&mut result.matches);
        let mut found = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            if found.len() == most {
                break;
            }
            // The backend clips around a line's first match, which may hide the others.
            let whole = if line.clipped && line.columns.len() > 1 {
                self.whole_line(start, &lines[..index], line).await?
            } else {
                None
            };
            let mut windows = whole.as_deref().map(Windows::new);
            let passed = if index == 0 { start.occurrences } else { 0 };
            // If a backend reports no columns, the line counts as one occurrence.
            let columns = if line.columns.is_empty() { &[1] } else { &line.columns[..] };
            let columns = columns.iter().enumerate().skip(passed).take(most - found.len());
            found.extend(columns.map(|(occurrences, &column)| Occurrence {
                position: Position { lines: start.lines + index, occurrences },
                path: line.path.clone(),
                line: line.line,
                location: line.location.clone(),
                column,
                text: windows.as_mut().map_or_else(|| line.text.clone(), |w| w.around(column)),
                clipped: line.clipped,
                ends_crowded_line: occurrences + 1 == MAX_COLUMNS,
            }));
        }
        Ok((found, result))
    }

    fn in_scope(&self) -> GrepOptions {
        let options = self.matching.clone().path(self.path);
        match self.glob {
            Some(glob) => options.glob(glob),
            None => options,
        }
    }

    /// The unclipped text of `line`, which follows `earlier` on the page that begins at `start`.
    async fn whole_line(
        &self,
        start: Position,
        earlier: &[GrepMatch],
        line: &GrepMatch,
    ) -> Result<Option<String>> {
        let in_file = earlier.iter().rev().take_while(|other| other.path == line.path).count();
        let file_began_on_page = start.lines == 0 || in_file < earlier.len();
        let options = if file_began_on_page {
            self.matching.clone().path(line.path.as_str()).offset(in_file)
        } else {
            self.in_scope().offset(start.lines + in_file)
        };
        let mut result = self
            .call
            .files
            .grep(
                self.pattern,
                options.documents(self.call.settings.reads_documents).limit(1),
                &self.call.context,
            )
            .await?;
        Ok(result.matches.pop().map(|whole| whole.text))
    }
}

/// Cuts the text around each match from one long line. Columns must come in rising order.
struct Windows<'a> {
    line: &'a str,
    offset: usize,
    column: u64,
}

impl<'a> Windows<'a> {
    fn new(line: &'a str) -> Self {
        Self { line, offset: 0, column: 1 }
    }

    fn around(&mut self, column: u64) -> String {
        for c in self.line[self.offset..].chars() {
            if self.column >= column {
                break;
            }
            self.offset += c.len_utf8();
            self.column += c.len_utf16() as u64;
        }
        let lead = self.line[..self.offset].char_indices().rev().take(LEAD_CHARS).last();
        self.line[lead.map_or(0, |(start, _)| start)..].chars().take(LINE_CHARS).collect()
    }
}

/// A match as JSON, with its place in a document if it has one.
pub(in crate::tools) fn located(mut described: Value, location: &Option<String>) -> Value {
    if let Some(location) = location {
        described["location"] = location.as_str().into();
    }
    described
}
