//! Maps the position of a match back to a position in the stored bytes.
//!
//! An edit searches text that has been decoded, and whose CRLFs may have been replaced by LF, or
//! *folded*. [`UnfoldedOffsets`] reverses the folding, and [`StoredOffsets`] the decoding.
//!
//! Both must be given offsets in rising order, so that a whole file costs one pass.

use encoding_rs::{Decoder, UTF_8};

use super::Charset;

/// Maps offsets in a text whose CRLFs were folded to LF to offsets in the text itself.
pub(super) struct UnfoldedOffsets<'a> {
    crlfs: std::iter::Peekable<memchr::memmem::FindIter<'a, 'static>>,
    /// How many CRLFs lie before the last offset asked for. Folding removed one byte of each.
    passed: usize,
}

impl<'a> UnfoldedOffsets<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { crlfs: memchr::memmem::find_iter(text.as_bytes(), "\r\n").peekable(), passed: 0 }
    }

    /// The offset of a folded LF maps to that of its CR.
    pub fn offset(&mut self, folded: usize) -> usize {
        while self.crlfs.next_if(|&at| at < folded + self.passed).is_some() {
            self.passed += 1;
        }
        folded + self.passed
    }
}

/// Maps offsets in decoded text to offsets in the bytes that it was decoded from.
pub(super) struct StoredOffsets<'a> {
    content: &'a [u8],
    text: &'a str,
    charset: Charset,
    decoder: Decoder,
    content_at: usize,
    text_at: usize,
}

impl<'a> StoredOffsets<'a> {
    pub fn new(content: &'a [u8], text: &'a str, charset: Charset) -> Self {
        let decoder = charset.encoding.new_decoder_without_bom_handling();
        Self { content, text, charset, decoder, content_at: charset.bom_len, text_at: 0 }
    }

    pub fn offset(&mut self, target: usize) -> usize {
        if target >= self.text.len() {
            return self.content.len();
        }
        if self.charset.is_utf16() {
            self.content_at += 2 * self.text[self.text_at..target].encode_utf16().count();
            self.text_at = target;
        } else if self.charset.encoding == UTF_8 {
            self.advance_utf8(target);
        } else {
            self.advance_legacy(target);
        }
        // After a malformed sequence, the decoder emits the bytes that followed it all at once, and
        // can pass `target`. Step back one byte for each character too many.
        let overshoot = self.text.get(target..self.text_at).map_or(0, |past| past.chars().count());
        self.content_at.saturating_sub(overshoot)
    }

    fn advance_utf8(&mut self, target: usize) {
        const REPLACEMENT: &str = "\u{fffd}";
        for (index, valid) in self.text[self.text_at..target].split(REPLACEMENT).enumerate() {
            if index > 0 {
                let rest = self.content.get(self.content_at..).unwrap_or_default();
                let next = &rest[..rest.len().min(REPLACEMENT.len())];
                self.content_at += match next.utf8_chunks().next() {
                    Some(chunk) if chunk.valid().is_empty() => chunk.invalid().len(),
                    _ => REPLACEMENT.len(),
                };
            }
            self.content_at += valid.len();
        }
        self.text_at = target;
    }

    fn advance_legacy(&mut self, target: usize) {
        let mut decoded = [0; 32];
        while self.text_at < target
            && let Some(&byte) = self.content.get(self.content_at)
        {
            self.text_at += self.decoder.decode_to_utf8(&[byte], &mut decoded, false).2;
            self.content_at += 1;
        }
    }
}
