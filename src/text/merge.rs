//! Three-way merge of text, by lines of stored bytes.

use std::ops::Range;

use similar::{MergeResolution, TextMerge};

use super::diff::{ChangedRun, changed_runs, split_lines};
use super::{Charset, has_byte_lines};

/// Larger texts get no markers and no line numbers, since comparing them takes much memory.
pub(crate) const MAX_MARKED_BYTES: u64 = 16 << 20;
/// As in git, conflicts with at most this many lines between them share one set of markers.
const MAX_LINES_BETWEEN_JOINED: usize = 3;

/// Both sides' changes to `base`; `None` if they overlap or any of the three is binary.
pub(crate) fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let (merged, their_way) = merge_both_ways(base, ours, theirs)?;
    their_way.is_none().then_some(merged)
}

/// Both sides' changes to `base`, with our lines where they overlap. If any do, the second text is
/// the same merge with their lines there.
///
/// `None` if the text can only be chosen whole: it is binary, or is UTF-16 and has an overlap.
pub(crate) fn merge_both_ways(
    base: &[u8],
    ours: &[u8],
    theirs: &[u8],
) -> Option<(Vec<u8>, Option<Vec<u8>>)> {
    let [Some(a), Some(b), Some(c)] = [base, ours, theirs].map(Charset::of) else { return None };
    if ![a, b, c].into_iter().any(Charset::is_utf16) {
        return Some(merge_lines(base, ours, theirs));
    }
    // A change of encoding overlaps every other change.
    let merged = (a == b && b == c).then(|| merge_utf16(a, [base, ours, theirs]))??;
    Some((merged, None))
}

/// Merges the decoded texts, since in UTF-16 the byte of a line ending also occurs in characters.
fn merge_utf16(charset: Charset, contents: [&[u8]; 3]) -> Option<Vec<u8>> {
    let [base, ours, theirs] = contents.map(|content| {
        let (text, after_bom) = (charset.decode(content), &content[charset.bom_len..]);
        let is_lossless = charset.encode(&text).is_ok_and(|bytes| *bytes == *after_bom);
        is_lossless.then_some(text)
    });
    let (merged, their_way) = merge_lines(base?.as_bytes(), ours?.as_bytes(), theirs?.as_bytes());
    let merged = String::from_utf8(merged).ok().filter(|_| their_way.is_none())?;
    Some([&contents[0][..charset.bom_len], &*charset.encode(&merged).ok()?].concat())
}

fn merge_lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> (Vec<u8>, Option<Vec<u8>>) {
    let merge = TextMerge::from_lines(base, ours, theirs);
    let merged = |prefer_theirs: bool| {
        let mut text = Vec::with_capacity(ours.len());
        for region in merge.regions() {
            let is_theirs = region.resolution() == MergeResolution::Theirs;
            if is_theirs || (prefer_theirs && region.is_conflict()) {
                let lines = region.theirs_range().filter_map(|at| merge.theirs_line(at));
                lines.for_each(|line| text.extend_from_slice(line));
            } else {
                let lines = region.ours_range().filter_map(|at| merge.ours_line(at));
                lines.for_each(|line| text.extend_from_slice(line));
            }
        }
        text
    };
    (merged(false), merge.is_conflicted().then(|| merged(true)))
}

/// One text that has git's conflict markers wherever the two differ. `None` if either cannot hold
/// markers, because it is binary or UTF-16.
pub(crate) fn with_markers(ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let (ours, theirs) = (lines_if_text(ours)?, lines_if_text(theirs)?);
    let mut conflicts: Vec<ChangedRun> = Vec::new();
    for edit in changed_runs(&ours, &theirs) {
        match conflicts.last_mut() {
            Some(last) if edit.old.start - last.old.end <= MAX_LINES_BETWEEN_JOINED => {
                (last.old.end, last.new.end) = (edit.old.end, edit.new.end);
            }
            _ => conflicts.push(edit),
        }
    }
    let is_crlf = ours.first().or(theirs.first()).is_some_and(|line| line.ends_with(b"\r\n"));
    let ending: &[u8] = if is_crlf { b"\r\n" } else { b"\n" };
    let (mut text, mut copied) = (Vec::new(), 0);
    for ChangedRun { old, new } in conflicts {
        let parts = [
            (&ours[copied..old.start], "<<<<<<< ours"),
            (&ours[old.clone()], "======="),
            (&theirs[new], ">>>>>>> theirs"),
        ];
        for (lines, marker) in parts {
            text.extend(lines.concat());
            if lines.last().is_some_and(|line| !line.ends_with(b"\n")) {
                text.extend_from_slice(ending);
            }
            text.extend([marker.as_bytes(), ending].concat());
        }
        copied = old.end;
    }
    text.extend(ours[copied..].concat());
    Some(text)
}

/// The lines of `text`, counted from 0, at which `other` differs. An empty range stands for lines
/// that only `other` has. There are none if either is binary or UTF-16.
pub(crate) fn differing_lines(text: &[u8], other: &[u8]) -> Vec<Range<usize>> {
    let Some((text, other)) = lines_if_text(text).zip(lines_if_text(other)) else {
        return Vec::new();
    };
    changed_runs(&text, &other).into_iter().map(|edit| edit.old).collect()
}

/// Where these ranges of lines of `text` lie in `other`, and whether `other` differs in any of them
/// or next to one. A range grows to cover the differences that it touches.
pub(crate) fn trace_lines(
    text: &[u8],
    other: &[u8],
    ranges: &[Range<usize>],
) -> (Vec<Range<usize>>, bool) {
    let edits = changed_runs(&split_lines(text), &split_lines(other));
    // The place of a line that is past the first `count` edits, and before the others.
    let shifted = |line: usize, count: usize| match edits[..count].last() {
        Some(edit) => edit.new.end + line.saturating_sub(edit.old.end),
        None => line,
    };
    let (mut traced, mut differs) = (Vec::new(), false);
    for range in ranges {
        let first = edits.partition_point(|edit| edit.old.end < range.start);
        let past = edits.partition_point(|edit| edit.old.start <= range.end);
        differs |= first < past;
        let start = range.start.min(edits.get(first).map_or(usize::MAX, |edit| edit.old.start));
        traced.push(shifted(start, first)..shifted(range.end, past));
    }
    (traced, differs)
}

/// The lines that each edit from `old` to `new` removes and adds, without their positions. `None`
/// if either is binary or UTF-16.
pub(crate) fn edited_lines(old: &[u8], new: &[u8]) -> Option<Vec<(Vec<u8>, Vec<u8>)>> {
    let (old, new) = (lines_if_text(old)?, lines_if_text(new)?);
    let edits = changed_runs(&old, &new).into_iter();
    Some(edits.map(|edit| (old[edit.old].concat(), new[edit.new].concat())).collect())
}

fn lines_if_text(content: &[u8]) -> Option<Vec<&[u8]>> {
    has_byte_lines(content).then(|| split_lines(content))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str) -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    }

    #[test]
    fn two_changes_to_one_line_of_utf16_conflict() {
        // The first byte of U+4E0A is that of a line feed.
        let line = |first, last| utf16(&format!("{first}\u{4e0a}-\u{4e0a}{last}\n"));
        assert_eq!(merge(&line('a', 'z'), &line('A', 'z'), &line('a', 'Z')), None);
    }

    #[test]
    fn separate_changes_are_both_kept_byte_for_byte() {
        let merged = merge(b"a\r\n\xe9\nm\r\nz", b"A\r\n\xe9\nm\r\nz", b"a\r\n\xe9\nm\r\nZ");
        assert_eq!(merged.unwrap(), b"A\r\n\xe9\nm\r\nZ");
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

    #[test]
    fn only_the_lines_in_conflict_are_marked() {
        let both = merge_both_ways(b"a\n-\nb\n-\nc", b"A\n-\nb\n-\nours", b"a\n-\nB\n-\ntheirs");
        let (ours, theirs) = both.unwrap();
        let marked = with_markers(&ours, &theirs.unwrap()).unwrap();
        assert_eq!(marked, b"A\n-\nB\n-\n<<<<<<< ours\nours\n=======\ntheirs\n>>>>>>> theirs\n");
    }

    #[test]
    fn markers_take_the_line_ending_of_the_file() {
        let marked = with_markers(b"a\r\n\xe9\r\n", b"a\r\n").unwrap();
        assert_eq!(marked, b"a\r\n<<<<<<< ours\r\n\xe9\r\n=======\r\n>>>>>>> theirs\r\n");
        assert_eq!(with_markers(b"\xff\xfea\0", b"\xff\xfeb\0"), None);
    }

    #[test]
    fn lines_are_traced_through_insertions_and_deletions() {
        let (text, other) = (b"new\na\nb\nc\nd\ne\n", b"a\nb\nc\nd\nx\ny\ne\n");
        assert_eq!(trace_lines(text, other, &[2..3, 3..4]), (vec![1..2, 2..3], false));
        assert_eq!(trace_lines(text, other, &[0..1, 5..6]), (vec![0..0, 4..7], true));
    }
}
