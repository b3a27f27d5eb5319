//! The merge itself: decides, file by file, what the draft holds once their changes are in.
//!
//! Conflicts over content are settled last. Until then the draft holds the file with each such
//! conflict settled our way, and [`Merged::their_way`] holds it with each settled their way. So a
//! revert of many steps never merges into markers that it wrote itself.

use std::collections::BTreeMap;

use super::entries::pick;
use super::explain::Clash;
use super::options::OnConflict;
use super::patch::{FileAt, Patch, Transition};
use super::renames::{Fate, Renames};
use crate::content::unless_damaged;
use crate::model::{ConflictKind, Entry, FileId, FileKind, FilePath, Operation, Result};
use crate::text;
use crate::workspace::Draft;

/// The labels of files that are set aside. They hold no step number, which would change between a
/// preview and its confirmation.
const OUR_COPY: (&str, u64) = ("ours", 1);
const THEIR_COPY: (&str, u64) = ("theirs", 1);

/// Applies `patches` in order, and returns the clashes by path. [`OnConflict::Refuse`] and
/// [`OnConflict::Skip`] settle them as [`OnConflict::Ours`] does; the caller then drops the draft.
pub(super) fn merge(
    draft: &mut Draft,
    patches: &[Patch],
    on_conflict: OnConflict,
) -> Result<Vec<Clash>> {
    let (merged, clashes) = Default::default();
    let mut merge = ThreeWay { draft, on_conflict, merged, clashes };
    for patch in patches {
        merge.apply(patch)?;
    }
    let merged = std::mem::take(&mut merge.merged);
    for (path, file) in &merged {
        merge.settle_content(path, file).map_err(|error| error.in_file(path.as_str()))?;
    }
    for (path, file) in &merged {
        merge.settle_file_and_directory(path, file)?;
    }
    Ok(merge.clashes.into_values().collect())
}

struct ThreeWay<'a> {
    draft: &'a mut Draft,
    on_conflict: OnConflict,
    /// The files that the patches have reached, by their paths in the draft.
    merged: BTreeMap<FilePath, Merged>,
    clashes: BTreeMap<FilePath, Clash>,
}

/// What is remembered of a file that the patches have reached.
#[derive(Clone, Default)]
struct Merged {
    /// Its path before the merge, if we had it.
    our_path: Option<FilePath>,
    /// What it is called in the patches.
    their_files: Vec<FileId>,
    /// The least [`Patch::known_to`] of those patches.
    known_to: u64,
    /// Set if its content or attributes are in conflict.
    their_way: Option<Entry>,
}

/// A file that is waiting for its place. All files leave their old paths before any arrives, so
/// that two can swap.
struct Arrival {
    path: FilePath,
    /// Where the draft had it, if anywhere.
    from: Option<FilePath>,
    entry: Entry,
    file: Merged,
}

impl ThreeWay<'_> {
    fn apply(&mut self, patch: &Patch) -> Result<()> {
        let mut renames = Renames::new(patch, self.draft.base.clone(), self.draft.files.clone());
        let mut arrivals = Vec::new();
        for Transition { from, to } in patch.transitions() {
            let ours = from.map(|from| renames.find_ours(from)).transpose()?.flatten();
            let mut file = ours.as_ref().map(|(path, _)| self.merged_at(path)).unwrap_or_default();
            file.their_files.extend(from.iter().chain(&to).map(|(_, entry)| entry.id));
            file.known_to = patch.known_to;
            arrivals.extend(match (from, ours, to) {
                (_, None, None) => None,
                (Some((_, base)), Some((path, ours)), None) => {
                    self.delete(&path, !ours.same_but_for_ignored(base), &file)?;
                    None
                }
                (Some(base), Some((path, ours)), Some(theirs))
                    if !is_replaced(base, &ours, theirs) =>
                {
                    self.change(base, (path, &ours), theirs, file)?
                }
                (Some((base_path, _)), ours, Some((path, theirs))) => {
                    let shown = ours.as_ref().map_or(path, |(ours, _)| ours);
                    let clash = self.clash(shown, ConflictKind::DeletedByUs, &file);
                    clash.caused_at = base_path.clone();
                    clash.other_path = (shown != path).then(|| path.clone());
                    let file = Merged { our_path: None, their_way: None, ..file };
                    let keeps_theirs =
                        matches!(self.on_conflict, OnConflict::Theirs | OnConflict::Markers);
                    keeps_theirs.then(|| Arrival::of_theirs(path, theirs, file))
                }
                (None, _, to) => to.map(|(path, theirs)| Arrival::of_theirs(path, theirs, file)),
            });
        }
        for from in arrivals.iter().filter_map(|arrival| arrival.from.as_ref()) {
            self.remove(from)?;
        }
        for mut arrival in arrivals {
            // A file that returns after we deleted it stays at the path that its conflict names.
            if !self.clashes.contains_key(&arrival.path) {
                self.follow_our_directory(&mut arrival, &mut renames)?;
            }
            self.use_our_spelling(&mut arrival, &mut renames)?;
            self.arrive(arrival)?;
        }
        self.follow_their_directories(&mut renames, patch.known_to)
    }

    /// They deleted our file at `path`.
    fn delete(&mut self, path: &FilePath, we_changed_it: bool, file: &Merged) -> Result<()> {
        if we_changed_it {
            self.clash(file.our_path.as_ref().unwrap_or(path), ConflictKind::DeletedByThem, file);
        }
        if !we_changed_it || self.on_conflict == OnConflict::Theirs {
            self.remove(path)?;
        }
        Ok(())
    }

    /// They changed or moved our file. Returns it if it moves.
    fn change(
        &mut self,
        (base_path, base): FileAt,
        (path, ours): (FilePath, &Entry),
        (their_path, theirs): FileAt,
        mut file: Merged,
    ) -> Result<Option<Arrival>> {
        let shown = file.our_path.clone().unwrap_or_else(|| path.clone());
        let mut merge = |ours: &Entry| {
            self.draft.merge_entries(base, ours, theirs).map_err(|e| e.in_file(path.as_str()))
        };
        let [entry, mut their_way] = merge(ours)?;
        if let Some(so_far) = &file.their_way {
            [_, their_way] = merge(so_far)?;
        }
        file.their_way = (!their_way.same_state(&entry)).then_some(their_way);
        let mut to = pick(base_path, &path, their_path);
        if to.is_none() {
            self.clash(&shown, ConflictKind::BothMoved, &file).other_path =
                Some(their_path.clone());
            to = (self.on_conflict == OnConflict::Theirs).then_some(their_path);
        }
        if let Some(to) = to.filter(|to| **to != path) {
            return Ok(Some(Arrival { path: to.clone(), from: Some(path), entry, file }));
        }
        if !entry.same_state(ours) {
            self.draft.place(&path, entry)?;
        }
        self.merged.insert(path, file);
        Ok(None)
    }

    /// Sends a file that they put in a directory after that directory, if we renamed it.
    fn follow_our_directory(&mut self, arrival: &mut Arrival, renames: &mut Renames) -> Result<()> {
        match renames.our_move_above(&arrival.path)? {
            Some((from, Fate::Renamed(to))) => arrival.path = moved(&arrival.path, &from, &to)?,
            Some((from, _)) if self.draft.op == Operation::Merge => {
                let emptied = self.draft.base.changed_inside(&from)?;
                let last_emptied = emptied.into_iter().max_by_key(|(_, seq)| *seq);
                let clash = self.clash(&arrival.path, ConflictKind::DirectoryMoved, &arrival.file);
                clash.caused_at = last_emptied.map_or(from, |(path, _)| path);
            }
            _ => {}
        }
        Ok(())
    }

    /// Sends the files that we put in a directory after that directory, if they renamed it.
    fn follow_their_directories(&mut self, renames: &mut Renames, known_to: u64) -> Result<()> {
        for (from, fate) in renames.their_moves(&self.draft.files)? {
            for (path, entry) in self.draft.files.walk(&from, None).collect::<Result<Vec<_>>>()? {
                if path == from || !renames.is_added_by_us(&path)? {
                    continue;
                }
                let file = Merged { known_to, ..self.merged_at(&path) };
                if let Fate::Renamed(to) = &fate {
                    self.remove(&path)?;
                    let (to, entry) = (moved(&path, &from, to)?, Entry::clone(&entry));
                    self.arrive(Arrival { path: to, from: Some(path), entry, file })?;
                } else if fate == Fate::Scattered && self.draft.op == Operation::Merge {
                    self.clash(&path, ConflictKind::DirectoryMoved, &file);
                }
            }
        }
        Ok(())
    }

    /// Respells a path that would give one of our names a canonically equal twin. Twins that their
    /// side has already are not the merge's doing, and stay.
    fn use_our_spelling(&mut self, arrival: &mut Arrival, renames: &mut Renames) -> Result<()> {
        if arrival.path.as_str().is_ascii() {
            return Ok(());
        }
        let mut spelled = FilePath::root();
        for name in arrival.path.names() {
            let stored = self.draft.files.stored_spelling(&spelled, name)?;
            let is_new_twin = stored.name() != name && !renames.theirs()?.exists(&stored)?;
            spelled = if is_new_twin { stored } else { spelled.join(name)? };
        }
        if spelled != arrival.path {
            let theirs = std::mem::replace(&mut arrival.path, spelled);
            self.clash(&arrival.path, ConflictKind::EqualNames, &arrival.file).other_path =
                Some(theirs);
        }
        Ok(())
    }

    fn arrive(&mut self, Arrival { path, from, entry, file }: Arrival) -> Result<()> {
        let there = match self.draft.files.get(&path)? {
            Some(there) if there.same_but_for_ignored(&entry) && file.their_way.is_none() => {
                return Ok(());
            }
            Some(there) => there,
            None => return self.put(path, entry, file),
        };
        let is_mixed = (there.kind == FileKind::Directory) != (entry.kind == FileKind::Directory);
        if from.is_none() && !is_mixed {
            self.clash(&path, ConflictKind::BothAdded, &file);
            let (id, created, edition) = (there.id, there.created, there.edition);
            let their_way =
                Some(Entry { id, created, edition, modified: self.draft.time, ..entry });
            let our_path = self.merged_at(&path).our_path;
            self.merged.insert(path, Merged { our_path, their_way, ..file });
            return Ok(());
        }
        let kind = if is_mixed { ConflictKind::FileAndDirectory } else { ConflictKind::NameTaken };
        self.clash(&path, kind, &file).other_path.clone_from(&from);
        if self.on_conflict == OnConflict::Theirs {
            return self.put(path, entry, file);
        }
        if let Some(instead) = self.place_instead(&path, &entry, from)? {
            self.clash(&path, kind, &file).other_path = Some(instead.clone());
            self.put(instead, entry, file)?;
        }
        Ok(())
    }

    /// Where a file goes that cannot have `path`. One of ours returns to `our_path`, or at least
    /// stays nearby. One that only they have is kept only if the caller wants both versions.
    fn place_instead(
        &self,
        path: &FilePath,
        entry: &Entry,
        our_path: Option<FilePath>,
    ) -> Result<Option<FilePath>> {
        let draft = &self.draft;
        match our_path {
            Some(ours) if !draft.files.exists(&ours)? && draft.file_above(&ours)?.is_none() => {
                Ok(Some(ours))
            }
            _ if entry.kind == FileKind::Directory => Ok(None),
            Some(_) => draft.beside(path, OUR_COPY).map(Some),
            None if self.on_conflict == OnConflict::Markers => {
                draft.beside(path, THEIR_COPY).map(Some)
            }
            None => Ok(None),
        }
    }

    fn settle_content(&mut self, path: &FilePath, file: &Merged) -> Result<()> {
        let Some(theirs) = &file.their_way else { return Ok(()) };
        let Some(ours) = self.draft.files.get(path)? else { return Ok(()) };
        let shown = file.our_path.as_ref().unwrap_or(path);
        let present = self.draft.base.files.get(shown)?.unwrap_or_else(|| ours.clone());
        let (mut lines, mut marked) = (Vec::new(), None);
        // A damaged version can still be kept or replaced as a whole.
        let texts = self.draft.read_all([&present, &ours, theirs], text::MAX_MARKED_BYTES);
        if let Some([present, ours, theirs]) = unless_damaged(texts)?.flatten() {
            lines = text::differing_lines(&ours, &theirs);
            if present != ours {
                (lines, _) = text::trace_lines(&ours, &present, &lines);
            }
            if self.on_conflict == OnConflict::Markers {
                marked = text::with_markers(&ours, &theirs);
            }
        }
        self.clash(shown, ConflictKind::BothChanged, file).lines = lines;
        let differs = (ours.kind, ours.hash) != (theirs.kind, theirs.hash);
        match (self.on_conflict, marked) {
            (OnConflict::Theirs, _) => {
                self.draft.place(
                    path,
                    Entry { version: ours.version, edition: ours.edition, ..theirs.clone() },
                )?;
            }
            (OnConflict::Markers, Some(marked)) if differs => {
                let marked = self.draft.with_text(&ours, marked)?;
                self.draft.place(path, marked)?;
            }
            (OnConflict::Markers, _) if differs && theirs.kind != FileKind::Directory => {
                let copy = self.draft.copy_beside(path, theirs, THEIR_COPY)?;
                self.clash(shown, ConflictKind::BothChanged, file).other_path = Some(copy);
            }
            _ => {}
        }
        Ok(())
    }

    /// This waits for the last patch, because an earlier one may clash only for the moment.
    fn settle_file_and_directory(&mut self, path: &FilePath, file: &Merged) -> Result<()> {
        let Some(entry) = self.draft.files.get(path)? else { return Ok(()) };
        let present = self.draft.base.files.get(path)?;
        if present.as_ref().is_some_and(|present| present.kind == entry.kind) {
            return Ok(());
        }
        let above = self.draft.file_above(path)?;
        let mut in_the_way = Vec::from_iter(above.clone());
        if entry.kind != FileKind::Directory {
            for found in self.draft.files.scan(&path.dir_prefix(), "") {
                in_the_way.push(FilePath::from_key(&found?.0));
            }
        }
        let Some(first) = in_the_way.first() else { return Ok(()) };
        let shown = above.as_ref().unwrap_or(path);
        self.clash(shown, ConflictKind::FileAndDirectory, file).caused_at = first.clone();
        if self.on_conflict == OnConflict::Theirs {
            return in_the_way.iter().try_for_each(|path| self.draft.remove(path));
        }
        self.draft.remove(path)?;
        // What we had at this very path was a directory, which they made a file.
        let our_path = file.our_path.clone().filter(|ours| ours != path);
        if let Some(directory) = present.filter(|present| present.kind == FileKind::Directory) {
            self.draft.put_back(path, directory)?;
        }
        if let Some(instead) = self.place_instead(path, &entry, our_path)? {
            self.draft.place(&instead, Entry::clone(&entry))?;
            self.clash(shown, ConflictKind::FileAndDirectory, file).other_path = Some(instead);
        }
        Ok(())
    }

    fn merged_at(&self, path: &FilePath) -> Merged {
        let untouched = || Merged { our_path: Some(path.clone()), ..Merged::default() };
        self.merged.get(path).cloned().unwrap_or_else(untouched)
    }

    fn put(&mut self, path: FilePath, entry: Entry, file: Merged) -> Result<()> {
        self.draft.place(&path, entry)?;
        self.merged.insert(path, file);
        Ok(())
    }

    fn remove(&mut self, path: &FilePath) -> Result<()> {
        self.merged.remove(path);
        self.draft.remove(path)
    }

    /// Notes a clash. A path keeps the kind of its first.
    fn clash(&mut self, path: &FilePath, kind: ConflictKind, file: &Merged) -> &mut Clash {
        let first = || Clash::new(path.clone(), kind, file.known_to);
        let clash = self.clashes.entry(path.clone()).or_insert_with(first);
        clash.known_to = clash.known_to.min(file.known_to);
        clash.their_files.extend(&file.their_files);
        clash
    }
}

impl Arrival {
    fn of_theirs(path: &FilePath, entry: &Entry, file: Merged) -> Self {
        Self { path: path.clone(), from: None, entry: entry.clone(), file }
    }
}

/// Whether they moved a file in whose place we have written another, which is not theirs to move.
fn is_replaced((base_path, base): FileAt, ours: &Entry, (their_path, _): FileAt) -> bool {
    ours.id != base.id && their_path != base_path && !ours.same_but_for_ignored(base)
}

/// Where `path` is once the directory `from` is renamed to `to`.
fn moved(path: &FilePath, from: &FilePath, to: &FilePath) -> Result<FilePath> {
    to.join(path.relative_to(from).unwrap_or_default())
}
