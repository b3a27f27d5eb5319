//! The tool that reads a file.

use std::fmt::Write as _;

use serde_json::json;

use super::rows::{RowPosition, Rows};
use super::wording::{Answer, Failure};
use crate::model::{ErrorKind, FileInfo, quoted};
use crate::tools::common::output::{Image, Output};
use crate::tools::common::reading::{self, Page, Reading};
use crate::tools::spec::Call;

const DEFAULT_LINES: u64 = 2000;
/// A larger file is not read past the page only to count its lines.
const COUNTED_BYTES: u64 = 16 << 20;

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
    let mut rows = Rows::new(first, call.arguments.integer("limit").unwrap_or(DEFAULT_LINES));
    let mut offset = 0;
    loop {
        let piece = reading::read(&call.files, info, offset, usize::MAX, &call.context);
        let piece = piece.await.map_err(|error| Failure::of_file(error, &info.path))?;
        let Page { text, range } = match piece {
            Reading::Text(page) => page,
            Reading::Binary(image) => return Ok(binary(info, image)),
        };
        // Without snapshots, the file may have shrunk since its size was read.
        let is_last = range.end >= info.size || range.end <= offset;
        rows.push(text, is_last);
        if is_last || (rows.next.is_some() && info.size > COUNTED_BYTES) {
            return numbered(info, first, rows, is_last);
        }
        offset = range.end;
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
    Output { image, ..Output::new(text, result) }
}
