//! Naming a state: checkpoints, and the marks at which turns begin.

use std::sync::Arc;

use serde::Serialize;

use crate::content::{Files, Follow};
use crate::model::{
    Error, ErrorKind, FileKind, FilePath, Note, Operation, Record, Result, Revision, SavedState,
    Timestamp, limits, quoted,
};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{Draft, Workspace};

/// A named state. Pruning never discards it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Checkpoint {
    /// Its name, which stands for a [`Revision`].
    pub name: String,
    /// The record that made it.
    pub seq: u64,
    /// When it was made.
    pub time: Timestamp,
    /// The file or directory that restoring it changes; `/` for the whole namespace.
    pub path: String,
    /// The number of files and symlinks under `path`.
    pub files: u64,
    /// The sum of their sizes.
    pub bytes: u64,
}

impl Workspace {
    /// Names the present state. It takes the same time and space however many files there are.
    /// A name that is in use, or that is a number, is refused.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
    /// # let files = cairnfs::Store::memory().workspace("thread:1")?;
    /// files.write("/a.md", "good").await?;
    /// files.checkpoint("before").await?;
    /// files.write("/a.md", "bad").await?;
    /// files.restore("before").await?;
    /// assert_eq!(files.read_text("/a.md").await?, "good");
    /// # Ok(()) }
    /// ```
    pub async fn checkpoint(&self, name: &str) -> Result<Checkpoint> {
        self.checkpoint_path(name, "/").await
    }

    /// Names the present state of one file or directory, which is all that restoring it changes.
    pub async fn checkpoint_path(&self, name: &str, path: &str) -> Result<Checkpoint> {
        limits::LABEL.check(name.len())?;
        if name.trim().is_empty() || matches!(name.into(), Revision::Seq(_)) {
            return Err(Error::invalid(
                "a checkpoint needs a name that is not a number, such as 'before-refactor'",
            ));
        }
        let (name, path) = (name.to_owned(), FilePath::parse(path)?);
        let op = Operation::Checkpoint { name: name.clone() };
        let make = move |draft: &mut Draft| {
            if draft.base.note(&Note::checkpoint_key(&name))?.is_some() {
                let message = format!(
                    "the checkpoint {} exists; choose another name, or delete it",
                    quoted(&name)
                );
                return Err(Error::new(ErrorKind::AlreadyExists, message));
            }
            let (path, _) = draft.files.require(&path, Follow::Parents)?;
            let kept = SavedState { path, ..draft.keep_base()? };
            let made = draft.base.describe_checkpoint(&name, &kept)?;
            draft.set_note(Note::checkpoint_key(&name), Some(Note::Checkpoint(kept)))?;
            Ok(made)
        };
        Ok(self.mutate(op, make).await?.0)
    }

    /// The checkpoints, newest first.
    pub async fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        self.view(|snapshot| {
            let (prefix, mut all) = (Note::checkpoint_key(""), Vec::new());
            for note in snapshot.notes.scan(&snapshot.log.content, &prefix, "") {
                if let (key, Note::Checkpoint(kept)) = note? {
                    all.push(snapshot.describe_checkpoint(&key[prefix.len()..], &kept)?);
                }
            }
            all.sort_by_key(|checkpoint| std::cmp::Reverse(checkpoint.seq));
            Ok(all)
        })
        .await
    }

    /// Gives up a checkpoint's name. Its state stays in the log until that is pruned.
    pub async fn delete_checkpoint(&self, name: &str) -> Result<Record> {
        let name = name.to_owned();
        self.step(Operation::DeleteCheckpoint { name: name.clone() }, move |draft| {
            draft.base.checkpoint(&name)?;
            draft.set_note(Note::checkpoint_key(&name), None)
        })
        .await
    }

    /// Marks the start of `turn`, so that it can be [rewound](Self::rewind) to even if it writes
    /// nothing, and returns the handle for that turn. Calling it again does not move the start.
    ///
    /// This handle's [message](Self::with_message) is recorded as the turn's prompt, once: the
    /// handle that is returned has none.
    pub async fn begin_turn(&self, turn: &str) -> Result<Self> {
        let (handle, key) = (self.with_turn(turn), Note::turn_key(turn));
        let prompt = self.author().message.clone().filter(|prompt| !prompt.is_empty());
        let is_recorded = move |snapshot: &Arc<Snapshot>| {
            let Some(Note::Turn(start, _)) = snapshot.note(&key)? else { return Ok(false) };
            let log = &snapshot.log;
            Ok(prompt.is_none()
                || (log.holds(start)
                    && log.get(start)?.details.message.as_deref() == prompt.as_deref()))
        };
        if !self.view(is_recorded).await? {
            handle.mutate(Operation::BeginTurn, |_| Ok(())).await?;
        }
        Ok(handle.with_message(""))
    }
}

impl Draft {
    /// Saves the base's file tree with this step, and returns a reference to the saved tree.
    pub(super) fn keep_base(&mut self) -> Result<SavedState> {
        let files = Arc::make_mut(&mut self.base).files.save(&mut self.staged)?;
        Ok(SavedState {
            seq: self.seq(),
            noted_at: self.seq(),
            time: self.time,
            path: FilePath::root(),
            files,
            namespace: None,
            extensions: Default::default(),
        })
    }
}

impl Snapshot {
    pub(in crate::workspace) fn checkpoint(&self, name: &str) -> Result<SavedState> {
        match self.note(&Note::checkpoint_key(name))? {
            Some(Note::Checkpoint(kept)) => Ok(kept),
            _ => Err(Error::new(
                ErrorKind::NotFound,
                format!("{} is neither a record number nor a checkpoint", quoted(name)),
            )),
        }
    }

    /// The first record of `turn`, which may have been pruned.
    pub(super) fn turn_start(&self, turn: &str) -> Result<u64> {
        match self.note(&Note::turn_key(turn))? {
            Some(Note::Turn(seq, _)) => Ok(seq),
            _ => Err(Error::new(
                ErrorKind::NotFound,
                format!("the history has no turn {}", quoted(turn)),
            )),
        }
    }

    fn describe_checkpoint(&self, name: &str, kept: &SavedState) -> Result<Checkpoint> {
        let (mut files, mut bytes) = (kept.files.count, kept.files.bytes);
        if !kept.path.is_root() {
            (files, bytes) = (0, 0);
            // A checkpoint that is being made has no stored nodes yet, but the same files.
            let state = if kept.seq > self.seq {
                self.files.clone()
            } else {
                Files::open(self.log.content.clone(), kept.files)
            };
            for found in state.walk(&kept.path, None) {
                let (_, entry) = found?;
                files += u64::from(entry.kind != FileKind::Directory);
                bytes += entry.size;
            }
        }
        let (name, path) = (name.to_owned(), kept.path.as_str().to_owned());
        Ok(Checkpoint { name, seq: kept.seq, time: kept.time, path, files, bytes })
    }
}
