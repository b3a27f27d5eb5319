//! Starting a namespace from another, and bringing changes across.

use std::sync::Arc;

use super::merge::three_way::Conflicts;
use crate::content::{Files, SavedFiles};
use crate::model::{Error, ErrorKind, FilePath, Namespace, Operation, Record, Result, quoted};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::state::stored::{Note, SavedState, StoredRecord};
use crate::workspace::{Draft, Workspace};

impl Workspace {
    /// Starts the namespace `name` with this handle's files and an empty history, in the same time
    /// and space however many files there are. It outlives its source.
    ///
    /// To fork an earlier state, call this on the handle from [`at`](Self::at). If this namespace
    /// does not exist, the fork is empty and a warning is logged;
    /// [`fork_existing`](Self::fork_existing) refuses instead.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
    /// # let files = cairnfs::Store::memory().workspace("thread:1")?;
    /// files.write("/a.md", "draft").await?;
    /// files.fork("trial").await?.write("/a.md", "better").await?;
    /// assert_eq!(files.read_text("/a.md").await?, "draft");
    /// files.merge("trial").await?;
    /// assert_eq!(files.read_text("/a.md").await?, "better");
    /// # Ok(()) }
    /// ```
    pub async fn fork(&self, name: &str) -> Result<Self> {
        self.check_outside_transaction("fork")?;
        let fork = self.in_namespace(Namespace::parse(name)?);
        // The handle's lease keeps what the fork borrows until it is committed.
        let source = self.snapshot().await?;
        let state = source.view(|snapshot| Ok(snapshot.clone())).await?;
        let is_missing = state.log.head.is_none();
        let start = move |draft: &mut Draft| {
            let _lease = &source;
            if draft.base.log.head.is_some() {
                let message = format!(
                    "the namespace {} exists; choose another name",
                    draft.base.log.namespace
                );
                return Err(Error::new(ErrorKind::AlreadyExists, message));
            }
            let mut base =
                Snapshot::saved(draft.base.log.clone(), state.seq, SavedFiles::default(), None);
            base.files = state.files.clone();
            *draft = Draft::new(Arc::new(base), Operation::Fork, draft.time);
            draft.staged.borrow(&state.files);
            let kept = SavedState { seq: state.seq, ..draft.keep_base()? };
            draft.set_note(state.base_key(), Some(Note::Base(kept)))
        };
        fork.mutate(Operation::Fork, start).await?;
        if is_missing {
            let namespace = self.namespace();
            tracing::warn!(namespace, "the source does not exist, so the fork is empty");
        }
        Ok(fork)
    }

    /// As [`fork`](Self::fork), but fails with [`ErrorKind::NotFound`] if this namespace does not
    /// exist, as when its name was mistyped.
    pub async fn fork_existing(&self, name: &str) -> Result<Self> {
        self.check_outside_transaction("fork")?;
        let source = self.snapshot().await?;
        if source.view(|snapshot| Ok(snapshot.log.head.is_none())).await? {
            let message = format!("there is no namespace {} to fork", quoted(self.namespace()));
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        source.fork(name).await
    }

    /// Brings in what the namespace `other` has changed since it and this one last met, by
    /// three-way merge, following renames. One must be a fork of the other. `None` if there is
    /// nothing new.
    ///
    /// If both changed the same lines, nothing changes and the error names the files.
    /// After undoing a merge, it can be made again.
    pub async fn merge(&self, other: &str) -> Result<Option<Record>> {
        let source = self.in_namespace(Namespace::parse(other)?).snapshot().await?;
        let theirs = source.view(|snapshot| Ok(snapshot.clone())).await?;
        let merge = move |draft: &mut Draft| {
            let _lease = &source;
            let base =
                Files::open(theirs.log.content.clone(), draft.base.common_state(&theirs)?.files);
            let (changes, mut conflicts) =
                (base.differences(&theirs.files, &FilePath::root())?, Conflicts::default());
            if changes.is_empty() {
                return Ok(());
            }
            draft.three_way(&changes, || Ok(base), &mut conflicts)?;
            conflicts.refuse("nothing was merged, because both sides changed")?;
            draft.staged.borrow(&theirs.files);
            let files = theirs.files.clone().save(&mut draft.staged)?;
            let kept = SavedState {
                seq: theirs.seq,
                noted_at: draft.seq(),
                time: draft.time,
                path: FilePath::root(),
                files,
                extensions: Default::default(),
            };
            draft.set_note(theirs.base_key(), Some(Note::Base(kept)))
        };
        Ok(self.mutate(Operation::Merge, merge).await?.1)
    }
}

impl Snapshot {
    /// Where another namespace notes what it has in common with this one.
    pub(super) fn base_key(&self) -> String {
        Note::base_key(self.log.head.map_or(0, |head| head.incarnation))
    }

    /// The newest state that both this namespace and `other` have taken in.
    pub(super) fn common_state(&self, other: &Self) -> Result<SavedState> {
        let (name, kept) = (&other.log.namespace, |note: Option<Note>| {
            note.as_ref().and_then(Note::kept).cloned()
        });
        if other.log.head.is_none() {
            return Err(Error::new(ErrorKind::NotFound, format!("there is no namespace {name}")));
        }
        let (ours, theirs) =
            (kept(self.note(&other.base_key())?), kept(other.note(&self.base_key())?));
        let newest = match (ours, theirs) {
            (Some(ours), Some(theirs)) if theirs.seq >= ours.noted_at => Some(theirs),
            // A fork of a namespace that did not exist yet started from nothing.
            (None, None) if *name != self.log.namespace => kept(other.note(&Note::base_key(0))?),
            (ours, theirs) => ours.or(theirs),
        };
        newest.ok_or_else(|| {
            Error::invalid(format!("{name} is not a fork of this namespace, nor its source"))
        })
    }
}

impl Draft {
    /// Moves merge bases back to where they stood before `record`, whose changes are being reversed.
    pub(super) fn take_back_bases(&mut self, record: &StoredRecord) -> Result<()> {
        let moved = record.notes.iter().filter(|note| note.key.starts_with(Note::BASE_PREFIX));
        for note in moved.filter(|_| record.op != Operation::Fork) {
            let staged = self
                .notes
                .iter()
                .find(|staged| staged.key == note.key)
                .map(|staged| staged.after.clone());
            if staged.map_or_else(|| self.base.note(&note.key), Ok)? == note.after {
                self.set_note(note.key.clone(), note.before.clone())?;
            }
        }
        Ok(())
    }
}
