//! One search: its matcher for a file, and the page of results that it fills.

use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use parking_lot::Mutex;

use super::PathGlob;
use super::filter::FilterBuilder;
use super::grep_options::{GrepMatch, GrepOptions, GrepResult};
use super::index::Lookups;
use super::pattern::LinePattern;
use super::query::Query;
use super::scan::Scan;
use super::texts::document_text;
use crate::documents::{self, Source};
use crate::model::{Hash, Result, limits};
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
    unreadable: Mutex<Vec<String>>,
    documents_skipped: AtomicU64,
}

impl Grep {
    pub fn new(pattern: &str, options: &GrepOptions) -> Result<Self> {
        Ok(Self {
            pattern: LinePattern::new(pattern, options.literal, options.ignore_case)?,
            glob: options.glob.as_deref().map(|glob| PathGlob::new(glob, false)).transpose()?,
            options: options.clone(),
            result: GrepResult::default(),
            binary: Mutex::default(),
            unreadable: Mutex::default(),
            documents_skipped: AtomicU64::new(0),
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
    pub fn search(&self, path: &str, content: &Bytes) -> Result<Vec<GrepMatch>> {
        match documents::document_kind(content)? {
            Some(_) => self.search_document(path, &Lookups::unstored(), Hash::of(content), content),
            None => Ok(self.search_whole(path, content, None)),
        }
    }

    /// The matches in a PDF or Office file. If those were not asked for, it is only counted.
    pub(super) fn search_document(
        &self,
        path: &str,
        index: &Lookups,
        hash: Hash,
        content: &dyn Source,
    ) -> Result<Vec<GrepMatch>> {
        if !self.options.documents {
            self.add_unsearched(1, None);
            return Ok(Vec::new());
        }
        let found = document_text(index, hash, content)?;
        if found.as_ref().is_none_or(|found| found.is_partial()) {
            self.add_unsearched(0, Some(path.to_owned()));
        }
        let (found, mut scan) = (found.unwrap_or_default(), self.scan(path, None));
        scan.push(&found.text, true);
        for line in &mut scan.matches {
            line.location = found.location(line.line).map(str::to_owned);
        }
        Ok(scan.matches)
    }

    /// The matches in a file that is no document. It also shows the text to `builder`.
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

    /// Notes documents that were passed over, and those that could not all be read.
    pub fn add_unsearched(&self, skipped: u64, unreadable: impl IntoIterator<Item = String>) {
        self.documents_skipped.fetch_add(skipped, Ordering::Relaxed);
        self.unreadable.lock().extend(unreadable);
    }

    /// Whether later files would add nothing.
    pub fn is_done(&self) -> bool {
        self.result.truncated
    }

    pub fn finish(self) -> GrepResult {
        let mut binary = self.binary.into_inner();
        binary.sort_unstable();
        let mut unreadable = self.unreadable.into_inner();
        unreadable.sort_unstable();
        let documents_skipped = self.documents_skipped.into_inner();
        GrepResult { binary, unreadable, documents_skipped, ..self.result }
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
                Ok(grep.search_whole("/f", &content, None)),
                "seed {seed}"
            );
        }
    }
}
