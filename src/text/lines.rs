//! Lines and pages. A line ends at LF or CRLF, as in ripgrep and `str::lines`; a lone CR is text.

use std::ops::Range;

pub(crate) fn count_newlines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

pub(crate) fn without_ending(line: &str) -> &str {
    line.strip_suffix('\n').map_or(line, |line| line.strip_suffix('\r').unwrap_or(line))
}

/// About `max_bytes` of `text` from `offset`: whole characters, and at least one before the end.
pub(crate) fn window(text: &str, offset: usize, max_bytes: usize) -> Range<usize> {
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(start.saturating_add(max_bytes));
    start..end.max(text.ceil_char_boundary(start + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_hold_every_character_once() {
        let text = "a€€b\u{1f600}c";
        for max_bytes in 0..8 {
            let (mut offset, mut seen) = (0, String::new());
            while offset < text.len() {
                let page = window(text, offset, max_bytes);
                assert!(page.len() <= max_bytes || text[page.clone()].chars().count() == 1);
                offset = page.end;
                seen.push_str(&text[page]);
            }
            assert_eq!(seen, text);
        }
        assert_eq!(window(text, 2, 3), 1..4);
        assert_eq!(window(text, usize::MAX, usize::MAX), text.len()..text.len());
    }
}
