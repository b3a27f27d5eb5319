//! Rewrites a log as if some files had never been in it.

use std::collections::{BTreeSet, HashMap};

use super::survey::Target;
use crate::content::{Files, SavedFiles, Tree};
use crate::model::{
    Changes, FilePath, Hash, Note, Operation, Result, State, StoredChange, StoredRecord, Tombstone,
};
use crate::workspace::commit::rewrite::Rewrite;
use crate::workspace::commit::step::{LISTED_CHANGES_MAX, list_or_tree};
use crate::workspace::state::log::Log;

/// The rewrite, and how many records it replaces.
pub(super) fn log(log: &Log, target: &Target) -> Result<(Rewrite, u64)> {
    let rewrite = Rewrite::keeping_from(log.first());
    let (paths_left, kept_keys, trees) = Default::default();
    let indexed_keys = target.indexed.iter().map(Note::indexed_key).collect();
    let mut scrub = Scrub { log, target, rewrite, paths_left, kept_keys, indexed_keys, trees };
    let mut replaced = 0;
    for record in log.forwards(log.first()) {
        let record = record?;
        let clean = scrub.record(&record)?;
        if clean != *record {
            scrub.rewrite.replace(&clean)?;
            replaced += 1;
        }
    }
    Ok((scrub.rewrite, replaced))
}

struct Scrub<'a> {
    log: &'a Log,
    target: &'a Target,
    rewrite: Rewrite,
    paths_left: HashMap<FilePath, PathHistory>,
    /// The keys of the notes that have kept a state so far.
    kept_keys: BTreeSet<String>,
    indexed_keys: BTreeSet<String>,
    /// What each file tree became, by its old root.
    trees: HashMap<Option<Hash>, SavedFiles>,
}

/// The changes that remain at a path from which a file is erased. Each change points to the one
/// before it, and those pointers are rebuilt here.
#[derive(Default)]
struct PathHistory {
    gone: Option<Tombstone>,
    links: HashMap<u64, Link>,
}

/// One change's predecessor, and the tops of the path's two stacks after it.
#[derive(Clone, Copy, Default)]
struct Link {
    previous: u64,
    undo_top: u64,
    redo_top: u64,
}

impl PathHistory {
    fn append(&mut self, record: &StoredRecord, change: &mut StoredChange) {
        let (seq, difference) = (record.seq, &change.difference);
        let gone = self.gone.take().map_or(0, |gone| gone.seq);
        let previous = difference.before.as_ref().map_or(gone, |before| before.version);
        let link = |seq| self.links.get(&seq).copied().unwrap_or_default();
        let (resume, undo_top, redo_top) = match record.op {
            // An undo that merged with later work uncovers nothing, and must not seem to.
            Operation::Undo { .. } if change.resume == 0 => (0, 0, seq),
            Operation::Undo { of } => {
                let resume = link(link(of).previous).undo_top;
                (resume, resume, seq)
            }
            Operation::Redo { of } => {
                let resume = link(link(of).previous).redo_top;
                (resume, seq, resume)
            }
            _ => (0, seq, 0),
        };
        self.links.insert(seq, Link { previous, undo_top, redo_top });
        if let (Some(before), None) = (&difference.before, &difference.after) {
            self.gone = Some(Tombstone::new(seq, before.id, difference.moved_to.clone()));
        }
        (change.previous, change.resume) = (previous, resume);
    }
}

impl Scrub<'_> {
    fn record(&mut self, record: &StoredRecord) -> Result<StoredRecord> {
        let mut clean = record.clone();
        if let Some(left) = self.changes(record)? {
            clean.changes = left;
            // A command that wrote the file may spell out its content.
            clean.details.command = None;
        }
        let is_erased = |path: &str| self.target.contains(&FilePath::from_key(path));
        clean.details.moves.retain(|moved| !is_erased(&moved.from) && !is_erased(&moved.to));
        for note in &mut clean.notes {
            if note.after.as_ref().and_then(Note::saved_state).is_some() {
                self.kept_keys.insert(note.key.clone());
            }
            note.before = self.note(note.before.take())?;
            note.after = self.note(note.after.take())?;
        }
        clean
            .notes
            .retain(|note| note.before != note.after && !self.indexed_keys.contains(&note.key));
        if let State::Saved { files, notes } = record.state {
            let notes = self.notes(notes, record.seq == self.log.first())?;
            clean.state = State::Saved { files: self.files(files)?, notes };
        }
        Ok(clean)
    }

    /// What is left of a record's changes; `None` if they stay as they are.
    fn changes(&mut self, record: &StoredRecord) -> Result<Option<Changes>> {
        let (log, paths) = (self.log, &self.target.paths);
        // A long list that stays long is changed in place, and the rest of it is not read.
        if let Changes::Tree(root, mut count) = record.changes
            && count > (paths.len() + LISTED_CHANGES_MAX) as u64
        {
            let mut tree = Tree::<StoredChange>::open(Some(root));
            for path in paths {
                let Some(change) = log.change(record, path)? else { continue };
                let left = self.change(record, change.clone());
                if left != Some(change) {
                    count -= u64::from(left.is_none());
                    tree.set(path.shared(), left);
                }
            }
            let new_root = tree.save(&log.content, &mut self.rewrite.staged)?;
            let left =
                new_root.map_or(Changes::Listed(Vec::new()), |new| Changes::Tree(new, count));
            return Ok((left != record.changes).then_some(left));
        }
        let changes = log.changes(record, &FilePath::root())?;
        let left: Vec<_> =
            changes.iter().filter_map(|change| self.change(record, change.clone())).collect();
        (left != changes)
            .then(|| list_or_tree(left, &log.content, &mut self.rewrite.staged))
            .transpose()
    }

    fn change(&mut self, record: &StoredRecord, mut change: StoredChange) -> Option<StoredChange> {
        let difference = &mut change.difference;
        if !self.target.paths.contains(&difference.path) {
            return Some(change);
        }
        if difference.before.take_if(|entry| self.target.is(entry)).is_some() {
            difference.moved_to = None;
        }
        if difference.after.take_if(|entry| self.target.is(entry)).is_some() {
            difference.moved_from = None;
        }
        difference.before.as_ref().or(difference.after.as_ref())?;
        self.paths_left.entry(difference.path.clone()).or_default().append(record, &mut change);
        Some(change)
    }

    fn files(&mut self, saved: SavedFiles) -> Result<SavedFiles> {
        if let Some(clean) = self.trees.get(&saved.root) {
            return Ok(*clean);
        }
        let mut files = Files::open(self.log.content.clone(), saved);
        for path in &self.target.paths {
            if let Some(entry) = files.get(path)?.filter(|entry| self.target.is(entry)) {
                files.replace(path, Some(&entry), None);
            }
        }
        let clean = files.save(&mut self.rewrite.staged)?;
        self.trees.insert(saved.root, clean);
        Ok(clean)
    }

    fn note(&mut self, mut note: Option<Note>) -> Result<Option<Note>> {
        if let Some(Note::Checkpoint(kept) | Note::Base(kept)) = &mut note {
            // A checkpoint of nothing but what is erased goes with it.
            let own = Files::open(self.log.content.clone(), kept.files).leaf(kept.path.as_str())?;
            if self.target.contains(&kept.path) || own.is_some_and(|entry| self.target.is(&entry)) {
                return Ok(None);
            }
            kept.files = self.files(kept.files)?;
        }
        Ok(note)
    }

    fn notes(&mut self, root: Option<Hash>, is_first: bool) -> Result<Option<Hash>> {
        let (content, old) = (&self.log.content, Tree::<Note>::open(root));
        if is_first {
            for item in old.scan(content, "", "") {
                let (key, note) = item?;
                self.kept_keys.extend(note.saved_state().map(|_| key.to_string()));
            }
        }
        let mut tree = old.clone();
        for key in self.kept_keys.clone() {
            let note = old.get(content, &key)?;
            let clean = self.note(note.clone())?;
            if clean != note {
                tree.set(key, clean);
            }
        }
        self.indexed_keys.iter().for_each(|key| tree.set(key.as_str(), None));
        for path in &self.target.paths {
            let mut gone = self.paths_left.get(path).and_then(|history| history.gone.clone());
            let saved = old.get(content, path.as_str())?.and_then(Note::into_gone);
            if let (Some(gone), Some(saved)) = (&mut gone, &saved)
                && gone.id == saved.id
            {
                gone.extensions = saved.extensions.clone();
            }
            if saved != gone {
                tree.set(path.as_str(), gone.map(Note::Gone));
            }
        }
        tree.save(content, &mut self.rewrite.staged)
    }
}
