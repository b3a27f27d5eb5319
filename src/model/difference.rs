//! The difference between two states of a path.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Change, Entry, FilePath, Hash, Ignored};

/// The root of a saved tree of files, and its totals.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct SavedFiles {
    pub root: Option<Hash>,
    /// The number of files and symlinks.
    pub count: u64,
    /// The sum of their sizes.
    pub bytes: u64,
}

/// One path's state before and after.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Difference {
    pub path: FilePath,
    pub before: Option<Arc<Entry>>,
    pub after: Option<Arc<Entry>>,
    pub moved_from: Option<FilePath>,
    pub moved_to: Option<FilePath>,
}

impl Difference {
    /// Whether it is one end of a rename.
    pub fn is_move(&self) -> bool {
        self.moved_from.is_some() || self.moved_to.is_some()
    }

    /// Whether the file is ignored after the change, or was when it was deleted.
    pub fn is_ignored(&self) -> bool {
        self.after.as_ref().or(self.before.as_ref()).is_some_and(|entry| entry.is_ignored())
    }

    /// Whether it touches only an ignored file that a command made.
    pub fn is_generated(&self) -> bool {
        let mut states = self.before.iter().chain(&self.after);
        states.all(|entry| entry.ignored() == Some(Ignored::Generated))
    }

    pub fn new(path: FilePath, before: Option<Arc<Entry>>, after: Option<Arc<Entry>>) -> Self {
        Self { path, before, after, moved_from: None, moved_to: None }
    }

    pub fn change(&self) -> Change {
        let text = |path: &FilePath| path.as_str().to_owned();
        Change {
            path: text(&self.path),
            before: self.before.as_ref().map(|entry| entry.info(&self.path)),
            after: self.after.as_ref().map(|entry| entry.info(&self.path)),
            moved_from: self.moved_from.as_ref().map(text),
            moved_to: self.moved_to.as_ref().map(text),
        }
    }

    /// Links the two ends of each rename: a file id that left one path and came to another.
    pub fn link_moves(differences: &mut [Self]) {
        let id = |entry: &Option<Arc<Entry>>| entry.as_ref().map(|entry| entry.id);
        let swapped = |difference: &Self| id(&difference.before) != id(&difference.after);
        let mut left: HashMap<_, _> = (differences.iter().enumerate())
            .filter(|(_, difference)| swapped(difference))
            .filter_map(|(at, difference)| Some((id(&difference.before)?, at)))
            .collect();
        for to in 0..differences.len() {
            let arrived = id(&differences[to].after).filter(|_| swapped(&differences[to]));
            if let Some(from) = arrived.and_then(|id| left.remove(&id)) {
                differences[to].moved_from = Some(differences[from].path.clone());
                differences[from].moved_to = Some(differences[to].path.clone());
            }
        }
    }
}
