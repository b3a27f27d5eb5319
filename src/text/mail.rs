//! A patch as a mail in an mbox file, which `git am` turns into a commit.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::one_line;
use crate::model::Timestamp;

/// A longer first line is cut in the subject, and given whole in the body.
const MAX_SUBJECT_CHARS: usize = 72;
/// git drops a name that is longer.
const MAX_NAME_BYTES: usize = 60;
/// git takes a line of the message that starts like this for a header or for the patch.
const RESERVED_STARTS: [&str; 7] =
    ["---", "diff -", "index: ", "from", ">from", "subject:", "date:"];

pub(crate) struct Mail<'a> {
    pub author: &'a str,
    pub time: Timestamp,
    /// Any text. Its first line becomes the subject.
    pub message: &'a str,
    /// Named in the subject, unless it is 1.
    pub part: usize,
    pub trailers: &'a [String],
    pub patch: &'a [u8],
}

impl Mail<'_> {
    pub fn to_bytes(&self) -> Vec<u8> {
        let (subject, text) = self.subject_and_text();
        let mut body = [text.as_bytes(), b"---\n", self.patch].concat();
        // `git am` strips the CR from each CRLF, unless the body is encoded.
        let mut encoding = "8bit";
        if body.contains(&b'\r') {
            let lines: String = body.chunks(57).map(|line| BASE64.encode(line) + "\n").collect();
            (encoding, body) = ("base64", lines.into_bytes());
        }
        let head = format!(
            "From {:040} Mon Sep 17 00:00:00 2001\n\
             From: {}\n\
             Date: {}\n\
             Subject: [PATCH] {}\n\
             MIME-Version: 1.0\n\
             Content-Type: text/plain; charset=UTF-8\n\
             Content-Transfer-Encoding: {encoding}\n\n",
            0,
            self.sender(),
            self.time.to_jiff().strftime("%a, %-d %b %Y %H:%M:%S +0000"),
            header_text(&subject),
        );
        [head.as_bytes(), &body, b"\n"].concat()
    }

    fn subject_and_text(&self) -> (String, String) {
        let mut lines = self.message.trim().lines().map(one_line).peekable();
        let first = lines.peek().cloned().unwrap_or_default();
        let mut subject: String = first.chars().take(MAX_SUBJECT_CHARS).collect();
        // `git am` strips a leading `[tag]` or `Re:` from a subject, so the body repeats that line.
        let is_stripped = first.starts_with(['[', ':']) || first.to_lowercase().starts_with("re:");
        if subject != first {
            subject += "...";
        } else if !is_stripped {
            lines.next();
        }
        if self.part > 1 {
            subject += &format!(" (part {})", self.part);
        }
        let mut text = String::new();
        for line in lines.skip_while(String::is_empty) {
            let lowercase = line.to_lowercase();
            if RESERVED_STARTS.iter().any(|start| lowercase.starts_with(start)) {
                text.push(' ');
            }
            text.extend([&line, "\n"]);
        }
        if !text.is_empty() {
            text.push('\n');
        }
        text.extend(self.trailers.iter().map(|trailer| one_line(trailer) + "\n"));
        (subject, text)
    }

    /// An actor has no address, so it gets one in a domain that cannot exist.
    fn sender(&self) -> String {
        let is_allowed = |c: &char| c.is_alphanumeric() || " -_./:+#".contains(*c);
        let name: String = self.author.chars().filter(is_allowed).collect();
        let name = name[..name.floor_char_boundary(MAX_NAME_BYTES)].trim();
        let name = if name.contains(char::is_alphanumeric) { name } else { "cairn" };
        let mailbox = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let shown = if name.is_ascii() { format!("\"{name}\"") } else { header_text(name) };
        format!("{shown} <{mailbox}@cairn.invalid>")
    }
}

/// One line of text as a header holds it: as it is, or in the encoded words of RFC 2047.
fn header_text(mut text: &str) -> String {
    const BYTES_PER_WORD: usize = 42;
    if text.is_ascii() && !text.contains("=?") {
        return text.to_owned();
    }
    let mut words = Vec::new();
    while !text.is_empty() {
        let (word, rest) = text.split_at(text.floor_char_boundary(BYTES_PER_WORD));
        words.push(format!("=?UTF-8?B?{}?=", BASE64.encode(word)));
        text = rest;
    }
    words.join("\n ")
}
