//! Puts a replacement into stored bytes, in their encoding and with their line endings.

use std::borrow::Cow;
use std::ops::Range;

use super::offsets::{StoredOffsets, UnfoldedOffsets};
use super::{Charset, without_ending};
use crate::model::Result;

/// What an edit looks for and what it writes.
pub(super) struct Substitution<'a> {
    /// What to look for in [`Self::searched`].
    pub needle: Cow<'a, str>,
    find: &'a str,
    /// Whether the edit is about line endings themselves, so that they count as typed.
    exact_endings: bool,
    /// The part of the needle that changes. The stored bytes of the rest are left alone.
    changed: Range<usize>,
    inserted: String,
}

impl<'a> Substitution<'a> {
    pub fn new(find: &'a str, replace: &str) -> Self {
        let exact_endings =
            find.ends_with('\r') || (find != replace && fold(find) == fold(replace));
        let (needle, replace) = if find.contains("\r\n") && !exact_endings {
            (fold(find), fold(replace))
        } else {
            (find.into(), replace.into())
        };
        let prefix = shared_len(needle.chars(), replace.chars());
        let mut suffix =
            shared_len(needle[prefix..].chars().rev(), replace[prefix..].chars().rev());
        let (before_suffix, kept) = replace.split_at(replace.len() - suffix);
        if before_suffix.ends_with('\r') && kept.starts_with('\n') {
            suffix -= 1;
        }
        let inserted = replace[prefix..replace.len() - suffix].to_owned();
        Self { changed: prefix..needle.len() - suffix, needle, find, exact_endings, inserted }
    }

    /// The form of `text` in which to look for the needle.
    pub fn searched<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.exact_endings { text.into() } else { fold(text) }
    }

    /// Whether any of the matches at `starts` differs from the text to find in its line endings.
    pub fn tolerates_endings(&self, text: &str, mut starts: impl Iterator<Item = usize>) -> bool {
        if self.exact_endings || !self.find.contains('\n') {
            return false;
        }
        let mut offsets = UnfoldedOffsets::new(text);
        starts.any(|start| !text[offsets.offset(start)..].starts_with(self.find))
    }

    /// Where the matches at `starts`, which are offsets in [`Self::searched`], start in `content`.
    pub fn stored_starts<'t>(
        &self,
        (content, text, charset): (&'t [u8], &'t str, Charset),
        starts: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = usize> {
        let mut unfolded_offsets = UnfoldedOffsets::new(if self.exact_endings { "" } else { text });
        let mut stored_offsets = StoredOffsets::new(content, text, charset);
        starts.map(move |start| stored_offsets.offset(unfolded_offsets.offset(start)))
    }

    /// Hands `emit` the edited content in parts. `starts` are offsets in [`Self::searched`].
    pub fn splice(
        &self,
        (content, text, charset): (&[u8], &str, Charset),
        starts: impl Iterator<Item = usize>,
        mut emit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let (lf, crlf) = (charset.encode("\n")?, charset.encode("\r\n")?);
        let (inserted, line_ends) = self.encode_inserted(charset)?;
        let mut unfolded_offsets = UnfoldedOffsets::new(if self.exact_endings { "" } else { text });
        let mut stored_offsets = StoredOffsets::new(content, text, charset);
        let mut endings = Endings { text, next_newline: None, is_crlf: false };
        let mut copied = 0;
        for start in starts {
            let from = unfolded_offsets.offset(start + self.changed.start);
            let to = unfolded_offsets.offset(start + self.changed.end);
            emit(content.get(copied..stored_offsets.offset(from)).unwrap_or_default())?;
            copied = stored_offsets.offset(to);

            let mut replaced = text[from..to].split_inclusive('\n').filter(|l| l.ends_with('\n'));
            let (mut written, mut last_is_crlf) = (0, None);
            for &end in &line_ends {
                last_is_crlf = replaced.next().map(|line| line.ends_with("\r\n")).or(last_is_crlf);
                let is_crlf = last_is_crlf.unwrap_or_else(|| endings.is_crlf_at(to));
                emit(&inserted[written..end])?;
                emit(if is_crlf { &crlf } else { &lf })?;
                written = end;
            }
            emit(&inserted[written..])?;
        }
        emit(content.get(copied..).unwrap_or_default())
    }

    /// The inserted text without its plain LFs, and the offsets where the file's own ending goes.
    fn encode_inserted(&self, charset: Charset) -> Result<(Vec<u8>, Vec<usize>)> {
        let (mut bytes, mut line_ends) = (Vec::new(), Vec::new());
        for line in self.inserted.split_inclusive('\n') {
            let bare = without_ending(line);
            let adapts = !self.exact_endings && &line[bare.len()..] == "\n";
            bytes.extend_from_slice(&charset.encode(if adapts { bare } else { line })?);
            if adapts {
                line_ends.push(bytes.len());
            }
        }
        Ok((bytes, line_ends))
    }
}

/// Tells how the line at each of a rising series of offsets ends.
struct Endings<'a> {
    text: &'a str,
    next_newline: Option<usize>,
    is_crlf: bool,
}

impl Endings<'_> {
    /// A last line with no ending follows the line before it.
    fn is_crlf_at(&mut self, offset: usize) -> bool {
        if self.next_newline.is_none_or(|newline| newline < offset) {
            let next = self.text[offset..].find('\n').map(|distance| offset + distance);
            let nearest = next.or_else(|| self.text.rfind('\n'));
            self.is_crlf = nearest.is_some_and(|newline| self.text[..newline].ends_with('\r'));
            self.next_newline = Some(next.unwrap_or(usize::MAX));
        }
        self.is_crlf
    }
}

fn fold(text: &str) -> Cow<'_, str> {
    match memchr::memmem::find(text.as_bytes(), b"\r\n") {
        Some(_) => text.replace("\r\n", "\n").into(),
        None => text.into(),
    }
}

fn shared_len(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(shared, _)| shared.len_utf8()).sum()
}
