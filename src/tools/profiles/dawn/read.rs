//! The tool that reads a file: whole, by pages, or only where it matches.

use serde_json::{Value, json};

use crate::GrepOptions;
use crate::model::{Error, ErrorKind, FileInfo, FilePath, Result, quoted};
use crate::search::in_brackets;
use crate::tools::common::offload;
use crate::tools::common::output::Output;
use crate::tools::common::reading::{self, Page, Reading};
use crate::tools::spec::Call;
use crate::tools::spec::searching::{Search, located};

const WHOLE_BYTES: usize = 256 << 10;
const MAX_MATCHES: usize = 40;

pub(super) async fn read(call: Call) -> Result<Output> {
    let info = call.files.stat(&call.path("path")?, &call.context).await?;
    if info.is_dir() {
        return Err(Error::is_a_directory(quoted(&info.path)));
    }
    let (offset, limit) = (call.arguments.integer("offset"), call.arguments.count("limit"));
    let is_paged = offset.is_some() || limit.is_some();
    match call.arguments.optional_text("grep") {
        Some(_) if is_paged => {
            return Err(Error::invalid("grep searches the whole file; leave out offset and limit"));
        }
        Some(_) if call.encoding()?.is_some() => {
            return Err(Error::invalid("grep uses the detected encoding; leave out encoding"));
        }
        Some(pattern) => return grep(&call, &info, pattern).await,
        None if call.arguments.optional_text("cursor").is_some() => {
            return Err(Error::invalid("cursor goes with grep; for the next page, give offset"));
        }
        None => {}
    }
    let FileInfo { path, size, version, .. } = &info;
    let is_large = *size > WHOLE_BYTES as u64;
    let unpaged = call.settings.page_bytes.unwrap_or(WHOLE_BYTES);
    let most =
        limit.unwrap_or(if is_paged || is_large { call.large_page_bytes() } else { unpaged });
    let offset = offset.unwrap_or(0);
    let mut result = json!({"path": path, "size": size, "version": version});
    let output = match call.read(&info, offset, most.min(WHOLE_BYTES)).await? {
        Reading::Binary(image) => {
            let mime_type = reading::binary_type(&info, image.as_ref());
            let text = format!("[{} is a binary file: {size} bytes, {mime_type}]", quoted(path));
            result["mimeType"] = mime_type.into();
            reading::binary_output(&info, image, text, result)
        }
        // A document gives its first page, since its size says little about its text.
        Reading::Text(Page { form: Some(_), .. })
            if is_large && !is_paged && !is_tool_output(&call)? =>
        {
            let message = format!(
                "File too large: {size} bytes (max {WHOLE_BYTES}) at {path}\n\
                 Read a page with offset and limit, or search it with grep."
            );
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        Reading::Text(Page { mut text, range, total: size, .. }) => {
            result["content"] = text.as_str().into();
            if range.end < size {
                let (start, end) = (range.start, range.end);
                result["nextOffset"] = end.into();
                text += &format!("\n[Bytes {start} to {end} of {size}. Go on with offset {end}.]");
            }
            Output::new(text, result)
        }
    };
    call.saw(&info).await?;
    Ok(output)
}

fn is_tool_output(call: &Call) -> Result<bool> {
    let directory = FilePath::parse(&call.context.resolve(offload::DIRECTORY)?)?;
    Ok(FilePath::parse(&call.path("path")?)?.is_within(&directory))
}

async fn grep(call: &Call, file: &FileInfo, pattern: &str) -> Result<Output> {
    let start = call.arguments.optional_text("cursor").map(str::parse).transpose()?;
    let search = Search {
        call,
        pattern,
        matching: GrepOptions::new().naming_binary(),
        path: &file.path,
        glob: None,
    };
    let (mut found, skipped) =
        search.occurrences(start.unwrap_or_default(), MAX_MATCHES + 1).await?;
    let cursor = found.get(MAX_MATCHES).map(|next| next.position.to_string());
    found.truncate(MAX_MATCHES);
    // A long line shows a window for each match, and a short one shows once.
    found.dedup_by(|a, b| a.line == b.line && a.text == b.text);
    let lines: Vec<_> = (found.iter())
        .map(|at| {
            format!(
                "{}: {}{}{}",
                at.line,
                in_brackets(at.location.as_deref()),
                at.text,
                if at.clipped { " [clipped]" } else { "" }
            )
        })
        .collect();
    let matches: Vec<_> = found
        .iter()
        .map(|at| located(json!({"line": at.line, "text": at.text}), &at.location))
        .collect();
    let text = if lines.is_empty() { "[No matches.]".to_owned() } else { lines.join("\n") };
    Ok(with_cursor(text, json!({"path": file.path, "matches": matches}), cursor)
        .noting_binary(&skipped.binary))
}

/// The output, with a note on how to go on if there is a `cursor`.
pub(super) fn with_cursor(mut text: String, mut result: Value, cursor: Option<String>) -> Output {
    if let Some(cursor) = cursor {
        result["cursor"] = cursor.into();
        text += &format!("\n[More follow: repeat the call with cursor {}.]", result["cursor"]);
    }
    Output::new(text, result)
}
