//! Names what a step changes, so that a confirmation can tell whether it is what was previewed.

use crate::content::{Content, unless_damaged};
use crate::model::{
    Difference, Entry, Error, ErrorKind, FileKind, Hash, Operation, Result, StoredChange, codec,
};
use crate::text;

/// Refuses a step whose id is not the expected one. `actual` is `None` if there is no step.
pub(in crate::workspace) fn check(expected: Option<Hash>, actual: Option<Hash>) -> Result<()> {
    if expected.is_none() || expected == actual {
        return Ok(());
    }
    let message = "nothing changed, because this is no longer the change that was previewed";
    Err(Error::new(ErrorKind::Conflict, message).with_hint("preview it again"))
}

/// Equal for two steps that make the same change, whenever they are made.
///
/// A revert or a merge keeps the lines that it does not touch, so there a text counts only with the
/// lines that it loses and gains. Someone may go on appending to it between preview and commit.
pub(super) fn of(op: &Operation, changes: &[StoredChange], content: &Content) -> Result<Hash> {
    // An actor's undo becomes a revert once someone else has written to the file.
    let keeps_other_lines = matches!(
        op,
        Operation::Revert | Operation::Merge | Operation::Undo { .. } | Operation::Redo { .. }
    );
    let mut digests = Vec::with_capacity(changes.len());
    for StoredChange { difference, .. } in changes {
        let Difference { path, before, after, moved_from, .. } = difference;
        let mut states = [before, after].map(|side| side.as_deref().map(Entry::without_stamps));
        let mut edits = None;
        if keeps_other_lines && let [Some(before), Some(after)] = &mut states {
            edits = edited_lines(before, after, content)?;
            if edits.is_some() {
                (before.hash, before.size) = (Hash::of(b""), 0);
                (after.hash, after.size) = (Hash::of(b""), 0);
            }
        }
        digests.push(Hash::of(&codec::encode(&(path, moved_from, states, edits))?));
    }
    Ok(Hash::of(&codec::encode(&digests)?))
}

/// `None` unless both versions are sound texts that are small enough to compare.
fn edited_lines(before: &Entry, after: &Entry, content: &Content) -> Result<Option<Hash>> {
    let is_small =
        |file: &Entry| file.kind == FileKind::File && file.size <= text::MAX_MARKED_BYTES;
    if !is_small(before) || !is_small(after) {
        return Ok(None);
    }
    let read = |file| unless_damaged(content.read(file));
    let edits =
        read(before)?.zip(read(after)?).and_then(|(old, new)| text::edited_lines(&old, &new));
    edits.map(|edits| Ok(Hash::of(&codec::encode(&edits)?))).transpose()
}
