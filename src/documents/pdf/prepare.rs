//! Rewrites a PDF so that interpreting it stays within the limits: it is decrypted, its images are
//! emptied, and every other stream is known to unpack to a bounded size.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::LazyLock;

use lopdf::content::Content;
use lopdf::xref::XrefType;
use lopdf::{DecompressError, Dictionary, Document, LoadOptions, Object, ObjectId, Stream};
use regex::bytes::Regex;

use crate::documents::{Source, damaged, needs_password};
use crate::model::{Error, Result, limits};

/// Each form starts with a marked-content tag of this and its size, so that the device can count
/// the work of a form that is drawn again and again.
pub(super) const SIZE_TAG: &str = "CairnBytes";
/// Past this many bytes, streams are packed again rather than held unpacked.
const HELD_UNPACKED: usize = 32 << 20;

thread_local! {
    /// Bytes of object streams unpacked by this thread's load. The parser's hook takes no state.
    static UNPACKED: Cell<u64> = const { Cell::new(0) };
}

pub(super) fn bounded_copy(source: &dyn Source) -> Result<Vec<u8>> {
    let mut document = load(source)?;
    if document.is_encrypted() {
        return Err(needs_password("PDF"));
    }
    let pages = document.get_pages();
    if pages.is_empty() {
        return Err(damaged("PDF", "it has no pages"));
    }
    state_built_in_encodings(&mut document);
    let contents: Vec<_> = pages.values().map(|page| document.get_page_contents(*page)).collect();
    let drawings: HashSet<_> = contents.iter().flatten().collect();
    let (mut total, mut sizes) = (0, std::collections::HashMap::new());
    for (id, object) in &mut document.objects {
        let Object::Stream(stream) = object else { continue };
        source.check_cancelled()?;
        let is_form = has_subtype(stream, b"Form");
        let mut content = match unpack(stream) {
            Ok(content) => content,
            Err(error) if is_form || drawings.contains(id) || is_over_limit(&error) => {
                return Err(failure(error));
            }
            Err(_) => Vec::new(),
        };
        if is_form || drawings.contains(id) {
            check_operators(&content)?;
        }
        if is_form {
            content.splice(..0, format!("/{SIZE_TAG}{} BMC EMC\n", content.len()).into_bytes());
        }
        total += content.len();
        limits::UNPACKED.check(total)?;
        sizes.insert(*id, content.len());
        stream.set_plain_content(content);
        if total > HELD_UNPACKED {
            stream.compress().map_err(failure)?;
        }
    }
    for parts in &contents {
        limits::PDF_STREAM.check(parts.iter().filter_map(|id| sizes.get(id)).sum::<usize>())?;
    }
    let root = document.trailer.get(b"Root").map_err(failure)?.clone();
    document.trailer = Dictionary::from_iter([("Root", root)]);
    document.reference_table.cross_reference_type = XrefType::CrossReferenceTable;
    let mut copy = Vec::new();
    document.save_to(&mut copy).map_err(|e| damaged("PDF", e))?;
    Ok(copy)
}

fn unpack(stream: &Stream) -> lopdf::Result<Vec<u8>> {
    if holds_no_text(stream) {
        return Ok(Vec::new());
    }
    stream.get_plain_content_with_limit(limits::PDF_STREAM.most as usize)
}

/// Refuses a drawing whose saved states, or the glyphs of one operator, would fill the memory.
fn check_operators(content: &[u8]) -> Result<()> {
    if content.len() as u64 <= limits::PDF_OPERANDS.most {
        return Ok(());
    }
    let mut saved = 0_usize;
    for operation in Content::decode_iter(content).map_while(lopdf::Result::ok) {
        match (operation.operator.as_str(), operation.operands.last()) {
            ("q", _) => saved += 1,
            ("Q", _) => saved = saved.saturating_sub(1),
            ("Tj" | "TJ" | "'" | "\"", Some(shown)) => {
                let pieces = shown.as_array().map_or(std::slice::from_ref(shown), Vec::as_slice);
                let strings = pieces.iter().filter_map(|piece| piece.as_str().ok());
                limits::PDF_OPERANDS.check(strings.map(<[u8]>::len).sum::<usize>())?;
            }
            _ => {}
        }
        limits::PDF_OPERANDS.check(saved)?;
    }
    Ok(())
}

/// Copies the encoding in a Type 1 font's clear-text header into the font's dictionary. hayro
/// would take a standard encoding, silently, for a font whose outlines it cannot load.
fn state_built_in_encodings(document: &mut Document) {
    static ENTRY: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u)dup\s+(\d{1,3})\s*/([\w.]+)\s+put").ok());
    let differences = |font: &Dictionary| {
        let descriptor = document.get_dict_in_dict(font, b"FontDescriptor").ok()?;
        let program = descriptor.get_deref(b"FontFile", document).ok()?.as_stream().ok()?;
        let program = unpack(program).ok()?;
        let header = &program[..memchr::memmem::find(&program, b"eexec")?];
        let entries = ENTRY.as_ref()?.captures_iter(header).take(256).filter_map(|entry| {
            let code = str::from_utf8(&entry[1]).ok()?.parse().ok()?;
            Some([Object::Integer(code), Object::Name(entry[2].to_vec())])
        });
        Some(entries.flatten().collect::<Vec<_>>())
    };
    let fonts = document.objects.iter().filter_map(|(id, object)| {
        let font = object.as_dict().ok().filter(|font| !font.has(b"Encoding"))?;
        Some((*id, differences(font)?))
    });
    for (id, differences) in fonts.collect::<Vec<_>>() {
        if let Ok(font) = document.get_dictionary_mut(id) {
            font.set("Encoding", Dictionary::from_iter([("Differences", differences.into())]));
        }
    }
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
    if holds_no_text(stream) {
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

fn holds_no_text(stream: &Stream) -> bool {
    has_subtype(stream, b"Image") || stream.dict.has_type(b"EmbeddedFile")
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
        lopdf::Error::InvalidPassword | lopdf::Error::Decryption(_) => needs_password("PDF"),
        _ => damaged("PDF", error),
    }
}
