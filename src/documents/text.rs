//! Finds a place in a text of any size and encoding without decoding what comes before it.

use std::io::{self, Read};

use super::Source;
use super::cache::Weighed;
use crate::model::{Error, ErrorKind, Result};
use crate::text::Charset;

const BLOCK_BYTES: usize = 64 << 10;
/// Enough to see where the character at a block's end stops.
const LOOKAHEAD: u64 = 16;

/// A position between two characters, in stored bytes, UTF-8 bytes and UTF-16 units.
#[derive(Clone, Copy, Default)]
struct Position {
    stored: u64,
    utf8: u64,
    utf16: u64,
}

pub(crate) struct TextIndex {
    pub(super) charset: Charset,
    /// Whether a line ends in CRLF.
    pub(super) has_crlf: bool,
    /// Where each block starts.
    blocks: Vec<Position>,
    end: Position,
}

/// Offsets count UTF-16 units.
pub(crate) struct TextPage {
    pub text: String,
    pub offset: u64,
    pub next_offset: Option<u64>,
    /// The length of the whole text.
    pub total: u64,
}

impl Weighed for TextIndex {
    fn weight(&self) -> usize {
        self.blocks.capacity() * size_of::<Position>()
    }
}

impl TextIndex {
    pub(super) fn in_charset(source: &dyn Source, charset: Charset) -> Result<Self> {
        let mut index =
            Self { charset, has_crlf: false, blocks: Vec::new(), end: Position::default() };
        while index.end.stored < source.size() {
            let (text, stored) = index.block_at(source, index.end.stored)?;
            index.has_crlf |= text.contains("\r\n");
            index.blocks.push(index.end);
            index.end.stored += stored;
            index.end.utf8 += text.len() as u64;
            let units = if text.is_ascii() { text.len() } else { text.encode_utf16().count() };
            index.end.utf16 += units as u64;
        }
        Ok(index)
    }

    /// The text of the block that starts at the byte `start`, and its stored length.
    fn block_at(&self, source: &dyn Source, start: u64) -> Result<(String, u64)> {
        let bytes = source.read(start..start + BLOCK_BYTES as u64 + LOOKAHEAD)?;
        let end = self.charset.page(&bytes, 0, BLOCK_BYTES).end;
        let text = match (start, bytes.get(..end).unwrap_or_default()) {
            (_, []) => return Err(Error::new(ErrorKind::Conflict, "it shrank while being read")),
            (0, block) => self.charset.decode(block),
            (_, block) => self.charset.decode_part(block),
        };
        Ok((text.into_owned(), end as u64))
    }

    pub(super) fn total_chars(&self) -> u64 {
        self.end.utf16
    }

    /// The blocks from the one that holds `offset`, as `measure` counts.
    fn blocks_from(&self, offset: u64, measure: fn(&Position) -> u64) -> &[Position] {
        let after = self.blocks.partition_point(|position| measure(position) <= offset);
        &self.blocks[after.saturating_sub(1)..]
    }

    /// An offset inside a surrogate pair moves back to the pair's start.
    pub(super) fn page(
        &self,
        source: &dyn Source,
        offset: u64,
        max_chars: u64,
    ) -> Result<TextPage> {
        let mut page =
            TextPage { text: String::new(), offset, next_offset: None, total: self.end.utf16 };
        if offset >= self.end.utf16 {
            return Ok(page);
        }
        for block in self.blocks_from(offset, |position| position.utf16) {
            let mut place = block.utf16;
            for c in self.block_at(source, block.stored)?.0.chars() {
                let after = place + c.len_utf16() as u64;
                if after > offset {
                    page.offset = page.offset.min(place);
                    if after - page.offset > max_chars {
                        return Ok(TextPage { next_offset: Some(place), ..page });
                    }
                    page.text.push(c);
                }
                place = after;
            }
        }
        Ok(page)
    }

    /// The text as UTF-8, from its byte `start`. Its errors wrap this crate's.
    pub(super) fn utf8<'a>(&'a self, source: &'a dyn Source, start: u64) -> Utf8Reader<'a> {
        let blocks = self.blocks_from(start, |position| position.utf8).iter();
        Utf8Reader { index: self, source, blocks, start, current: io::Cursor::default() }
    }
}

pub(super) struct Utf8Reader<'a> {
    index: &'a TextIndex,
    source: &'a dyn Source,
    blocks: std::slice::Iter<'a, Position>,
    start: u64,
    current: io::Cursor<String>,
}

impl Read for Utf8Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() >= self.current.get_ref().len() as u64 {
            let Some(block) = self.blocks.next() else { break };
            let found = self.index.block_at(self.source, block.stored).map_err(io::Error::other)?;
            self.current = io::Cursor::new(found.0);
            self.current.set_position(self.start.saturating_sub(block.utf8));
        }
        self.current.read(buffer)
    }
}
