//! How a message shows a path or a user's text.

/// `text` as a message shows it: quoted, shortened, and with invisible characters escaped.
pub(crate) fn quoted(text: &str) -> String {
    const SHOWN: usize = 300;
    let mut out = String::from("'");
    for c in text.chars().take(SHOWN) {
        match c {
            '\'' | '"' | '\\' => out.push(c),
            _ => out.extend(c.escape_debug()),
        }
    }
    if text.chars().nth(SHOWN).is_some() {
        out.push('…');
    }
    out.push('\'');
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_reveals_invisible_characters_and_keeps_the_rest() {
        assert_eq!(quoted("/9.00\u{202f}AM é\x1b[1m\n"), r"'/9.00\u{202f}AM é\u{1b}[1m\n'");
        assert_eq!(quoted(&"€".repeat(301)), format!("'{}…'", "€".repeat(300)));
    }
}
