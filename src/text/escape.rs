//! Users' text as one visible line.

/// Spells out line breaks, control characters other than the tab, and those that reorder text.
pub(crate) fn one_line(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        let breaks_or_reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if breaks_or_reorders || (c.is_control() && c != '\t') {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    #[test]
    fn escaping_disarms_control_characters_and_keeps_the_rest() {
        let escaped = super::one_line("é\t\x1b[2J\n\u{9b}\u{202e}\u{2028}");
        assert_eq!(escaped, "é\t\\u{1b}[2J\\n\\u{9b}\\u{202e}\\u{2028}");
    }
}
