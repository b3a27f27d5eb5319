//! Starting a namespace from another, and bringing changes across.
//!
//! Each side keeps a *merge base* in its notes: the other side's files when it last took them in.
//! A merge applies the differences between the newer of the two bases and the other side's files.

use std::sync::Arc;

use super::merge::{Ancestor, MergeOptions, MergeOutcome, OnConflict, Patch, PathFilter};
use crate::content::{Files, Follow};
use crate::model::{
    Conflict, Difference, Error, ErrorKind, FilePath, Namespace, Note, Operation, Record, Result,
    SavedFiles, SavedState, StoredRecord, Timestamp, quoted,
};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{Draft, Tracking, Workspace};

/// Where and when a fork left its source.
pub(crate) struct ForkPoint {
    source: Namespace,
    /// Tells the source from any other namespace, even a later one of the same name.
    pub source_id: String,
    /// The source's step that was forked.
    seq: u64,
    pub time: Timestamp,
}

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
        self.notice_folder().await;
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
            draft.staged.borrow(state.files.pins());
            let source = Some(state.log.namespace.as_str().to_owned());
            draft.details.merged.clone_from(&source);
            let kept = SavedState { seq: state.seq, namespace: source, ..draft.keep_base()? };
            draft.set_note(state.base_key(), Some(Note::Base(kept)))
        };
        fork.mutate(Operation::Fork, start).await?;
        self.pass_ignore_rules_to(&fork).await?;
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
        self.notice_folder().await;
        let source = self.snapshot().await?;
        if source.view(|snapshot| Ok(snapshot.log.head.is_none())).await? {
            let message = format!("there is no namespace {} to fork", quoted(self.namespace()));
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        source.fork(name).await
    }

    /// The source at `fork`, unless it is gone, and whether the fork was of its state at that time
    /// rather than an earlier one. It blocks.
    pub(crate) fn source_of(&self, fork: &ForkPoint) -> Result<Option<(Self, bool)>> {
        let source = self.in_namespace(fork.source.clone());
        let (now, next) = (source.latest()?, fork.seq + 1);
        if now.base_key() != fork.source_id {
            return Ok(None);
        }
        let was_present =
            now.seq == fork.seq || (now.log.holds(next) && now.log.get(next)?.time > fork.time);
        Ok(Some((source, was_present)))
    }

    /// Brings in what the namespace `other` has changed since it and this one last met, by
    /// three-way merge, following renames. One must be a fork of the other. `None` if there is
    /// nothing new.
    ///
    /// If both changed the same lines, nothing changes. The error's [detail](Error::detail) names
    /// the files, the lines and the steps in the way. After undoing a merge, it can be made again.
    pub async fn merge(&self, other: &str) -> Result<Option<Record>> {
        Ok(self.merge_with(other, MergeOptions::new()).await?.record)
    }

    /// [`merge`](Self::merge) for some of the files, or with a way through conflicts.
    ///
    /// A conflict that is marked or settled counts as merged, and does not come back. Files that
    /// are left out or skipped are offered again by the next merge.
    pub async fn merge_with(&self, other: &str, options: MergeOptions) -> Result<MergeOutcome> {
        let paths = options.parsed_paths()?;
        let source = self.in_namespace(Namespace::parse(other)?);
        source.notice_folder().await;
        let source = source.snapshot().await?;
        let theirs = source.view(|snapshot| Ok(snapshot.clone())).await?;
        let merge = move |draft: &mut Draft| {
            let _lease = &source;
            draft.merge(&theirs, &paths, options.on_conflict)
        };
        let (conflicts, record) = self.mutate(Operation::Merge, merge).await?;
        Ok(MergeOutcome { record, conflicts, left_alone: Vec::new() })
    }
}

impl Snapshot {
    /// `None` if the namespace is no fork, or its first step has been pruned.
    pub(crate) fn fork_point(&self) -> Result<Option<ForkPoint>> {
        let first = self.log.first();
        let record = self.log.get_if_held(first)?;
        let Some(record) = record.filter(|it| it.op == Operation::Fork) else { return Ok(None) };
        Ok(record.notes.iter().find_map(|note| {
            let base = note.after.as_ref()?.saved_state()?;
            let source = Namespace::parse(base.namespace.as_ref()?).ok()?;
            Some(ForkPoint {
                source,
                source_id: note.key.clone(),
                seq: base.seq,
                time: record.time,
            })
        }))
    }

    /// The key under which another namespace keeps its merge base with this one.
    pub(super) fn base_key(&self) -> String {
        Note::base_key(self.log.head.map_or(0, |head| head.incarnation))
    }

    fn merge_base(&self, key: &str) -> Result<Option<SavedState>> {
        Ok(self.note(key)?.as_ref().and_then(Note::saved_state).cloned())
    }

    /// The newest state that both this namespace and `other` have taken in.
    pub(super) fn common_state(&self, other: &Self) -> Result<SavedState> {
        let name = &other.log.namespace;
        if other.log.head.is_none() {
            return Err(Error::new(ErrorKind::NotFound, format!("there is no namespace {name}")));
        }
        let (ours, theirs) =
            (self.merge_base(&other.base_key())?, other.merge_base(&self.base_key())?);
        let newest = match (ours, theirs) {
            (Some(ours), Some(theirs)) if theirs.seq >= ours.noted_at => Some(theirs),
            // A fork of a namespace that did not exist yet started from nothing.
            (None, None) if *name != self.log.namespace => other.merge_base(&Note::base_key(0))?,
            (ours, theirs) => ours.or(theirs),
        };
        newest.ok_or_else(|| {
            Error::invalid(format!("{name} is not a fork of this namespace, nor its source"))
        })
    }
}

impl Draft {
    fn merge(
        &mut self,
        theirs: &Snapshot,
        paths: &[FilePath],
        on_conflict: OnConflict,
    ) -> Result<Vec<Conflict>> {
        let ours = self.base.clone();
        let ancestor = Files::open(theirs.log.content.clone(), ours.common_state(theirs)?.files);
        for path in paths {
            if !theirs.files.exists(path)? && !ancestor.exists(path)? {
                ours.files.require(path, Follow::Parents)?;
            }
        }
        let mut patches = vec![Patch {
            differences: ancestor.differences(&theirs.files, &FilePath::root())?,
            ancestor: Ancestor::Files(ancestor.clone()),
            known_to: theirs.merge_base(&ours.base_key())?.map_or(0, |taken_in| taken_in.seq),
        }];
        let mut left_out = PathFilter::new(&ours, paths)?.narrow(&mut patches).concat();
        let offered: usize = patches.iter().map(|patch| patch.differences.len()).sum();
        let refusal = "nothing was merged, because both sides changed";
        let applied = self.apply_patches(patches, on_conflict, refusal)?;
        if applied.skipped.len() == offered {
            return Ok(applied.conflicts);
        }

        // What was not merged keeps its old state in the new base, so it is still a difference.
        left_out.extend(applied.skipped);
        let mut taken_in = theirs.files.clone();
        for Difference { path, before, after, .. } in &left_out {
            taken_in.replace(path, after.as_ref(), before.as_ref());
        }
        self.staged.borrow(theirs.files.pins());
        self.staged.borrow(taken_in.pins());
        self.details.merged = Some(theirs.log.namespace.as_str().to_owned());
        let base = SavedState {
            seq: theirs.seq,
            noted_at: self.seq(),
            time: self.time,
            path: FilePath::root(),
            files: taken_in.save(&mut self.staged)?,
            namespace: self.details.merged.clone(),
            extensions: Default::default(),
        };
        self.set_note(theirs.base_key(), Some(Note::Base(base)))?;
        Ok(applied.conflicts)
    }

    /// Moves merge bases back to where they stood before `record`, whose changes are being reversed,
    /// unless they have moved on since. Returns whether it moved any.
    pub(super) fn take_back_bases(&mut self, record: &StoredRecord) -> Result<bool> {
        if record.op == Operation::Fork {
            return Ok(false);
        }
        let mut moved_any = false;
        for note in record.notes.iter().filter(|note| note.key.starts_with(Note::BASE_PREFIX)) {
            let now = match self.notes.iter().find(|staged| staged.key == note.key) {
                Some(staged) => staged.after.clone(),
                None => self.base.note(&note.key)?,
            };
            if now == note.after {
                self.set_note(note.key.clone(), note.before.clone())?;
                moved_any = true;
            }
        }
        Ok(moved_any)
    }
}
