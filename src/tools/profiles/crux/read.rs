//! The tool that reads a file.

use std::fmt::Write as _;

use serde_json::{Value, json};

use super::results::{self, JSON};
use crate::model::{FileInfo, Result};
use crate::tools::common::output::{Image, Output};
use crate::tools::common::reading::{self, Page, Reading};
use crate::tools::common::uri;
use crate::tools::spec::Call;

pub(super) async fn read(call: Call) -> Result<Output> {
    let path = call.path("path")?;
    let offset = call.arguments.integer("offset").unwrap_or(0);
    let max_bytes = call.arguments.count("maxInlineBytes").unwrap_or(call.large_page_bytes());
    let info = call.files.stat(&path, &call.context).await?;
    let reading = call.read(&info, offset, max_bytes).await?;
    call.saw(&info).await?;
    Ok(match reading {
        Reading::Text(page) => text(&info, page),
        Reading::Binary(image) => binary(&info, image, &call.settings.uri_base),
    })
}

fn text(info: &FileInfo, Page { mut text, range, total, .. }: Page) -> Output {
    let mut result = json!({
        "kind": "text",
        "path": info.path,
        "mimeType": results::text_type(info),
        "size": info.size,
        "version": info.version,
        "content": text,
    });
    let (start, end, size) = (range.start, range.end, total);
    if range != (0..size) {
        result["truncated"] = true.into();
        result["offset"] = start.into();
        let _ = write!(text, "\n[Bytes {start} to {end} of {size}. ");
        if end < size {
            result["nextOffset"] = end.into();
            let _ = write!(text, "The file goes on: read again with offset {end}.]");
        } else {
            text.push_str("The file ends here.]");
        }
    } else if info.mime_type.as_deref() == Some(JSON)
        && let Ok(value) = serde_json::from_str::<Value>(&text)
    {
        // Parsing sorts the keys and rounds the numbers, and some clients show a model only this.
        if serde_json::to_string(&value).is_ok_and(|parsed| parsed != text) {
            result["text"] = text.as_str().into();
        }
        result["kind"] = "json".into();
        result["content"] = value;
    }
    Output::new(text, result)
}

fn binary(info: &FileInfo, image: Option<Image>, base: &str) -> Output {
    let mut result = json!({
        "kind": "binary",
        "path": info.path,
        "mimeType": reading::binary_type(info, image.as_ref()),
        "uri": uri::of(base, &info.path),
        "size": info.size,
        "hash": info.hash,
        "version": info.version,
    });
    if let Some(why) = reading::why_not_shown(info, image.as_ref()) {
        result["note"] = why.into();
    }
    Output { image, ..Output::new(result.to_string(), result) }
}
