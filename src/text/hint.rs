//! Refusals of an edit, worded so that the caller can correct it.

use super::{count_newlines, window};
use crate::model::{Error, ErrorKind, quoted};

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
    let mut named: Vec<_> = lines.iter().take(NAMED).map(usize::to_string).collect();
    let last = if lines.len() > NAMED { Some("later ones".to_owned()) } else { named.pop() };
    let place = match last.unwrap_or_default() {
        only if named.is_empty() => format!("line {only}"),
        last => format!("lines {} and {last}", named.join(", ")),
    };
    let message = format!(
        "{} occurs {count} times, on {place}; include more of the text around it, \
         choose an occurrence, or replace all",
        quoted(needle)
    );
    Error::new(ErrorKind::AmbiguousMatch, message)
}

pub(super) fn not_found(text: &str, needle: &str) -> Error {
    // Each line tried costs a pass over the file.
    const TRIED: usize = 16;
    let mut lines = needle.lines().filter(|line| !line.trim().is_empty()).take(TRIED);
    let wanted = lines.clone().find(|line| !text.contains(line)).or_else(|| lines.next());
    let hint = wanted.and_then(|wanted| {
        let (number, line) = nearest_line(text, wanted.trim())?;
        let only_spacing = line != wanted && line.split_whitespace().eq(wanted.split_whitespace());
        let note = if only_spacing { ", which differs in whitespace" } else { "" };
        Some(format!("; the nearest is line {number}: {}{note}", quoted(line)))
    });
    let message = format!(
        "{} was not found{}; read the file again and copy the text exactly",
        quoted(needle),
        hint.unwrap_or_default()
    );
    Error::new(ErrorKind::NoMatch, message)
}

/// The line that shares the greatest part of its byte pairs with `wanted`, and its number.
fn nearest_line<'a>(text: &'a str, wanted: &str) -> Option<(usize, &'a str)> {
    const COMPARED: usize = 1024;
    const LEAST_LIKENESS: f64 = 0.3;
    fn pairs(line: &str) -> impl Iterator<Item = usize> {
        let start = &line.as_bytes()[window(line, 0, COMPARED)];
        start.windows(2).map(|pair| usize::from(pair[0]) << 8 | usize::from(pair[1]))
    }

    // For each pair of `wanted`, the last line in which it was counted.
    let mut counted_in = vec![None; 1 << 16];
    let distinct = pairs(wanted).filter(|&pair| counted_in[pair].replace(0).is_none()).count();
    let (mut nearest, mut best) = (None, LEAST_LIKENESS);
    for (number, line) in (1..).zip(text.lines()) {
        let (mut shared, mut others) = (0, 0);
        for pair in pairs(line.trim()) {
            match &mut counted_in[pair] {
                Some(last) => shared += usize::from(std::mem::replace(last, number) != number),
                None => others += 1,
            }
        }
        let likeness = match line.trim() == wanted {
            true => f64::INFINITY,
            false => (2 * shared) as f64 / (distinct + shared + others).max(1) as f64,
        };
        if likeness > best {
            (nearest, best) = (Some((number, line)), likeness);
        }
    }
    nearest
}
