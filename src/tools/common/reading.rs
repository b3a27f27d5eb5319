//! Reads one page of a file, and encodes text that is to be appended to one.
//!
//! Any byte of a file can decide its encoding. Plain ASCII does not depend on that, so it costs the
//! same in a file of any size. For other text the whole file is read once, and the result is cached.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use quick_cache::sync::Cache;

use super::arguments::{Kind, Parameter};
use super::output::{Image, Output};
use super::source::with_source;
use crate::backend::{Context, FilesystemBackend};
use crate::model::{Error, ErrorKind, FileInfo, Hash, Result, quoted};
use crate::text::{Charset, Encoding, TextForm, is_plain_ascii};

/// The encodings of large files, by their content's hash.
static CHARSETS: LazyLock<Cache<Hash, Option<Charset>>> = LazyLock::new(|| Cache::new(1024));

pub(in crate::tools) const ENCODING: Parameter =
    Parameter::optional("encoding", Kind::Text, "Such as windows-1252. Default: detected.");

pub(in crate::tools) const MAX_PAGE_BYTES: usize = 1 << 20;
/// A file up to this size is fetched whole, whichever page is wanted.
const SMALL_FILE_BYTES: u64 = 1 << 20;
/// Enough to hold a byte order mark, an image's signature, or the character at a page's edge.
const MARGIN_BYTES: u64 = 16;
/// In base64 this is 5 MB, the most that model APIs commonly take.
pub(in crate::tools) const MAX_IMAGE_BYTES: u64 = 3_750_000;
/// Model APIs refuse a whole request for an image that is wider or higher.
const MAX_IMAGE_PIXELS: usize = 8000;

pub(in crate::tools) enum Reading {
    Text(Page),
    Binary(Option<Image>),
}

pub(in crate::tools) struct Page {
    pub text: String,
    /// The stored bytes that the text stands for.
    pub range: Range<u64>,
    /// The end of the last page's range.
    pub total: u64,
    /// `None` for the text of a document.
    pub form: Option<TextForm>,
}

pub(in crate::tools) async fn read(
    files: &Arc<dyn FilesystemBackend>,
    file: &FileInfo,
    offset: u64,
    max_bytes: usize,
    encoding: Option<Encoding>,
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
    let max_bytes = max_bytes.min(MAX_PAGE_BYTES);
    let around = match *size {
        ..=SMALL_FILE_BYTES => 0..*size,
        _ => offset.saturating_sub(MARGIN_BYTES) & !1..offset + max_bytes as u64 + MARGIN_BYTES,
    };
    let bytes = files.read_range(path, around.clone(), context).await?;
    let start = match around.start {
        0 => bytes.clone(),
        _ => files.read_range(path, 0..MARGIN_BYTES, context).await?,
    };
    let charset = match (encoding, *size) {
        (Some(encoding), _) => Some(Charset::chosen(encoding, &start)),
        (_, ..=SMALL_FILE_BYTES) => Charset::of(&bytes),
        _ if is_plain_ascii(&start) && is_plain_ascii(&bytes) => Some(Charset::UTF8),
        _ => charset_of(files, file, context).await?,
    };
    let Some(charset) = charset else {
        let Some(mime_type) = image_type(&start).filter(|_| *size <= MAX_IMAGE_BYTES) else {
            return Ok(Reading::Binary(None));
        };
        let data = files.read(path, MAX_IMAGE_BYTES, context).await?;
        return Ok(Reading::Binary(
            Some(Image { mime_type: mime_type.to_owned(), data }).filter(fits),
        ));
    };
    let page = charset.page(&bytes, (offset - around.start) as usize, max_bytes);
    let range = around.start + page.start as u64..around.start + page.end as u64;
    let text = match range.start {
        0 => charset.decode(&bytes[page]),
        _ => charset.decode_part(&bytes[page]),
    };
    let form = Some(TextForm::of(charset, &text));
    Ok(Reading::Text(Page { text: text.into_owned(), range, total: *size, form }))
}

/// Whether a model can take `image`, as far as its header shows.
pub(in crate::tools) fn fits(image: &Image) -> bool {
    !imagesize::blob_size(&image.data)
        .is_ok_and(|size| size.width.max(size.height) > MAX_IMAGE_PIXELS)
}

/// Why a binary file comes without its picture, if it is named or typed as one.
pub(in crate::tools) fn why_not_shown(file: &FileInfo, image: Option<&Image>) -> Option<String> {
    (image.is_none() && binary_type(file, None).starts_with("image/")).then(|| {
        format!(
            "It is not shown: a model takes PNG, JPEG, GIF and WebP images of up to \
             {MAX_IMAGE_BYTES} bytes and {MAX_IMAGE_PIXELS} pixels a side."
        )
    })
}

/// The output for a binary file, which says so if an image is too large to come with it.
pub(in crate::tools) fn binary_output(
    file: &FileInfo,
    image: Option<Image>,
    mut text: String,
    mut result: serde_json::Value,
) -> Output {
    if let Some(why) = why_not_shown(file, image.as_ref()) {
        text += &format!("\n[{why}]");
        result["note"] = why.into();
    }
    Output { image, ..Output::new(text, result) }
}

/// Sentences on a binary file: its size, type and hash.
pub(in crate::tools) fn describe_binary(file: &FileInfo, image: Option<&Image>) -> String {
    let (path, size, mime_type) = (quoted(&file.path), file.size, binary_type(file, image));
    let hash = file.hash.map(|hash| format!(", hash {hash}")).unwrap_or_default();
    let why = why_not_shown(file, image).map(|why| format!(" {why}")).unwrap_or_default();
    format!("{path} is a binary file: {size} bytes, {mime_type}{hash}.{why}")
}

/// The MIME type of a file whose content is binary.
pub(crate) fn binary_type<'a>(file: &'a FileInfo, image: Option<&'a Image>) -> &'a str {
    let named = file.content_type().filter(|named| !named.starts_with("text/"));
    image.map(|image| image.mime_type.as_str()).or(named).unwrap_or("application/octet-stream")
}

/// `text` in the encoding of the file `path`, or in UTF-8 if that is missing or binary.
pub(in crate::tools) async fn encode_for(
    files: &Arc<dyn FilesystemBackend>,
    path: &str,
    text: &str,
    context: &Context,
) -> Result<Vec<u8>> {
    let start = match files.read_range(path, 0..MARGIN_BYTES, context).await {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(text.into()),
        start => start?,
    };
    // Only UTF-16, which its byte order mark names, stores ASCII in another way.
    if text.is_ascii() && !Charset::of(&start).is_some_and(Charset::is_utf16) {
        return Ok(text.into());
    }
    let charset = charset_of(files, &files.stat(path, context).await?, context).await?;
    let encoded = charset.unwrap_or(Charset::UTF8).encode(text);
    Ok(encoded.map_err(|error| error.in_file(path))?.into_owned())
}

/// `None` for a binary file.
async fn charset_of(
    files: &Arc<dyn FilesystemBackend>,
    file: &FileInfo,
    context: &Context,
) -> Result<Option<Charset>> {
    let FileInfo { path, size, modified, hash, .. } = file;
    // A real directory has no hashes.
    let key = hash.unwrap_or_else(|| Hash::of(format!("{path} {size} {modified:?}").as_bytes()));
    if let Some(known) = CHARSETS.get(&key) {
        return Ok(known);
    }
    let charset = with_source(files, path, *size, context, |source| source.charset()).await?;
    // A file that was written meanwhile may have given pieces of other content.
    if files.stat(path, context).await.is_ok_and(|now| now == *file) {
        CHARSETS.insert(key, charset);
    }
    Ok(charset)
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
