//! What some steps did together, leaving out the steps that came between them.
//!
//! Each path keeps a `before` and an `after`. When a step finds a file other than as the last one
//! left it, someone else changed it in between, and a three-way merge takes that change out:
//!
//! ```text
//!        ours        theirs       ours
//!   v0 -------> v1 --------> v2 -------> v3
//! ```
//!
//! The result is `v0` against `v1` plus the change from `v2` to `v3`. If that conflicts, it is `v0`
//! plus the change from `v1` to `v2`, against `v3`. If that conflicts too, the file is given in two
//! parts: `v0` against `v1`, then `v2` against `v3`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use bytes::Bytes;

use crate::content::{Content, Difference, Stored};
use crate::model::{Entry, FileKind, FilePath, Hash, Result, StoredChange, limits};
use crate::text;
use crate::workspace::file_diffs::DiffPart;

/// The net change of the steps that were added, oldest first.
pub(super) struct NetChange<'a> {
    content: &'a Content,
    /// Nearly everything is in part 0. Both ends of a rename are in the same part.
    parts: BTreeMap<usize, BTreeMap<FilePath, PathChange>>,
    newest_part: HashMap<FilePath, usize>,
    /// Each path that was split, with the step in between that could not be taken out.
    pub overlaps: BTreeSet<(FilePath, u64)>,
}

#[derive(Clone)]
struct PathChange {
    before: Option<FileState>,
    after: Option<FileState>,
}

#[derive(Clone)]
struct FileState {
    entry: Arc<Entry>,
    /// The content, if a merge made it. The store does not have it then.
    merged: Option<Bytes>,
}

impl<'a> NetChange<'a> {
    pub fn new(content: &'a Content) -> Self {
        let (parts, newest_part, overlaps) = Default::default();
        Self { content, parts, newest_part, overlaps }
    }

    /// Adds the changes of one step.
    pub fn add(&mut self, changes: &[StoredChange]) -> Result<()> {
        let (moved, in_place): (Vec<_>, Vec<_>) =
            changes.iter().partition(|change| change.difference.is_move());
        self.add_together(&moved)?;
        in_place.chunks(1).try_for_each(|change| self.add_together(change))
    }

    pub fn into_parts(self) -> impl Iterator<Item = DiffPart> {
        self.parts.into_values().map(|spans| {
            let mut part = DiffPart::from(Vec::new());
            for (path, PathChange { before, after }) in spans {
                let [before, after] = [before, after].map(|version| {
                    let FileState { entry, merged } = version?;
                    part.merged.extend(merged.map(|bytes| (entry.hash, bytes)));
                    Some(entry)
                });
                part.differences.push(Difference::new(path, before, after));
            }
            Difference::link_moves(&mut part.differences);
            part
        })
    }

    /// Extends the spans of all these paths, or else starts a new part with them.
    fn add_together(&mut self, changes: &[&StoredChange]) -> Result<()> {
        let (mut spans, mut parts, mut overlaps) = (Vec::new(), BTreeSet::new(), false);
        for StoredChange { difference, previous, .. } in changes {
            let path = &difference.path;
            let Some(part) = self.newest_part.get(path) else {
                spans.push(PathChange::of(difference));
                continue;
            };
            parts.insert(*part);
            let extended = self.extended(&self.parts[part][path], difference);
            match extended.map_err(|error| error.in_file(path.as_str()))? {
                Some(span) => spans.push(span),
                None => {
                    overlaps = true;
                    self.overlaps.insert((path.clone(), *previous));
                }
            }
        }
        let mut part = parts.first().copied().unwrap_or(0);
        if overlaps || parts.len() > 1 {
            part = self.parts.len();
            spans = changes.iter().map(|change| PathChange::of(&change.difference)).collect();
        }
        for (change, span) in changes.iter().zip(spans) {
            let path = &change.difference.path;
            self.newest_part.insert(path.clone(), part);
            self.parts.entry(part).or_default().insert(path.clone(), span);
        }
        Ok(())
    }

    /// `span` followed by `difference`. `None` if what happened between them cannot be taken out.
    fn extended(&self, span: &PathChange, difference: &Difference) -> Result<Option<PathChange>> {
        let next = PathChange::of(difference);
        let (left, found) = match (&span.after, &next.before) {
            (None, None) => return Ok(Some(PathChange { before: span.before.clone(), ..next })),
            (Some(left), Some(found)) => (left, found),
            _ => return Ok(None),
        };
        if left.state() == found.state() {
            return Ok(Some(PathChange { before: span.before.clone(), ..next }));
        }
        if let Some(after) = next.after.as_ref().filter(|_| !difference.is_move())
            && let Some(after) = self.merged(found, left, after)?
        {
            return Ok(Some(PathChange { before: span.before.clone(), after: Some(after) }));
        }
        if let Some(before) = span.before.as_ref().filter(|file| file.entry.id == left.entry.id)
            && let Some(before) = self.merged(left, before, found)?
        {
            return Ok(Some(PathChange { before: Some(before), ..next }));
        }
        Ok(None)
    }

    /// `onto` with the change from `base` to `changed`. `None` if they conflict.
    fn merged(
        &self,
        base: &FileState,
        onto: &FileState,
        changed: &FileState,
    ) -> Result<Option<FileState>> {
        let sides = [base, onto, changed];
        if sides.iter().any(|side| side.entry.kind != FileKind::File) {
            return Ok(None);
        }
        let mut entry = Entry { id: onto.entry.id, ..Entry::clone(&changed.entry) };
        if base.entry.mode() == entry.mode() {
            entry.set_mode(onto.entry.mode());
        }
        let (stored, merged) = if base.entry.hash == changed.entry.hash {
            (Stored::from(&*onto.entry), onto.merged.clone())
        } else if base.entry.hash == onto.entry.hash {
            (Stored::from(&entry), changed.merged.clone())
        } else if sides.iter().any(|side| side.entry.size > limits::TEXT.most) {
            return Ok(None);
        } else {
            let [base, onto, changed] = sides.map(|side| side.read(self.content));
            let Some(text) = text::merge(&base?, &onto?, &changed?) else { return Ok(None) };
            (Stored::of(&text), Some(text.into()))
        };
        (entry.hash, entry.size) = (stored.hash, stored.size);
        Ok(Some(FileState { entry: Arc::new(entry), merged }))
    }
}

impl PathChange {
    /// Directories are left out, as they are from any diff.
    fn of(difference: &Difference) -> Self {
        let [before, after] = [&difference.before, &difference.after].map(|entry| {
            let file = entry.clone().filter(|entry| entry.kind != FileKind::Directory);
            file.map(|entry| FileState { entry, merged: None })
        });
        Self { before, after }
    }
}

impl FileState {
    /// All that a diff shows of a file.
    fn state(&self) -> (FileKind, Hash, u32) {
        (self.entry.kind, self.entry.hash, self.entry.mode())
    }

    fn read(&self, content: &Content) -> Result<Bytes> {
        self.merged.clone().map_or_else(|| content.read(&self.entry), Ok)
    }
}
