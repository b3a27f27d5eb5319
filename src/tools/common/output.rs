use bytes::Bytes;
use serde_json::Value;

use crate::model::quoted;

/// The bytes of one page of output, unless the call asks for another amount.
pub(in crate::tools) const PAGE_BYTES: usize = 64_000;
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
}

/// How many of `items` fit in a page: at least one, so that paging always moves on.
pub(in crate::tools) fn fitting(items: &[Value]) -> usize {
    let mut bytes = 0;
    let over = items.iter().position(|item| {
        bytes += item.to_string().len() + 1;
        bytes > PAGE_BYTES
    });
    over.map_or(items.len(), |count| count.max(1))
}
