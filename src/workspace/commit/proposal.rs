//! A step's computed changes, shown to a guard before they are committed.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;

use crate::content::{Content, Difference, Files, Follow};
use crate::model::{
    Change, Entry, Error, FileInfo, FileKind, FilePath, Hash, Result, codec, limits,
};
use crate::text::{self, DiffBudget, FileDiff};
use crate::workspace::file_diffs::{self, DiffPage};

/// Runs inside the commit, on a thread that may block. An error stops the step.
pub(crate) type Guard = Arc<dyn Fn(&Proposal) -> Result<()> + Send + Sync>;

/// Exactly what a call is about to change, with symlinks resolved and directories expanded.
///
/// Its methods read stored content and may block.
#[derive(Clone)]
pub struct Proposal {
    changes: Arc<[Change]>,
    differences: Arc<[Difference]>,
    content: Content,
    before: Files,
}

impl Proposal {
    pub(in crate::workspace) fn new(
        differences: Vec<Difference>,
        content: Content,
        before: Files,
    ) -> Self {
        let changes = differences.iter().map(Difference::change).collect();
        Self { changes, differences: differences.into(), content, before }
    }

    /// Each path that would change, sorted.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The content of `file`, which is one side of one of the [`changes`](Self::changes).
    pub fn content(&self, file: &FileInfo) -> Result<Bytes> {
        let at = self.changes.binary_search_by(|change| change.path.cmp(&file.path)).ok();
        let sides = at
            .map(|at| &self.differences[at])
            .into_iter()
            .flat_map(|d| d.before.iter().chain(&d.after));
        let mut files = sides.filter(|entry| entry.kind != FileKind::Directory);
        let entry = files.find(|entry| Some(entry.hash) == file.hash);
        let entry = entry.ok_or_else(|| Error::invalid("that file is not part of this change"))?;
        limits::TEXT
            .check(entry.size)
            .and_then(|()| self.content.read(entry))
            .map_err(|e| e.in_file(&file.path))
    }

    /// The changes as a diff, with three lines of context.
    pub fn diff(&self) -> Result<Vec<FileDiff>> {
        file_diffs::of(&self.content, [self.differences.to_vec()], &DiffPage::with_ignored())
    }

    /// The diffs of the first `files` files, in bounded memory, to be shown to someone.
    pub(crate) fn first_diffs(&self, files: usize) -> Result<Vec<FileDiff>> {
        let page =
            DiffPage { limit: files, budget: DiffBudget::TO_SHOW, ..DiffPage::with_ignored() };
        file_diffs::of(&self.content, [self.differences.to_vec()], &page)
    }

    /// Where changes made by way of `path` land: a rule may name a symlink, or another spelling.
    pub(crate) fn destination_of(&self, path: &FilePath) -> Result<FilePath> {
        match self.before.resolve(path, Follow::All) {
            Err(error) if !error.is_storage_failure() => Ok(path.clone()),
            resolved => resolved,
        }
    }

    pub(crate) fn is_text(&self, file: &FileInfo) -> Result<bool> {
        Ok(file.size <= limits::TEXT.most && text::decode(&self.content(file)?).is_some())
    }

    /// Equal for two proposals exactly when they take the same states to the same states.
    pub(crate) fn fingerprint(&self) -> Result<Hash> {
        let state = |entry: &Option<Arc<Entry>>| entry.as_ref().map(|entry| entry.without_stamps());
        let states: Vec<_> = self
            .differences
            .iter()
            .map(|d| (&d.path, state(&d.before), state(&d.after), &d.moved_from))
            .collect();
        Ok(Hash::of(&codec::encode(&states)?))
    }
}

impl fmt::Debug for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Proposal").field("changes", &self.changes).finish_non_exhaustive()
    }
}
