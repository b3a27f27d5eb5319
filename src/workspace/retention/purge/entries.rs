//! Finds the versions of files that a log reaches: in its changes, and in the states that it keeps.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;

use crate::content::{Files, SavedFiles, Tree, TreeSearch};
use crate::model::{
    Changes, Entry, FileKind, FilePath, Note, Operation, Result, State, StoredChange, codec,
};
use crate::workspace::state::log::Log;

/// Where a log keeps entries.
enum Place<'a> {
    Changes(&'a Changes),
    Files(SavedFiles),
}

/// Calls `visit` with each place until it answers true, and returns whether it did.
fn any_place(log: &Log, mut visit: impl FnMut(Place) -> Result<bool>) -> Result<bool> {
    let mut seen = HashSet::new();
    for record in log.forwards(log.first()) {
        let record = record?;
        if visit(Place::Changes(&record.changes))? {
            return Ok(true);
        }
        let notes = record.notes.iter().flat_map(|note| note.before.iter().chain(&note.after));
        let mut trees: Vec<_> =
            notes.filter_map(Note::saved_state).map(|kept| kept.files).collect();
        // Only the first record's saved trees are needed. Every entry in a later one is also in
        // these, or in a change since.
        if let State::Saved { files, notes } = record.state
            && record.seq == log.first()
        {
            // A namespace's very first step lists all that its trees hold.
            let is_listed = record.seq == 1
                && !matches!(record.op, Operation::Prune | Operation::Fork | Operation::Repair);
            trees.extend((!is_listed).then_some(files));
            for item in Tree::<Note>::open(notes).scan(&log.content, "", "") {
                trees.extend(item?.1.saved_state().map(|kept| kept.files));
            }
        }
        for files in trees {
            if seen.insert(files.root) && visit(Place::Files(files))? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The bytes that a tree node has if it holds `value`, which is an id, a hash or a file's path.
/// Formats 1 and 2 store each of those whole, and in this encoding.
pub(super) fn clue(value: &impl Serialize) -> Result<Vec<u8>> {
    codec::encode_body(Vec::new(), value)
}

/// The bytes that a tree node has if it holds `directory` or anything inside it.
pub(super) fn clue_for_directory(directory: &FilePath) -> Result<Vec<u8>> {
    Ok(directory.as_str().into())
}

/// Whether `is_wanted` holds for any version of any entry, under any of its paths.
/// `search` caches answers, so share it only between calls with the same `is_wanted`.
pub(super) fn any_entry(
    log: &Log,
    search: &mut TreeSearch,
    mut is_wanted: impl FnMut(&FilePath, &Entry) -> bool,
) -> Result<bool> {
    any_place(log, |place| {
        let mut in_change = |StoredChange { difference, .. }: &StoredChange| {
            let mut entries = difference.before.iter().chain(&difference.after);
            entries.any(|entry| is_wanted(&difference.path, entry))
        };
        match place {
            Place::Changes(Changes::Listed(changes)) => Ok(changes.iter().any(in_change)),
            Place::Changes(Changes::Tree(root, _)) => {
                search.any(&log.content, *root, &mut |_, change: &StoredChange| in_change(change))
            }
            // Keys that do not start with `/` are extra keys for entries that also have a path.
            Place::Files(SavedFiles { root: Some(root), .. }) => {
                search.any(&log.content, root, &mut |key, entry: &Arc<Entry>| {
                    key.starts_with('/') && is_wanted(&FilePath::from_key(key), entry)
                })
            }
            Place::Files(_) => Ok(false),
        }
    })
}

/// Visits every version of every entry that has one of the clues of `search`, at least once under
/// each of its paths. It visits some others too.
pub(super) fn each_entry(
    log: &Log,
    mut search: TreeSearch,
    mut visit: impl FnMut(&FilePath, &Entry),
) -> Result<()> {
    let never_found = |path: &FilePath, entry: &Entry| {
        visit(path, entry);
        false
    };
    any_entry(log, &mut search, never_found).map(drop)
}

/// [`each_entry`] for the files and symlinks at one path. It reads no others.
pub(super) fn each_file_at(
    log: &Log,
    path: &FilePath,
    mut visit: impl FnMut(&Entry),
) -> Result<()> {
    let never_found = |place: Place| {
        let entries = match place {
            Place::Changes(changes) => match log.change_among(changes, path)? {
                Some(change) => [change.difference.before, change.difference.after],
                None => [None, None],
            },
            Place::Files(saved) => {
                [Files::open(log.content.clone(), saved).leaf(path.as_str())?, None]
            }
        };
        let files = entries.iter().flatten().filter(|entry| entry.kind != FileKind::Directory);
        files.for_each(|entry| visit(entry));
        Ok(false)
    };
    any_place(log, never_found).map(drop)
}
