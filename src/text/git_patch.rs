//! Git's patch format.

use std::io::Read;

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::ZlibEncoder;

use super::diff::{RawHunk, compare};
use super::has_byte_lines;
use crate::model::{Change, FileInfo, FileKind};

/// What a patch says about content.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Body {
    /// Unified hunks; empty if no line changed.
    Lines(Vec<u8>),
    /// The content before and after, where one series of hunks cannot express the change.
    Whole(Bytes, Bytes),
    /// The patch only names the file.
    TooLarge,
}

pub(super) fn unified(hunks: &[RawHunk<'_>]) -> Vec<u8> {
    let mut out = Vec::new();
    for hunk in hunks {
        let [from, to] = hunk.spans().map(|span| match span {
            (start, 1) => start.to_string(),
            (start, lines) => format!("{start},{lines}"),
        });
        out.extend(format!("@@ -{from} +{to} @@\n").bytes());
        for (kind, line) in &hunk.lines {
            out.push(kind.sign() as u8);
            out.extend_from_slice(line);
            if !line.ends_with(b"\n") {
                out.extend_from_slice(b"\n\\ No newline at end of file\n");
            }
        }
    }
    out
}

/// Whether a file became a symlink or the reverse, which git takes as a deletion and a creation.
pub(super) fn is_retyped(change: &Change) -> bool {
    matches!((&change.before, &change.after), (Some(old), Some(new)) if old.kind != new.kind)
}

/// Whether git takes `path` for one of its own, and so rejects any patch that names it. It knows
/// the spellings that Windows would read as `.git`, too.
pub(crate) fn is_in_git_directory(path: &str) -> bool {
    path.split(['/', '\\']).any(|name| {
        let name = name.split(':').next().unwrap_or(name).trim_end_matches(['.', ' ']);
        name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case("git~1")
    })
}

pub(super) fn write(change: &Change, body: &Body) -> Vec<u8> {
    if is_in_git_directory(&change.path) {
        return Vec::new();
    }
    let (before, after) = (change.before.as_ref(), change.after.as_ref());
    if !is_retyped(change) {
        return section(before, after, body);
    }
    let [deletion, creation] = match body {
        Body::Whole(old, new) => [entire(old, &Bytes::new()), entire(&Bytes::new(), new)],
        _ => [body.clone(), body.clone()],
    };
    [section(before, None, &deletion), section(None, after, &creation)].concat()
}

fn entire(old: &Bytes, new: &Bytes) -> Body {
    if has_byte_lines(old)
        && has_byte_lines(new)
        && let Some(hunks) = compare(old, new, 0)
    {
        return Body::Lines(unified(&hunks));
    }
    Body::Whole(old.clone(), new.clone())
}

fn section(before: Option<&FileInfo>, after: Option<&FileInfo>, body: &Body) -> Vec<u8> {
    let (Some(old), Some(new)) = (before.or(after), after.or(before)) else { return Vec::new() };
    let in_patch = |info: &FileInfo| (info.path.clone(), info.hash, mode(info));
    if before.map(in_patch) == after.map(in_patch) {
        // Only permissions changed that git has no words for.
        return Vec::new();
    }
    let mut head = format!("diff --git {} {}\n", name("a/", old), name("b/", new));
    if before.is_none() {
        head += &format!("new file mode {}\n", mode(new));
    } else if after.is_none() {
        head += &format!("deleted file mode {}\n", mode(old));
    } else if mode(old) != mode(new) {
        head += &format!("old mode {}\nnew mode {}\n", mode(old), mode(new));
    }
    if old.path != new.path {
        head += &format!("rename from {}\nrename to {}\n", name("", old), name("", new));
    }
    let [from, to] = [("a/", before), ("b/", after)]
        .map(|(prefix, side)| side.map_or("/dev/null".to_owned(), |info| name(prefix, info)));
    match body {
        Body::Lines(hunks) if hunks.is_empty() => {}
        Body::Lines(hunks) => {
            // A tab marks the end of a name that holds spaces.
            let [from, to] = [from, to].map(|n| if n.contains(' ') { n + "\t" } else { n });
            return [format!("{head}--- {from}\n+++ {to}\n").as_bytes(), hunks].concat();
        }
        Body::Whole(old, new) => {
            let (old_id, new_id) = (blob_id(before.and(Some(old))), blob_id(after.and(Some(new))));
            head += &format!("index {old_id}..{new_id}\nGIT binary patch\n");
            push_literal(&mut head, new);
            push_literal(&mut head, old);
        }
        Body::TooLarge => head += &format!("Binary files {from} and {to} differ\n"),
    }
    head.into_bytes()
}

fn mode(info: &FileInfo) -> &'static str {
    match info.kind {
        FileKind::Symlink => "120000",
        _ if info.executable => "100755",
        _ => "100644",
    }
}

/// The path after `prefix`, in C quotes unless it is plain ASCII.
fn name(prefix: &str, info: &FileInfo) -> String {
    let path = info.path.trim_start_matches('/');
    let mut escaped = String::new();
    for byte in path.bytes() {
        match byte {
            b'"' | b'\\' | b'\t' | b'\n' | b'\r' => {
                escaped.extend(char::from(byte).escape_default())
            }
            b' '..=b'~' => escaped.push(byte.into()),
            _ => escaped += &format!("\\{byte:03o}"),
        }
    }
    if escaped == path { format!("{prefix}{path}") } else { format!("\"{prefix}{escaped}\"") }
}

/// The name that git gives this content. It checks a binary patch against it.
fn blob_id(content: Option<&Bytes>) -> String {
    let Some(content) = content else { return "0".repeat(40) };
    let mut hasher = sha1_smol::Sha1::from(format!("blob {}\0", content.len()));
    hasher.update(content);
    hasher.digest().to_string()
}

/// `content` deflated, in git's base 85. A letter starts each line and gives its length in bytes.
fn push_literal(out: &mut String, content: &[u8]) {
    const DIGITS: &[u8; 85] =
        b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    let lengths = &DIGITS[10..62];
    *out += &format!("literal {}\n", content.len());
    let mut deflated = Vec::new();
    // Reading from memory cannot fail.
    let _ = ZlibEncoder::new(content, Compression::fast()).read_to_end(&mut deflated);
    for line in deflated.chunks(lengths.len()) {
        out.push(lengths[line.len() - 1].into());
        for group in line.chunks(4) {
            let mut word = [0; 4];
            word[..group.len()].copy_from_slice(group);
            let word = u32::from_be_bytes(word);
            let digits = (0..5).rev().map(|place| word / 85u32.pow(place) % 85);
            out.extend(digits.map(|digit| char::from(DIGITS[digit as usize])));
        }
        out.push('\n');
    }
    out.push('\n');
}
