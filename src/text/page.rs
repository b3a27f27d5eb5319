//! Pages of stored text, in any encoding, that never split a character.

use std::ops::Range;

use encoding_rs::UTF_8;

use super::Charset;

const LONGEST_CHARACTER: usize = 4;

impl Charset {
    /// The whole characters of `bytes` that fit in `max_bytes`, from the one at `offset`; at
    /// least one. `bytes` starts at an even offset of its file and reaches well past the page.
    pub fn page(self, bytes: &[u8], offset: usize, max_bytes: usize) -> Range<usize> {
        let start = self.character_start(bytes, offset.min(bytes.len()));
        let wanted = start.saturating_add(max_bytes.max(1)).min(bytes.len());
        let shorter = (start + 1..=wanted).rev().take(LONGEST_CHARACTER);
        let longer = (wanted + 1..=bytes.len()).take(LONGEST_CHARACTER);
        start..shorter.chain(longer).find(|&end| self.can_cut(bytes, start, end)).unwrap_or(wanted)
    }

    fn character_start(self, bytes: &[u8], offset: usize) -> usize {
        // Legacy encodings cannot be read backwards, so there the offset is taken on trust.
        if self.encoding != UTF_8 && !self.is_utf16() {
            return offset;
        }
        let from = offset.saturating_sub(2 * LONGEST_CHARACTER) & !1;
        let mut candidates = (from..=offset).rev().take(LONGEST_CHARACTER);
        candidates.find(|&start| self.can_cut(bytes, from, start)).unwrap_or(offset)
    }

    /// Whether the bytes from `start` on read the same when they are cut at `cut`.
    fn can_cut(self, bytes: &[u8], start: usize, cut: usize) -> bool {
        let end = (cut + 2 * LONGEST_CHARACTER).min(bytes.len());
        let [before, after, whole] =
            [start..cut, cut..end, start..end].map(|range| self.decode_part(&bytes[range]));
        whole.strip_prefix(&*before) == Some(&*after)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_hold_every_character_once_in_every_encoding() {
        let unicode = "a€\u{fffd}\u{fffd}😀😀é\n".repeat(3);
        let utf16 =
            format!("\u{feff}{unicode}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let japanese = "これは日本語の文章です。表示を確認します。".repeat(3);
        let shift_jis = encoding_rs::SHIFT_JIS.encode(&japanese).0.into_owned();
        let stray = ["\u{feff}".as_bytes(), unicode.as_bytes(), b"\xe2\x82x\x80"].concat();
        for bytes in [unicode.into_bytes(), utf16, shift_jis, stray] {
            let charset = Charset::of(&bytes).unwrap();
            for max_bytes in 1..12 {
                let (mut text, mut offset) = (String::new(), 0);
                while offset < bytes.len() {
                    let page = charset.page(&bytes, offset, max_bytes);
                    assert!(page.start == offset && page.len() <= max_bytes.max(4));
                    offset = page.end;
                    text += &charset.decode_part(&bytes[page]);
                }
                assert_eq!(text, charset.decode_part(&bytes), "{charset:?} by {max_bytes}");
            }
        }
    }

    #[test]
    fn an_offset_inside_a_character_moves_back_to_its_start() {
        assert_eq!(Charset::UTF8.page("a€b".as_bytes(), 3, 3), 1..4);
    }
}
