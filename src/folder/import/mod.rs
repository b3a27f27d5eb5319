//! Reads a real directory into a namespace, as one step.
//!
//! Start at `import_with` in this file. `read.rs` stores one file, `cache.rs` lets the next import
//! skip unchanged files, and `modes.rs` chooses the permission bits to store. The list of files is
//! `packed.rs`'s, and the changes leave memory as they are made, so that a huge directory fits.

mod cache;
mod modes;
mod options;
mod packed;
mod read;

use std::collections::HashSet;
use std::iter::successors;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;

use self::cache::ImportCache;
pub use self::options::ImportOptions;
use self::packed::PackedList;
use self::read::{FileRead, ImportedFile, read_file};
use super::equal_names::EqualNames;
use super::host;
use super::renames::{Candidate, Renames, directory_moves, find_renames};
use super::rules::{Rules, is_git};
use super::scan::{self, ScannedDirectory, ScannedFile, Scanner, SkipReason, Skipped};
use crate::content::{Files, Follow, Staged, Stored, WHOLE_BLOB_MAX};
use crate::model::{
    Entry, Error, ErrorKind, FileKind, FilePath, Hash, Ignored, Operation, Result, limits,
    usual_mode,
};
use crate::workspace::{Draft, Workspace, blocking};

/// Fewer deletions than this are no sign of a wrong directory, unless no file stays.
const MANY_DELETIONS: u64 = 3;

/// What an import did. The counts are of files and symlinks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ImportReport {
    /// The number of the import's record; `None` if nothing changed.
    pub seq: Option<u64>,
    /// How many were read. The rest had not changed since the last import.
    pub read: u64,
    /// How many were added or changed.
    pub written: u64,
    /// How many the workspace already had.
    pub unchanged: u64,
    /// How many were deleted from the workspace.
    pub deleted: u64,
    /// The size of those written.
    pub bytes: u64,
    /// What was left out, sorted by path.
    pub skipped: Vec<Skipped>,
    /// Everything that was deleted, sorted. A directory's path ends with `/`.
    pub deleted_paths: Vec<String>,
    /// In a dry run, the files that would be added or changed.
    pub written_paths: Vec<String>,
    /// The groups of paths that now look the same and differ in their Unicode form. All are kept.
    pub equal_names: Vec<Vec<String>>,
    /// Whether it deleted most of the files that were there, as an import of a subdirectory or of
    /// another project does.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deleted_most: bool,
    /// The files that kept changing while they were read. Each may hold parts of several versions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changing: Vec<String>,
}

impl Workspace {
    /// Copies the real directory `dir` to `path` in the workspace, as one step.
    ///
    /// Dot files, symlinks, empty directories and permission bits are kept. `.git`, Cairn
    /// stores, what git ignores and what cannot be read are skipped and reported.
    /// In a store on disk, importing `dir` again reads only the files that changed.
    pub async fn import(&self, dir: impl AsRef<Path>, path: &str) -> Result<ImportReport> {
        self.import_with(dir, path, ImportOptions::new()).await
    }

    /// [`import`](Self::import), with options.
    pub async fn import_with(
        &self,
        dir: impl AsRef<Path>,
        path: &str,
        mut options: ImportOptions,
    ) -> Result<ImportReport> {
        let (dir, path) = (dir.as_ref().to_owned(), FilePath::parse(path)?);
        let workspace = if options.dry_run { self.dry_run() } else { self.clone() };
        loop {
            let (this, dir, path, asked) =
                (workspace.clone(), dir.clone(), path.clone(), options.clone());
            // Reading comes first, so that other writers wait only for the commit.
            let (import, cache) = self
                .view(move |snapshot| Import::read(&this, &dir, &path, &snapshot.files, &asked))
                .await?;
            let import = Arc::new(import);
            let applied = import.clone();
            let (report, record) =
                workspace.mutate(Operation::Import, move |draft| applied.apply(draft)).await?;
            let Some(report) = report else {
                // The second attempt reads every file, so it cannot end here again.
                options.reread = true;
                continue;
            };
            let this = workspace.clone();
            let _ = blocking(move || {
                // Only now, when the commit has freed its memory.
                if let Some(files) = Arc::into_inner(import).map(|import| import.files) {
                    cache.save(&this, files);
                }
                Ok(())
            })
            .await;
            return Ok(ImportReport { seq: record.map(|record| record.seq), ..report });
        }
    }
}

/// A directory whose content is in the store, and not yet in the namespace.
struct Import {
    base: FilePath,
    /// Sorted by path.
    files: PackedList<ImportedFile>,
    directories: Vec<ScannedDirectory>,
    skipped: Vec<Skipped>,
    staged: Staged,
    changing: Vec<String>,
    /// `None` if ignored files are imported too.
    rules: Option<Rules>,
    options: ImportOptions,
}

impl Import {
    fn read(
        workspace: &Workspace,
        dir: &Path,
        path: &FilePath,
        current: &Files,
        options: &ImportOptions,
    ) -> Result<(Self, ImportCache)> {
        let dir = scan::real_directory(dir)?;
        let base = current.resolve(path, Follow::All)?;
        require_directory(current, &base)?;
        let rules = (!options.no_ignore).then(|| Rules::of_transfer(&dir));
        let cache = ImportCache::load(workspace, &dir, &base);
        let mut scanner = Scanner::new(&dir, &base, rules.as_ref())?;
        let mut hash_of = cache.hashes();
        let found = PackedList::of(scanner.by_ref().map(move |file| {
            limits::FILE.check(file.size).map_err(|e| e.in_file(file.path.as_str()))?;
            let known = match hash_of(&file) {
                Some(hash) if !options.reread && holds(current, &file.path, hash)? => Some(hash),
                _ => None,
            };
            Ok((file, known))
        }))?;
        let Scanner { directories, skipped, .. } = scanner;

        let to_read = found.iter().flatten().filter(|(_, known)| known.is_none());
        let meter = options.observer.meter(to_read.map(|(file, _)| file.size));
        let (upload, indexer) = (current.content().upload(), workspace.indexer());
        let store = |file: &ScannedFile| {
            let real = dir.join(file.path.relative_to(&base).unwrap_or_default());
            let stored = if options.dry_run {
                let hash = host::hash_content(&real, file.kind).ok();
                let stored = hash.map(|hash| Stored { hash, size: file.size });
                Ok(stored.map(|stored| FileRead { stored, kept_changing: false }))
            } else {
                // Only chunks are stored as deltas, so a small file needs no look-up.
                let is_large = file.size > WHOLE_BLOB_MAX as u64;
                let earlier = if is_large { current.leaf(file.path.as_str())? } else { None };
                read_file(
                    &real,
                    file,
                    earlier.as_deref().map(Stored::from),
                    &upload,
                    &indexer,
                    &meter,
                )
            };
            meter.add_file();
            stored.map_err(|e| e.in_file(file.path.as_str()))
        };
        let (skipped, changing) = (Mutex::new(skipped), Mutex::new(Vec::new()));
        let files = found.filter_map(|(file, known)| {
            if let Some(hash) = known {
                return Ok(Some(ImportedFile { hash, size: file.size, was_read: false, file }));
            }
            let Some(FileRead { stored, kept_changing }) = store(&file)? else {
                skipped.lock().push(Skipped::new(&file.path, SkipReason::Unreadable));
                return Ok(None);
            };
            if kept_changing {
                changing.lock().push(file.path.as_str().to_owned());
            }
            Ok(Some(ImportedFile { file, hash: stored.hash, size: stored.size, was_read: true }))
        })?;

        let (mut skipped, mut changing) = (skipped.into_inner(), changing.into_inner());
        changing.sort_unstable();
        skipped.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let staged = upload.finish()?;
        indexer.finish();
        let options = options.clone();
        let import = Self { base, files, directories, skipped, staged, changing, rules, options };
        Ok((import, cache))
    }

    /// `None` if the namespace has lost a file that was not read: its content may be gone too.
    fn apply(&self, draft: &mut Draft) -> Result<Option<ImportReport>> {
        let current = draft.files().clone();
        require_directory(&current, &self.base)?;
        for imported in self.files.iter() {
            let ImportedFile { file, hash, was_read, .. } = imported?;
            if !was_read && !holds(&current, &file.path, hash)? {
                return Ok(None);
            }
        }
        let (skipped, changing) = (self.skipped.clone(), self.changing.clone());
        let mut report = ImportReport { skipped, changing, ..Default::default() };
        draft.stage(&self.staged);
        draft.returns_changes = false;
        draft.details.only_source = self.rules.is_some();

        let mut names = EqualNames::default();
        let Held { outdated, now_ignored, staying } = self.sort_held(&current, &mut names)?;
        let renames = self.renames(&current, &outdated)?;
        for (path, entry) in &outdated {
            draft.remove(path)?;
            if entry.kind == FileKind::Directory {
                report.deleted_paths.push(path.dir_prefix());
            } else {
                report.deleted += 1;
                report.deleted_paths.push(path.as_str().to_owned());
            }
        }
        report.deleted_most = self.options.delete
            && report.deleted > staying
            && (staying == 0 || report.deleted >= MANY_DELETIONS);
        for (path, entry) in now_ignored {
            if draft.base_state().was_once_source(&path)? {
                let mut entry = Entry::clone(&entry);
                entry.set_ignored(Some(Ignored::NoLongerSaved));
                draft.place(&path, entry)?;
            }
        }
        for directory in self.directories.iter().filter(|directory| !directory.path.is_root()) {
            if put_directory(directory, &current, draft)? {
                names.note(&directory.path);
            }
        }
        // A file that takes the place or the identity of something removed goes with that removal.
        // The others depend on nothing, so they can leave memory as they come.
        let removed: HashSet<_> = outdated.iter().map(|(path, _)| path).collect();
        let is_tied = |path: &FilePath| removed.contains(path) || renames.contains_key(path);
        for tied in [true, false].into_iter().filter(|tied| !tied || !removed.is_empty()) {
            for imported in self.files.iter() {
                let imported = imported?;
                let path = &imported.file.path;
                if is_tied(path) == tied
                    && self.put_file(&imported, renames.get(path), draft, &mut report)?
                {
                    names.note(path);
                    if !tied {
                        draft.send_ahead()?;
                    }
                }
            }
        }
        report.deleted_paths.sort_unstable();
        report.written_paths.sort_unstable();
        report.equal_names = names.new_groups(&current, draft.files())?;
        draft.details.moves = directory_moves(&renames, &current, draft.files())?;
        Ok(Some(report))
    }

    /// Returns whether the file has changed. `source` is where it was renamed from.
    fn put_file(
        &self,
        imported: &ImportedFile,
        source: Option<&FilePath>,
        draft: &mut Draft,
        report: &mut ImportReport,
    ) -> Result<bool> {
        let (file, current) = (&imported.file, &draft.base_state().files);
        let mut entry = draft.new_entry(file.kind, imported.content())?;
        let old = current.get(&file.path)?.filter(|old| old.kind == file.kind);
        entry.attributes = old.as_ref().and_then(|old| old.attributes.clone());
        entry.set_mode(modes::to_store(file.kind, file.mode, old.as_ref().map(|old| old.mode())));
        entry.set_ignored(entry.ignored().filter(|mark| *mark != Ignored::NoLongerSaved));
        report.read += u64::from(imported.was_read);
        if old.is_some_and(|old| old.same_state(&entry)) {
            report.unchanged += 1;
            return Ok(false);
        }
        report.written += 1;
        report.bytes += entry.size;
        if self.options.dry_run {
            report.written_paths.push(file.path.as_str().to_owned());
        }
        match source.map(|from| current.get(from)).transpose()?.flatten() {
            Some(source) => drop(draft.place(&file.path, source.changed_to(&entry))?),
            None => draft.put(&file.path, entry)?,
        }
        Ok(true)
    }

    /// Pairs the files that go with those that are new.
    fn renames(&self, current: &Files, outdated: &[(FilePath, Arc<Entry>)]) -> Result<Renames> {
        // A dry run has not stored the new contents, and its report is the same without renames.
        if outdated.is_empty() || self.options.dry_run {
            return Ok(Renames::new());
        }
        let files = outdated.iter().filter(|(_, entry)| entry.kind != FileKind::Directory);
        let gone = files.map(|(path, entry)| Candidate {
            path: path.clone(),
            kind: entry.kind,
            content: Stored::from(&**entry),
        });
        let mut new = Vec::new();
        for imported in self.files.iter() {
            let imported = imported?;
            let (content, ScannedFile { path, kind, .. }) = (imported.content(), imported.file);
            if imported.was_read && current.leaf(path.as_str())?.is_none() {
                new.push(Candidate { path, kind, content });
            }
        }
        find_renames(gone.collect(), new, Renames::new(), current.content())
    }

    /// Sorts what the namespace holds by its fate. The entries that stay are noted in `names`.
    fn sort_held(&self, current: &Files, names: &mut EqualNames) -> Result<Held> {
        let mut held = current.walk(&self.base, None).peekable();
        if held.peek().is_none() {
            return Ok(Held::default());
        }
        let files = self.files.iter().map(|imported| Ok(imported?.file.path));
        let files: HashSet<_> = files.collect::<Result<_>>()?;
        let directories: HashSet<_> = self.directories.iter().map(|d| &d.path).collect();
        let skipped: HashSet<_> = self.skipped.iter().map(|s| s.path.as_str()).collect();
        let mut sorted = Held::default();
        for found in held {
            let (path, entry) = found?;
            let is_dir = entry.kind == FileKind::Directory;
            let goes = if files.contains(&path) {
                is_dir
            } else if directories.contains(&path) {
                !is_dir
            } else {
                let lineage: Vec<_> = successors(Some(path.clone()), FilePath::parent).collect();
                let relative = path.relative_to(&self.base).unwrap_or_default();
                if lineage.iter().any(|above| files.contains(above)) {
                    true
                } else if !self.options.delete || relative.split('/').any(is_git) {
                    false
                } else if self.rules.as_ref().is_some_and(|it| !it.is_source(relative, is_dir)) {
                    if !entry.is_ignored() {
                        sorted.now_ignored.push((path.clone(), entry.clone()));
                    }
                    false
                } else {
                    !lineage.iter().any(|above| skipped.contains(above.as_str()))
                }
            };
            if goes {
                sorted.outdated.push((path, entry));
            } else {
                sorted.staying += u64::from(!is_dir);
                names.note(&path);
            }
        }
        Ok(sorted)
    }
}

/// What the namespace holds where a directory is being imported.
#[derive(Default)]
struct Held {
    /// What must go: all that is in the way and, if asked, all that the directory lacks.
    outdated: Vec<(FilePath, Arc<Entry>)>,
    /// What is spared only because the rules cover it.
    now_ignored: Vec<(FilePath, Arc<Entry>)>,
    /// How many files keep their paths.
    staying: u64,
}

/// Gives a directory an entry if it needs one, to exist while it is empty or to hold its mode.
/// Returns whether it changed anything.
fn put_directory(directory: &ScannedDirectory, before: &Files, draft: &mut Draft) -> Result<bool> {
    const KIND: FileKind = FileKind::Directory;
    let (path, usual) = (&directory.path, usual_mode(KIND, false));
    let old = draft.files().leaf(&path.dir_prefix())?;
    let old_mode = match &old {
        Some(old) => Some(old.mode()),
        None => before.is_dir(path)?.then_some(usual),
    };
    let mode = directory.mode.map(|real| modes::to_store(KIND, real, old_mode));
    let mode = mode.or(old_mode).unwrap_or(usual);
    let is_missing = directory.empty && !draft.files().exists(path)?;
    let is_marked = old.as_ref().is_some_and(|old| old.ignored() == Some(Ignored::NoLongerSaved));
    if mode == old_mode.unwrap_or(usual) && !is_missing && !is_marked {
        return Ok(false);
    }
    let mut entry = draft.new_entry(KIND, Stored::of(b""))?;
    entry.attributes = old.and_then(|old| old.attributes.clone());
    entry.set_mode(mode);
    entry.set_ignored(None);
    draft.put(path, entry).map(|()| true)
}

fn holds(files: &Files, path: &FilePath, hash: Hash) -> Result<bool> {
    let entry = files.leaf(path.as_str())?;
    Ok(entry.is_some_and(|entry| entry.kind != FileKind::Directory && entry.hash == hash))
}

fn require_directory(files: &Files, path: &FilePath) -> Result<()> {
    match files.get(path)? {
        Some(entry) if entry.kind != FileKind::Directory => Err(Error::new(
            ErrorKind::NotADirectory,
            format!("{path} is not a directory; import to another path, or delete it first"),
        )),
        _ => Ok(()),
    }
}
