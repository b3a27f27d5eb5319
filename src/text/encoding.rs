//! Encodings that a caller names, and the facts about a file's form that a reader is told.

use std::str::FromStr;

use encoding_rs::{ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};

use super::Charset;
use crate::model::{Error, Result, quoted};

/// An encoding that was asked for by name, in place of detection.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Encoding(&'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let spellings = [name.to_owned(), name.replace('_', "-"), name.replace(['-', '_'], "")];
        let known = spellings.iter().map(String::as_bytes);
        let mut known = known.filter_map(encoding_rs::Encoding::for_label_no_replacement);
        // ISO-2022-JP keeps a state, so a page or an edit cannot start in its middle.
        known.find(|encoding| *encoding != ISO_2022_JP).map(Self).ok_or_else(|| {
            Error::invalid(format!("the encoding {} is not supported", quoted(name)))
                .with_hint("give a name such as utf-8, utf-16le, windows-1252, shift_jis or gbk")
        })
    }
}

impl Charset {
    /// The charset of a file that begins with `start` and is said to be in `encoding`.
    pub fn chosen(Encoding(encoding): Encoding, start: &[u8]) -> Self {
        let chosen = Self { encoding, bom_len: 0 };
        let is_alike = |marked| {
            marked == encoding || (chosen.is_utf16() && [UTF_16LE, UTF_16BE].contains(&marked))
        };
        match encoding_rs::Encoding::for_bom(start) {
            Some((encoding, bom_len)) if is_alike(encoding) => Self { encoding, bom_len },
            _ => chosen,
        }
    }

    /// `None` for binary content.
    pub fn stated_or_detected(encoding: Option<Encoding>, content: &[u8]) -> Option<Self> {
        encoding.map(|encoding| Self::chosen(encoding, content)).or_else(|| Self::of(content))
    }

    /// Whether it is neither UTF-8 nor UTF-16, so that detection could only guess it.
    pub fn is_legacy(self) -> bool {
        self.encoding != UTF_8 && !self.is_utf16()
    }
}

/// Whether `content` is text whose lines end at the byte of a line feed, as those of UTF-16 do not.
pub(crate) fn has_byte_lines(content: &[u8]) -> bool {
    Charset::of(content).is_some_and(|charset| !charset.is_utf16())
}

/// How a text is stored, apart from its characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct TextForm {
    pub charset: Charset,
    pub has_crlf: bool,
}

impl TextForm {
    pub fn of(charset: Charset, text: &str) -> Self {
        Self { charset, has_crlf: text.contains("\r\n") }
    }

    pub fn encoding(self) -> &'static str {
        self.charset.encoding.name()
    }

    pub fn is_utf8(self) -> bool {
        self.charset.encoding == UTF_8
    }

    pub fn has_bom(self) -> bool {
        self.charset.bom_len > 0
    }

    /// What a reader cannot see in the text, as a sentence. `None` for UTF-8 with LF.
    pub fn remark(self, path: &str, was_chosen: bool) -> Option<String> {
        let (path, encoding) = (quoted(path), self.encoding());
        let has = match (self.has_bom(), self.has_crlf) {
            (true, true) => "a byte order mark and CRLF line endings",
            (true, false) => "a byte order mark",
            (false, true) => "CRLF line endings",
            (false, false) if self.is_utf8() => return None,
            (false, false) => "",
        };
        let mut remark = match has {
            _ if self.is_utf8() => format!("{path} has {has}."),
            "" => format!("{path} was read as {encoding}."),
            _ => format!("{path} was read as {encoding}, and has {has}."),
        };
        if self.charset.is_legacy() && !was_chosen {
            let other = if encoding == "windows-1252" { "shift_jis" } else { "windows-1252" };
            remark += &format!(
                " The encoding is a guess: if characters look wrong, give another as encoding, \
                 such as {other}."
            );
        }
        Some(remark)
    }

    /// What is lost when `text`, in the form `new`, replaces a file of this form.
    pub fn loss(self, path: &str, new: Self, text: &str) -> Option<String> {
        let (was, now) = (self.encoding(), new.encoding());
        let losses = [
            (was != now).then(|| format!("is now {now} and was {was}")),
            (self.has_bom() && !new.has_bom()).then(|| "lost its byte order mark".to_owned()),
            (self.has_crlf && !new.has_crlf && text.contains('\n'))
                .then(|| "now has LF line endings in place of CRLF".to_owned()),
        ];
        let losses: Vec<_> = losses.into_iter().flatten().collect();
        let (path, losses) = (quoted(path), losses.join(", and "));
        (!losses.is_empty()).then(|| format!("{path} {losses}. An edit keeps a file's form."))
    }
}
