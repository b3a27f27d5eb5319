//! Find and replace that changes the matched text and no other byte.

use std::borrow::Cow;

use encoding_rs::{BIG5, EUC_KR, GBK, SHIFT_JIS};

use super::occurrences::overlapping;
use super::patch::{self, PatchHunk};
use super::rows::Rows;
use super::splice::Substitution;
use super::{Charset, Hunk, diff, hint, row_edits};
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
    /// Asks for the summary's hunks, with this many lines of context.
    context: Option<usize>,
    encoding: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Target {
    Only,
    Nth(usize),
    All,
    /// As `Only`, or else the only lines that are the same but for their indentation.
    OnlyOrReindented,
    /// Nothing is replaced, and the new text goes after this line.
    AfterLine(usize),
    /// The hunks hold both texts.
    Hunks(Vec<PatchHunk>),
}

/// What a list of edits did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct EditSummary {
    pub replacements: usize,
    /// Whether a match had other line endings than the text that was given.
    pub tolerated_endings: bool,
    /// The changed lines, if the first edit [asked for them](Edit::with_hunks).
    pub hunks: Vec<Hunk>,
}

impl Edit {
    /// Replaces `find`, which must occur exactly once.
    pub fn new(find: impl Into<String>, replace: impl Into<String>) -> Self {
        Self {
            find: find.into(),
            replace: replace.into(),
            target: Target::Only,
            context: None,
            encoding: None,
        }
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

    /// Takes the file to be in this encoding, such as `shift_jis`, in place of the detected one.
    /// Edits that are applied together must agree on it.
    #[must_use]
    pub fn encoding(self, name: impl Into<String>) -> Self {
        Self { encoding: Some(name.into()), ..self }
    }

    /// [`encoding`](Self::encoding), if one is given.
    pub(crate) fn in_encoding(self, name: Option<&str>) -> Self {
        Self { encoding: name.map(str::to_owned), ..self }
    }

    pub(crate) fn or_reindented(self) -> Self {
        Self { target: Target::OnlyOrReindented, ..self }
    }

    /// Inserts the lines of `text` after the line `line`, where 0 is the top.
    pub(crate) fn after_line(line: usize, text: impl Into<String>) -> Self {
        Self { target: Target::AfterLine(line), ..Self::new("", text) }
    }

    pub(crate) fn of_patch(hunks: Vec<PatchHunk>) -> Self {
        Self { target: Target::Hunks(hunks), ..Self::new("", "") }
    }

    /// Makes the summary hold the changed lines, with `context` others around them.
    pub(crate) fn with_hunks(self, context: usize) -> Self {
        Self { context: Some(context), ..self }
    }

    fn apply(
        &self,
        content: &[u8],
        charset: Charset,
        summary: &mut EditSummary,
    ) -> Result<Vec<u8>> {
        if matches!(self.target, Target::Only | Target::Nth(_) | Target::All) {
            return self.substitute(content, charset, summary);
        }
        let text = charset.decode(content);
        let rows = Rows::new(&text)?;
        let replacements = match &self.target {
            Target::AfterLine(line) => vec![row_edits::insertion(&rows, *line, &self.replace)?],
            Target::Hunks(hunks) => patch::locate(&rows, &text, hunks)?,
            _ => match self.substitute(content, charset, summary) {
                Err(miss) if miss.kind() == ErrorKind::NoMatch => {
                    vec![row_edits::reindented(&rows, &self.find, &self.replace)?.ok_or(miss)?]
                }
                outcome => return outcome,
            },
        };
        summary.replacements += replacements.len();
        summary.tolerated_endings |= replacements.iter().any(|new| rows.has_crlf_in(&new.rows));
        rows.replace(content, charset, &replacements)
    }

    fn substitute(
        &self,
        content: &[u8],
        charset: Charset,
        summary: &mut EditSummary,
    ) -> Result<Vec<u8>> {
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

        if self.encoding.is_none() && charset.is_legacy() && needle.as_bytes()[0].is_ascii() {
            check_whole_characters(content, charset, || {
                substitution.stored_starts((content, &text, charset), starts())
            })?;
        }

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
        summary.replacements += starts().count();
        summary.tolerated_endings |= substitution.tolerates_endings(&text, starts());
        Ok(edited)
    }

    /// Where the first replacement goes.
    fn first_start(&self, text: &str, needle: &str) -> Result<usize> {
        let starts = || overlapping(text.as_bytes(), needle.as_bytes());
        let mut found = starts();
        let first = found.next().ok_or_else(|| hint::not_found(text, needle));
        match self.target {
            Target::Nth(0) => Err(Error::invalid("occurrences count from 1")),
            Target::Only | Target::OnlyOrReindented if found.next().is_some() => {
                Err(hint::ambiguous(text, needle, starts()))
            }
            Target::Nth(n @ 2..) => first.and(found.nth(n - 2).ok_or_else(|| {
                let (needle, count) = (quoted(needle), starts().count());
                let message = format!("{needle} has no occurrence {n}; the file holds {count}");
                Error::new(ErrorKind::NoMatch, message)
            })),
            _ => first,
        }
    }
}

/// Refuses a match that starts at the second byte of a character, if the file is in another
/// encoding that fits it too. A short file gives detection little to go on.
fn check_whole_characters<I: Iterator<Item = usize>>(
    content: &[u8],
    guessed: Charset,
    starts: impl Fn() -> I,
) -> Result<()> {
    let follows_high_byte = |start: usize| start > 0 && !content[start - 1].is_ascii();
    if !starts().any(follows_high_byte) {
        return Ok(());
    }
    for rival in [SHIFT_JIS, GBK, BIG5, EUC_KR] {
        let fits =
            |bytes| rival.decode_without_bom_handling_and_without_replacement(bytes).is_some();
        let mut from = 0;
        let mut pieces = starts().map(|start| &content[std::mem::replace(&mut from, start)..start]);
        if fits(content) && !pieces.all(fits) {
            let (guessed, rival) = (guessed.encoding.name(), rival.name());
            let message = format!(
                "the file may be {guessed} or {rival}, and in {rival} a match starts inside a character"
            );
            return Err(Error::new(ErrorKind::AmbiguousMatch, message).with_hint(
                "give the file's encoding, or include the character before in the text to find",
            ));
        }
    }
    Ok(())
}

/// Applies each edit to the result of the one before. Gives the content and what was done.
pub(crate) fn apply_edits(content: &[u8], edits: &[Edit]) -> Result<(Vec<u8>, EditSummary)> {
    if edits.is_empty() {
        return Err(Error::invalid("the list of edits is empty; give at least one"));
    }
    limits::TEXT.check(content.len())?;
    if edits.iter().any(|edit| edit.encoding != edits[0].encoding) {
        return Err(Error::invalid("the edits name different encodings; give each the same one"));
    }
    let encoding = edits[0].encoding.as_deref().map(str::parse).transpose()?;
    let charset = Charset::stated_or_detected(encoding, content).ok_or_else(|| {
        Error::new(ErrorKind::NotText, "the file is binary and cannot be edited; write it whole")
    })?;
    let (mut edited, mut summary) = (Cow::Borrowed(content), EditSummary::default());
    for (number, edit) in (1..).zip(edits) {
        let applied = edit.apply(&edited, charset, &mut summary);
        edited = Cow::Owned(applied.map_err(|error| match edits.len() {
            1 => error,
            total => error.prefixed(&format!("edit {number} of {total}: ")),
        })?);
    }
    if let Some(context) = edits[0].context {
        let (old, new) = (charset.decode(content), charset.decode(&edited));
        let hunks = diff::compare(old.as_bytes(), new.as_bytes(), context).unwrap_or_default();
        summary.hunks = hunks.iter().map(diff::RawHunk::to_hunk).collect();
    }
    Ok((edited.into_owned(), summary))
}
