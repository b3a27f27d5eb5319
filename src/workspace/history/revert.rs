//! Reversing chosen records while keeping later work.

use super::merge::three_way::Conflicts;
use super::selection::Selection;
use crate::content::Difference;
use crate::model::{FilePath, Operation, Record, Result};
use crate::workspace::{Draft, Workspace};

impl Workspace {
    /// Reverses the selected records as one step, and keeps all other work by three-way merge,
    /// following files through renames. `None` if their effect is gone already.
    ///
    /// If later work overlaps theirs, nothing changes and the error names the files.
    pub async fn revert(&self, selection: Selection) -> Result<Option<Record>> {
        let revert = move |draft: &mut Draft| {
            let (base, mut conflicts) = (draft.base.clone(), Conflicts::default());
            for record in base.selected(&selection)? {
                let changes = base.log.changes(&record, &FilePath::root())?.into_iter();
                let reversed: Vec<_> = changes.map(|change| reversed(change.difference)).collect();
                let after = || Ok(base.at(&record.seq.into())?.files.clone());
                draft.three_way(&reversed, after, &mut conflicts)?;
                draft.take_back_bases(&record)?;
            }
            conflicts.refuse("nothing was reverted, because later changes overlap in")
        };
        Ok(self.mutate(Operation::Revert, revert).await?.1)
    }
}

fn reversed(Difference { path, before, after, moved_from, moved_to }: Difference) -> Difference {
    Difference { path, before: after, after: before, moved_from: moved_to, moved_to: moved_from }
}
