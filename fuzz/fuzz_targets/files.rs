//! Files from outside: documents, tables and archives. The input is one file, or the parts of one,
//! which are then given true sizes and checksums:
//!
//! ```text
//! zip|name|content|name|content…     an archive, or an Office file
//! tar|name|Tcontent|name|Tcontent…   T is tar's type of entry, and a link's content is its target
//! pdf|object|object…                 the first is the catalog; `~` starts an object's stream
//! xls|records
//! csv|SH|text                        S is the separator, and the digit H the header's row
//! ```
#![no_main]

use std::cell::Cell;
use std::io::{Cursor, Write};

use cairnfs::fuzzing::check_document;
use cairnfs::{ErrorKind, FileKind, ListOptions, Quota, Store, UnpackOptions};
use cairnfs_fuzz::{block_on, fields};

thread_local! {
    static READS_DOCUMENT: Cell<bool> = const { Cell::new(false) };
}

/// Cairn reports a panic in a library that parses documents as a damaged file. Such a panic is a
/// finding only if it gets past that.
fn allow_caught_panics() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let is_in_library = panic.location().is_some_and(|at| at.file().contains("/registry/"));
        if !(is_in_library && READS_DOCUMENT.get()) {
            abort(panic);
        }
    }));
}

fn split(parts: &[u8]) -> impl Iterator<Item = &[u8]> {
    parts.split(|byte| *byte == b'|')
}

fn pairs(parts: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    split(parts).step_by(2).zip(split(parts).skip(1).step_by(2))
}

fn zip(parts: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default();
    let stored = options.compression_method(zip::CompressionMethod::Stored);
    for (name, content) in pairs(parts) {
        if zip.start_file(String::from_utf8_lossy(name), stored).is_ok() {
            zip.write_all(content).unwrap();
        }
    }
    zip.finish().unwrap().into_inner()
}

fn tar(parts: &[u8]) -> Vec<u8> {
    let fill =
        |field: &mut [u8], text: &[u8]| field.iter_mut().zip(text).for_each(|(a, b)| *a = *b);
    let gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    let mut tar = tar::Builder::new(gzip);
    for (name, entry) in pairs(parts) {
        let Some((&kind, mut content)) = entry.split_first() else { continue };
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::new(kind));
        fill(&mut header.as_old_mut().name, name);
        if matches!(kind, b'1' | b'2') {
            fill(&mut header.as_old_mut().linkname, std::mem::take(&mut content));
        }
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

fn pdf(objects: &[u8]) -> Vec<u8> {
    let (mut file, mut table, mut size) = (b"%PDF-1.7\n".to_vec(), String::new(), 1);
    for object in split(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend(format!("{size} 0 obj\n").bytes());
        if let Some(at) = object.iter().position(|byte| *byte == b'~') {
            let (entries, stream) = (&object[..at], &object[at + 1..]);
            let length = format!("/Length {}>>\nstream\n", stream.len());
            file.extend([b"<<", entries, length.as_bytes(), stream, b"\nendstream"].concat());
        } else {
            file.extend(object);
        }
        file.extend(b"\nendobj\n");
        size += 1;
    }
    let trailer = format!("trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{}\n%%EOF", file.len());
    file.extend(format!("xref\n0 {size}\n0000000000 65535 f \n{table}{trailer}").bytes());
    file
}

fn xls(records: &[u8]) -> Vec<u8> {
    let empty = Cursor::new(Vec::new());
    let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, empty).unwrap();
    file.create_stream("Workbook").unwrap().write_all(records).unwrap();
    file.into_inner().into_inner()
}

/// An archive is unpacked as one step or refused, and nothing in it leads out of its directory.
async fn check_archive(archive: &[u8]) {
    let quota = Quota::new().namespace_bytes(1 << 20);
    let files = Store::memory().workspace("fuzz").unwrap().with_quota(quota);
    files.write("/in/a", "old").await.unwrap();
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(archive).unwrap();
    let result = files.import_archive(file, "/in", UnpackOptions::new()).await;
    assert!(files.head().await.unwrap() <= 1 + u64::from(result.is_ok()));
    if let Err(error) = result {
        return assert!(!matches!(error.kind(), ErrorKind::Damaged | ErrorKind::Io), "{error}");
    }
    let all = || files.list_with("/", ListOptions::new().recursive(true));
    for link in all().await.unwrap().entries.iter().filter(|it| it.kind == FileKind::Symlink) {
        let _ = files.write(&link.path, "through a link").await;
    }
    for entry in all().await.unwrap().entries {
        assert!(entry.path.split('/').nth(1) == Some("in"), "{} is outside", entry.path);
    }
}

fn exercise(input: &[u8]) {
    let (file, separator, header_row) = match fields(input) {
        [b"zip", parts] => (zip(parts), None, None),
        [b"tar", parts] => (tar(parts), None, None),
        [b"pdf", objects] => (pdf(objects), None, None),
        [b"xls", records] => (xls(records), None, None),
        [b"csv", &[separator @ ..128, row @ b'0'..=b'9', b'|', ref text @ ..]] => {
            (text.to_vec(), Some(separator), Some(u64::from(row - b'0')))
        }
        _ => (input.to_vec(), None, None),
    };
    READS_DOCUMENT.set(true);
    check_document(&file, separator, header_row);
    READS_DOCUMENT.set(false);
    if matches!(file[..], [b'P', b'K', ..] | [0x1f, 0x8b, ..]) {
        block_on(check_archive(&file));
    }
}

libfuzzer_sys::fuzz_target!(init: allow_caught_panics(), |input: &[u8]| exercise(input));
