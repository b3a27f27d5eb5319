//! Refusals of an edit, worded so that the caller can correct it.

use super::{count_newlines, window};
use crate::model::{Error, ErrorDetail, ErrorKind, quoted};

/// `starts` are the offsets of all occurrences in `text`.
pub(super) fn ambiguous(text: &str, needle: &str, starts: impl Iterator<Item = usize>) -> Error {
    const NAMED: usize = 20;
    let (mut count, mut line, mut counted_to) = (0, 1, 0);
    let mut lines = Vec::new();
    for start in starts {
        count += 1;
        if lines.len() <= NAMED {
            line += count_newlines(&text.as_bytes()[counted_to..start]);
            counted_to = start;
            if lines.last() != Some(&line) {
                lines.push(line);
            }
        }
    }
    let truncated = lines.len() > NAMED;
    lines.truncate(NAMED);
    let place = ErrorDetail::describe_lines(&lines, truncated);
    let message = format!("{} occurs {count} times, on {place}", quoted(needle));
    Error::new(ErrorKind::AmbiguousMatch, message)
        .with_hint("include more of the text around it, choose an occurrence, or replace all")
        .with_detail(ErrorDetail::Occurrences { count, lines, truncated })
}

/// For lines that match at these two places, if not more, once their indentation is ignored.
pub(super) fn ambiguous_rows(needle: &str, lines: [usize; 2]) -> Error {
    let place = ErrorDetail::describe_lines(&lines, false);
    let message = format!("{} matches on {place} but for its indentation", quoted(needle));
    Error::new(ErrorKind::AmbiguousMatch, message).with_hint("include more of the text around it")
}

pub(super) fn not_found(text: &str, needle: &str) -> Error {
    // Each line tried costs a pass over the file.
    const TRIED: usize = 16;
    const MAX_LINE_CHARS: usize = 1000;
    let mut lines = needle.lines().filter(|line| !line.trim().is_empty()).take(TRIED);
    let wanted = lines.clone().find(|line| !text.contains(line)).or_else(|| lines.next());
    let error = Error::new(ErrorKind::NoMatch, format!("{} was not found", quoted(needle)));
    let requoted = requoted_line(text, needle);
    let nearest = wanted.zip(requoted.or_else(|| nearest_line(text, wanted?.trim())));
    let error = match nearest {
        Some((wanted, (line, text))) => {
            let differs_in_whitespace =
                text != wanted && text.split_whitespace().eq(wanted.split_whitespace());
            let described = ErrorDetail::describe_line(line, text, differs_in_whitespace);
            let text = text.chars().take(MAX_LINE_CHARS).collect();
            error
                .suffixed(&format!("; the nearest is {described}"))
                .with_detail(ErrorDetail::NearestLine { line, text, differs_in_whitespace })
        }
        None => error,
    };
    error.with_hint(match requoted {
        Some(_) => "the text differs only in its quotes, so copy those exactly",
        None => "read the file again and copy the text exactly",
    })
}

/// The first line that differs from `needle`, where `text` holds it but for its quotes.
fn requoted_line<'a>(text: &'a str, needle: &str) -> Option<(usize, &'a str)> {
    const QUOTES: [char; 7] = ['"', '\'', '‘', '’', '“', '”', '`'];
    if !needle.contains(QUOTES) {
        return None;
    }
    let plain = text.replace(QUOTES, "'");
    let start = plain.find(&needle.replace(QUOTES, "'"))?;
    let lines = (1..).zip(text.lines()).skip(count_newlines(&plain.as_bytes()[..start]));
    lines
        .zip(needle.lines())
        .find(|((_, line), wanted)| !line.contains(wanted))
        .map(|(line, _)| line)
}

/// The line that shares the greatest part of its byte pairs with `wanted`, and its number.
fn nearest_line<'a>(text: &'a str, wanted: &str) -> Option<(usize, &'a str)> {
    const COMPARED: usize = 1024;
    const MIN_LIKENESS: f64 = 0.3;
    fn pairs(line: &str) -> impl Iterator<Item = usize> {
        let start = &line.as_bytes()[window(line, 0, COMPARED)];
        start.windows(2).map(|pair| usize::from(pair[0]) << 8 | usize::from(pair[1]))
    }

    // For each pair of `wanted`, the last line in which it was counted.
    let mut counted_in = vec![None; 1 << 16];
    let distinct = pairs(wanted).filter(|&pair| counted_in[pair].replace(0).is_none()).count();
    let (mut nearest, mut best) = (None, MIN_LIKENESS);
    for (number, line) in (1..).zip(text.lines()) {
        let (mut shared, mut others) = (0, 0);
        for pair in pairs(line.trim()) {
            match &mut counted_in[pair] {
                Some(last) => shared += usize::from(std::mem::replace(last, number) != number),
                None => others += 1,
            }
        }
        let likeness = if line.trim() == wanted {
            f64::INFINITY
        } else {
            (2 * shared) as f64 / (distinct + shared + others).max(1) as f64
        };
        if likeness > best {
            (nearest, best) = (Some((number, line)), likeness);
        }
    }
    nearest
}
