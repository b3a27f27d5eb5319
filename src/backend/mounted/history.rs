//! The workspace's history, less all that happened outside the mounts.

use std::sync::Arc;

use super::Mounted;
use super::route::shows_own;
use crate::backend::{Context, HistoryBackend, async_trait, unsupported};
use crate::model::{Error, ErrorKind, FilePath, Record, Result};
use crate::{DiffOptions, FileDiff};

#[derive(Clone, Copy)]
enum Reversal<'a> {
    Undo,
    UndoOfActor(&'a str),
    UndoStep(u64),
    Redo,
    RedoOfActor(&'a str),
}

impl Mounted {
    fn own_history(&self) -> Result<&dyn HistoryBackend> {
        self.own.as_history().ok_or_else(|| unsupported("keep history"))
    }

    /// The workspace's path for `path`, which must not be in a mount with a source.
    async fn versioned(&self, path: &str, context: &Context) -> Result<String> {
        let place = self.link(path, context).await?;
        if place.mount.source.is_some() {
            let message = format!("the mount {} has no history or undo", place.mount.path);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(place.inner)
    }

    fn shown_part(&self, mut record: Record) -> Record {
        record.changes.retain(|change| shows_own(&self.mounts, &change.path));
        for change in &mut record.changes {
            for other in [&mut change.moved_from, &mut change.moved_to] {
                other.take_if(|path| !shows_own(&self.mounts, path));
            }
        }
        let shows = |path: &str| shows_own(&self.mounts, path);
        record.moves.retain(|moved| shows(&moved.from) && shows(&moved.to));
        record
    }

    async fn reverse(
        &self,
        reversal: Reversal<'_>,
        path: Option<&str>,
        context: &Context,
    ) -> Result<Record> {
        let path = match path {
            Some(path) => Some(self.versioned(path, context).await?),
            None => None,
        };
        // Refuse hidden paths first, since the call's own guard would name them in its error.
        let (mounts, next) = (self.mounts.clone(), context.guard().cloned());
        let context = context.reguarded(Arc::new(move |proposal| {
            if !proposal.changes().iter().all(|change| shows_own(&mounts, &change.path)) {
                let message = "that step cannot be reversed: it changed files outside the mounts";
                return Err(Error::new(ErrorKind::PermissionDenied, message));
            }
            next.as_ref().map_or(Ok(()), |guard| guard(proposal))
        }));
        let (past, path) = (self.own_history()?, path.as_deref());
        let step = match reversal {
            Reversal::Undo => past.undo(path, &context),
            Reversal::UndoOfActor(actor) => past.undo_of_actor(path, actor, &context),
            Reversal::UndoStep(seq) => past.undo_step(path, seq, &context),
            Reversal::RedoOfActor(actor) => past.redo_of_actor(path, actor, &context),
            Reversal::Redo => past.redo(path, &context),
        };
        step.await.map(|record| self.shown_part(record)).map_err(|error| self.scrub(error))
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl HistoryBackend for Mounted {
    async fn history(&self, path: &str, context: &Context) -> Result<Vec<Record>> {
        let path = self.versioned(path, context).await?;
        let records =
            self.own_history()?.history(&path, context).await.map_err(|e| self.scrub(e))?;
        let shown = records.into_iter().map(|record| self.shown_part(record));
        Ok(shown.filter(|record| !record.changes.is_empty()).collect())
    }

    async fn diff(&self, mut options: DiffOptions, context: &Context) -> Result<Vec<FileDiff>> {
        if options.paths.is_empty() {
            options.paths.push("/".to_owned());
        }
        for path in &mut options.paths {
            if !self.is_above(&FilePath::parse(path)?) {
                *path = self.versioned(path, context).await?;
            }
        }
        let diff = async |options| {
            self.own_history()?.diff(options, context).await.map_err(|error| self.scrub(error))
        };
        let shows = |path: &str| shows_own(&self.mounts, path);
        let is_shown = |FileDiff { change, .. }: &FileDiff| {
            shows(&change.path) && change.moved_from.as_deref().is_none_or(shows)
        };
        let mut shown = Vec::new();
        for file in diff(options.clone()).await? {
            let ends = [Some(&file.change.path), file.change.moved_from.as_ref()];
            if is_shown(&file) {
                shown.push(file);
            } else if let Some(end) = ends.into_iter().flatten().find(|end| shows(end)) {
                // A move into or out of the mounts shows as a creation or a deletion.
                let inside = diff(options.clone().path(end.as_str())).await?;
                shown.extend(inside.into_iter().filter(is_shown));
            }
        }
        shown.sort_by(|a, b| a.change.path.cmp(&b.change.path));
        Ok(shown)
    }

    async fn undo(&self, path: Option<&str>, context: &Context) -> Result<Record> {
        self.reverse(Reversal::Undo, path, context).await
    }

    async fn undo_of_actor(
        &self,
        path: Option<&str>,
        actor: &str,
        context: &Context,
    ) -> Result<Record> {
        self.reverse(Reversal::UndoOfActor(actor), path, context).await
    }

    async fn redo_of_actor(
        &self,
        path: Option<&str>,
        actor: &str,
        context: &Context,
    ) -> Result<Record> {
        self.reverse(Reversal::RedoOfActor(actor), path, context).await
    }

    async fn undo_step(&self, path: Option<&str>, seq: u64, context: &Context) -> Result<Record> {
        self.reverse(Reversal::UndoStep(seq), path, context).await
    }

    async fn redo(&self, path: Option<&str>, context: &Context) -> Result<Record> {
        self.reverse(Reversal::Redo, path, context).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Mount;
    use crate::{MoveOptions, Store};

    #[tokio::test]
    async fn history_diff_and_copy_show_nothing_from_outside() {
        let (own, context) = (Store::memory().workspace("own").unwrap(), Context::new());
        own.write("/secret/a", "hidden").await.unwrap();
        own.write("/secret/a", "plain").await.unwrap();
        own.rename("/secret/a", "/w/a").await.unwrap();
        own.write("/secret/b", "hidden").await.unwrap();
        let files = Mounted::over(Arc::new(own), &Arc::new(vec![Mount::read_write("/w").unwrap()]));
        let past = files.as_history().unwrap();

        let records = past.history("/w/a", &context).await.unwrap();
        let diff = past.diff(DiffOptions::new().from(1), &context).await.unwrap();
        assert_eq!((records.len(), diff.len()), (1, 1));
        let shown = format!("{records:?} {diff:?}");
        assert!(shown.contains("plain") && !shown.contains("secret") && !shown.contains("hidden"));
        for from in ["/secret/b", "/"] {
            let error = files.copy(from, "/w/b", MoveOptions::new(), &context).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::PermissionDenied);
        }
    }

    #[tokio::test]
    async fn history_does_not_name_the_directory_that_came_from_outside() {
        let own = Store::memory().workspace("own").unwrap();
        own.write("/secret/a", "").await.unwrap();
        own.rename("/secret", "/w/first").await.unwrap();
        own.rename("/w/first", "/w/second").await.unwrap();
        let files = Mounted::over(Arc::new(own), &Arc::new(vec![Mount::read_write("/w").unwrap()]));
        let past = files.as_history().unwrap();
        let records = past.history("/w/second/a", &Context::new()).await.unwrap();
        assert_eq!(Vec::from_iter(records.iter().map(|record| record.moves.len())), [1, 0]);
    }
}
