//! The tool that reads a file.

use std::fmt::Write as _;

use serde_json::json;

use super::wording::{Answer, Failure};
use crate::model::{ErrorKind, FileInfo, quoted};
use crate::tools::common::lines::{RowPosition, Rows};
use crate::tools::common::output::{Image, Output};
use crate::tools::common::reading;
use crate::tools::spec::{Call, Lines};

const DEFAULT_LINES: u64 = 2000;

pub(super) async fn read(call: Call) -> Answer {
    let path = call.path("file_path")?;
    let info = call.files.stat(&path, &call.context).await;
    let info = info.map_err(|error| Failure::of_file(error, &path))?;
    let output = content(&call, &info).await?;
    call.saw(&info).await?;
    Ok(output)
}

async fn content(call: &Call, info: &FileInfo) -> Answer {
    let [line, part] = ["offset", "part"].map(|name| call.arguments.integer(name).unwrap_or(0));
    let first = RowPosition { line, part };
    let limit = call.arguments.integer("limit").unwrap_or(DEFAULT_LINES);
    let lines = call.read_lines(info, Rows::new(first, limit, call.large_page_bytes())).await;
    match lines.map_err(|error| Failure::of_file(error, &info.path))? {
        Lines::Text(rows, total) => numbered(info, first, rows, total.is_some()),
        Lines::Binary(image) => Ok(binary(info, image)),
    }
}

fn numbered(info: &FileInfo, first: RowPosition, rows: Rows, saw_all: bool) -> Answer {
    let mut result = json!({"path": info.path, "size": info.size, "version": info.version});
    let lines = rows.lines();
    if saw_all {
        result["total_lines"] = lines.into();
        if !rows.has_content {
            return Ok(Output::new("System reminder: File exists but has empty contents", result));
        }
    }
    let Some(last) = rows.last else {
        let text = match first {
            RowPosition { line, .. } if line >= lines => {
                format!("Error: Line offset {line} exceeds file length ({lines} lines)")
            }
            RowPosition { line, part } => format!("Error: Line {} has no part {part}", line + 1),
        };
        return Err(Failure::new(ErrorKind::InvalidInput, text));
    };
    let mut text = rows.page;
    result["content"] = text.as_str().into();
    if let Some(RowPosition { line, part }) = rows.next {
        let total =
            if saw_all { lines.to_string() } else { format!("a file of {} bytes", info.size) };
        let _ = write!(text, "\n[Lines {} to {} of {total}. ", first.label(), last.label());
        let _ = write!(text, "The file goes on: read again with offset {line}");
        result["next_offset"] = line.into();
        if part > 0 {
            let _ = write!(text, " and part {part}");
            result["next_part"] = part.into();
        }
        text.push_str(".]");
    }
    Ok(Output::new(text, result))
}

fn binary(info: &FileInfo, image: Option<Image>) -> Output {
    let FileInfo { path, size, hash, .. } = info;
    let mime_type = reading::binary_type(info, image.as_ref());
    let mut text =
        format!("System reminder: {} is a binary file: {size} bytes, {mime_type}", quoted(path));
    if let Some(hash) = hash {
        let _ = write!(text, ", hash {hash}");
    }
    let result = json!({"path": path, "size": size, "mime_type": mime_type, "hash": hash});
    reading::binary_output(info, image, text, result)
}
