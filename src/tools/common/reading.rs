//! Reads one page of a file, at a cost that does not grow with the file.

use std::ops::Range;

use super::output::Image;
use crate::backend::{Context, FilesystemBackend};
use crate::model::{Error, FileInfo, Result, quoted};
use crate::text::Charset;

const MOST_PAGE_BYTES: usize = 1 << 20;
/// A file up to this size is judged, text or binary and in which encoding, by all its content.
/// A larger one is judged by its start and by the surroundings of the page.
const JUDGED_WHOLE: u64 = 1 << 20;
const SURROUNDINGS: u64 = 32 << 10;
/// In base64 this is 5 MB, the most that model APIs commonly take.
const MOST_IMAGE_BYTES: u64 = 3_750_000;

pub(in crate::tools) enum Reading {
    Text(Page),
    Binary(Option<Image>),
}

pub(in crate::tools) struct Page {
    pub text: String,
    /// The stored bytes that the text stands for.
    pub range: Range<u64>,
}

pub(in crate::tools) async fn read(
    files: &dyn FilesystemBackend,
    file: &FileInfo,
    offset: u64,
    max_bytes: usize,
    context: &Context,
) -> Result<Reading> {
    let FileInfo { path, size, .. } = file;
    if file.is_dir() {
        return Err(Error::is_a_directory(quoted(path)));
    }
    if offset > *size {
        let message = format!("the offset {offset} is past the end, at {size} bytes");
        return Err(Error::invalid(message).in_file(path));
    }
    let max_bytes = max_bytes.min(MOST_PAGE_BYTES);
    let around = match *size {
        ..=JUDGED_WHOLE => 0..*size,
        _ => offset.saturating_sub(SURROUNDINGS) & !1..offset + max_bytes as u64 + SURROUNDINGS,
    };
    let bytes = files.read_range(path, around.clone(), context).await?;
    let start = match around.start {
        0 => bytes.clone(),
        _ => files.read_range(path, 0..SURROUNDINGS, context).await?,
    };
    let charset = match *size {
        ..=JUDGED_WHOLE => Charset::of(&bytes),
        _ => charset_of_parts(&start, &bytes),
    };
    let Some(charset) = charset else {
        let Some(mime_type) = image_type(&start).filter(|_| *size <= MOST_IMAGE_BYTES) else {
            return Ok(Reading::Binary(None));
        };
        let data = files.read(path, MOST_IMAGE_BYTES, context).await?;
        return Ok(Reading::Binary(Some(Image { mime_type: mime_type.to_owned(), data })));
    };
    let page = charset.page(&bytes, (offset - around.start) as usize, max_bytes);
    let range = around.start + page.start as u64..around.start + page.end as u64;
    let text = match range.start {
        0 => charset.decode(&bytes[page]),
        _ => charset.decode_part(&bytes[page]),
    };
    Ok(Reading::Text(Page { text: text.into_owned(), range }))
}

/// The MIME type of a file whose content is binary.
pub(crate) fn binary_type<'a>(file: &'a FileInfo, image: Option<&'a Image>) -> &'a str {
    let named = file.content_type().filter(|named| !named.starts_with("text/"));
    image.map(|image| image.mime_type.as_str()).or(named).unwrap_or("application/octet-stream")
}

fn charset_of_parts(start: &[u8], middle: &[u8]) -> Option<Charset> {
    let by_start = Charset::of(start)?;
    if by_start.is_marked() {
        return Some(by_start);
    }
    Charset::of(&[without_cut_characters(start), without_cut_characters(middle)].concat())
}

/// Half of a UTF-8 character at either end would pass for a legacy encoding.
fn without_cut_characters(part: &[u8]) -> &[u8] {
    let continuations = part.iter().take(3).take_while(|byte| matches!(byte, 0x80..0xc0)).count();
    match str::from_utf8(&part[continuations..]) {
        Ok(text) => text.as_bytes(),
        Err(cut) if cut.error_len().is_none() => &part[continuations..][..cut.valid_up_to()],
        Err(_) => part,
    }
}

fn image_type(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
