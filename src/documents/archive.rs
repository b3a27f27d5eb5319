//! Zip archives, which is what DOCX and XLSX files are.

use std::cell::RefCell;
use std::io::{self, Read, Seek, SeekFrom};

use bytes::Bytes;
use zip::ZipArchive;

use super::{Content, Source, damaged, docx, extracted, workbook};
use crate::model::{Error, Result, limits};

pub(super) fn recognise(source: &dyn Source) -> Result<Content> {
    let failure = RefCell::new(None);
    let file = File { source, failure: &failure, position: 0, start: 0, buffer: Bytes::new() };
    let content = open(file);
    // Parsers report a failed read as a damaged document, or ignore it, so the read's own error
    // wins.
    failure.into_inner().map_or(content, Err)
}

fn open(file: File<'_>) -> Result<Content> {
    let source = file.source;
    let mut archive = ZipArchive::new(file).map_err(|e| damaged("zip, DOCX or XLSX file", e))?;
    let entry = |wanted: &str| {
        let is_wanted = |name: &str| name.replace('\\', "/").eq_ignore_ascii_case(wanted);
        archive.file_names().position(|name| name.is_ok_and(|name| is_wanted(&name)))
    };
    if entry("xl/workbook.xml").is_some() {
        check_unpacked_size(&mut archive)?;
        return Ok(Content::Xlsx(workbook::sheets(archive.into_inner(), source)?));
    }
    // Word on the web saves under the second name.
    match entry("word/document.xml").or_else(|| entry("word/document2.xml")) {
        Some(body) => {
            let body = archive.by_index(body).map_err(|e| damaged("DOCX file", e))?;
            limits::UNPACKED.check(body.size())?;
            Ok(Content::Docx(extracted(docx::text(body)?)?))
        }
        None => Ok(Content::Zip),
    }
}

/// Checks sizes by unpacking, since the workbook parser has no limits and an archive may state
/// false ones.
fn check_unpacked_size(archive: &mut ZipArchive<File<'_>>) -> Result<()> {
    limits::ARCHIVE_ENTRIES.check(archive.len())?;
    let mut total = 0_u64;
    for number in 0..archive.len() {
        let entry = archive.by_index(number).map_err(|e| damaged("workbook", e))?;
        let stated = entry.size();
        total = total.saturating_add(stated);
        limits::UNPACKED.check(total)?;
        if !entry.name().is_ok_and(|name| name.contains("worksheets")) {
            limits::DOCUMENT_PART.check(stated)?;
        }
        let actual = io::copy(&mut entry.take(stated + 1), &mut io::sink());
        if actual.map_err(|e| damaged("workbook", e))? != stated {
            return Err(damaged("workbook", "a part does not have its stated size"));
        }
    }
    Ok(())
}

/// A [`Source`] as a buffered file.
struct File<'a> {
    source: &'a dyn Source,
    failure: &'a RefCell<Option<Error>>,
    position: u64,
    /// Where the buffer lies in the source.
    start: u64,
    buffer: Bytes,
}

impl Read for File<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        const BUFFER_BYTES: u64 = 128 << 10;
        if self.position >= self.source.size() {
            return Ok(0);
        }
        if !(self.start..self.start + self.buffer.len() as u64).contains(&self.position) {
            let start = self.position - self.position % BUFFER_BYTES;
            self.buffer = self.source.read(start..start + BUFFER_BYTES).map_err(|error| {
                self.failure.replace(Some(error.clone()));
                io::Error::other(error)
            })?;
            self.start = start;
        }
        let mut rest = self.buffer.get((self.position - self.start) as usize..).unwrap_or_default();
        let count = Read::read(&mut rest, into)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for File<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(by) => self.source.size().checked_add_signed(by),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
