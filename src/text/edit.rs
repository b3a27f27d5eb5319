//! Find and replace that changes the matched text and no other byte.

use std::borrow::Cow;

use super::occurrences::overlapping;
use super::splice::Substitution;
use super::{Charset, hint};
use crate::model::{Error, ErrorKind, Result, limits, quoted};

/// One replacement of exact text in a file.
///
/// LF and CRLF match each other, and the replacement takes the file's line endings and encoding.
/// An edit whose two texts differ only in their line endings is applied as typed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    find: String,
    replace: String,
    target: Target,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Target {
    Only,
    Nth(usize),
    All,
}

impl Edit {
    /// Replaces `find`, which must occur exactly once.
    pub fn new(find: impl Into<String>, replace: impl Into<String>) -> Self {
        Self { find: find.into(), replace: replace.into(), target: Target::Only }
    }

    /// Replaces only occurrence `n`, counting from 1. Occurrences that overlap each count.
    #[must_use]
    pub fn occurrence(self, n: usize) -> Self {
        Self { target: Target::Nth(n), ..self }
    }

    /// Replaces every occurrence, from left to right.
    #[must_use]
    pub fn all(self) -> Self {
        Self { target: Target::All, ..self }
    }

    fn apply(&self, content: &[u8], charset: Charset) -> Result<(Vec<u8>, usize)> {
        if self.find.is_empty() {
            return Err(Error::invalid(
                "the text to find is empty; give the text to replace, or write the whole file",
            ));
        }
        let text = charset.decode(content);
        let substitution = Substitution::new(&self.find, &self.replace);
        let (searched, needle) = (substitution.searched(&text), &*substitution.needle);
        let first = self.first_start(&searched, needle)?;
        let most = if self.target == Target::All { usize::MAX } else { 1 };
        let starts = || {
            let rest = &searched.as_bytes()[first..];
            memchr::memmem::find_iter(rest, needle).map(|start| first + start).take(most)
        };

        let mut size = 0;
        substitution.splice((content, &text, charset), starts(), |part| {
            size += part.len();
            limits::TEXT.check(size)
        })?;
        let build = |source, capacity| {
            let mut edited = Vec::with_capacity(capacity);
            let done = substitution.splice(source, starts(), |part| {
                edited.extend_from_slice(part);
                Ok(())
            });
            done.map(|()| edited)
        };
        let edited = build((content, &text, charset), size)?;

        // A malformed byte beside the edit could join the new bytes to form another character.
        if matches!(text, Cow::Owned(_))
            && charset.decode(&edited).as_bytes()
                != build((text.as_bytes(), &text, Charset::UTF8), size)?
        {
            return Err(Error::invalid(
                "the edit would change how the malformed bytes beside it read; \
                 include them in the text to replace, or write the whole file",
            ));
        }
        Ok((edited, starts().count()))
    }

    /// Where the first replacement goes.
    fn first_start(&self, text: &str, needle: &str) -> Result<usize> {
        let starts = || overlapping(text.as_bytes(), needle.as_bytes());
        let mut found = starts();
        let first = found.next().ok_or_else(|| hint::not_found(text, needle));
        match self.target {
            Target::Nth(0) => Err(Error::invalid("occurrences count from 1")),
            Target::Only if found.next().is_some() => Err(hint::ambiguous(text, needle, starts())),
            Target::Only | Target::All | Target::Nth(1) => first,
            Target::Nth(n) => first.and(found.nth(n - 2).ok_or_else(|| {
                let (needle, count) = (quoted(needle), starts().count());
                let message = format!("{needle} has no occurrence {n}; the file holds {count}");
                Error::new(ErrorKind::NoMatch, message)
            })),
        }
    }
}

/// Applies each edit to the result of the one before. Gives the content and the replacements made.
pub(crate) fn apply_edits(content: &[u8], edits: &[Edit]) -> Result<(Vec<u8>, usize)> {
    if edits.is_empty() {
        return Err(Error::invalid("the list of edits is empty; give at least one"));
    }
    limits::TEXT.check(content.len())?;
    let charset = Charset::of(content).ok_or_else(|| {
        Error::new(ErrorKind::NotText, "the file is binary and cannot be edited; write it whole")
    })?;
    let (mut content, mut replacements) = (Cow::Borrowed(content), 0);
    for (number, edit) in (1..).zip(edits) {
        let (edited, count) = edit.apply(&content, charset).map_err(|error| match edits.len() {
            1 => error,
            total => error.prefixed(&format!("edit {number} of {total}: ")),
        })?;
        content = edited.into();
        replacements += count;
    }
    Ok((content.into_owned(), replacements))
}
