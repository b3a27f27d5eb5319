//! Works out which files a purge means, and finds every place where a namespace keeps them.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::PurgeReport;
use super::entries::{clue, clue_for_directory, each_entry, each_file_at};
use crate::content::{Difference, Follow, Tree, TreeSearch};
use crate::model::{
    Entry, Error, ErrorKind, FileId, FileKind, FilePath, Hash, Note, Result, State,
};
use crate::workspace::state::log::Log;
use crate::workspace::state::snapshot::Snapshot;

/// What a purge erases.
#[derive(Default)]
pub(super) struct Target {
    /// Set if a whole directory is erased.
    directory: Option<FilePath>,
    pub ids: HashSet<FileId>,
    pub paths: BTreeSet<FilePath>,
    /// Of the file's paths and the one asked for, those that have had text for ranked search.
    pub indexed: BTreeSet<FilePath>,
    contents: HashSet<Hash>,
    /// The texts for ranked search that stay.
    other_texts: HashSet<(FilePath, Hash)>,
    /// Where other files have one of `contents`.
    copies: BTreeSet<FilePath>,
    /// Where other files have been at one of `paths`, or in `directory`.
    shared: BTreeSet<FilePath>,
}

impl Target {
    /// A path that has ever been a file means that file, and any other a directory.
    pub fn find(base: &Snapshot, asked: &FilePath) -> Result<Self> {
        let path = base.as_stored(asked, Follow::Parents)?;
        if path.is_root() {
            let message = "the root cannot be purged; delete the namespace instead";
            return Err(Error::new(ErrorKind::IsADirectory, message));
        }
        let mut held = HashMap::<_, HashSet<_>>::new();
        each_file_at(&base.log, &path, |entry| {
            held.entry(entry.id).or_default().extend(contents(entry));
        })?;
        let ids = ids_of_file(base, &path, held.keys().copied().collect())?;
        let file = Self {
            paths: (!ids.is_empty()).then(|| path.clone()).into_iter().collect(),
            contents: ids.iter().filter_map(|id| held.remove(id)).flatten().collect(),
            ids,
            ..Self::default()
        };
        if let Some(file) = file.completed(&base.log, &path)? {
            return Ok(file);
        }
        let (ids, directory) = (ids_in_directory(base, &path)?, Some(path.clone()));
        Self { ids, directory, ..Self::default() }.completed(&base.log, &path)?.ok_or_else(|| {
            let message = format!(
                "there is no file {asked}, now or in history; \
                 if it is a directory that was moved, give its present path"
            );
            Error::new(ErrorKind::NotFound, message)
        })
    }

    /// Adds all that goes with the ids. `None` if there is nothing to erase.
    ///
    /// No index leads from an id or a content to its paths, so this searches every entry. One search
    /// is enough, unless it finds new paths or contents, whose other users must be found in turn.
    fn completed(mut self, log: &Log, asked: &FilePath) -> Result<Option<Self>> {
        loop {
            self.add_indexed(log, asked)?;
            if self.ids.is_empty() && self.indexed.is_empty() {
                return Ok(None);
            }
            let known = (self.paths.len(), self.contents.len());
            each_entry(log, self.search()?, |path, entry| self.add_entry(path, entry))?;
            if known == (self.paths.len(), self.contents.len()) {
                return Ok(Some(self));
            }
        }
    }

    /// A search for all the entries that [`add_entry`](Self::add_entry) takes note of.
    fn search(&self) -> Result<TreeSearch> {
        let (ids, contents) = (self.ids.iter().map(clue), self.contents.iter().map(clue));
        let paths = self.paths.iter().filter(|path| !self.contains(path)).map(clue);
        let directory = self.directory.iter().map(clue_for_directory);
        TreeSearch::new(ids.chain(contents).chain(paths).chain(directory))
    }

    fn add_entry(&mut self, path: &FilePath, entry: &Entry) {
        if self.is(entry) {
            self.paths.insert(path.clone());
            self.contents.extend(contents(entry));
        } else if entry.kind != FileKind::Directory {
            if contents(entry).any(|hash| self.contents.contains(&hash)) {
                self.copies.insert(path.clone());
            }
            if self.paths.contains(path) || self.contains(path) {
                self.shared.insert(path.clone());
            }
        }
    }

    fn add_indexed(&mut self, log: &Log, asked: &FilePath) -> Result<()> {
        self.other_texts.clear();
        each_indexed(log, |at, entry| {
            if at == *asked || self.paths.contains(&at) || self.contains(&at) {
                self.indexed.insert(at);
                self.contents.extend(contents(entry));
            } else {
                self.other_texts.insert((at, entry.hash));
            }
        })
    }

    /// Whether `path` lies in the directory that is erased.
    pub fn contains(&self, path: &FilePath) -> bool {
        self.directory.as_ref().is_some_and(|directory| path.is_within(directory))
    }

    pub fn is(&self, entry: &Entry) -> bool {
        self.ids.contains(&entry.id)
    }

    pub fn report(&self) -> PurgeReport {
        let mut copies = self.copies.clone();
        let copied = self.other_texts.iter().filter(|(_, hash)| self.contents.contains(hash));
        copies.extend(copied.map(|(path, _)| path.clone()));
        let names = |paths: &BTreeSet<FilePath>| {
            paths.iter().map(|path| path.as_str().to_owned()).collect()
        };
        let (paths, copies, shared_paths) =
            (names(&(&self.paths | &self.indexed)), names(&copies), names(&self.shared));
        PurgeReport { paths, copies, shared_paths, ..PurgeReport::default() }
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

/// Chooses the files to erase among `ids`, which have all been at `path`: the last one, and those
/// that were deleted there. A file that no record mentions is erased too, unless it is still present.
fn ids_of_file(
    base: &Snapshot,
    path: &FilePath,
    mut ids: HashSet<FileId>,
) -> Result<HashSet<FileId>> {
    let (log, root) = (&base.log, FilePath::root());
    let mut last = file_id(base.files.leaf(path.as_str())?.as_deref());
    for record in log.backwards(log.last()) {
        if last.is_some() {
            break;
        }
        if let Some(change) = log.change(&*record?, path)? {
            let Difference { before, after, .. } = change.difference;
            last = file_id(after.as_deref()).or(file_id(before.as_deref()));
        }
    }
    // Only a path that has held several files needs a look at where the others went.
    if ids.iter().all(|id| Some(*id) == last) {
        return Ok(HashSet::from_iter(last));
    }
    let mut spared = HashSet::new();
    for record in log.forwards(log.first()) {
        for change in log.changes(&*record?, &root)? {
            let Difference { path: at, before, after, moved_from, moved_to } = change.difference;
            let (before, after) = (file_id(before.as_deref()), file_id(after.as_deref()));
            spared.extend(before.into_iter().chain(after).filter(|id| ids.contains(id)));
            if at == *path {
                let ends = before != after && moved_from.is_none() && moved_to.is_none();
                if let Some(id) = before.filter(|_| ends) {
                    spared.remove(&id);
                }
            }
        }
    }
    for item in base.files.walk(&root, None) {
        ids.remove(&item?.1.id);
    }
    ids.retain(|id| !spared.contains(id));
    ids.extend(last);
    Ok(ids)
}

/// The entries that are in `directory`, or were there last. One that was moved out is not meant.
fn ids_in_directory(base: &Snapshot, directory: &FilePath) -> Result<HashSet<FileId>> {
    let (log, root) = (&base.log, FilePath::root());
    let mut is_inside = HashMap::new();
    let search = TreeSearch::new([clue_for_directory(directory)].into_iter())?;
    each_entry(log, search, |at, entry| {
        is_inside.extend(at.is_within(directory).then_some((entry.id, true)))
    })?;
    let mut seen_at = |path: &FilePath, entry: &Entry| {
        is_inside.entry(entry.id).and_modify(|is_inside| *is_inside = path.is_within(directory));
    };
    for record in log.forwards(log.first()) {
        for change in log.changes(&*record?, &root)? {
            let Difference { path, before, after, moved_to, .. } = &change.difference;
            before.iter().for_each(|entry| seen_at(moved_to.as_ref().unwrap_or(path), entry));
            after.iter().for_each(|entry| seen_at(path, entry));
        }
    }
    // The second walk decides if a restore has left one file both inside and outside.
    for item in base.files.walk(&root, None).chain(base.files.walk(directory, None)) {
        let (path, entry) = item?;
        seen_at(&path, &entry);
    }
    Ok(is_inside.into_iter().filter_map(|(id, is_inside)| is_inside.then_some(id)).collect())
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
