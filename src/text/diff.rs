//! Which lines differ between two texts.

use std::ops::Range;
use std::time::{Duration, Instant};

use serde::Serialize;
use similar::{Algorithm, DiffOp};

use super::{count_newlines, without_ending};

/// After this long, the comparison gives a diff that is correct but may not be the shortest.
const TIMEOUT: Duration = Duration::from_secs(1);
/// The most lines that are compared, in both texts together, from the first change to the last.
/// Each line costs tens of bytes, however short it is.
const MAX_COMPARED_LINES: usize = 4_000_000;
/// The most lines in one file's hunks. Each costs about a hundred bytes.
const MAX_SHOWN_LINES: usize = 2_000_000;
/// How many equal lines around the changes are compared too, so that a change among repeated lines
/// can be aligned where it reads best.
const MARGIN_LINES: usize = 1000;

/// A run of changed lines with the unchanged lines around them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hunk {
    /// Its first line in the older text, from 1; or the line before it, if it has none there.
    pub from_start: usize,
    /// How many lines of the older text it covers.
    pub from_lines: usize,
    /// Its first line in the newer text, from 1; or the line before it, if it has none there.
    pub to_start: usize,
    /// How many lines of the newer text it covers.
    pub to_lines: usize,
    /// Its lines, in the order of a unified diff.
    pub lines: Vec<DiffLine>,
}

impl Hunk {
    /// As in a unified diff, with every line ending in LF.
    pub(crate) fn to_text(&self) -> String {
        let Self { from_start, from_lines, to_start, to_lines, lines } = self;
        let mut text = format!("@@ -{from_start},{from_lines} +{to_start},{to_lines} @@\n");
        for line in lines {
            text.push(line.kind.sign());
            text += &line.text;
            text += if line.ending.is_empty() { "\n\\ No newline at end of file\n" } else { "\n" };
        }
        text
    }
}

/// One line of a [`Hunk`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DiffLine {
    /// Which of the two texts hold it.
    pub kind: LineKind,
    /// The line without its ending.
    pub text: String,
    /// `"\n"`, `"\r\n"`, or `""` for a last line that has no ending.
    pub ending: &'static str,
}

/// Which of two texts hold a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum LineKind {
    /// Both.
    Context,
    /// Only the newer.
    Add,
    /// Only the older.
    Remove,
}

impl LineKind {
    /// What starts such a line in a unified diff: a space, `+` or `-`.
    pub fn sign(self) -> char {
        match self {
            Self::Context => ' ',
            Self::Add => '+',
            Self::Remove => '-',
        }
    }
}

/// A hunk whose lines are still bytes, endings included.
pub(super) struct RawHunk<'a> {
    from: Range<usize>,
    to: Range<usize>,
    pub lines: Vec<(LineKind, &'a [u8])>,
}

impl RawHunk<'_> {
    /// The start and the length in each text, as a unified diff numbers them.
    pub fn spans(&self) -> [(usize, usize); 2] {
        [&self.from, &self.to].map(|span| (span.start + usize::from(!span.is_empty()), span.len()))
    }

    /// The public form, for a hunk of decoded text.
    pub fn to_hunk(&self) -> Hunk {
        let [(from_start, from_lines), (to_start, to_lines)] = self.spans();
        let lines = self.lines.iter().map(|&(kind, line)| {
            let line = String::from_utf8_lossy(line);
            let text = without_ending(&line).to_owned();
            DiffLine { kind, ending: &"\r\n"[2 - (line.len() - text.len())..], text }
        });
        Hunk { from_start, from_lines, to_start, to_lines, lines: lines.collect() }
    }
}

/// For each line of `new`, its index in `old` if it is unchanged.
pub(crate) fn unchanged_lines(old: &str, new: &str) -> Vec<Option<usize>> {
    let [old, new] = [old, new].map(|text| split_lines(text.as_bytes()));
    let (mut indexes, mut old_at) = (Vec::with_capacity(new.len()), 0);
    for ChangedRun { old: removed, new: added } in changed_runs(&old, &new) {
        indexes.extend((old_at..removed.start).map(Some));
        indexes.extend(added.map(|_| None));
        old_at = removed.end;
    }
    indexes.extend((old_at..old.len()).map(Some));
    indexes
}

pub(super) fn split_lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

/// The lengths in bytes of the whole lines that both texts start with and that both end with,
/// less `margin` lines on the inner side of each.
fn shared_ends(old: &[u8], new: &[u8], margin: usize) -> (usize, usize) {
    let shared = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let start = memchr::memrchr_iter(b'\n', &old[..shared]).nth(margin).map_or(0, |at| at + 1);
    let from_end = old[shared..].iter().rev().zip(new[shared..].iter().rev());
    let tail = &old[old.len() - from_end.take_while(|(a, b)| a == b).count()..];
    let end = memchr::memchr_iter(b'\n', tail).nth(margin).map_or(0, |at| tail.len() - at - 1);
    (start, end)
}

/// The hunks, with `context` unchanged lines around each change. `None` if there are too many lines.
pub(super) fn compare<'a>(
    old: &'a [u8],
    new: &'a [u8],
    context: usize,
) -> Option<Vec<RawHunk<'a>>> {
    // Only the middle is split into lines: the part to compare, and the context around that.
    let (compared_start, compared_end) = shared_ends(old, new, MARGIN_LINES);
    let (start, end) = shared_ends(old, new, context.saturating_add(MARGIN_LINES));
    let skipped = count_newlines(&old[..start]);
    let (lead, trail) =
        (&old[start..compared_start], &old[old.len() - compared_end..old.len() - end]);
    let [old, new] = [old, new].map(|text| &text[start..text.len() - end]);
    if count_newlines(old) + count_newlines(new) > MAX_COMPARED_LINES {
        return None;
    }
    let [old, new, lead, trail] = [old, new, lead, trail].map(split_lines);
    let [old_part, new_part] = [&old, &new].map(|all| &all[lead.len()..all.len() - trail.len()]);
    let mut changes = changed_runs(old_part, new_part);
    for span in changes.iter_mut().flat_map(|run| [&mut run.old, &mut run.new]) {
        *span = lead.len() + span.start..lead.len() + span.end;
    }
    let touching = changes.chunk_by(|a, b| (b.old.start - a.old.end).div_ceil(2) <= context);
    let hunks = touching.filter_map(|changes| {
        let (first, last) = (changes.first()?, changes.last()?);
        let (lead, trail) = (context.min(first.old.start), context.min(old.len() - last.old.end));
        let from = first.old.start - lead..last.old.end + trail;
        let to = first.new.start - lead..last.new.end + trail;
        let (mut lines, mut shown) = (Vec::new(), from.start);
        let mut show = |kind, run: &[&'a [u8]]| lines.extend(run.iter().map(|&line| (kind, line)));
        for ChangedRun { old: removed, new: added } in changes {
            show(LineKind::Context, &old[shown..removed.start]);
            show(LineKind::Remove, &old[removed.clone()]);
            show(LineKind::Add, &new[added.clone()]);
            shown = removed.end;
        }
        show(LineKind::Context, &old[shown..from.end]);
        let [from, to] = [from, to].map(|span| skipped + span.start..skipped + span.end);
        Some(RawHunk { from, to, lines })
    });
    let hunks: Vec<_> = hunks.collect();
    (hunks.iter().map(|hunk| hunk.lines.len()).sum::<usize>() <= MAX_SHOWN_LINES).then_some(hunks)
}

/// A run of removed lines, and the run that takes its place. Either may be empty.
pub(super) struct ChangedRun {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The runs in order. Equal lines lie between them.
pub(super) fn changed_runs(old: &[&[u8]], new: &[&[u8]]) -> Vec<ChangedRun> {
    let deadline = Some(Instant::now() + TIMEOUT);
    let (mut runs, mut old_at, mut new_at) = (Vec::<ChangedRun>::new(), 0, 0);
    for op in similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline) {
        let old = old_at..old_at + op.old_range().len();
        let new = new_at..new_at + op.new_range().len();
        (old_at, new_at) = (old.end, new.end);
        match runs.last_mut() {
            _ if matches!(op, DiffOp::Equal { .. }) => {}
            Some(last) if last.old.end == old.start => {
                (last.old.end, last.new.end) = (old_at, new_at)
            }
            _ => runs.push(ChangedRun { old, new }),
        }
    }
    runs
}
