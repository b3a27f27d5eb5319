//! A merge that never fails: a version that clashes is kept beside the one that it clashes with.

use std::collections::BTreeMap;

use super::patch::{Ancestor, Patch};
use crate::content::Files;
use crate::model::{Difference, FileKind, Operation, Result};
use crate::workspace::Draft;

impl Draft {
    /// Applies `theirs`, a command's differences from `base`. Returns, for each path that clashed,
    /// where the command's version went.
    pub(crate) fn merge_keeping_both(
        &mut self,
        theirs: Vec<Difference>,
        base: &Files,
    ) -> Result<BTreeMap<String, Option<String>>> {
        let patch =
            Patch { differences: theirs, ancestor: Ancestor::Files(base.clone()), known_to: 0 };
        let (_, skipped) = self.apply_skipping(&mut [patch])?;
        let label = (if self.op == Operation::Save { "folder" } else { "command" }, self.seq());
        let mut kept = BTreeMap::new();
        for Difference { path, after, moved_to, .. } in skipped {
            let copy = match after {
                Some(entry) if entry.kind != FileKind::Directory => {
                    Some(self.copy_beside(&path, &entry, label)?.as_str().to_owned())
                }
                None if moved_to.is_none() => None,
                _ => continue,
            };
            kept.insert(path.as_str().to_owned(), copy);
        }
        Ok(kept)
    }
}
