//! The one place where stored bytes become text.
//!
//! `encoding_rs` reads the byte order mark and decodes. For content that has no mark and is not
//! UTF-8, `chardetng` names the encoding. Both see the whole content, so that every reader agrees.
//! Content with a NUL character is binary.

use std::borrow::Cow;
use std::convert::Infallible;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{CoderResult, Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::model::{Error, Result, quoted};

/// The text of `content` without its byte order mark, or `None` if it is binary.
pub(crate) fn decode(content: &[u8]) -> Option<Cow<'_, str>> {
    Charset::of(content).map(|charset| charset.decode(content))
}

/// Whether `bytes` are text that reads the same in every encoding without a byte order mark.
pub(crate) fn is_plain_ascii(bytes: &[u8]) -> bool {
    bytes.is_ascii() && !bytes.contains(&0)
}

const LONGEST_BOM: usize = 3;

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
        let Ok(charset) = Self::of_pieces(|| Ok::<_, Infallible>([Ok(content)]));
        charset
    }

    /// As [`of`](Self::of), for content that is too large to hold. `open` gives its pieces, cut
    /// anywhere. It is called a second time if the encoding is a legacy one.
    pub fn of_pieces<P: AsRef<[u8]>, E, I: IntoIterator<Item = Result<P, E>>>(
        open: impl Fn() -> Result<I, E>,
    ) -> Result<Option<Self>, E> {
        let (mut decoder, mut text) = (UTF_8.new_decoder(), [0; 4096]);
        let (mut start, mut is_malformed) = (Vec::new(), false);
        for piece in open()? {
            let piece = piece?;
            let mut rest = piece.as_ref();
            start.extend(rest.iter().take(LONGEST_BOM - start.len()));
            while !rest.is_empty() {
                let (_, read, written, had_errors) = decoder.decode_to_utf8(rest, &mut text, false);
                if memchr::memchr(0, &text[..written]).is_some() {
                    return Ok(None);
                }
                is_malformed |= had_errors;
                rest = &rest[read..];
            }
        }
        let (_, _, _, ends_inside_character) = decoder.decode_to_utf8(&[], &mut text, true);
        if let Some((encoding, bom_len)) = Encoding::for_bom(&start) {
            return Ok(Some(Self { encoding, bom_len }));
        }
        // The detector would say UTF-8 too, but it is far slower than the decoder.
        if !is_malformed && !ends_inside_character {
            return Ok(Some(Self::UTF8));
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        for piece in open()? {
            detector.feed(piece?.as_ref(), false);
        }
        detector.feed(&[], true);
        Ok(Some(Self { encoding: detector.guess(None, Utf8Detection::Allow), bom_len: 0 }))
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
    pub fn encode(self, text: &str) -> Result<Cow<'_, [u8]>> {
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
            if result == CoderResult::InputEmpty {
                return;
            }
        }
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
            (b"caf\xe9", Some("café")),
            (b"\xef\xbb\xbfcaf\xc3\xa9 \xff", Some("café \u{fffd}")),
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
            let pieces = || Ok::<_, Error>(content.chunks(size).map(Ok));
            let streamed = Charset::of_pieces(pieces).unwrap().map(|charset| {
                let (mut stream, mut text) = (charset.stream(), String::new());
                content.chunks(size).for_each(|piece| stream.decode_onto(&mut text, piece, false));
                stream.decode_onto(&mut text, &[], true);
                text
            });
            assert_eq!(streamed.as_deref(), decode(&content).as_deref(), "seed {seed}");
        }
    }
}
