//! Which words differ between the removed lines of a hunk and those that replace them.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{DiffOp, TextDiff};

use super::{DiffLine, Hunk, LineKind};

/// The time for each hunk. After it, ranges are right but wider than they need to be.
const TIMEOUT: Duration = Duration::from_millis(100);
/// A run this short is always quick. It gets no deadline, so its ranges do not depend on the load.
const MAX_UNTIMED_BYTES: usize = 256;
/// A longer run of changed lines is a rewrite, which nobody reads word by word.
const MAX_RUN_BYTES: usize = 256 << 10;

impl Hunk {
    /// For each of its lines, the byte ranges of [`DiffLine::text`] that hold changed words.
    ///
    /// They are in order and fall on character boundaries. A line has none where highlights would
    /// not help: it is context, it replaces nothing, or little of the old text remains.
    pub fn changed_words(&self) -> Vec<Vec<Range<usize>>> {
        let deadline = Instant::now() + TIMEOUT;
        let is_change = |line: &DiffLine| line.kind != LineKind::Context;
        let runs = self.lines.chunk_by(|a, b| is_change(a) && is_change(b));
        runs.flat_map(|run| compare(run, deadline)).collect()
    }
}

/// The changed words of each line of `run`, in which removed lines come before added ones.
fn compare(run: &[DiffLine], deadline: Instant) -> Vec<Vec<Range<usize>>> {
    let mut changed = vec![Vec::new(); run.len()];
    let lines: Vec<&str> = run.iter().map(|line| line.text.as_str()).collect();
    let (old, new) = lines.split_at(run.partition_point(|line| line.kind == LineKind::Remove));
    let bytes: usize = lines.iter().map(|line| line.len()).sum();
    if bytes > MAX_RUN_BYTES || old.is_empty() || new.is_empty() {
        return changed;
    }
    let diff = TextDiff::configure().deadline(deadline).diff_slices(old, new);
    let all =
        DiffOp::Replace { old_index: 0, old_len: old.len(), new_index: 0, new_len: new.len() };
    let deadline = (bytes > MAX_UNTIMED_BYTES).then_some(deadline);
    for line in diff.iter_inline_changes_deadline(&all, deadline) {
        let number = line.old_index().or(line.new_index().map(|index| old.len() + index));
        let Some(ranges) = number.and_then(|number| changed.get_mut(number)) else { continue };
        let mut start = 0;
        for (is_changed, part) in line.values() {
            if *is_changed {
                ranges.push(start..start + part.len());
            }
            start += part.len();
        }
    }
    changed
}

#[cfg(test)]
mod tests {
    use crate::text::diff::compare;

    fn highlights(old: &str, new: &str) -> Vec<String> {
        let hunk = compare(old.as_bytes(), new.as_bytes(), 3).unwrap()[0].to_hunk();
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
