//! The characters that the Symbol and Wingdings fonts draw in place of ordinary letters.

/// Symbol's characters from code 0x20, and from 0xA0.
const SYMBOL_LOW: &str = " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_\
                          ‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼";
const SYMBOL_HIGH: &str = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓\
                           ◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪\u{fffd}⟩∫";

pub(super) fn is_symbolic(font: &str) -> bool {
    font == "Symbol" || font.starts_with("Wingdings") || font == "Webdings"
}

/// What `c` looks like in `font`; U+FFFD if that is not known.
pub(super) fn character(font: &str, c: char) -> char {
    // Word stores these codes in a private range, or as they are.
    let code = match c as usize {
        code @ (..=0xff | 0xf000..=0xf0ff) if is_symbolic(font) => code & 0xff,
        _ => return c,
    };
    let known = match (font, code) {
        (_, ..=0x20) => Some(char::from(code as u8)),
        ("Symbol", 0xa0..) => SYMBOL_HIGH.chars().nth(code - 0xa0),
        ("Symbol", _) => SYMBOL_LOW.chars().nth(code - 0x20),
        ("Wingdings", 0x4a) => Some('☺'),
        ("Wingdings", 0x4c) => Some('☹'),
        ("Wingdings", 0x6c | 0x6e | 0x9f | 0xa7) => Some('•'),
        ("Wingdings", 0x6f | 0x71 | 0xa8) | ("Wingdings 2", 0xa3) => Some('☐'),
        ("Wingdings", 0x78 | 0xfd) | ("Wingdings 2", 0x53 | 0x54) => Some('☒'),
        ("Wingdings", 0xfe) | ("Wingdings 2", 0x52) => Some('☑'),
        ("Wingdings", 0xfb) | ("Wingdings 2", 0x4f) => Some('✗'),
        ("Wingdings", 0xfc) | ("Wingdings 2", 0x50) => Some('✓'),
        ("Wingdings", 0xdf | 0xe7) => Some('←'),
        ("Wingdings", 0xe0 | 0xe8) => Some('→'),
        _ => None,
    };
    known.unwrap_or(char::REPLACEMENT_CHARACTER)
}
