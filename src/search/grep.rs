//! One search: its options, its matcher for a file, and the page of results that it fills.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::PathGlob;
use super::filter::FilterBuilder;
use super::pattern::LinePattern;
use super::query::Query;
use super::scan::Scan;
use crate::model::{Result, limits};
use crate::text::{self, Charset};

/// What a grep searches, and how much it returns.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct GrepOptions {
    pub(crate) path: Option<String>,
    pub(crate) glob: Option<String>,
    pub(crate) literal: bool,
    pub(crate) ignore_case: bool,
    pub(crate) context: usize,
    pub(crate) limit: Option<usize>,
    pub(crate) max_line_chars: Option<usize>,
    pub(crate) files_only: bool,
    pub(crate) offset: usize,
    /// Only files after this path are searched, so that a later page reads no file again.
    pub(crate) after: Option<String>,
}

impl GrepOptions {
    /// A case-sensitive regex over the whole workspace, with no limit.
    pub fn new() -> Self {
        Self::default()
    }

    /// Searches only this file or directory.
    pub fn path(self, path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Searches only the files in the directory that match this glob, as with ripgrep's `-g`.
    pub fn glob(self, glob: impl Into<String>) -> Self {
        Self { glob: Some(glob.into()), ..self }
    }

    /// Takes the pattern as plain text.
    pub fn literal(self, literal: bool) -> Self {
        Self { literal, ..self }
    }

    /// Lets upper and lower case match each other.
    pub fn ignore_case(self, ignore_case: bool) -> Self {
        Self { ignore_case, ..self }
    }

    /// Returns this many lines before and after each match.
    pub fn context(self, lines: usize) -> Self {
        Self { context: lines, ..self }
    }

    /// Returns at most this many matching lines.
    pub fn limit(self, lines: usize) -> Self {
        Self { limit: Some(lines), ..self }
    }

    /// Cuts a longer line to this many characters around its first match.
    /// A longer context line keeps its start, followed by `…`.
    pub fn max_line_chars(self, chars: usize) -> Self {
        Self { max_line_chars: Some(chars), ..self }
    }

    /// Returns only the first matching line of each file.
    pub fn files_only(self, files_only: bool) -> Self {
        Self { files_only, ..self }
    }

    /// Leaves out this many matching lines at the start, to reach a later page.
    pub fn offset(self, lines: usize) -> Self {
        Self { offset: lines, ..self }
    }
}

/// The lines that a grep found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GrepResult {
    /// Sorted by path, then by line.
    pub matches: Vec<GrepMatch>,
    /// Whether more lines match than the limit let through.
    pub truncated: bool,
    /// The files that were passed over because they are damaged. They may hold more matches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub damaged: Vec<String>,
}

/// One matching line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GrepMatch {
    /// The file that holds it.
    pub path: String,
    /// Its number, from 1.
    pub line: u64,
    /// The line without its ending.
    pub text: String,
    /// Whether `text` is only a part of the line.
    pub clipped: bool,
    /// Where each of the first 1,000 occurrences starts in the whole line, in UTF-16 units from 1.
    pub columns: Vec<u64>,
    /// The lines before it, matching or not.
    pub before: Vec<String>,
    /// The lines after it, matching or not.
    pub after: Vec<String>,
}

impl GrepMatch {
    /// A whole line with no context. Set the other fields where they are known.
    pub fn new(path: impl Into<String>, line: u64, text: impl Into<String>) -> Self {
        let (clipped, columns, before, after) = Default::default();
        Self { path: path.into(), line, text: text.into(), clipped, columns, before, after }
    }
}

/// A search in progress. Search each file in path order, and [`add`](Self::add) its matches.
pub(crate) struct Grep {
    pattern: LinePattern,
    glob: Option<PathGlob>,
    /// `offset` counts down as matches are passed over.
    options: GrepOptions,
    result: GrepResult,
}

impl Grep {
    pub fn new(pattern: &str, options: &GrepOptions) -> Result<Self> {
        Ok(Self {
            pattern: LinePattern::new(pattern, options.literal, options.ignore_case)?,
            glob: options.glob.as_deref().map(|glob| PathGlob::new(glob, false)).transpose()?,
            options: options.clone(),
            result: GrepResult::default(),
        })
    }

    /// The filter for the files of a directory.
    pub fn glob(&self) -> Option<&PathGlob> {
        self.glob.as_ref()
    }

    pub(super) fn query(&self) -> &Query {
        &self.pattern.query
    }

    /// The matches in one file, as far as the page needs them. A binary file has none.
    pub fn search(&self, path: &str, content: &[u8]) -> Vec<GrepMatch> {
        self.search_whole(path, content, None)
    }

    /// [`Self::search`], which also shows the text to `builder`.
    pub(super) fn search_whole(
        &self,
        path: &str,
        content: &[u8],
        builder: Option<&mut FilterBuilder>,
    ) -> Vec<GrepMatch> {
        let Some(text) = text::decode(content) else { return binary(builder) };
        let mut scan = self.scan(path, builder);
        scan.push(&text, true);
        scan.matches
    }

    /// [`Self::search_whole`] for a file too large to hold. It is opened more than once: any of its bytes may
    /// decide its encoding, or that it is binary.
    pub(super) fn search_pieces<I: Iterator<Item = Result<Bytes>>>(
        &self,
        path: &str,
        open: impl Fn() -> Result<I>,
        builder: Option<&mut FilterBuilder>,
    ) -> Result<Vec<GrepMatch>> {
        let Some(charset) = Charset::of_pieces(&open)? else { return Ok(binary(builder)) };
        let (mut scan, mut stream, mut pending) =
            (self.scan(path, builder), charset.stream(), String::new());
        for piece in open()? {
            let unended = pending.len();
            stream.decode_onto(&mut pending, &piece?, false);
            let Some(newline) = pending[unended..].rfind('\n') else {
                limits::LINE.check(pending.len())?;
                continue;
            };
            scan.push(pending.drain(..=unended + newline).as_str(), false);
            if scan.is_done() {
                return Ok(scan.matches);
            }
        }
        stream.decode_onto(&mut pending, &[], true);
        scan.push(&pending, true);
        Ok(scan.matches)
    }

    fn scan<'a>(&'a self, path: &'a str, builder: Option<&'a mut FilterBuilder>) -> Scan<'a> {
        // One line past the limit shows that the result is cut.
        let wanted = self.room().saturating_add(self.options.offset).saturating_add(1);
        Scan::new(
            &self.pattern,
            &self.options,
            path,
            if self.options.files_only { 1 } else { wanted },
            builder,
        )
    }

    fn room(&self) -> usize {
        self.options.limit.unwrap_or(usize::MAX) - self.result.matches.len()
    }

    /// Takes the matches of the next file.
    pub fn add(&mut self, matches: Vec<GrepMatch>) {
        let (skipped, room) = (self.options.offset.min(matches.len()), self.room());
        self.options.offset -= skipped;
        self.result.truncated |= matches.len() - skipped > room;
        self.result.matches.extend(matches.into_iter().skip(skipped).take(room));
    }

    /// Notes files that could not be searched because they are damaged.
    pub fn add_damaged(&mut self, paths: impl IntoIterator<Item = String>) {
        self.result.damaged.extend(paths);
    }

    /// Whether later files would add nothing.
    pub fn is_done(&self) -> bool {
        self.result.truncated
    }

    pub fn finish(self) -> GrepResult {
        self.result
    }
}

fn binary(builder: Option<&mut FilterBuilder>) -> Vec<GrepMatch> {
    if let Some(builder) = builder {
        builder.mark_binary();
    }
    Vec::new()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_in_pieces_gives_what_the_whole_gives() {
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let words = ["k", "é", " ", "\n", "\n", "\r\n", "€x"];
            let text: String = (0..rng.usize(..60)).map(|_| words[rng.usize(..7)]).collect();
            let content: Vec<u8> = match rng.u8(..8) {
                0 => format!("{text}\0").into(),
                1 | 2 => {
                    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
                }
                _ => text.into(),
            };
            let options = GrepOptions::new().context(rng.usize(..4)).limit(rng.usize(..9));
            let pattern = ["k", "^$", r"\bk\b", r"\s$", ""][rng.usize(..5)];
            let grep = Grep::new(pattern, &options.max_line_chars(rng.usize(..6))).unwrap();
            let size = rng.usize(1..12);
            let open = || Ok(content.chunks(size).map(|piece| Ok(Bytes::copy_from_slice(piece))));
            assert_eq!(
                grep.search_pieces("/f", open, None),
                Ok(grep.search("/f", &content)),
                "seed {seed}"
            );
        }
    }
}
