//! Reversing chosen steps while keeping later work.

use std::sync::Arc;

use super::merge::{Ancestor, MergeOptions, MergeOutcome, OnConflict, Patch, PathFilter};
use super::selection::Selection;
use crate::model::{
    Conflict, Difference, DirectoryMove, Error, ErrorKind, FilePath, Operation, Record, Result,
    StoredRecord, TakenBack,
};
use crate::workspace::{Draft, Workspace};

impl Workspace {
    /// Reverses the selected records as one step, and keeps all other work by three-way merge,
    /// following files through renames. `None` if their effect is gone already.
    ///
    /// If later work overlaps theirs, nothing changes. The error's [detail](Error::detail) names
    /// the files, the lines and the steps in the way.
    pub async fn revert(&self, selection: Selection) -> Result<Option<Record>> {
        Ok(self.revert_with(selection, MergeOptions::new()).await?.record)
    }

    /// [`revert`](Self::revert) for some of the files, or with a way through conflicts.
    ///
    /// ```
    /// use cairnfs::{MergeOptions, OnConflict, Selection};
    ///
    /// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
    /// # let files = cairnfs::Store::memory().workspace("thread:1")?;
    /// for text in ["one\n", "two\n", "three\n"] {
    ///     files.write("/a.md", text).await?;
    /// }
    /// let options = MergeOptions::new().on_conflict(OnConflict::Markers);
    /// let outcome = files.revert_with(Selection::Records(vec![2]), options).await?;
    /// assert_eq!(outcome.conflicts[0].steps[0].seq, 3);
    /// let marked = "<<<<<<< ours\nthree\n=======\none\n>>>>>>> theirs\n";
    /// assert_eq!(files.read_text("/a.md").await?, marked);
    /// # Ok(()) }
    /// ```
    pub async fn revert_with(
        &self,
        selection: Selection,
        options: MergeOptions,
    ) -> Result<MergeOutcome> {
        let paths = options.parsed_paths()?;
        let force = self.is_forced();
        let revert = move |draft: &mut Draft| {
            let base = draft.base.clone();
            let mut steps = base.selected(&selection)?;
            let shared = base.shared_with(&selection, &steps)?;
            if !force {
                // Only one who names the first save can mean it.
                steps.retain(|step| {
                    !step.details.first_save || matches!(selection, Selection::Records(_))
                });
                for step in &steps {
                    if base.log.first_changes(step, &FilePath::root(), 0)?.1 > 0 {
                        base.check_can_take_back(step)?;
                    }
                }
            }
            Ok((draft.revert(&selection, &steps, &paths, options.on_conflict)?, shared))
        };
        let ((conflicts, left_alone), record) = self.mutate(Operation::Revert, revert).await?;
        Ok(MergeOutcome { record, conflicts, left_alone })
    }
}

impl Draft {
    fn revert(
        &mut self,
        selection: &Selection,
        steps: &[Arc<StoredRecord>],
        paths: &[FilePath],
        on_conflict: OnConflict,
    ) -> Result<Vec<Conflict>> {
        let base = self.base.clone();
        let mut patches = Vec::new();
        for step in steps {
            let changes = base.log.changes(step, &FilePath::root())?;
            patches.push(reversal(step.seq, changes.into_iter().map(|change| change.difference)));
        }
        // A path that has nothing to revert is a mistake, which "nothing to change" would hide.
        for path in paths.iter().filter(|path| !path.is_root()) {
            let filter = PathFilter::new(&base, std::slice::from_ref(path))?;
            if !patches.iter().flat_map(|patch| &patch.differences).any(|d| filter.admits(d)) {
                let message = format!("none of the chosen records changed {path}");
                return Err(Error::new(ErrorKind::NotFound, message));
            }
        }
        let left_out = PathFilter::new(&base, paths)?.narrow(&mut patches);
        let reached = steps.iter().zip(&patches);
        let reached =
            reached.filter(|(_, patch)| paths.is_empty() || !patch.differences.is_empty());
        let turn = match selection {
            Selection::Turn(_) | Selection::TurnOfActor { .. } => {
                steps.first().and_then(|step| step.turn.as_deref())
            }
            _ => None,
        };
        let numbers = reached.map(|(step, _)| step.seq..=step.seq);
        self.details.took_back = Some(TakenBack::new(numbers, turn.map(str::to_owned)));

        let refusal = "nothing was reverted, because later changes overlap in";
        let applied = self.apply_patches(patches, on_conflict, refusal)?;
        for (step, left_out) in steps.iter().zip(left_out) {
            let is_chosen = self.details.took_back.as_ref().is_some_and(|t| t.contains(step.seq));
            if is_chosen && left_out.is_empty() && applied.skipped.is_empty() {
                self.take_back_bases(step)?;
            }
            self.note_directories_moved_back(step)?;
        }
        Ok(applied.conflicts)
    }

    /// Lists in this step's details each directory that `step` moved and that is now back.
    pub(super) fn note_directories_moved_back(&mut self, step: &StoredRecord) -> Result<()> {
        for DirectoryMove { from, to } in step.details.moves.iter().cloned() {
            let (old, new) = (FilePath::from_key(&from), FilePath::from_key(&to));
            let has_left = self.base.files.is_dir(&new)? && !self.files.is_dir(&new)?;
            let has_room = self.details.moves.len() < DirectoryMove::MAX_PER_STEP;
            if has_left && has_room && self.files.is_dir(&old)? {
                self.details.moves.push(DirectoryMove { from: to, to: from });
            }
        }
        Ok(())
    }
}

/// The patch that takes back these differences of step `seq`.
pub(super) fn reversal(seq: u64, differences: impl Iterator<Item = Difference>) -> Patch {
    let reversed =
        differences.map(|Difference { path, before, after, moved_from, moved_to }| Difference {
            path,
            before: after,
            after: before,
            moved_from: moved_to,
            moved_to: moved_from,
        });
    Patch { differences: reversed.collect(), ancestor: Ancestor::AfterStep(seq), known_to: seq }
}
