//! Merging the states of one file, and keeping a version that has no place of its own.

use std::iter::successors;
use std::sync::Arc;

use bytes::Bytes;

use crate::content::unless_damaged;
use crate::model::{Attributes, Entry, FileKind, FilePath, Operation, Result, limits, random_id};
use crate::text;
use crate::workspace::Draft;

/// The side that changed, or `None` if both did, differently.
pub(super) fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base || ours == theirs { Some(theirs) } else { (theirs == base).then_some(ours) }
}

/// [`pick`], once for us and once for them: where both changed, each side keeps its own.
fn pick_both_ways<T: PartialEq + Clone>(base: T, ours: T, theirs: T) -> [T; 2] {
    match pick(base, ours.clone(), theirs.clone()) {
        Some(picked) => [picked.clone(), picked],
        None => [ours, theirs],
    }
}

/// The attributes that writers choose, without those that come from a real folder.
fn chosen(entry: &Entry) -> Option<Arc<Attributes>> {
    let mut entry = entry.clone();
    entry.change_attributes(|attributes| (attributes.mode, attributes.ignored) = (None, None));
    entry.attributes
}

impl Draft {
    /// Our file with their changes, twice: with every conflict settled our way, and their way. The
    /// two have the same state if there is no conflict.
    pub(super) fn merge_entries(
        &mut self,
        base: &Entry,
        ours: &Entry,
        theirs: &Entry,
    ) -> Result<[Entry; 2]> {
        let content = |entry: &Entry| (entry.kind, entry.hash, entry.size);
        let mut contents = pick_both_ways(content(base), content(ours), content(theirs));
        if contents[0] != contents[1]
            && let Some([base_text, our_text, their_text]) =
                self.read_to_merge([base, ours, theirs])?
            && let Some((merged, their_way)) =
                text::merge_both_ways(&base_text, &our_text, &their_text)
        {
            contents = [content(&self.with_text(ours, merged)?); 2];
            if let Some(their_way) = their_way {
                contents[1] = content(&self.with_text(ours, their_way)?);
            }
        }
        let executable = pick_both_ways(base.executable, ours.executable, theirs.executable);
        // Two changes of mode are no conflict. Ours stays, so a merge never undoes a restriction.
        let mode = pick(base.mode(), ours.mode(), theirs.mode()).unwrap_or(ours.mode());
        let attributes = pick_both_ways(chosen(base), chosen(ours), chosen(theirs));
        Ok([0, 1].map(|way| {
            let (kind, hash, size) = contents[way];
            let (executable, attributes) = (executable[way], attributes[way].clone());
            let modified = if hash == ours.hash { ours.modified } else { self.time };
            let mut merged =
                Entry { kind, hash, size, executable, attributes, modified, ..ours.clone() };
            // A mode means something else for each kind of file.
            if [base, ours, theirs].iter().all(|side| side.kind == kind) {
                merged.set_mode(mode);
                merged.set_executable(executable);
            } else {
                merged.set_mode(if kind == ours.kind { ours.mode() } else { theirs.mode() });
            }
            merged.set_ignored(ours.ignored());
            merged
        }))
    }

    /// For a command or a save, a damaged version is a conflict like any other. An error would keep
    /// its changes from being recorded, and every later command from running.
    fn read_to_merge(&self, versions: [&Entry; 3]) -> Result<Option<[Bytes; 3]>> {
        let contents = self.read_all(versions, limits::TEXT.most);
        if matches!(self.op, Operation::Exec | Operation::Save) {
            Ok(unless_damaged(contents)?.flatten())
        } else {
            contents
        }
    }

    /// The contents of `entries`. `None` unless all are files of at most `max_bytes`.
    pub(super) fn read_all<const N: usize>(
        &self,
        entries: [&Entry; N],
        max_bytes: u64,
    ) -> Result<Option<[Bytes; N]>> {
        if entries.iter().any(|entry| entry.kind != FileKind::File || entry.size > max_bytes) {
            return Ok(None);
        }
        let contents = entries.iter().map(|entry| self.files.content().read(entry));
        Ok(contents.collect::<Result<Vec<_>>>()?.try_into().ok())
    }

    /// `file` with other content.
    pub(super) fn with_text(&mut self, file: &Entry, text: Vec<u8>) -> Result<Entry> {
        let stored = self.store(text.into(), Some(file))?;
        Ok(Entry { hash: stored.hash, size: stored.size, modified: self.time, ..file.clone() })
    }

    /// Makes a new file with the state of `entry`, at the path that [`beside`](Self::beside) gives.
    pub(super) fn copy_beside(
        &mut self,
        path: &FilePath,
        entry: &Entry,
        label: (&str, u64),
    ) -> Result<FilePath> {
        let beside = self.beside(path, label)?;
        self.place(&beside, Entry { id: random_id()?, edition: 0, ..entry.clone() })?;
        Ok(beside)
    }

    /// A free path near `path`: `a.md` gives `a.LABEL-NUMBER.md`, or the next free number. If a file
    /// stands where `path` needs a directory, that directory's name gets the label instead.
    pub(super) fn beside(
        &self,
        path: &FilePath,
        (label, mut number): (&str, u64),
    ) -> Result<FilePath> {
        let blocked = self.file_above(path)?.unwrap_or_else(|| path.clone());
        let name = blocked.name();
        let dot = name.rfind('.').filter(|dot| *dot > 0 && name.len() - dot < 20);
        let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
        let stem = &stem[..stem.floor_char_boundary(limits::NAME.most as usize - 60)];
        let parent = blocked.parent().unwrap_or_else(FilePath::root);
        let rest = path.relative_to(&blocked).unwrap_or_default();
        loop {
            let labelled = parent.join(&format!("{stem}.{label}-{number}{extension}"))?;
            let free = labelled.join(rest)?;
            if self.files.leaf(labelled.as_str())?.is_none() && !self.files.exists(&free)? {
                return Ok(free);
            }
            number += 1;
        }
    }

    /// The outermost file that stands where `path` needs a directory.
    pub(super) fn file_above(&self, path: &FilePath) -> Result<Option<FilePath>> {
        let mut found = None;
        for above in successors(path.parent(), FilePath::parent) {
            if self.files.leaf(above.as_str())?.is_some() {
                found = Some(above);
            }
        }
        Ok(found)
    }
}
