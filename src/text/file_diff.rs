//! How one file differs between two states.

use bytes::Bytes;
use serde::Serialize;

use super::diff::{RawHunk, compare};
use super::git_patch::{self, Body};
use super::{Charset, DiffLine, Hunk, LineKind};
use crate::model::{Change, FileInfo, FileKind, Result, limits, quoted};

/// How one file or symlink differs between two states.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FileDiff {
    /// The file in each state. In a rename, `before` is the file at `moved_from`.
    pub change: Change,
    /// Whether the content changed but cannot be shown as lines: it is binary, or too large.
    pub binary: bool,
    /// Whether the content changed but is past a diff's limits on bytes or lines.
    pub too_large: bool,
    /// The changes to the decoded text.
    pub hunks: Vec<Hunk>,
    #[serde(skip)]
    body: Body,
}

impl FileDiff {
    /// Compares the two sides of `change`. `read` gives a side's content, if that is needed.
    pub(crate) fn new(
        change: Change,
        context: usize,
        read: impl Fn(Side) -> Result<Bytes>,
    ) -> Result<Self> {
        let sides = [&change.before, &change.after].map(Option::as_ref);
        let identity = |side: Option<&FileInfo>| side.map(|info| (info.kind, info.hash));
        let unchanged = identity(sides[0]) == identity(sides[1]);
        let too_large = sides.iter().flatten().any(|info| info.size > limits::TEXT.most);
        let mut diff = Self::without_lines(change);
        if unchanged {
            return Ok(diff);
        }
        if too_large || diff.compare(read(Side::Before)?, read(Side::After)?, context).is_none() {
            diff.mark_too_large();
        }
        Ok(diff)
    }

    /// Names the change, and compares nothing.
    pub(crate) fn without_lines(change: Change) -> Self {
        let (hunks, body) = (Vec::new(), Body::Lines(Vec::new()));
        Self { change, binary: false, too_large: false, hunks, body }
    }

    fn mark_too_large(&mut self) {
        (self.binary, self.too_large) = (true, true);
        (self.hunks, self.body) = (Vec::new(), Body::TooLarge);
    }

    /// Takes this diff's memory out of `budget`. What does not fit is dropped.
    pub(crate) fn fit(&mut self, budget: &mut DiffBudget) {
        let lines = self.hunks.iter().flat_map(|hunk| &hunk.lines);
        let line_bytes = lines.map(|line| size_of::<DiffLine>() + line.text.len()).sum();
        match budget.line_bytes.checked_sub(line_bytes) {
            Some(left) => budget.line_bytes = left,
            None => self.mark_too_large(),
        }
        let patch_bytes = match &self.body {
            Body::Lines(hunks) => hunks.len(),
            Body::Whole(old, new) => old.len() + new.len(),
            Body::TooLarge => 0,
        };
        match budget.patch_bytes.checked_sub(patch_bytes) {
            Some(left) => budget.patch_bytes = left,
            None => self.body = Body::TooLarge,
        }
    }

    /// Fills in the hunks and the patch. `None` if there are too many lines.
    fn compare(&mut self, old: Bytes, new: Bytes, context: usize) -> Option<()> {
        self.body = Body::Whole(old.clone(), new.clone());
        let (Some(old_charset), Some(new_charset)) = (Charset::of(&old), Charset::of(&new)) else {
            self.binary = true;
            return Some(());
        };
        let (old_text, new_text) = (old_charset.decode(&old), new_charset.decode(&new));
        let hunks = compare(old_text.as_bytes(), new_text.as_bytes(), context)?;
        self.hunks = hunks.iter().map(RawHunk::to_hunk).collect();
        if old_charset.is_utf16() || new_charset.is_utf16() || git_patch::is_retyped(&self.change) {
            return Some(());
        }
        let stored_as_shown = old_text.as_bytes() == old && new_text.as_bytes() == new;
        let hunks = if stored_as_shown { hunks } else { compare(&old, &new, context)? };
        self.body = Body::Lines(git_patch::unified(&hunks));
        Some(())
    }

    /// Whether a diff has anything to say about `change`: more than times or a MIME type.
    pub(crate) fn shows(change: &Change) -> bool {
        let [before, after] = [&change.before, &change.after].map(|side| {
            let info = side.as_ref().filter(|info| info.kind != FileKind::Directory)?;
            Some((&info.path, info.kind, info.hash, info.executable, info.mode))
        });
        before != after
    }

    /// The change for a reader: decoded lines, and no more than a remark for binary content.
    pub(crate) fn to_text(&self) -> String {
        self.to_text_with(quoted)
    }

    /// [`to_text`](Self::to_text), with each path as `shown` gives it.
    pub(crate) fn to_text_with(&self, shown: impl Fn(&str) -> String) -> String {
        let side = |info: &Option<FileInfo>| {
            info.as_ref().map_or("/dev/null".to_owned(), |info| shown(&info.path))
        };
        let mut text =
            format!("--- {}\n+++ {}\n", side(&self.change.before), side(&self.change.after));
        text.extend(
            self.binary.then_some("The content differs, and is binary or too large to show.\n"),
        );
        text.extend(self.hunks.iter().map(Hunk::to_text));
        text
    }

    /// How many lines were added.
    pub fn added(&self) -> usize {
        self.count(LineKind::Add)
    }

    /// How many lines were removed.
    pub fn removed(&self) -> usize {
        self.count(LineKind::Remove)
    }

    fn count(&self, kind: LineKind) -> usize {
        self.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.kind == kind).count()
    }

    /// The change to the stored bytes, as `git apply` takes it. Patches can be concatenated.
    ///
    /// As with git's own, a patch without context needs `--unidiff-zero`, and a file that is
    /// [too large](Self::too_large) is only named, so it needs `--exclude`. The patch for a path
    /// inside `.git` is empty, because git would reject all of a patch that named one.
    pub fn patch(&self) -> Vec<u8> {
        git_patch::write(&self.change, &self.body)
    }
}

/// How much memory the files of one diff may still take.
#[derive(Debug, Clone, Copy)]
pub(crate) struct DiffBudget {
    /// For their hunks.
    line_bytes: usize,
    /// For what [`FileDiff::patch`] needs, which for a binary file is both of its contents.
    patch_bytes: usize,
}

impl DiffBudget {
    pub const UNLIMITED: Self = Self { line_bytes: usize::MAX, patch_bytes: usize::MAX };
    /// For a diff that a person or a model will read, and nobody will apply.
    pub const TO_SHOW: Self = Self { line_bytes: 128 << 20, patch_bytes: 16 << 20 };
}

/// One of the two states compared.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Side {
    Before,
    After,
}
