//! Finds where hunks go, by the rules of the OpenAI Agents SDK's `apply_diff`.
//!
//! Each search goes forward from the previous hunk and takes the first fit: exact, then without
//! trailing whitespace, then trimmed.

use super::PatchHunk;
use crate::model::{Error, ErrorKind, Result, quoted};
use crate::text::hint;
use crate::text::rows::{Likeness, Replacement, Rows};

const PASSES: [Likeness; 3] = [Likeness::Exact, Likeness::TrimmedEnd, Likeness::Trimmed];

/// `text` is what `rows` were made from.
pub(in crate::text) fn locate(
    rows: &Rows<'_>,
    text: &str,
    hunks: &[PatchHunk],
) -> Result<Vec<Replacement>> {
    let (mut replacements, mut cursor) = (Vec::<Replacement>::new(), 0);
    for hunk in hunks {
        let reused = pass_anchors(rows, hunk, &mut cursor)?;
        let end = if hunk.at_end { rows.lines() } else { rows.count() };
        let first_fit = |start: usize| {
            PASSES
                .into_iter()
                .find_map(|pass| Some((rows.find(&hunk.old, pass, start..end)?, pass)))
        };
        let at_end = hunk.at_end.then(|| first_fit(end.saturating_sub(hunk.old.len()))).flatten();
        let Some((start, pass)) = at_end.or_else(|| first_fit(cursor.min(end))) else {
            let kind = if hunk.at_end { "EOF Context" } else { "Context" };
            let error = hint::not_found(text, &hunk.old.join("\n"));
            return Err(error.prefixed(&format!("Invalid {kind} {cursor}: ")));
        };
        // The anchor may mean the block that the last hunk was in, or the next one like it.
        if let Some((anchor, likeness)) =
            reused.filter(|_| at_end.is_none() && !hunk.old.is_empty())
            && let Some(next) = rows.find(&[anchor], likeness, cursor..rows.count())
            && start <= next
            && rows.find(&hunk.old, pass, next + 1..end).is_some()
        {
            let message = format!("Ambiguous anchor {}", quoted(anchor));
            return Err(Error::new(ErrorKind::AmbiguousMatch, message)
                .with_hint("include enough context to identify a single match"));
        }
        cursor = start + hunk.old.len();
        for (removed, inserted) in &hunk.changes {
            let rows = start + removed.start..start + removed.end;
            if replacements.last().is_some_and(|last| last.rows.end > rows.start) {
                let message = format!("two hunks overlap at line {}", rows.start + 1);
                return Err(Error::invalid(message).with_hint("join them into one"));
            }
            replacements.push(Replacement { rows, inserted: inserted.clone() });
        }
    }
    Ok(replacements)
}

/// Moves `cursor` past the hunk's anchors. Returns the last one if an earlier hunk had passed it.
fn pass_anchors<'h>(
    rows: &Rows<'_>,
    hunk: &'h PatchHunk,
    cursor: &mut usize,
) -> Result<Option<(&'h str, Likeness)>> {
    let mut reused = None;
    for (index, anchor) in hunk.anchors.iter().enumerate() {
        let within = if index == 0 { 0 } else { *cursor }..rows.count();
        let found = [Likeness::Exact, Likeness::Trimmed]
            .into_iter()
            .find_map(|pass| Some((rows.find(&[anchor], pass, within.clone())?, pass)));
        reused = None;
        match found {
            Some((row, pass)) if row < *cursor => reused = Some((anchor.as_str(), pass)),
            Some((row, _)) => *cursor = row + 1,
            None if hunk.headers > 1 => {
                let message = format!("Invalid Anchor {cursor}: {} was not found", quoted(anchor));
                return Err(Error::new(ErrorKind::NoMatch, message)
                    .with_hint("copy the whole line from the file"));
            }
            // A lone anchor is only a hint.
            None => {}
        }
    }
    Ok(reused)
}
