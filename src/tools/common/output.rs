use bytes::Bytes;
use serde_json::Value;

use crate::model::quoted;
use crate::text::EditSummary;

/// The bytes of one page of output, unless the call asks for another amount.
pub(in crate::tools) const PAGE_BYTES: usize = 64_000;
/// The page of the plain-text tools. Clients cut a result at 40,000 characters or 10,000 tokens.
pub(in crate::tools) const SMALL_PAGE_BYTES: usize = 24_000;
/// The part of a page that is kept for a heading and for the note on how to go on.
pub(in crate::tools) const NOTE_BYTES: usize = 300;
pub(in crate::tools) const ENDINGS_NOTE: &str =
    "[The text matched but for its line endings (CRLF or LF). The file keeps its own.]";
/// About as many as the bytes of a page can hold, so asking for more would be wasted.
pub(in crate::tools) const MAX_ITEMS: usize = 1500;

/// What a tool call gives back.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Output {
    /// The answer for the model. It is bounded, and says so when it was cut.
    pub text: String,
    /// The full result for the application: a JSON object.
    pub structured: Value,
    /// The file that was read, if it is an image that a model can look at.
    pub image: Option<Image>,
}

/// A PNG, JPEG, GIF or WebP image.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The type that the content shows, whatever the file's name.
    pub mime_type: String,
    /// The whole file.
    pub data: Bytes,
}

impl Output {
    /// A result without an image, for a [`Middleware`](crate::tools::Middleware) that answers by itself.
    pub fn new(text: impl Into<String>, structured: Value) -> Self {
        Self { text: text.into(), structured, image: None }
    }

    /// Adds that a search passed over the `damaged` files, if there are any.
    pub(crate) fn noting_damage(mut self, damaged: &[String]) -> Self {
        const NAMED: usize = 20;
        if !damaged.is_empty() {
            let named: Vec<_> = damaged.iter().take(NAMED).map(|path| quoted(path)).collect();
            let (count, named) = (damaged.len(), named.join(", "));
            self.text += &format!("\n[{count} damaged file(s) could not be searched: {named}]");
            self.structured["damaged"] = damaged.into();
        }
        self
    }

    /// Adds that a search passed over the `binary` files although they match, if there are any.
    pub(crate) fn noting_binary(mut self, binary: &[String]) -> Self {
        if let Some(note) = binary_note(binary) {
            self.text += &format!("\n[{note}]");
            self.structured["binaryNote"] = note.into();
        }
        self
    }

    /// Adds that an edit's match had other line endings than the text given, if it had.
    pub(crate) fn noting_endings(mut self, edit: &EditSummary) -> Self {
        if edit.tolerated_endings {
            self.text += &format!("\n{ENDINGS_NOTE}");
            self.structured["note"] = ENDINGS_NOTE.into();
        }
        self
    }
}

pub(in crate::tools) fn binary_note(binary: &[String]) -> Option<String> {
    const NAMED: usize = 5;
    let named: Vec<_> = binary.iter().take(NAMED).map(|path| quoted(path)).collect();
    let count = counted(binary.len(), "binary file");
    (!named.is_empty()).then(|| format!("Skipped {count} with a match: {}", named.join(", ")))
}

/// `1 line` or `2 lines`.
pub(in crate::tools) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first `chars` characters of `text`, and an ellipsis if it has more.
pub(in crate::tools) fn clipped(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// How many of `items` fit in a page: at least one, so that paging always moves on.
pub(in crate::tools) fn fitting(items: &[Value], page_bytes: usize) -> usize {
    let mut bytes = 0;
    let over = items.iter().position(|item| {
        bytes += item.to_string().len() + 1;
        bytes > page_bytes
    });
    over.map_or(items.len(), |count| count.max(1))
}
