//! The pieces that results share.

use std::fmt::Write as _;

use crate::model::{Change, FileInfo};
use crate::text::{Hunk, LineKind};
use crate::tools::common::output::{NOTE_BYTES, clipped};
use crate::tools::spec::Call;
use crate::tools::spec::searching::LINE_CHARS;

const MAX_PATHS: usize = 20;
const MAX_PATH_CHARS: usize = 200;
const MAX_CHANGED_LINES: usize = 60;

/// One line for each changed file, as `git status --short` would have it.
pub(in crate::tools::profiles) fn changed_paths(call: &Call, changes: &[Change]) -> String {
    let is_file = |side: &Option<FileInfo>| side.as_ref().is_some_and(|info| !info.is_dir());
    let shown = |path: &str| clipped(&call.shown(path), MAX_PATH_CHARS);
    let mut lines = changes.iter().filter_map(|change| {
        let sign = match (is_file(&change.before), is_file(&change.after), &change.moved_from) {
            (_, true, Some(from)) => format!("R {} ->", shown(from)),
            (true, true, None) => "M".to_owned(),
            (false, true, None) => "A".to_owned(),
            (true, false, _) if change.moved_to.is_none() => "D".to_owned(),
            (_, false, _) => return None,
        };
        Some(format!("{sign} {}", shown(&change.path)))
    });
    let mut listed: Vec<_> = lines.by_ref().take(MAX_PATHS).collect();
    listed.extend(Some(lines.count()).filter(|n| *n > 0).map(|n| format!("[and {n} more]")));
    listed.join("\n")
}

/// The lines of `hunks` as the file has them now, each after a line break and its number, which is
/// padded to `width`.
pub(in crate::tools::profiles) fn changed_lines(
    call: &Call,
    hunks: &[Hunk],
    width: usize,
) -> String {
    let (mut text, mut shown) = (String::new(), 0);
    for (index, hunk) in hunks.iter().enumerate() {
        let kept = hunk.lines.iter().filter(|line| line.kind != LineKind::Remove);
        for (number, line) in (hunk.to_start..).zip(kept) {
            let row = format!("\n{number:>width$}\t{}", clipped(&line.text, LINE_CHARS));
            if shown == MAX_CHANGED_LINES || text.len() + row.len() + NOTE_BYTES > call.page_bytes()
            {
                let _ = write!(text, "\n[The changes go on from line {number}.]");
                return text;
            }
            text.extend((index > 0 && number == hunk.to_start).then_some("\n…"));
            text += &row;
            shown += 1;
        }
    }
    text
}

/// ` (step 7)`, if the backend numbers its steps.
pub(super) fn in_step(step: Option<u64>) -> String {
    step.filter(|step| *step > 0).map(|step| format!(" (step {step})")).unwrap_or_default()
}
