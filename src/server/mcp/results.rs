//! A tool's output as an MCP result, in a form that reaches the model bounded and whole.
//!
//! The protocol means `structuredContent` for programs, but some clients show it to the model in
//! place of the content, and cut what they show.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};

use crate::model::Result;
use crate::tools::{Output, ResultShape};

/// Where the result of a tool that answers in plain text goes, for programs.
const RESULT_KEY: &str = "cairn/result";
/// What the names of those clients start with, in lower case.
const AGENT_CLIENTS: [&str; 4] = ["claude-code", "codex", "visual studio code", "code - oss"];
/// How much of each string stays in the result of a call whose output was offloaded.
const PREVIEW_BYTES: usize = 2000;
/// How many items of each of its lists.
const PREVIEW_ITEMS: usize = 10;

/// Whether the client called `name` is known to show the model `structuredContent`.
pub(super) fn is_agent_client(name: &str) -> bool {
    AGENT_CLIENTS.iter().any(|known| name.to_ascii_lowercase().starts_with(known))
}

/// `is_for_agent` leaves out `structuredContent`.
pub(super) fn translate(
    outcome: Result<Output>,
    shape: ResultShape,
    is_for_agent: bool,
) -> CallToolResult {
    let Output { text, mut structured, image } = match outcome {
        Ok(output) => output,
        Err(error) => {
            let mut result = CallToolResult::error(vec![ContentBlock::text(error.to_string())]);
            let fields = json!({"error": {"kind": error.kind(), "message": error.to_string()}});
            if shape == ResultShape::Fields && !is_for_agent {
                result.structured_content = Some(fields);
            } else {
                result.meta.get_or_insert_default().insert(RESULT_KEY.to_owned(), fields);
            }
            return result;
        }
    };
    let blocks = structured.get("content").filter(|_| shape == ResultShape::Content);
    let blocks = blocks.and_then(|blocks| serde_json::from_value(blocks.clone()).ok());
    let mut result = CallToolResult::success(blocks.unwrap_or_else(|| {
        let image = image
            .map(|image| ContentBlock::image(BASE64_STANDARD.encode(image.data), image.mime_type));
        [ContentBlock::text(text.clone())].into_iter().chain(image).collect()
    }));
    match shape {
        ResultShape::Text => {
            result.meta.get_or_insert_default().insert(RESULT_KEY.to_owned(), structured);
        }
        _ if is_for_agent => {}
        ResultShape::Content if structured["content"].is_array() => {
            result.structured_content = Some(json!({"content": structured["content"].take()}));
        }
        ResultShape::Content => result.structured_content = Some(json!({"content": text})),
        ResultShape::Fields => {
            if structured.get("offloadedTo").is_some() {
                shorten(&mut structured);
                structured["note"] = text.into();
            }
            result.structured_content = Some(structured);
        }
    }
    result
}

/// Cuts long strings and lists, and keeps every field and its type.
fn shorten(value: &mut Value) {
    match value {
        Value::String(text) if text.len() > PREVIEW_BYTES => {
            text.replace_range(text.floor_char_boundary(PREVIEW_BYTES).., "…");
        }
        Value::Array(items) => {
            items.truncate(PREVIEW_ITEMS);
            items.iter_mut().for_each(shorten);
        }
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        _ => {}
    }
}
