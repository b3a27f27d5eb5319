//! Three-way merge of text, by lines of stored bytes.

use similar::TextMerge;

use super::Charset;

/// Both sides' changes to `base`; `None` if they overlap or any of the three is binary.
pub(crate) fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    [base, ours, theirs].iter().all(|content| Charset::of(content).is_some()).then_some(())?;
    let merge = TextMerge::from_lines(base, ours, theirs);
    let mut merged = Vec::with_capacity(ours.len());
    (!merge.is_conflicted() && merge.to_writer(&mut merged).is_ok()).then_some(merged)
}

#[cfg(test)]
mod tests {
    use super::merge;

    #[test]
    fn separate_changes_are_both_kept_byte_for_byte() {
        let merged = merge(b"a\r\n\xe9\nm\r\nz", b"A\r\n\xe9\nm\r\nz", b"a\r\n\xe9\nm\r\nZ");
        assert_eq!(merged.unwrap(), b"A\r\n\xe9\nm\r\nZ");
        let utf16 = |text: &str| {
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
        };
        assert_eq!(
            merge(&utf16("a\nm\nz\n"), &utf16("Ä\nm\nz\n"), &utf16("a\nm\nz\nend")).unwrap(),
            utf16("Ä\nm\nz\nend")
        );
    }

    #[test]
    fn overlapping_changes_and_binary_content_conflict() {
        assert_eq!(merge(b"a\n", b"b\n", b"c\n"), None);
        assert_eq!(merge(b"a\n\0\nz\n", b"A\n\0\nz\n", b"a\n\0\nZ\n"), None);
    }
}
