//! A source as the seekable file that parsers of zip archives and old Office files want.

use std::cell::RefCell;
use std::io::{self, Read, Seek, SeekFrom};

use bytes::Bytes;

use super::Source;
use crate::model::{Error, Result};

pub(super) fn with_file<T>(
    source: &dyn Source,
    parse: impl FnOnce(File<'_>) -> Result<T>,
) -> Result<T> {
    let failure = RefCell::new(None);
    let parsed =
        parse(File { source, failure: &failure, position: 0, start: 0, buffer: Bytes::new() });
    // Parsers report a failed read as a damaged document, or ignore it, so the read's own error
    // wins.
    failure.into_inner().map_or(parsed, Err)
}

/// A [`Source`] as a buffered file.
#[derive(Clone)]
pub(super) struct File<'a> {
    pub source: &'a dyn Source,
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
