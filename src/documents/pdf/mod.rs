//! The text layer of a PDF, in the order in which it is drawn.

mod font;
mod page;

use std::cell::Cell;

use lopdf::{DecompressError, Document, LoadOptions, Object, ObjectId, Stream};

use super::{Source, damaged};
use crate::model::{Error, Result, limits};

thread_local! {
    /// Bytes of object streams unpacked by this thread's load. The parser's hook takes no state.
    static UNPACKED: Cell<u64> = const { Cell::new(0) };
}

pub(super) fn text(source: &dyn Source) -> Result<String> {
    let document = load(source)?;
    if document.is_encrypted() {
        return Err(needs_password());
    }
    let pages = document.get_pages();
    if pages.is_empty() {
        return Err(damaged("PDF", "it has no pages"));
    }
    let mut writer = page::Writer::new(&document, source);
    pages.into_values().try_for_each(|page| writer.page(page))?;
    Ok(writer.text)
}

fn load(source: &dyn Source) -> Result<Document> {
    limits::PDF.check(source.size())?;
    let options = LoadOptions {
        filter: Some(meter),
        max_decompressed_size: Some(limits::PDF_STREAM.most as usize),
        ..LoadOptions::default()
    };
    let bytes = source.read(0..source.size())?;
    UNPACKED.set(0);
    let document = Document::load_mem_with_options(&bytes, options);
    limits::PDF_STREAM.check(UNPACKED.get())?;
    document.map_err(failure)
}

/// Drops images, and stops unpacking object streams once their total size passes the limit.
fn meter(id: ObjectId, object: &mut Object) -> Option<(ObjectId, Object)> {
    // lopdf uses the returned object only for members of an object stream, which are never streams.
    let Object::Stream(stream) = object else { return Some((id, object.clone())) };
    if has_subtype(stream, b"Image") {
        stream.content = Vec::new();
    } else if stream.dict.has_type(b"ObjStm") {
        let left = limits::PDF_STREAM.most.checked_sub(UNPACKED.get())?;
        let size = match stream.get_plain_content_with_limit(left as usize) {
            Ok(content) => content.len() as u64,
            Err(error) if is_over_limit(&error) => left + 1,
            Err(_) => 0,
        };
        UNPACKED.set(UNPACKED.get() + size);
        if size > left {
            return None;
        }
    }
    Some((id, Object::Null))
}

fn has_subtype(stream: &Stream, subtype: &[u8]) -> bool {
    stream.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|name| name == subtype)
}

fn is_over_limit(error: &lopdf::Error) -> bool {
    matches!(error, lopdf::Error::Decompress(DecompressError::MemoryLimitExceeded { .. }))
}

fn failure(error: lopdf::Error) -> Error {
    match error {
        _ if is_over_limit(&error) => limits::PDF_STREAM.exceeded(),
        lopdf::Error::InvalidPassword | lopdf::Error::Decryption(_) => needs_password(),
        _ => damaged("PDF", error),
    }
}

fn needs_password() -> Error {
    Error::invalid("this PDF needs a password; ask for a copy without one")
}
