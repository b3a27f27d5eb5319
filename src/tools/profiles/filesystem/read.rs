//! The tools that read files.

use std::fmt::Write as _;
use std::os::unix::fs::MetadataExt as _;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::json;

use super::answer;
use super::place::Place;
use crate::model::{Error, ErrorKind, FileInfo, Result, Timestamp, usual_mode};
use crate::text::one_line;
use crate::tools::common::output::{Image, NOTE_BYTES, Output, clipped};
use crate::tools::common::reading::{self, MAX_IMAGE_BYTES, Page, Reading};
use crate::tools::common::uri;
use crate::tools::spec::Call;

/// By extension, as in the original server. Clients take other types for plain bytes.
const MEDIA_TYPES: [(&str, &str); 11] = [
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("gif", "image/gif"),
    ("webp", "image/webp"),
    ("bmp", "image/bmp"),
    ("svg", "image/svg+xml"),
    ("mp3", "audio/mpeg"),
    ("wav", "audio/wav"),
    ("ogg", "audio/ogg"),
    ("flac", "audio/flac"),
];

pub(super) async fn text(call: Call) -> Result<Output> {
    let place = Place::of(&call, "path").await?;
    let [head, tail] = ["head", "tail"].map(|name| call.arguments.count(name).filter(|n| *n > 0));
    let (offset, room) =
        (call.arguments.integer("offset").unwrap_or(0), call.page_bytes() - NOTE_BYTES);
    let text = match (head, tail) {
        (Some(_), Some(_)) => {
            return Err(Error::invalid(
                "Cannot specify both head and tail parameters simultaneously",
            ));
        }
        (None, Some(_)) if offset > 0 => {
            return Err(Error::invalid("give tail or offset, not both"));
        }
        (None, Some(count)) => last_lines(&call, &place, count, room).await?,
        (Some(count), None) => {
            let page = page(&call, &place, offset, room).await?;
            let is_whole = page.range.end == page.total || page.text.matches('\n').count() >= count;
            let lines: Vec<_> = page.text.split_terminator('\n').take(count).collect();
            if is_whole { lines.join("\n") } else { noted(page) }
        }
        (None, None) => noted(page(&call, &place, offset, room).await?),
    };
    Ok(answer(text))
}

async fn page(call: &Call, place: &Place, offset: u64, room: usize) -> Result<Page> {
    let file = place.stat(call, "open").await?;
    let reading = call.read(&file, offset, room).await;
    let Reading::Text(page) = reading.map_err(|error| place.explain(error, "read"))? else {
        let what = reading::binary_type(&file, None);
        let message = format!("{} is a binary file: {} bytes, {what}", place.shown(), file.size);
        return Err(Error::new(ErrorKind::NotText, message).with_hint("use read_media_file"));
    };
    // Programs take the answer for the file's content, so UTF-8 comes without remarks on its form.
    if page.form.is_some_and(|form| form.is_utf8()) {
        call.notes.move_into(&mut json!({}));
    }
    call.saw(&file).await?;
    Ok(page)
}

/// The page's text, and how to go on if the file does.
fn noted(Page { mut text, range, total, .. }: Page) -> String {
    if range.end < total {
        let (start, end) = (range.start, range.end);
        let _ = write!(
            text,
            "\n[Bytes {start} to {end} of {total}. Go on with read_text_file and offset {end}.]"
        );
    }
    text
}

async fn last_lines(call: &Call, place: &Place, count: usize, room: usize) -> Result<String> {
    let mut last = page(call, place, 0, room).await?;
    if last.range.end < last.total {
        // A page starts at a whole character, which may lie a few bytes earlier.
        last = page(call, place, last.total.saturating_sub(room as u64), room + 4).await?;
    }
    let mut lines: Vec<_> = last.text.lines().rev().take(count.saturating_add(1)).collect();
    let is_cut = lines.len() <= count && last.range.start > 0;
    lines.truncate(count);
    lines.reverse();
    let note = format!(
        "[Cut to the bytes from {} on. Read earlier ones with offset.]\n",
        last.range.start
    );
    Ok(if is_cut { note } else { String::new() } + &lines.join("\n"))
}

pub(super) async fn several(mut call: Call) -> Result<Output> {
    let paths = call.arguments.take_texts("paths")?;
    if paths.is_empty() {
        return Err(Error::invalid("At least one file path must be provided"));
    }
    let (mut parts, mut room) = (Vec::new(), call.page_bytes() - NOTE_BYTES);
    for (index, path) in paths.iter().enumerate() {
        let shown = clipped(&one_line(path), NOTE_BYTES);
        let Some(left) = room.checked_sub(shown.len() + NOTE_BYTES).filter(|left| *left > 0) else {
            let count = paths.len() - index;
            parts.push(format!(
                "[The answer is full. Ask again for the last {count} of the paths.]"
            ));
            break;
        };
        let read = async { page(&call, &Place::at(&call, path, true).await?, 0, left).await };
        let part = match read.await {
            Ok(page) => format!("{shown}:\n{}\n", noted(page)),
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Err(error) => format!("{shown}: Error - {error}"),
        };
        room = room.saturating_sub(part.len() + 5);
        parts.push(part);
    }
    Ok(answer(parts.join("\n---\n")))
}

pub(super) async fn media(call: Call) -> Result<Output> {
    let place = Place::of(&call, "path").await?;
    let file = place.stat(&call, "open").await?;
    let data = call.files.read(&place.inner, MAX_IMAGE_BYTES, &call.context).await;
    let data = data.map_err(|error| place.explain(error, "read"))?;
    let extension = place.outer.name().rsplit_once('.').unwrap_or_default().1;
    let known = MEDIA_TYPES.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known));
    let mime_type = known.map_or("application/octet-stream", |(_, mime_type)| mime_type);
    let (encoded, image) =
        (BASE64_STANDARD.encode(&data), Image { mime_type: mime_type.into(), data });
    let kind = mime_type.split('/').next().unwrap_or_default();
    if kind == "image" && !reading::fits(&image) {
        let file = FileInfo { path: place.outer.as_str().to_owned(), ..file };
        return Err(Error::new(ErrorKind::LimitExceeded, reading::describe_binary(&file, None)));
    }
    call.saw(&file).await?;
    let block = if known.is_some() {
        json!({"type": kind, "data": encoded, "mimeType": mime_type})
    } else {
        let address = uri::of("file://", place.outer.as_str());
        json!({"type": "resource", "resource": {"uri": address, "mimeType": mime_type, "blob": encoded}})
    };
    let text = format!("{}: {} bytes, {mime_type}", place.shown(), file.size);
    let is_shown = MEDIA_TYPES[..5].iter().any(|(_, shown)| *shown == mime_type);
    Ok(Output {
        image: is_shown.then_some(image),
        ..Output::new(text, json!({"content": [block]}))
    })
}

pub(super) async fn info(call: Call) -> Result<Output> {
    let place = Place::of(&call, "path").await?;
    let (file, real) = (place.stat(&call, "stat").await?, place.metadata().await);
    let real = real.as_ref();
    let time = |real: Option<std::io::Result<std::time::SystemTime>>, saved: Timestamp| {
        real.and_then(Result::ok).map_or(saved, Timestamp::from)
    };
    let saved_mode = file.mode.unwrap_or(usual_mode(file.kind, file.executable));
    Ok(answer(format!(
        "size: {}\ncreated: {}\nmodified: {}\naccessed: {}\nisDirectory: {}\nisFile: {}\npermissions: {:03o}",
        real.map_or(file.size, |real| real.len()),
        time(real.map(|real| real.created()), file.created),
        time(real.map(|real| real.modified()), file.modified),
        time(real.map(|real| real.accessed()), file.modified),
        file.is_dir(),
        !file.is_dir(),
        real.map_or(saved_mode, |real| real.mode()) & 0o777,
    )))
}
