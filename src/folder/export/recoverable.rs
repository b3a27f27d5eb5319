//! Which real files an export may destroy, because the namespace can give their content back.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use crate::content::{Content, unless_damaged};
use crate::model::{Entry, FilePath, Hash, Result};
use crate::workspace::state::snapshot::Snapshot;

/// Real content that the export would destroy. It has no hash if it cannot be read as content.
pub(super) struct AtRisk {
    pub path: FilePath,
    pub hash: Option<Hash>,
}

/// The paths of those files that may go. Each one's stored copy has been read and is sound.
///
/// A file may be `overwritten` if its content was ever held. A `surplus` file must have been held at
/// its own path: a new file that only equals an old one, as all empty files do, is not a leftover.
pub(super) fn recoverable(
    snapshot: &Snapshot,
    overwritten: &[AtRisk],
    surplus: &[AtRisk],
) -> Result<HashSet<FilePath>> {
    let mut anywhere: HashSet<_> = overwritten.iter().filter_map(|file| file.hash).collect();
    let mut at_path: HashMap<_, _> =
        surplus.iter().filter_map(|file| Some((&file.path, file.hash?))).collect();
    let mut found = HashMap::new();
    if !(anywhere.is_empty() && at_path.is_empty()) {
        snapshot.visit_held_files(|path, entry| {
            let is_surplus = at_path.get(path) == Some(&entry.hash);
            if is_surplus {
                at_path.remove(path);
            }
            if anywhere.remove(&entry.hash) || is_surplus {
                found.insert(entry.hash, entry.clone());
            }
            !(anywhere.is_empty() && at_path.is_empty())
        })?;
    }
    let content = snapshot.files.content();
    let checked =
        found.par_iter().map(|(hash, entry)| Ok(is_sound(content, entry)?.then_some(*hash)));
    let sound: HashSet<_> = checked.filter_map(Result::transpose).collect::<Result<_>>()?;
    let held = surplus.iter().filter(|file| !at_path.contains_key(&file.path)).chain(overwritten);
    let sound = held.filter(|file| file.hash.is_some_and(|hash| sound.contains(&hash)));
    Ok(sound.map(|file| file.path.clone()).collect())
}

/// Reads all of the entry's content, to see that it is not damaged.
pub(super) fn is_sound(content: &Content, entry: &Entry) -> Result<bool> {
    let read = content.pieces(entry).and_then(|mut all| all.try_for_each(|piece| piece.map(drop)));
    Ok(unless_damaged(read)?.is_some())
}
