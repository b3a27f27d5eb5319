//! Returning files to an earlier state.

use crate::content::Follow;
use crate::model::{Error, FilePath, Note, Operation, Record, Result, Revision, quoted};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{Draft, Workspace};

impl Workspace {
    /// Makes the files exactly as they were at `revision`, as a step that can be undone.
    /// `None` if they are so already.
    pub async fn restore(&self, revision: impl Into<Revision>) -> Result<Option<Record>> {
        self.restore_path(revision, "/").await
    }

    /// [`restore`](Self::restore) for one file or directory.
    pub async fn restore_path(
        &self,
        revision: impl Into<Revision>,
        path: &str,
    ) -> Result<Option<Record>> {
        let (revision, path) = (revision.into(), FilePath::parse(path)?);
        let restore = move |draft: &mut Draft| {
            let (target, mut within) = (draft.base.at(&revision)?, path.clone());
            if let Revision::Checkpoint(name) = &revision {
                let scope = draft.base.checkpoint(name)?.path;
                if scope.is_within(&within) {
                    within = scope;
                } else if !within.is_within(&scope) {
                    return Err(Error::invalid(format!(
                        "the checkpoint {} is only for {scope}",
                        quoted(name)
                    )));
                }
            }
            let then = target.files.require(&within, Follow::Parents);
            let (within, _) = then.or_else(|_| draft.files.require(&within, Follow::Parents))?;
            draft.op = Operation::Restore { to: target.seq };
            draft.return_to(&target, &within)
        };
        Ok(self.mutate(Operation::Restore { to: 0 }, restore).await?.1)
    }

    /// Makes the files as they were before `turn` began, which takes back every later turn too.
    /// It can be undone. `None` if they are so already.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
    /// # let files = cairnfs::Store::memory().workspace("thread:1")?;
    /// files.begin_turn("t1").await?.write("/a.md", "first").await?;
    /// files.begin_turn("t2").await?.write("/a.md", "second").await?;
    /// files.rewind("t2").await?;
    /// assert_eq!(files.read_text("/a.md").await?, "first");
    /// # Ok(()) }
    /// ```
    pub async fn rewind(&self, turn: &str) -> Result<Option<Record>> {
        let turn = turn.to_owned();
        let op = Operation::Rewind { turn: turn.clone() };
        let rewind = move |draft: &mut Draft| {
            let (base, began) = (draft.base.clone(), draft.base.turn_start(&turn)?);
            let is_fork = base.log.holds(began) && base.log.get(began)?.op == Operation::Fork;
            let before = if is_fork { began } else { began.saturating_sub(1) };
            draft.return_to(&*base.at(&before.into())?, &FilePath::root())
        };
        Ok(self.mutate(op, rewind).await?.1)
    }
}

impl Draft {
    fn return_to(&mut self, target: &Snapshot, within: &FilePath) -> Result<()> {
        let base = self.base.clone();
        for difference in base.files.differences(&target.files, within)? {
            let now_at = difference.moved_from.as_ref().unwrap_or(&difference.path);
            self.reinstate(&difference.path, difference.after.as_deref(), now_at)?;
        }
        // Merges that are taken back can be made again.
        if within.is_root() && !self.touched.is_empty() && base.log.holds(target.seq) {
            for note in base.notes.scan(&base.log.content, Note::BASE_PREFIX, "") {
                let (key, _) = note?;
                self.set_note(key.to_string(), target.note(&key)?)?;
            }
        }
        Ok(())
    }
}
