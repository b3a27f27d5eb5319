//! The one rule that turns stored bytes into text.
//!
//! A byte order mark names the encoding. A NUL character makes the content binary. Otherwise it
//! is UTF-8 if most of its non-ASCII bytes are, and else the likeliest legacy encoding.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::model::{Error, Result, quoted};

/// The text of `content` without its byte order mark, or `None` if it is binary.
pub(crate) fn decode(content: &[u8]) -> Option<Cow<'_, str>> {
    Charset::of(content).map(|charset| charset.decode(content))
}

/// `text` in the encoding of a file that starts with `existing_start`.
pub(crate) fn encode_appended(existing_start: &[u8], text: &str) -> Result<Vec<u8>> {
    // A long start may have been cut inside its only UTF-8 character. A short one is a whole file.
    const MAYBE_CUT: usize = 1024;
    let mut start = existing_start;
    if let Err(error) = str::from_utf8(start)
        && error.error_len().is_none()
        && start.len() >= MAYBE_CUT
    {
        start = &start[..error.valid_up_to()];
    }
    Ok(Charset::of(start).unwrap_or(Charset::UTF8).encode(text)?.into_owned())
}

/// How one file's text is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Charset {
    pub(super) encoding: &'static Encoding,
    pub(super) bom_len: usize,
}

impl Charset {
    pub const UTF8: Self = Self { encoding: UTF_8, bom_len: 0 };

    /// `None` for binary content.
    pub fn of(content: &[u8]) -> Option<Self> {
        let mut sniffer = Sniffer::default();
        sniffer.push(content);
        sniffer.finish()
    }

    pub fn is_utf16(self) -> bool {
        self.encoding == UTF_16LE || self.encoding == UTF_16BE
    }

    /// The text of a whole file. Malformed bytes become U+FFFD.
    pub fn decode(self, content: &[u8]) -> Cow<'_, str> {
        self.decode_part(content.get(self.bom_len..).unwrap_or_default())
    }

    /// The text of whole characters from past the byte order mark.
    pub fn decode_part(self, part: &[u8]) -> Cow<'_, str> {
        self.encoding.decode_without_bom_handling(part).0
    }

    /// Decodes a file that arrives in pieces, from its first byte.
    pub fn stream(self) -> TextStream {
        TextStream(self.encoding.new_decoder_with_bom_removal())
    }

    /// Refuses text that would not read back as given.
    pub(super) fn encode(self, text: &str) -> Result<Cow<'_, [u8]>> {
        if self.is_utf16() {
            let order = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(order).collect());
        }
        let bytes = self.encoding.encode(text).0;
        let read_back = self.decode_part(&bytes);
        if read_back == text {
            return Ok(bytes);
        }
        let mut read_back = read_back.chars();
        let lost: String = text.chars().filter(|&c| read_back.next() != Some(c)).take(1).collect();
        Err(Error::invalid(format!(
            "the file's encoding, {}, cannot hold {}; leave that character out, \
             or write the whole file again as UTF-8",
            self.encoding.name(),
            quoted(&lost)
        )))
    }
}

/// See [`Charset::stream`].
pub(crate) struct TextStream(Decoder);

impl TextStream {
    pub fn decode_onto(&mut self, text: &mut String, mut piece: &[u8], last: bool) {
        loop {
            text.reserve(piece.len() + 16);
            let (result, read, _) = self.0.decode_to_string(piece, text, last);
            piece = &piece[read..];
            if result == encoding_rs::CoderResult::InputEmpty {
                return;
            }
        }
    }
}

/// Finds the [`Charset`] of content that arrives in pieces. Where they are cut does not matter.
#[derive(Default)]
pub(crate) struct Sniffer {
    start: Vec<u8>,
    half_unit: Option<u8>,
    has_nul_byte: bool,
    has_nul_unit: bool,
    /// The first non-ASCII bytes, each with a little of the ASCII around it.
    sample: Vec<u8>,
    ascii_run_start: usize,
}

impl Sniffer {
    const LONGEST_BOM: usize = 3;
    const SAMPLE: usize = 32 << 10;
    const CONTEXT: usize = 16;

    pub fn push(&mut self, piece: &[u8]) {
        self.start.extend(piece.iter().take(Self::LONGEST_BOM - self.start.len()));
        if self.start.len() < 2 || self.marked().is_some_and(Charset::is_utf16) {
            for &byte in piece {
                match self.half_unit.take() {
                    Some(half) => self.has_nul_unit |= half == 0 && byte == 0,
                    None => self.half_unit = Some(byte),
                }
            }
        }
        self.has_nul_byte |= memchr::memchr(0, piece).is_some();
        if !self.has_nul_byte {
            self.extend_sample(piece);
        }
    }

    /// Whether the content is binary, whatever follows.
    pub fn is_binary(&self) -> bool {
        let is_utf16 = self.marked().is_some_and(Charset::is_utf16);
        if is_utf16 { self.has_nul_unit } else { self.has_nul_byte }
    }

    /// `None` for binary content.
    pub fn finish(self) -> Option<Charset> {
        (!self.is_binary()).then(|| self.marked().unwrap_or_else(|| self.guess()))
    }

    fn marked(&self) -> Option<Charset> {
        Encoding::for_bom(&self.start).map(|(encoding, bom_len)| Charset { encoding, bom_len })
    }

    fn extend_sample(&mut self, mut rest: &[u8]) {
        while !rest.is_empty() && self.ascii_run_start < Self::SAMPLE {
            let (ascii, after) = rest.split_at(Encoding::ascii_valid_up_to(rest));
            let (head, tail) = ascii.split_at(ascii.len().min(Self::CONTEXT));
            self.sample.extend_from_slice(head);
            self.sample.extend_from_slice(&tail[tail.len().saturating_sub(Self::CONTEXT)..]);
            let middle = self.ascii_run_start + Self::CONTEXT
                ..self.sample.len().saturating_sub(Self::CONTEXT);
            if !middle.is_empty() {
                self.sample.drain(middle);
            }
            let Some((&non_ascii, after)) = after.split_first() else { return };
            self.sample.push(non_ascii);
            self.ascii_run_start = self.sample.len();
            rest = after;
        }
    }

    fn guess(&self) -> Charset {
        if str::from_utf8(&self.sample).is_ok() {
            return Charset::UTF8;
        }
        let (mut valid, mut stray) = (0, 0);
        for chunk in self.sample.utf8_chunks() {
            valid += chunk.valid().bytes().filter(|byte| !byte.is_ascii()).count();
            stray += chunk.invalid().len();
        }
        if valid > stray {
            return Charset::UTF8;
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&self.sample, self.ascii_run_start < Self::SAMPLE);
        Charset { encoding: detector.guess(None, Utf8Detection::Deny), bom_len: 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_decides_the_encoding() {
        for (content, text) in [
            (&b""[..], Some("")),
            (b"\xef\xbb\xbfk", Some("k")),
            (b"\xff\xfeh\0i\0", Some("hi")),
            (b"\xfe\xff\0h\0i", Some("hi")),
            (b"un caf\xe9 tr\xe8s chaud", Some("un café très chaud")),
            (b"caf\xc3\xa9 \xff", Some("café \u{fffd}")),
            (b"a\0b", None),
            (b"\xff\xfe\0\0h\0\0\0", None),
        ] {
            assert_eq!(decode(content).as_deref(), text, "{content:?}");
        }
    }

    #[test]
    fn pieces_decode_as_the_whole_does() {
        let parts: [&[u8]; 8] = [
            b"\xff\xfe",
            b"\xef\xbb\xbf",
            b"a\0",
            b"\xe9",
            "€é".as_bytes(),
            b"\x83\x5c",
            b"x",
            b"a longer run of plain ASCII text\n",
        ];
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let content: Vec<u8> =
                (0..rng.usize(..8)).flat_map(|_| parts[rng.usize(..8)]).copied().collect();
            let size = rng.usize(1..20);
            let mut sniffer = Sniffer::default();
            content.chunks(size).for_each(|piece| sniffer.push(piece));
            let streamed = sniffer.finish().map(|charset| {
                let (mut stream, mut text) = (charset.stream(), String::new());
                content.chunks(size).for_each(|piece| stream.decode_onto(&mut text, piece, false));
                stream.decode_onto(&mut text, &[], true);
                text
            });
            assert_eq!(streamed.as_deref(), decode(&content).as_deref(), "seed {seed}");
        }
    }

    #[test]
    fn appended_text_takes_the_encoding_of_the_file() {
        assert_eq!(encode_appended(b"", "é").unwrap(), "é".as_bytes());
        assert_eq!(encode_appended(b"\xff\xfeh\0", "é").unwrap(), b"\xe9\0");
        assert_eq!(encode_appended(b"tr\xe8s bon caf\xe9", "é").unwrap(), b"\xe9");
        let cut = [&[b'a'; 4094][..], b"\xe2\x82"].concat();
        assert_eq!(encode_appended(&cut, "é").unwrap(), "é".as_bytes());
    }
}
