//! Decides which kind each path of a folder is.
//!
//! A path's kind depends on the directories above it, so what each directory passes down is worked
//! out once and kept. The first of these that applies decides:
//!
//! 1. `.git`, and what `.cairnignore` names, are *excluded*.
//! 2. What git does not ignore, or tracks all the same, is *source*.
//! 3. What `.cairnignore` names with `!` is *ignored*, and so saved.
//! 4. A known cache, and what is past a budget, is *rebuildable*.
//! 5. The rest is *ignored*.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use gix_glob::pattern::Case;
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use super::patterns::{self, Patterns};
use super::repository::Repository;
use super::{budget, caches};
use crate::folder::host;
use crate::model::FilePath;

pub(crate) const GITIGNORE: &str = ".gitignore";
const CAIRNIGNORE: &str = ".cairnignore";

/// Whether a path is saved, and whether it is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PathKind {
    /// Git tracks it, or would.
    Source,
    /// Git ignores it, but it may be irreplaceable. It is saved, and shown only on request.
    Ignored,
    /// Git ignores it, and it is a known cache or past a budget.
    Rebuildable,
    /// It is `.git`, or `.cairnignore` names it.
    Excluded,
}

impl PathKind {
    /// For a directory: whether anything inside it may be saved.
    pub fn is_saved(self) -> bool {
        matches!(self, Self::Source | Self::Ignored)
    }
}

/// Changes when rules change that no file inside the folder holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    /// Of git's settings and its patterns from outside the folder. Any path's kind may change.
    pub patterns: u64,
    /// Of git's index. A path that was not source may become source.
    pub index: u64,
}

/// In any case, because some file systems take `.GIT` for `.git`.
pub(crate) fn is_git(name: &str) -> bool {
    name.eq_ignore_ascii_case(".git")
}

/// Whether a change to something of this name can change the kinds in its directory and below.
pub(crate) fn is_rule_file(name: &str) -> bool {
    [GITIGNORE, CAIRNIGNORE].contains(&name) || caches::MARKERS.contains(&name) || is_git(name)
}

/// The rules of one folder. Each file is read when it is first needed and never again, so make new
/// rules for each look at the folder.
pub(crate) struct Rules {
    root: PathBuf,
    scope: Scope,
    /// If set, the `.gitignore` files that stand in for those in the folder, by real directory.
    gitignores: Option<HashMap<PathBuf, Vec<u8>>>,
    top: OnceLock<(Arc<Directory>, u64)>,
    /// By relative path.
    directories: RwLock<HashMap<String, Arc<Directory>>>,
}

/// Which rules are read.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// All that git reads, and `.cairnignore`.
    Folder,
    /// Only the ignore files inside the directory.
    Workdir,
    /// What the repository itself holds, so that a transfer is the same for every user.
    Transfer,
}

/// What a directory passes down to the paths in it.
#[derive(Clone, Default)]
struct Directory {
    repository: Option<Arc<Repository>>,
    git: Patterns,
    own: Patterns,
    inherited: Inherited,
}

#[derive(Clone, Copy, Default)]
struct Inherited {
    excluded: bool,
    ignored: bool,
    /// A `!` in `.cairnignore` names it.
    kept: bool,
    rebuildable: bool,
}

impl Rules {
    /// For a tracked folder. `root` is a real path, without symlinks.
    pub fn of_folder(root: &Path) -> Self {
        Self::new(root, Scope::Folder)
    }

    /// For a command's working directory. A command could point a `.git` of its own at any file
    /// outside its sandbox, so no repository is opened.
    pub fn of_workdir(root: &Path) -> Self {
        Self::new(root, Scope::Workdir)
    }

    /// For an import or export, which count only [source](PathKind::Source).
    pub fn of_transfer(root: &Path) -> Self {
        Self::new(root, Scope::Transfer)
    }

    fn new(root: &Path, scope: Scope) -> Self {
        let (gitignores, top, directories) = Default::default();
        Self { root: root.components().collect(), scope, gitignores, top, directories }
    }

    /// The rules that the folder would have with just these `.gitignore` files, given by directory.
    pub fn with_gitignores(self, texts: Vec<(FilePath, Vec<u8>)>) -> Self {
        let by_real_path = |(directory, text)| (self.real(host::relative(&directory)), text);
        Self { gitignores: Some(texts.into_iter().map(by_real_path).collect()), ..self }
    }

    /// Whether git would have `relative` in a commit.
    pub fn is_source(&self, relative: &str, is_dir: bool) -> bool {
        self.kind_of(relative, is_dir) == PathKind::Source
    }

    /// The kind of `relative`, such as `src/a.rs`, which need not exist.
    pub fn kind_of(&self, relative: &str, is_dir: bool) -> PathKind {
        if relative.is_empty() {
            return PathKind::Source;
        }
        let (parent, name) = split(relative);
        let (parent, real) = (self.directory(parent), self.real(relative));
        // A directory's answer is kept, since measuring it against the budget reads all of it.
        let state =
            if is_dir { self.directory(relative).inherited } else { parent.judge(name, &real) };
        if state.excluded {
            return PathKind::Excluded;
        }
        if !state.ignored || parent.tracks(&real, is_dir) {
            return PathKind::Source;
        }
        let is_rebuildable = if is_dir {
            state.rebuildable && !parent.own.keeps_something_in(&real, parent.case())
        } else {
            state.rebuildable || caches::is_compiled_file(name) || is_too_large(&real)
        };
        if is_rebuildable && !state.kept { PathKind::Rebuildable } else { PathKind::Ignored }
    }

    /// Those of the `new` ignored files, given with their sizes, for which the folder has no room.
    /// `saved` is the count and size of the ignored files that it has saved already.
    pub fn over_budget(&self, saved: (u64, u64), mut new: Vec<(FilePath, u64)>) -> Vec<FilePath> {
        // Files such as `.env` are small and near the top.
        new.sort_by_cached_key(|(path, size)| (path.names().count(), *size, path.clone()));
        let is_kept = |path: &FilePath| {
            let (parent, name) = split(host::relative(path));
            self.directory(parent).judge(name, &self.real(host::relative(path))).kept
        };
        let mut room = budget::FOLDER.less(saved);
        new.retain(|(path, size)| !is_kept(path) && !room.admit(*size));
        new.into_iter().map(|(path, _)| path).collect()
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let (top, patterns) = self.top();
        let index = top.repository.as_ref().and_then(|it| fs::metadata(it.index_path()).ok());
        let index = index.map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()));
        Fingerprint { patterns: *patterns, index: digest(format!("{index:?}").as_bytes()) }
    }

    fn real(&self, relative: &str) -> PathBuf {
        if relative.is_empty() { self.root.clone() } else { self.root.join(relative) }
    }

    fn directory(&self, relative: &str) -> Arc<Directory> {
        if relative.is_empty() {
            return self.top().0.clone();
        }
        if let Some(known) = self.directories.read().get(relative) {
            return known.clone();
        }
        let (parent, name) = split(relative);
        let (parent, real) = (self.directory(parent), self.real(relative));
        let mut inherited = parent.judge_as(name, &real, true);
        // A submodule is tracked as a whole, and has rules of its own.
        inherited.ignored &= !(inherited.ignored && parent.tracks(&real, false));
        if inherited.ignored && !inherited.rebuildable && !inherited.excluded {
            // The outermost ignored directory has been measured with all that is in it.
            let is_measured = parent.inherited.ignored || inherited.kept;
            inherited.rebuildable = self.scope == Scope::Transfer
                || caches::is_cache_directory(name, &real)
                || (!is_measured && !fits_budget(&real));
        }
        let mut directory = Directory { inherited, ..Directory::clone(&parent) };
        if !inherited.excluded {
            if self.scope != Scope::Workdir
                && !inherited.ignored
                && let Some(nested) = Repository::at(&real)
                && nested.git_dir.join("HEAD").exists()
            {
                self.enter_repository(&mut directory, nested, &mut Vec::new());
            }
            self.read_ignore_files(&mut directory, &real);
        }
        let directory = Arc::new(directory);
        self.directories.write().insert(relative.to_owned(), directory.clone());
        directory
    }

    /// What the root passes down, and a digest of the rules that come from outside it.
    fn top(&self) -> &(Arc<Directory>, u64) {
        self.top.get_or_init(|| {
            let (mut top, mut outside) = (Directory::default(), Vec::new());
            if self.scope != Scope::Workdir
                && let Some(repository) = Repository::around(&self.root)
            {
                let between = self.root.ancestors().take_while(|dir| **dir != *repository.top);
                let between: Vec<_> = between.collect();
                self.enter_repository(&mut top, repository, &mut outside);
                let mut is_ignored = false;
                for below in between.into_iter().rev() {
                    let above = below.parent().unwrap_or(below);
                    let text = patterns::read(&above.join(GITIGNORE));
                    top.git = top.git.with(&text, above);
                    outside.extend(text);
                    is_ignored |= top.git.verdict(below, true, top.case()) == Some(true);
                }
                // Such a folder is no part of the repository around it, which may be one that
                // holds a home directory's settings and ignores `*`.
                if is_ignored && self.scope == Scope::Folder && !top.tracks(&self.root, true) {
                    (top, outside) = Default::default();
                }
            }
            self.read_ignore_files(&mut top, &self.root);
            (Arc::new(top), digest(&outside))
        })
    }

    /// Git's patterns start afresh in each repository. `read` gains all that was read.
    fn enter_repository(&self, top: &mut Directory, repository: Repository, read: &mut Vec<u8>) {
        let global =
            if self.scope == Scope::Folder { repository.global_excludes() } else { Vec::new() };
        let own = repository.own_excludes();
        // A `.gitignore` above it that is in no repository was written for Cairn, and still counts.
        let above = if top.repository.is_some() { Patterns::default() } else { top.git.clone() };
        top.git = above.with(&global, &repository.top).with(&own, &repository.top);
        read.push(u8::from(repository.case == Case::Fold));
        read.extend(global.into_iter().chain(own));
        top.repository = Some(Arc::new(repository));
    }

    fn read_ignore_files(&self, directory: &mut Directory, real: &Path) {
        // No pattern can bring back what lies in an ignored directory.
        if !directory.inherited.ignored {
            let text = match &self.gitignores {
                Some(texts) => texts.get(real).cloned().unwrap_or_default(),
                None => patterns::read(&real.join(GITIGNORE)),
            };
            directory.git = directory.git.with(&text, real);
        }
        if self.scope != Scope::Transfer {
            directory.own = directory.own.with(&patterns::read(&real.join(CAIRNIGNORE)), real);
        }
    }
}

impl Directory {
    fn case(&self) -> Case {
        self.repository.as_ref().map_or(Case::Sensitive, |repository| repository.case)
    }

    /// What the patterns say of the file `name` in this directory.
    fn judge(&self, name: &str, real: &Path) -> Inherited {
        self.judge_as(name, real, false)
    }

    fn judge_as(&self, name: &str, real: &Path, is_dir: bool) -> Inherited {
        let (above, case) = (self.inherited, self.case());
        let own = self.own.verdict(real, is_dir, case);
        Inherited {
            excluded: above.excluded || is_git(name) || own == Some(true),
            ignored: above.ignored || self.git.verdict(real, is_dir, case) == Some(true),
            kept: above.kept || own == Some(false),
            rebuildable: above.rebuildable,
        }
    }

    /// Whether git tracks the file `real`, or anything in the directory `real`.
    fn tracks(&self, real: &Path, is_dir: bool) -> bool {
        self.repository.as_ref().is_some_and(|repository| {
            if is_dir { repository.tracks_something_in(real) } else { repository.tracks(real) }
        })
    }
}

/// A relative path's directory and name.
fn split(relative: &str) -> (&str, &str) {
    relative.rsplit_once('/').unwrap_or(("", relative))
}

fn digest(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

fn is_too_large(file: &Path) -> bool {
    fs::symlink_metadata(file).is_ok_and(|found| found.len() > budget::MAX_FILE_BYTES)
}

/// Whether what would be saved of an ignored directory fits its budget. It stops reading as soon as
/// it does not.
fn fits_budget(directory: &Path) -> bool {
    let (mut room, mut waiting) = (budget::DIRECTORY, vec![directory.to_owned()]);
    while let Some(next) = waiting.pop() {
        for child in fs::read_dir(next).into_iter().flatten().flatten() {
            let Ok(found) = child.metadata() else { continue };
            let name = child.file_name();
            let name = name.to_string_lossy();
            if found.is_dir() {
                if is_git(&name) || caches::is_cache_directory(&name, &child.path()) {
                    continue;
                }
                waiting.push(child.path());
            }
            let is_saved = found.is_file() && found.len() <= budget::MAX_FILE_BYTES;
            if !room.admit(if is_saved { found.len() } else { 0 }) {
                return false;
            }
        }
    }
    true
}
