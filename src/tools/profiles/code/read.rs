//! The tool that reads a file by lines.

use std::fmt::Write as _;

use serde_json::json;

use crate::model::{Error, FileInfo, Result};
use crate::tools::common::lines::{RowPosition, Rows};
use crate::tools::common::output::{NOTE_BYTES, Output};
use crate::tools::common::reading;
use crate::tools::spec::{Call, Lines};

/// A longer line comes in parts.
const ROW_UNITS: usize = 2000;

pub(super) async fn read(call: Call) -> Result<Output> {
    let info = call.files.stat(&call.path("path")?, &call.context).await?;
    let [line, limit] = ["line", "limit"].map(|name| call.arguments.integer(name));
    numbered(&call, &info, (line.unwrap_or(1), limit), 0, |line| format!("line {line}")).await
}

/// One page of `file`: up to `limit` lines from `line`, their numbers padded to `width`. `from`
/// words the arguments that start at a line.
pub(in crate::tools::profiles) async fn numbered(
    call: &Call,
    file: &FileInfo,
    (line, limit): (u64, Option<u64>),
    width: usize,
    from: fn(u64) -> String,
) -> Result<Output> {
    let part = call.arguments.integer("part").unwrap_or(0);
    let (first, page) = (RowPosition { line: line.saturating_sub(1), part }, call.page_bytes());
    let rows = Rows::new(first, limit.unwrap_or(u64::MAX), page - NOTE_BYTES);
    let mut result = json!({"path": file.path, "size": file.size, "version": file.version});
    let rows = rows.shaped(ROW_UNITS.min(page / 4), width);
    let (rows, total) = match call.read_lines(file, rows).await? {
        Lines::Text(rows, total) => (rows, total),
        Lines::Binary(image) => {
            call.saw(file).await?;
            let text = format!("[{}]", reading::describe_binary(file, image.as_ref()));
            return Ok(Output { image, ..Output::new(text, result) });
        }
    };
    result["lines"] = total.into();
    let mut text = rows.page;
    match (rows.last, rows.next, total) {
        (None, _, Some(0)) => text.push_str("[The file is empty.]"),
        (None, _, Some(total)) if first.line >= total => {
            let message = format!("line {line} is past the end; the last line is {total}");
            return Err(Error::invalid(message).in_file(&file.path));
        }
        (None, ..) => return Err(Error::invalid(format!("line {line} has no part {part}"))),
        (Some(last), Some(next), _) => {
            let total = total.map_or(format!("a file of {} bytes", file.size), |n| n.to_string());
            let (first, last, on) = (first.label(), last.label(), from(next.line + 1));
            let part =
                if next.part > 0 { format!(" and part {}", next.part) } else { String::new() };
            let _ = write!(text, "\n[Lines {first} to {last} of {total}. Go on with {on}{part}.]");
            result["next_line"] = (next.line + 1).into();
            result["next_part"] = next.part.into();
        }
        (Some(_), None, _) => {}
    }
    call.saw(file).await?;
    Ok(Output::new(text, result))
}
