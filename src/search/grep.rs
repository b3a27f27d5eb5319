//! One search: its matcher for a file, and the page of results that it fills.

use bytes::Bytes;
use parking_lot::Mutex;

use super::PathGlob;
use super::filter::FilterBuilder;
use super::grep_options::{GrepMatch, GrepOptions, GrepResult};
use super::pattern::LinePattern;
use super::query::Query;
use super::scan::Scan;
use crate::model::{Result, limits};
use crate::text::{self, Charset};

/// A search in progress. Search each file in path order, and [`add`](Self::add) its matches.
pub(crate) struct Grep {
    pattern: LinePattern,
    glob: Option<PathGlob>,
    /// `offset` counts down as matches are passed over.
    options: GrepOptions,
    result: GrepResult,
    /// Filled by searches that run side by side.
    binary: Mutex<Vec<String>>,
}

impl Grep {
    pub fn new(pattern: &str, options: &GrepOptions) -> Result<Self> {
        Ok(Self {
            pattern: LinePattern::new(pattern, options.literal, options.ignore_case)?,
            glob: options.glob.as_deref().map(|glob| PathGlob::new(glob, false)).transpose()?,
            options: options.clone(),
            result: GrepResult::default(),
            binary: Mutex::default(),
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
        let Some(text) = text::decode(content) else {
            if self.options.names_binary && self.pattern.matches_bytes(content) {
                self.add_binary([path.to_owned()]);
            }
            return binary(builder);
        };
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

    /// Notes binary files that match.
    pub fn add_binary(&self, paths: impl IntoIterator<Item = String>) {
        self.binary.lock().extend(paths);
    }

    /// Whether later files would add nothing.
    pub fn is_done(&self) -> bool {
        self.result.truncated
    }

    pub fn finish(self) -> GrepResult {
        let mut binary = self.binary.into_inner();
        binary.sort_unstable();
        GrepResult { binary, ..self.result }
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
