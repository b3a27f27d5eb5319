//! What a person is shown before a call takes effect.

use crate::model::{Change, FileInfo};
use crate::text::{FileDiff, one_line};
use crate::tools::ApprovalRequest;

const LINE_BYTES: usize = 2000;
const SUMMARY_BYTES: usize = 4000;
const DIFF_BYTES: usize = 12_000;

/// The reasons, the paths and the diff, each cut to a size that a dialog can hold.
pub(super) fn text(request: &ApprovalRequest) -> String {
    let ApprovalRequest { tool, arguments, reasons, changes, diff, .. } = request;
    let reasons = reasons.iter().map(|reason| format!("Reason: {reason}"));
    let mut parts = vec![format!("Allow this call of {tool}?\n"), fit(reasons, SUMMARY_BYTES)];
    if changes.is_empty() {
        parts.push(fit([format!("Arguments: {arguments}")].into_iter(), SUMMARY_BYTES));
    }
    parts.push(fit(changes.iter().filter_map(summary), SUMMARY_BYTES));
    parts.push(fit(diff.iter().flat_map(diff_lines), DIFF_BYTES));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn summary(change: &Change) -> Option<String> {
    let verb = match (&change.moved_from, &change.before, &change.after) {
        (Some(from), None, _) => format!("Move {from} to"),
        (Some(from), Some(_), _) => format!("Move {from} over"),
        (None, _, None) if change.moved_to.is_some() => return None,
        (None, _, None) => "Delete".to_owned(),
        (None, None, _) => "Create".to_owned(),
        (None, Some(_), _) => "Change".to_owned(),
    };
    let size = |side: &Option<FileInfo>| side.as_ref().map_or(0, |info| info.size);
    let (before, after) = (size(&change.before), size(&change.after));
    Some(format!("{verb} {} ({before} to {after} bytes)", change.path))
}

fn diff_lines(diff: &FileDiff) -> impl Iterator<Item = String> {
    let note = diff.binary.then(|| "(binary, or too large to show)".to_owned());
    let hunks = diff.hunks.iter().flat_map(|hunk| {
        let lines = hunk.lines.iter().map(|line| format!("{}{}", line.kind.sign(), line.text));
        [format!("@@ -{} +{} @@", hunk.from_start, hunk.to_start)].into_iter().chain(lines)
    });
    [format!("=== {}", diff.change.path)].into_iter().chain(note).chain(hunks)
}

/// As many of `lines` as fit in about `max_bytes`. Every cut is stated.
fn fit(mut lines: impl Iterator<Item = String>, max_bytes: usize) -> String {
    let mut text = String::new();
    while text.len() < max_bytes
        && let Some(line) = lines.next()
    {
        let (shown, rest) = line.split_at(line.floor_char_boundary(LINE_BYTES));
        text += &one_line(shown);
        if !rest.is_empty() {
            text += &format!(" [{} more bytes are not shown]", rest.len());
        }
        text.push('\n');
    }
    match lines.count() {
        0 => text,
        more => format!("{text}[{more} more lines are not shown]\n"),
    }
}
