//! Directories that moved.

use std::collections::{BTreeMap, HashSet};

use crate::content::Files;
use crate::model::{DirectoryMove, FileKind, FilePath, Result};

/// The directories whose move would explain a file's, highest first. For `/a/b/f` and `/c/b/f` they
/// are `/a` to `/c`, and `/a/b` to `/c/b`.
pub(super) fn possible_moves(from: &FilePath, to: &FilePath) -> Vec<(FilePath, FilePath)> {
    let (mut moves, mut from, mut to) = (Vec::new(), from.clone(), to.clone());
    while from.name() == to.name()
        && let Some(parents) = from.parent().zip(to.parent())
    {
        (from, to) = parents;
        moves.push((from.clone(), to.clone()));
    }
    moves.reverse();
    moves
}

/// Where `path` would be if the directory `from` were at `to`.
pub(super) fn moved_along(path: &FilePath, from: &FilePath, to: &FilePath) -> Option<FilePath> {
    to.join(path.relative_to(from)?).ok()
}

/// The directories that moved whole, to a new name, in the step from `before` to `after`.
/// `renames` has the old path of each renamed file under its new one.
pub(in crate::folder) fn directory_moves(
    renames: &BTreeMap<FilePath, FilePath>,
    before: &Files,
    after: &Files,
) -> Result<Vec<DirectoryMove>> {
    let (mut moves, mut tried) = (Vec::<(FilePath, FilePath)>::new(), HashSet::new());
    for (file_to, file_from) in renames {
        if moves.len() == DirectoryMove::MAX_PER_STEP {
            break;
        }
        if moves.iter().any(|(from, _)| file_from.is_within(from)) {
            continue;
        }
        for (from, to) in possible_moves(file_from, file_to) {
            if tried.insert((from.clone(), to.clone())) && moved_whole(&from, &to, before, after)? {
                moves.push((from, to));
                break;
            }
        }
    }
    let text = |path: FilePath| path.as_str().to_owned();
    Ok(moves
        .into_iter()
        .map(|(from, to)| DirectoryMove { from: text(from), to: text(to) })
        .collect())
}

fn moved_whole(from: &FilePath, to: &FilePath, before: &Files, after: &Files) -> Result<bool> {
    if from.is_root() || to.is_root() || after.exists(from)? || before.exists(to)? {
        return Ok(false);
    }
    for found in before.walk(from, None) {
        let (path, entry) = found?;
        let Some(there) = moved_along(&path, from, to) else { return Ok(false) };
        let has_arrived = match entry.kind {
            FileKind::Directory => after.is_dir(&there)?,
            _ => after.get(&there)?.is_some_and(|now| now.id == entry.id),
        };
        if !has_arrived {
            return Ok(false);
        }
    }
    Ok(true)
}
