//! Their side of a merge.

use std::collections::HashMap;
use std::sync::Arc;

use crate::content::Files;
use crate::model::{Difference, Entry, FilePath, Result};
use crate::workspace::state::snapshot::Snapshot;

/// Their changes, and the state that they start from.
pub(in crate::workspace::history) struct Patch {
    pub differences: Vec<Difference>,
    pub ancestor: Ancestor,
    /// Our steps up to this one are known to them, and so cannot be in their way.
    pub known_to: u64,
}

/// The state that a patch starts from.
pub(in crate::workspace::history) enum Ancestor {
    Files(Files),
    /// The state after one of our steps. It is loaded only if a rename must be followed.
    AfterStep(u64),
}

impl Ancestor {
    pub(super) fn load(&self, ours: &Snapshot) -> Result<Files> {
        match self {
            Self::Files(files) => Ok(files.clone()),
            Self::AfterStep(seq) => Ok(ours.at(&(*seq).into())?.files.clone()),
        }
    }
}

pub(super) type FileAt<'a> = (&'a FilePath, &'a Arc<Entry>);

/// What their side did to one file. `from` is `None` if they added it, and `to` if they deleted it.
pub(super) struct Transition<'a> {
    pub from: Option<FileAt<'a>>,
    pub to: Option<FileAt<'a>>,
}

impl Patch {
    /// The differences by file rather than by path: the two ends of a rename become one transition.
    pub(super) fn transitions(&self) -> Vec<Transition<'_>> {
        let by_path: HashMap<_, _> = self.differences.iter().map(|d| (&d.path, d)).collect();
        let mut all = Vec::new();
        for difference in &self.differences {
            let from = difference.before.as_ref().map(|entry| (&difference.path, entry));
            let was_moved_here =
                difference.moved_from.as_ref().is_some_and(|from| by_path.contains_key(from));
            let written = difference.after.as_ref().filter(|_| !was_moved_here);
            let written = written.map(|entry| (&difference.path, entry));
            match difference.moved_to.as_ref().and_then(|to| by_path.get(to)) {
                Some(moved) => {
                    let to = moved.after.as_ref().map(|entry| (&moved.path, entry));
                    all.extend([Transition { from, to }, Transition { from: None, to: written }]);
                }
                None => all.push(Transition { from, to: written }),
            }
        }
        all
    }
}
