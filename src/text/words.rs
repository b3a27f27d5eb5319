//! Which words differ between the removed lines of a hunk and those that replace them.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

use super::{DiffLine, Hunk, LineKind};

/// For each hunk. After it, ranges are right but wider than they need be.
const PATIENCE: Duration = Duration::from_millis(100);
/// A run this short is quick at its worst, so its ranges need not depend on the machine's load.
const RUN_BYTES_UNTIMED: usize = 256;
/// A longer run of changed lines is a rewrite, which nobody reads word by word.
const RUN_BYTES_MAX: usize = 256 << 10;

impl Hunk {
    /// For each of its lines, the byte ranges of [`DiffLine::text`] that hold changed words.
    ///
    /// They are in order and fall on character boundaries. A line has none where highlights would
    /// not help: it is context, it replaces nothing, or little of the old text remains.
    pub fn changed_words(&self) -> Vec<Vec<Range<usize>>> {
        let deadline = Instant::now() + PATIENCE;
        let is_change = |line: &DiffLine| line.kind != LineKind::Context;
        let runs = self.lines.chunk_by(|a, b| is_change(a) && is_change(b));
        runs.flat_map(|run| compare(run, deadline).unwrap_or_else(|| vec![Vec::new(); run.len()]))
            .collect()
    }
}

/// The words of one side of a run, each with its line and offset.
#[derive(Default)]
struct Words<'a> {
    texts: Vec<&'a str>,
    places: Vec<(usize, usize)>,
}

impl<'a> Words<'a> {
    fn of(run: &'a [DiffLine], kind: LineKind) -> Self {
        let mut words = Self::default();
        for (number, line) in run.iter().enumerate().filter(|(_, line)| line.kind == kind) {
            let mut rest = line.text.as_str();
            while let Some(first) = rest.chars().next() {
                let end = rest.char_indices().skip(1).find(|(_, next)| !joins(first, *next));
                words.places.push((number, line.text.len() - rest.len()));
                let word;
                (word, rest) = rest.split_at(end.map_or(rest.len(), |(at, _)| at));
                words.texts.push(word);
            }
        }
        words
    }

    fn mark(&self, changed: Range<usize>, lines: &mut [Vec<Range<usize>>]) {
        for (word, &(line, start)) in self.texts[changed.clone()].iter().zip(&self.places[changed])
        {
            match lines[line].last_mut() {
                Some(last) if last.end == start => last.end += word.len(),
                _ => lines[line].push(start..start + word.len()),
            }
        }
    }
}

/// Whether `next` goes on the word that `first` began.
fn joins(first: char, next: char) -> bool {
    // Chinese and Japanese put no spaces between words.
    let is_letter =
        |c: char| (c.is_alphanumeric() || c == '_') && !('\u{3040}'..='\u{9fff}').contains(&c);
    unicode_normalization::char::is_combining_mark(next)
        || (is_letter(first) && is_letter(next))
        || (first.is_whitespace() && next.is_whitespace())
}

fn compare(run: &[DiffLine], deadline: Instant) -> Option<Vec<Vec<Range<usize>>>> {
    let bytes: usize = run.iter().map(|line| line.text.len()).sum();
    if bytes > RUN_BYTES_MAX || run.first()?.kind == run.last()?.kind {
        return None;
    }
    let (old, new) = (Words::of(run, LineKind::Remove), Words::of(run, LineKind::Add));
    let ops = similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        &old.texts,
        &new.texts,
        (bytes > RUN_BYTES_UNTIMED).then_some(deadline),
    );
    let ink = |words: &[&str]| words.iter().map(|word| word.trim().len()).sum::<usize>();
    let (mut lines, mut kept) = (vec![Vec::new(); run.len()], 0);
    let (mut old_at, mut new_at) = (0, 0);
    for op in ops {
        let removed = old_at..old_at + op.old_range().len();
        let added = new_at..new_at + op.new_range().len();
        (old_at, new_at) = (removed.end, added.end);
        if matches!(op, DiffOp::Equal { .. }) {
            kept += ink(&old.texts[removed]);
        } else {
            old.mark(removed, &mut lines);
            new.mark(added, &mut lines);
        }
    }
    (kept * 4 >= ink(&old.texts).min(ink(&new.texts))).then_some(lines)
}

#[cfg(test)]
mod tests {
    use crate::text::diff::compare;

    fn highlights(old: &str, new: &str) -> Vec<String> {
        let hunk = compare(old.as_bytes(), new.as_bytes(), 3)[0].to_hunk();
        let lines = hunk.lines.iter().zip(hunk.changed_words());
        let words = lines.map(|(line, words)| words.into_iter().map(|word| &line.text[word]));
        words.map(|words| words.collect::<Vec<_>>().join("|")).collect()
    }

    #[test]
    fn only_the_words_that_changed_are_marked() {
        let (old, new) = ("a\nlet café = f(1);\nb\n", "a\nlet thé = f(22);\nb\n");
        assert_eq!(highlights(old, new), ["", "café|1", "thé|22", ""]);
        assert_eq!(highlights("今日は晴れ\n", "今日は雨\n"), ["晴れ", "雨"]);
        assert_eq!(highlights("a b\n", "a b \n"), ["", " "]);
    }

    #[test]
    fn additions_and_rewrites_are_left_plain() {
        assert_eq!(highlights("a\n", "a\nb c\n"), ["", ""]);
        assert_eq!(highlights("one two\n", "three four\n"), ["", ""]);
    }
}
