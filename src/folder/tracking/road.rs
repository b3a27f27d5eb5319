//! What a tracked folder adds to the road of every write: a save before, and the real files after.

use std::collections::HashSet;
use std::fs;

use super::held::HeldFolder;
use super::save::SaveReport;
use super::tie::Tie;
use crate::folder::host::relative;
use crate::folder::rules::{PathKind, Rules};
use crate::folder::scan::SkipReason;
use crate::model::{Entry, Error, ErrorKind, FileKind, FilePath, Ignored, Record, Result, quoted};
use crate::workspace::{Draft, FolderSync, Tracking, Workspace};

impl Tracking for Workspace {
    type Folder = HeldFolder;

    fn hold_saved_folder(&self) -> Result<Option<HeldFolder>> {
        let mut held = HeldFolder::take(self)?;
        held.iter_mut().try_for_each(|held| held.sync().map(drop))?;
        Ok(held)
    }

    async fn notice_folder(&self) {
        self.sync_folder_or_warn().await;
    }

    fn has_folder(&self) -> Result<bool> {
        Ok(self.folder_state_dir()?.is_some())
    }

    fn forget_folder(&self) -> Result<()> {
        HeldFolder::take(self)?.map_or(Ok(()), |held| Tie::remove(held.state_dir()))
    }
}

impl FolderSync for HeldFolder {
    fn prepare(&self, draft: &mut Draft) -> Result<()> {
        let position = self.checkout.state.git.as_ref();
        draft.details.git = position.map(|position| position.state_since(Some(position)));
        // Undo and the like must not be held up by a file that has stopped being saved.
        if !draft.writes_named_files() {
            return Ok(());
        }
        let (rules, touched) = (Rules::of_folder(self.root()), draft.touched_entries());
        let removed = touched.iter().filter(|it| it.after.is_none());
        let removed: HashSet<_> = removed.map(|it| it.path.as_str().to_lowercase()).collect();
        for difference in &touched {
            let (path, Some(entry)) = (&difference.path, &difference.after) else { continue };
            let mark = match rules.kind_of(relative(path), entry.kind == FileKind::Directory) {
                PathKind::Source => None,
                PathKind::Ignored => Some(Ignored::Original),
                PathKind::Rebuildable => return Err(never_saved(path, "it counts as rebuildable")),
                PathKind::Excluded => {
                    return Err(never_saved(path, "it is git's own, or .cairnignore covers it"));
                }
            };
            if self.is_in_store(path) {
                return Err(Error::new(
                    ErrorKind::PermissionDenied,
                    format!("{path} is in a Cairn store"),
                ));
            }
            // On a disk that ignores case, a file that changes only its case is in its own way.
            if difference.before.is_none() && !removed.contains(&path.as_str().to_lowercase()) {
                self.check_vacant(path)?;
            }
            if mark != entry.ignored() {
                let mut marked = Entry::clone(entry);
                marked.set_ignored(mark);
                draft.place(path, marked)?;
            }
        }
        Ok(())
    }

    fn write_step(mut self, step: &Record) -> Result<()> {
        let mut report = SaveReport::default();
        let outcome = self.write(&mut report).and_then(|()| {
            let is_own =
                |path: &String| step.changes.binary_search_by(|it| it.path.cmp(path)).is_ok();
            report.unwritten.retain(is_own);
            report.check_written()
        });
        outcome.map_err(|error| {
            let prefix = format!("step {} is saved, and the folder is behind it: ", step.seq);
            error.prefixed(&prefix).flagged_in_doubt()
        })
    }
}

impl HeldFolder {
    fn is_in_store(&self, path: &FilePath) -> bool {
        let skipped = &self.checkout.state.sight.skipped;
        let mut upwards = std::iter::successors(Some(path.clone()), FilePath::parent);
        upwards.any(|above| skipped.get(above.as_str()) == Some(&SkipReason::Store))
    }

    /// The folder has just been saved, so a file that the namespace lacks is one that cannot be.
    fn check_vacant(&self, path: &FilePath) -> Result<()> {
        if fs::symlink_metadata(self.root().join(relative(path))).is_ok_and(|real| !real.is_dir()) {
            let message = format!("the folder has a file at {path} that is not saved");
            return Err(Error::new(ErrorKind::AlreadyExists, message).with_hint(
                "move it away or choose another name; this disk may also ignore the case of names",
            ));
        }
        Ok(())
    }
}

impl SaveReport {
    /// Fails if any path is unwritten.
    pub(super) fn check_written(&self) -> Result<()> {
        let Some(first) = self.unwritten.first() else { return Ok(()) };
        let error = self.failure.clone().unwrap_or_else(|| {
            let message = format!("something that is not saved is in the way of {}", quoted(first));
            Error::new(ErrorKind::Conflict, message)
        });
        let hint =
            "`cairn status` names what is left, and any command writes it once that is mended";
        Err(error.with_hint(hint).with_paths(self.unwritten.clone()))
    }
}

fn never_saved(path: &FilePath, why: &str) -> Error {
    Error::new(ErrorKind::PermissionDenied, format!("{path} is never saved, because {why}"))
        .with_hint(
            "change it with a command, or add it to .cairnignore with a `!` to have it saved",
        )
}
