//! Finds every place where a namespace keeps a file.

use std::collections::{BTreeSet, HashSet};

use super::PurgeReport;
use crate::content::{Difference, Files, Follow, Tree};
use crate::model::{Entry, Error, ErrorKind, FileId, FileKind, FilePath, Hash, Result};
use crate::workspace::state::log::Log;
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::state::stored::{Note, State};

/// What a purge erases.
#[derive(Default)]
pub(super) struct Target {
    pub ids: HashSet<FileId>,
    pub paths: BTreeSet<FilePath>,
    /// Of the file's paths and the one asked for, those that have had text for ranked search.
    pub indexed: BTreeSet<FilePath>,
    contents: HashSet<Hash>,
    /// The texts for ranked search that stay.
    other_texts: HashSet<(FilePath, Hash)>,
}

impl Target {
    pub fn find(base: &Snapshot, asked: &FilePath) -> Result<Self> {
        let path = base.as_stored(asked, Follow::Parents)?;
        let mut target = Self { ids: ids_meant(base, &path)?, ..Self::default() };
        if !target.ids.is_empty() {
            each_file(&base.log, |path, entry| {
                if target.ids.contains(&entry.id) {
                    target.paths.insert(path.clone());
                    target.contents.extend(contents(entry));
                }
            })?;
        }
        each_indexed(&base.log, |at, entry| {
            if at == path || target.paths.contains(&at) {
                target.indexed.insert(at);
                target.contents.extend(contents(entry));
            } else {
                target.other_texts.insert((at, entry.hash));
            }
        })?;
        if target.ids.is_empty() && target.indexed.is_empty() {
            if base.files.is_dir(&path)? {
                return Err(Error::is_a_directory(asked));
            }
            let message = format!("there is no file {asked}, now or in history");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        Ok(target)
    }

    pub fn is(&self, entry: &Entry) -> bool {
        self.ids.contains(&entry.id)
    }

    pub fn report(&self, log: &Log) -> Result<PurgeReport> {
        let (mut copies, mut shared) = (BTreeSet::new(), BTreeSet::new());
        each_file(log, |path, entry| {
            if !self.is(entry) {
                let is_copy = contents(entry).any(|hash| self.contents.contains(&hash));
                copies.extend(is_copy.then(|| path.clone()));
                shared.extend(self.paths.get(path).cloned());
            }
        })?;
        let copied = self.other_texts.iter().filter(|(_, hash)| self.contents.contains(hash));
        copies.extend(copied.map(|(path, _)| path.clone()));
        let names = |paths: &BTreeSet<FilePath>| {
            paths.iter().map(|path| path.as_str().to_owned()).collect()
        };
        let (paths, copies, shared_paths) =
            (names(&(&self.paths | &self.indexed)), names(&copies), names(&shared));
        Ok(PurgeReport { paths, copies, shared_paths, ..PurgeReport::default() })
    }
}

fn contents(entry: &Entry) -> impl Iterator<Item = Hash> {
    let pinned = entry.pinned().map(|pin| (pin.hash, pin.size));
    let all = [(entry.hash, entry.size)].into_iter().chain(pinned);
    all.filter(|(_, size)| *size > 0).map(|(hash, _)| hash)
}

fn file_id(entry: Option<&Entry>) -> Option<FileId> {
    entry.filter(|entry| entry.kind != FileKind::Directory).map(|entry| entry.id)
}

/// The last file at `path`, and those whose life ended there other than under a rename.
fn ids_meant(base: &Snapshot, path: &FilePath) -> Result<HashSet<FileId>> {
    let (log, root) = (&base.log, FilePath::root());
    // Those that no record mentions are left in checkpoints alone, unless they are present.
    let mut ids = HashSet::new();
    each_file(log, |at, entry| ids.extend((at == path).then_some(entry.id)))?;
    let (mut last, mut spared) = (None, HashSet::new());
    for record in log.forwards(log.first()) {
        for change in log.changes(&*record?, &root)? {
            let Difference { path: at, before, after, moved_from, moved_to } = change.difference;
            let (before, after) = (file_id(before.as_deref()), file_id(after.as_deref()));
            spared.extend(before.into_iter().chain(after));
            if at == *path {
                last = after.or(before).or(last);
                let ends = before != after && moved_from.is_none() && moved_to.is_none();
                if let Some(id) = before.filter(|_| ends) {
                    spared.remove(&id);
                }
            }
        }
    }
    for item in base.files.walk(&root, None) {
        spared.insert(item?.1.id);
    }
    ids.retain(|id| !spared.contains(id));
    ids.extend(file_id(base.files.leaf(path.as_str())?.as_deref()).or(last));
    Ok(ids)
}

/// Visits every version of every file that `log` reaches, at least once under each of its paths.
pub(super) fn each_file(log: &Log, mut visit: impl FnMut(&FilePath, &Entry)) -> Result<()> {
    let mut visit = |path: &FilePath, entry: &Entry| {
        if entry.kind != FileKind::Directory {
            visit(path, entry);
        }
    };
    let (root, mut trees) = (FilePath::root(), Vec::new());
    for record in log.forwards(log.first()) {
        let record = record?;
        for change in log.changes(&record, &root)? {
            let Difference { path, before, after, .. } = &change.difference;
            before.iter().chain(after).for_each(|entry| visit(path, entry));
        }
        let notes = record.notes.iter().flat_map(|note| note.before.iter().chain(&note.after));
        trees.extend(notes.filter_map(Note::kept).map(|kept| kept.files));
        // Later saved trees follow from the first and the changes since.
        if let State::Saved { files, notes } = record.state
            && record.seq == log.first()
        {
            trees.push(files);
            for item in Tree::<Note>::open(notes).scan(&log.content, "", "") {
                trees.extend(item?.1.kept().map(|kept| kept.files));
            }
        }
    }
    let mut seen = HashSet::new();
    for saved in trees.into_iter().filter(|saved| seen.insert(saved.root)) {
        for item in Files::open(log.content.clone(), saved).walk(&root, None) {
            let (path, entry) = item?;
            visit(&path, &entry);
        }
    }
    Ok(())
}

/// Visits every version of every text that `log` has held for ranked search.
fn each_indexed(log: &Log, mut visit: impl FnMut(FilePath, &Entry)) -> Result<()> {
    let mut visit = |key: &str, note: &Note| {
        if let Some((path, entry)) = Note::indexed_path(key).zip(note.indexed()) {
            visit(path, entry);
        }
    };
    for record in log.forwards(log.first()) {
        let record = record?;
        for change in &record.notes {
            change.before.iter().chain(&change.after).for_each(|note| visit(&change.key, note));
        }
        if let State::Saved { notes, .. } = record.state
            && record.seq == log.first()
        {
            for item in Tree::<Note>::open(notes).scan(&log.content, Note::INDEXED_PREFIX, "") {
                let (key, note) = item?;
                visit(&key, &note);
            }
        }
    }
    Ok(())
}
