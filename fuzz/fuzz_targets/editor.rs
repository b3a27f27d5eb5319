//! `occurrence|find|replace|content`: an edit changes the matched text and no other byte.
#![no_main]

use cairnfs::fuzzing::{decode_like, edit};
use cairnfs::{Edit, ErrorKind};
use cairnfs_fuzz::fields;

/// Asserts that the stored bytes of `text` before `start` and from `end` on are in `edited`.
fn assert_kept(content: &[u8], edited: &[u8], text: &str, start: usize, end: usize) {
    let (before, after) = (&text[..start], &text[end..]);
    let (head, tail) = if matches!(content, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) {
        let offset = |text: &str| 2 + 2 * text.encode_utf16().count();
        (offset(before), if after.is_empty() { 0 } else { content.len() - offset(&text[..end]) })
    } else if content.ends_with(text.as_bytes()) {
        (content.len() - text.len() + start, after.len())
    } else {
        // Where characters have no fixed width, whole lines are compared.
        let newline = |byte: &u8| *byte == b'\n';
        let head = content.split(newline).take(before.matches('\n').count());
        let tail = content.rsplit(newline).take(after.matches('\n').count());
        (head.map(|line| line.len() + 1).sum(), tail.map(|line| line.len() + 1).sum())
    };
    assert!(edited.starts_with(&content[..head]), "bytes before the match changed");
    assert!(edited.ends_with(&content[content.len() - tail..]), "bytes after the match changed");
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [target, find, replace, content] = fields(input);
    let [find, replace] = [find, replace].map(String::from_utf8_lossy);
    let (request, target) = (Edit::new(&*find, &*replace), target.first().map_or(0, |n| n % 4));
    let request = match target {
        0 => request,
        3 => request.all(),
        n => request.occurrence(n.into()),
    };
    let result = edit(content, request);
    let Some(text) = decode_like(content, content) else {
        return assert_eq!(result.unwrap_err().kind(), ErrorKind::NotText);
    };
    // With a CR in it, an edit may be about line endings, and is then applied as typed.
    if find.is_empty() || find.contains('\r') || replace.contains('\r') && find.contains('\n') {
        return;
    }

    let folded = text.replace("\r\n", "\n");
    let offsets = (0..=text.len()).filter(|at| {
        !(text.as_bytes()[..*at].ends_with(b"\r") && text.as_bytes()[*at..].starts_with(b"\n"))
    });
    let offsets = Vec::from_iter(offsets);
    let found = folded.char_indices().map(|(at, _)| at);
    let found = Vec::from_iter(found.filter(|at| folded[*at..].starts_with(&*find)));
    let starts: Vec<_> = match target {
        0 => found.iter().copied().filter(|_| found.len() == 1).collect(),
        3 => folded.match_indices(&*find).map(|(at, _)| at).collect(),
        n => found.get(usize::from(n) - 1).copied().into_iter().collect(),
    };
    let (edited, count) = match result {
        Ok(done) => done,
        // The encoding cannot hold the replacement, or malformed bytes lie beside it.
        Err(error) if error.kind() == ErrorKind::InvalidInput => {
            return assert_ne!(text.as_bytes(), content, "{error}");
        }
        // In another encoding that the file may have, the match would split a character.
        Err(error) if error.kind() == ErrorKind::AmbiguousMatch && text.as_bytes() != content => {
            return;
        }
        Err(error) => return assert!(starts.is_empty(), "{error}"),
    };
    assert_eq!(count, starts.len());
    let mut expected = folded.clone();
    starts.iter().rev().for_each(|at| expected.replace_range(*at..at + find.len(), &replace));
    let actual = decode_like(content, &edited).unwrap();
    assert_eq!(actual.replace('\r', ""), expected.replace('\r', ""));
    assert_kept(
        content,
        &edited,
        &text,
        offsets[starts[0]],
        offsets[starts[count - 1] + find.len()],
    );
});
