//! Collects the matching lines of one file, block by block.

use std::ops::Range;

use super::filter::FilterBuilder;
use super::pattern::LinePattern;
use super::{GrepMatch, GrepOptions};
use crate::text::{count_newlines, without_ending};

/// Finding each further occurrence can cost a pass over the rest of the line.
pub(crate) const MAX_COLUMNS: usize = 1000;

pub(super) struct Scan<'a> {
    pattern: &'a LinePattern,
    options: &'a GrepOptions,
    path: &'a str,
    wanted: usize,
    builder: Option<&'a mut FilterBuilder>,
    next_line: u64,
    /// The last lines of earlier blocks, newest first.
    recent: Vec<String>,
    pub matches: Vec<GrepMatch>,
}

impl<'a> Scan<'a> {
    pub fn new(
        pattern: &'a LinePattern,
        options: &'a GrepOptions,
        path: &'a str,
        wanted: usize,
        builder: Option<&'a mut FilterBuilder>,
    ) -> Self {
        let (recent, matches) = Default::default();
        Self { pattern, options, path, wanted, builder, next_line: 1, recent, matches }
    }

    /// Whether more text would add nothing.
    pub fn is_done(&self) -> bool {
        self.matches.len() >= self.wanted
            && self.matches.last().is_none_or(|last| last.after.len() >= self.options.context)
    }

    /// Searches the next whole lines of the file.
    pub fn push(&mut self, block: &str, is_last: bool) {
        if let Some(builder) = &mut self.builder {
            builder.push(block.as_bytes(), is_last);
        }
        let GrepOptions { context, max_line_chars, .. } = *self.options;
        let shown = |line| context_line(line, max_line_chars);
        for found in self.matches.iter_mut().rev().take_while(|found| found.after.len() < context) {
            found.after.extend(block.lines().take(context - found.after.len()).map(shown));
        }
        let (mut from, mut counted) = (0, 0);
        while self.matches.len() < self.wanted
            && let Some(line) = self.pattern.next_line(block, from)
        {
            self.next_line += count_newlines(&block.as_bytes()[counted..line.start]) as u64;
            (counted, from) = (line.start, line.end);
            let mut found = self.describe(&block[line]);
            let earlier = block[..counted].lines().rev().map(shown);
            found.before = earlier.chain(self.recent.iter().cloned()).take(context).collect();
            found.before.reverse();
            found.after = block[from..].lines().take(context).map(shown).collect();
            self.matches.push(found);
        }
        if !is_last {
            self.next_line += count_newlines(&block.as_bytes()[counted..]) as u64;
            let latest = block.lines().rev().map(shown);
            self.recent = latest.chain(self.recent.drain(..)).take(context).collect();
        }
    }

    fn describe(&self, line: &str) -> GrepMatch {
        let mut occurrences = self.pattern.occurrences(line).take(MAX_COLUMNS).peekable();
        let first = occurrences.peek().cloned().unwrap_or_default();
        let (mut column, mut counted) = (1, 0);
        let columns = occurrences.map(|found| {
            column += line[counted..found.start].encode_utf16().count() as u64;
            counted = found.start;
            column
        });
        let whole = without_ending(line);
        let text = self.options.max_line_chars.map_or(whole, |most| around(whole, first, most));
        let mut found = GrepMatch::new(self.path, self.next_line, text);
        found.clipped = text.len() < whole.len();
        found.columns = columns.collect();
        found
    }
}

/// At most `most` characters of `line`, with `found` in the middle where it can be.
fn around(line: &str, found: Range<usize>, most: usize) -> &str {
    let (head, tail) = line.split_at(line.floor_char_boundary(found.start));
    let found_chars = tail[..tail.floor_char_boundary(found.len())].chars().take(most).count();
    let lead = ((most - found_chars) / 2).max(most - tail.chars().take(most).count());
    let start = head.char_indices().rev().take(lead).last().map_or(head.len(), |(at, _)| at);
    first_chars(&line[start..], most)
}

fn first_chars(text: &str, most: usize) -> &str {
    text.char_indices().nth(most).map_or(text, |(end, _)| &text[..end])
}

fn context_line(line: &str, most: Option<usize>) -> String {
    match most.map(|most| first_chars(line, most)) {
        Some(start) if start.len() < line.len() => format!("{start}…"),
        _ => line.to_owned(),
    }
}
