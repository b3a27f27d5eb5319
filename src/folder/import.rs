//! Reads a real directory into a namespace, as one step.

use std::collections::HashSet;
use std::iter::successors;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::equal_names::EqualNames;
use super::host;
use super::import_cache::ImportCache;
use super::progress::{Observer, TransferProgress};
use super::renames::{Candidate, Renames, directory_moves, find_renames};
use super::scan::{self, IgnoreRules, Scan, ScannedDirectory, ScannedFile, SkipReason, Skipped};
use crate::content::{Files, Follow, Staged, Stored};
use crate::model::{Entry, Error, ErrorKind, FileKind, FilePath, Hash, Operation, Result, limits};
use crate::workspace::{Draft, Workspace, blocking};

/// Options for [`Workspace::import_with`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ImportOptions {
    no_ignore: bool,
    delete: bool,
    reread: bool,
    dry_run: bool,
    observer: Observer,
}

impl ImportOptions {
    /// Honours `.gitignore`, and keeps what the workspace has and the directory lacks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also imports what `.gitignore` covers. `.git` and Cairn stores stay out.
    pub fn no_ignore(mut self, no_ignore: bool) -> Self {
        self.no_ignore = no_ignore;
        self
    }

    /// Deletes what the directory lacks. Ignored and skipped paths are spared.
    /// A deleted file that is like a new one counts as renamed, and its history follows it.
    pub fn delete(mut self, delete: bool) -> Self {
        self.delete = delete;
        self
    }

    /// Also reads files that have not changed since the last import. That heals damaged content.
    pub fn reread(mut self, reread: bool) -> Self {
        self.reread = reread;
        self
    }

    /// Only reports what would be written and deleted. No content is stored.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// Calls `callback` as files are read: often, and from other threads.
    pub fn on_progress(
        mut self,
        callback: impl Fn(TransferProgress) + Send + Sync + 'static,
    ) -> Self {
        self.observer = Observer::new(callback);
        self
    }
}

/// What an import did. The counts are of files and symlinks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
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
}

impl Workspace {
    /// Copies the real directory `dir` to `path` in the workspace, as one step.
    ///
    /// Dot files, symlinks, empty directories and the executable bit are kept. `.git`, Cairn
    /// stores, what `.gitignore` covers and what cannot be read are skipped and reported.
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
            let (mut import, cache) = self
                .view(move |snapshot| Import::read(&this, &dir, &path, &snapshot.files, &asked))
                .await?;
            let (report, record) =
                workspace.mutate(Operation::Import, move |draft| import.apply(draft)).await?;
            let Some(report) = report else {
                // The second attempt reads every file, so it cannot end here again.
                options.reread = true;
                continue;
            };
            let this = workspace.clone();
            let _ = blocking(move || {
                cache.save(&this);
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
    files: Vec<(ScannedFile, Stored)>,
    /// The files that were not read, because the namespace had their content.
    unread: Vec<(ScannedFile, Stored)>,
    directories: Vec<ScannedDirectory>,
    skipped: Vec<Skipped>,
    staged: Staged,
    rules: IgnoreRules,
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
        let mut rules = if options.no_ignore { IgnoreRules::none() } else { IgnoreRules::of(&dir) };
        let mut cache = ImportCache::load(workspace, &dir, &base);
        let Scan { files: scanned, directories, mut skipped } = Scan::of(&dir, &base, &mut rules)?;
        let (mut found, mut unread) = (Vec::new(), Vec::new());
        for file in scanned {
            limits::FILE.check(file.size).map_err(|e| e.in_file(file.path.as_str()))?;
            match cache.hash_of(&file) {
                Some(hash) if !options.reread && holds(current, &file.path, hash)? => {
                    let size = file.size;
                    unread.push((file, Stored { hash, size }));
                }
                _ => found.push(file),
            }
        }

        let meter = options.observer.meter(found.iter().map(|file| file.size));
        let upload = current.content().upload();
        let store = |file: &ScannedFile| {
            let real = dir.join(file.path.relative_to(&base).unwrap_or_default());
            let stored = if options.dry_run {
                let hash = host::hash_content(&real, file.kind).ok();
                Ok(hash.map(|hash| Stored { hash, size: file.size }))
            } else {
                let content = host::open_content(&real, file.kind).ok();
                content
                    .map(|content| upload.add_about(meter.counting(content), file.size))
                    .transpose()
            };
            meter.add_file();
            stored.map_err(|e| e.in_file(file.path.as_str()))
        };
        let stored: Vec<Option<Stored>> = found.par_iter().map(store).collect::<Result<_>>()?;

        let mut files = Vec::with_capacity(found.len());
        for (file, stored) in found.into_iter().zip(stored) {
            match stored {
                Some(stored) => files.push((file, stored)),
                None => skipped.push(Skipped::new(&file.path, SkipReason::Unreadable)),
            }
        }
        skipped.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let staged = upload.finish()?;
        files.iter().chain(&unread).for_each(|(file, stored)| cache.note(file, stored.hash));
        let options = options.clone();
        Ok((Self { base, files, unread, directories, skipped, staged, rules, options }, cache))
    }

    /// `None` if the namespace has lost a file that was not read: its content may be gone too.
    fn apply(&mut self, draft: &mut Draft) -> Result<Option<ImportReport>> {
        let current = draft.files().clone();
        require_directory(&current, &self.base)?;
        for (file, stored) in &self.unread {
            if !holds(&current, &file.path, stored.hash)? {
                return Ok(None);
            }
        }
        let (read, skipped) = (self.files.len() as u64, self.skipped.clone());
        let mut report = ImportReport { read, skipped, ..Default::default() };
        draft.stage(&self.staged);

        let mut names = EqualNames::default();
        let outdated = self.outdated(&current, &mut names)?;
        let renames = self.renames(&current, &outdated)?;
        for (path, entry) in outdated {
            draft.remove(&path)?;
            if entry.kind == FileKind::Directory {
                report.deleted_paths.push(path.dir_prefix());
            } else {
                report.deleted += 1;
                report.deleted_paths.push(path.as_str().to_owned());
            }
        }
        for (file, stored) in self.files.iter().chain(&self.unread) {
            let mut entry = draft.new_entry(file.kind, *stored)?;
            entry.executable = file.executable;
            let old = current.get(&file.path)?.filter(|old| old.kind == file.kind);
            entry.attributes = old.as_ref().and_then(|old| old.attributes.clone());
            if old.is_some_and(|old| old.same_state(&entry)) {
                report.unchanged += 1;
                continue;
            }
            report.written += 1;
            report.bytes += entry.size;
            if self.options.dry_run {
                report.written_paths.push(file.path.as_str().to_owned());
            }
            names.note(&file.path);
            match renames.get(&file.path).map(|from| current.get(from)).transpose()?.flatten() {
                Some(source) => drop(draft.place(&file.path, source.changed_to(&entry))?),
                None => draft.put(&file.path, entry)?,
            }
        }
        for directory in self.directories.iter().filter(|directory| directory.empty) {
            if !directory.path.is_root() && !draft.files().exists(&directory.path)? {
                let nothing = Stored { hash: Hash::of(b""), size: 0 };
                let entry = draft.new_entry(FileKind::Directory, nothing)?;
                draft.put(&directory.path, entry)?;
                names.note(&directory.path);
            }
        }
        report.deleted_paths.sort_unstable();
        report.equal_names = names.new_groups(&current, draft.files())?;
        draft.details.moves = directory_moves(&renames, &current, draft.files())?;
        Ok(Some(report))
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
        for (ScannedFile { path, kind, .. }, content) in &self.files {
            if current.leaf(path.as_str())?.is_none() {
                new.push(Candidate { path: path.clone(), kind: *kind, content: *content });
            }
        }
        find_renames(gone.collect(), new, Renames::new(), current.content())
    }

    /// The entries that must go: those in the way and, if asked, those that the directory lacks.
    /// The others are noted in `names`.
    fn outdated(
        &mut self,
        current: &Files,
        names: &mut EqualNames,
    ) -> Result<Vec<(FilePath, Arc<Entry>)>> {
        let mut held = current.walk(&self.base, None).peekable();
        if held.peek().is_none() {
            return Ok(Vec::new());
        }
        let files: HashSet<_> =
            self.files.iter().chain(&self.unread).map(|(file, _)| &file.path).collect();
        let directories: HashSet<_> = self.directories.iter().map(|d| &d.path).collect();
        let skipped: HashSet<_> = self.skipped.iter().map(|s| s.path.as_str()).collect();
        let mut outdated = Vec::new();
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
                lineage.iter().any(|above| files.contains(above))
                    || (self.options.delete
                        && !lineage.iter().any(|above| skipped.contains(above.as_str()))
                        && !relative.split('/').any(scan::is_git)
                        && !self.rules.cover(relative, entry.kind))
            };
            if goes {
                outdated.push((path, entry));
            } else {
                names.note(&path);
            }
        }
        Ok(outdated)
    }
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
