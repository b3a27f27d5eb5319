//! Returning files to an earlier state.

use std::collections::BTreeMap;

use super::merge::name_in;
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
        let force = self.is_forced();
        let restore = move |draft: &mut Draft| {
            let target = draft.base.at(&revision)?;
            draft.restore(&revision, &target, &path, force)
        };
        Ok(self.mutate(Operation::Restore { to: 0 }, restore).await?.1)
    }

    /// [`restore_path`](Self::restore_path) for a file or directory that has been renamed since.
    /// It keeps its present name, and gets what it held under the name that it had then. `path` may
    /// be either name.
    pub async fn restore_following(
        &self,
        revision: impl Into<Revision>,
        path: &str,
    ) -> Result<Option<Record>> {
        let (revision, path) = (revision.into(), FilePath::parse(path)?);
        let force = self.is_forced();
        let restore = move |draft: &mut Draft| {
            let target = draft.base.at(&revision)?;
            let (then, now) = match draft.files.require(&path, Follow::Parents) {
                Ok((now, _)) => (name_in(&target.files, &draft.files, &now)?, now),
                Err(error) if error.is_storage_failure() => return Err(error),
                Err(_) => {
                    let (then, _) = target.files.require(&path, Follow::Parents)?;
                    (then.clone(), name_in(&draft.files, &target.files, &then)?)
                }
            };
            if then == now {
                return draft.restore(&revision, &target, &now, force);
            }
            let within = draft.base.restorable_part(&revision, &then)?;
            draft.op = Operation::Restore { to: target.seq };
            let now = now.join(within.relative_to(&then).unwrap_or_default())?;
            draft.return_renamed(&target, &within, &now)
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
        let (turn, force) = (turn.to_owned(), self.is_forced());
        let op = Operation::Rewind { turn: turn.clone() };
        let rewind = move |draft: &mut Draft| {
            let (base, began) = (draft.base.clone(), draft.base.turn_start(&turn)?);
            let is_fork = base.log.holds(began) && base.log.get(began)?.op == Operation::Fork;
            let before = if is_fork { began } else { began.saturating_sub(1) };
            if !force {
                base.check_can_return_to(before)?;
            }
            draft.return_to(&*base.at(&before.into())?, &FilePath::root())
        };
        Ok(self.mutate(op, rewind).await?.1)
    }
}

impl Snapshot {
    /// A checkpoint of one path restores only that path, also when more is asked for.
    fn restorable_part(&self, revision: &Revision, asked: &FilePath) -> Result<FilePath> {
        let Revision::Checkpoint(name) = revision else { return Ok(asked.clone()) };
        let covered = self.checkpoint(name)?.path;
        if covered.is_within(asked) {
            Ok(covered)
        } else if asked.is_within(&covered) {
            Ok(asked.clone())
        } else {
            Err(Error::invalid(format!("the checkpoint {} is only for {covered}", quoted(name))))
        }
    }
}

impl Draft {
    fn restore(
        &mut self,
        revision: &Revision,
        target: &Snapshot,
        asked: &FilePath,
        force: bool,
    ) -> Result<()> {
        let within = self.base.restorable_part(revision, asked)?;
        let then = target.files.require(&within, Follow::Parents);
        let (within, _) = then.or_else(|_| self.files.require(&within, Follow::Parents))?;
        if within.is_root() && !force {
            self.base.check_can_return_to(target.seq)?;
        }
        self.op = Operation::Restore { to: target.seq };
        self.return_to(target, &within)
    }

    /// Gives the path `now` all that the path `then` holds in `target`.
    fn return_renamed(&mut self, target: &Snapshot, then: &FilePath, now: &FilePath) -> Result<()> {
        let mut wanted = BTreeMap::new();
        for found in target.files.walk(then, None) {
            let (path, entry) = found?;
            wanted.insert(now.join(path.relative_to(then).unwrap_or_default())?, entry);
        }
        let base = self.base.clone();
        for found in base.files.walk(now, None) {
            let (path, present) = found?;
            match wanted.get(&path) {
                None => self.remove(&path)?,
                Some(earlier) if earlier.same_state(&present) => drop(wanted.remove(&path)),
                Some(_) => {}
            }
        }
        wanted.iter().try_for_each(|(path, earlier)| self.reinstate(path, Some(earlier), path))
    }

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
