//! A small bit set that tells which runs of four bytes a text cannot hold.

use std::ops::Deref;
use std::sync::Arc;

/// Runs of four bytes rule out more files than the usual three: a large source file holds most
/// trigrams of any word.
pub(super) const GRAM: usize = 4;
/// The filter of a larger file is built in pieces, as the file is searched.
pub(super) const LARGEST_READ_WHOLE: u64 = 8 << 20;
const LARGEST_FILTER: usize = 512 << 10;
const SMALLEST_FILTER: u64 = 16;
/// A filter starts at one byte for this many of content, and shrinks if the text repeats itself.
const CONTENT_PER_BYTE: u64 = 16;
/// The start of a text repeats itself least, so this much of it gets one more byte for every four.
const VARIED_START: u64 = 448;

/// Makes ASCII capitals equal their small letters. Texts and patterns both pass through it, so it
/// loses no match; the cases of other letters come to a query as alternatives.
pub(super) const fn fold(byte: u8) -> u8 {
    byte | 0x20
}

/// A folded run of bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Gram(u32);

impl Gram {
    pub fn each(bytes: &[u8]) -> impl Iterator<Item = Self> {
        const FOLD: u32 = u32::from_le_bytes([fold(0); GRAM]);
        bytes.array_windows::<GRAM>().map(|run| Self(u32::from_le_bytes(*run) | FOLD))
    }

    pub fn is_ascii(self) -> bool {
        self.0 & 0x8080_8080 == 0
    }

    /// Its byte among `length`, and its bit there. Half the length gives half the index.
    fn place(self, length: usize) -> (usize, u8) {
        let hash = u64::from(self.0).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((((hash >> 32) * length as u64) >> 32) as usize, 1 << ((hash >> 29) & 7))
    }
}

/// The grams of one content's text. That of binary content has no bytes, and that of a PDF or an
/// Office file has one.
#[derive(Clone)]
pub(super) struct Filter<B = Arc<[u8]>>(pub B);

impl Filter {
    /// The ASCII grams of binary content's own bytes, for a grep that names the binary files that
    /// match. Compressed data has too many grams for a small filter, but only one in 16 is ASCII.
    /// It has no bytes if it would still rule out little.
    pub fn of_raw_bytes(content: &[u8]) -> Self {
        let mut builder = FilterBuilder::new(content.len() as u64);
        builder.add(Gram::each(content).filter(|gram| gram.is_ascii()), true);
        let useful = builder.finish().filter(|filter| count_ones(&filter.0) < filter.0.len() * 6);
        useful.unwrap_or_else(|| Self([].into()))
    }

    pub fn of_document() -> Self {
        Self([0].into())
    }
}

impl<B: Deref<Target = [u8]>> Filter<B> {
    pub fn is_document(&self) -> bool {
        self.0.len() == 1
    }

    pub fn is_binary(&self) -> bool {
        self.0.is_empty()
    }

    pub fn may_hold(&self, gram: Gram) -> bool {
        let (at, bit) = gram.place(self.0.len());
        self.0.get(at).is_some_and(|byte| byte & bit != 0)
    }
}

/// Builds a filter from the text that a search passes over.
pub(super) struct FilterBuilder {
    bits: Vec<u8>,
    is_complete: bool,
}

impl FilterBuilder {
    pub fn new(content_size: u64) -> Self {
        let wanted = content_size.min(VARIED_START) / 4 + content_size / CONTENT_PER_BYTE;
        let length = (SMALLEST_FILTER + wanted).min(LARGEST_FILTER as u64);
        // Four significant bits leave a length that can be halved many times.
        let spare = length.ilog2() - 3;
        Self { bits: vec![0; (length >> spare << spare) as usize], is_complete: false }
    }

    /// Takes the next whole lines. No match spans two lines, so no gram need span two blocks.
    pub fn push(&mut self, block: &[u8], is_last: bool) {
        self.add(Gram::each(block), is_last);
    }

    fn add(&mut self, grams: impl Iterator<Item = Gram>, is_last: bool) {
        let bits = self.bits.as_mut_slice();
        for gram in grams {
            let (at, bit) = gram.place(bits.len());
            bits[at] |= bit;
        }
        self.is_complete = is_last;
    }

    pub fn mark_binary(&mut self) {
        *self = Self { bits: Vec::new(), is_complete: true };
    }

    /// `None` unless it has seen all of the content.
    pub fn finish(self) -> Option<Filter> {
        let Self { mut bits, is_complete } = self;
        while bits.len() > SMALLEST_FILTER as usize
            && bits.len().is_multiple_of(2)
            && is_sparse(&bits)
        {
            bits = bits.as_chunks::<2>().0.iter().map(|[first, second]| first | second).collect();
        }
        is_complete.then(|| Filter(bits.into()))
    }
}

/// Whether under a quarter of the bits are set.
fn is_sparse(bits: &[u8]) -> bool {
    count_ones(bits) < bits.len() * 2
}

fn count_ones(bits: &[u8]) -> usize {
    bits.iter().map(|byte| byte.count_ones() as usize).sum()
}
