//! Works out all that an export will do, and refuses it, without writing anything.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::iter::successors;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::incoming_rules::incoming_rules;
use super::names::{self, fold};
use super::options::ExportOptions;
use super::recoverable::{AtRisk, recoverable};
use crate::content::Content;
use crate::folder::host::{self, shown};
use crate::folder::replace::kept_mode;
use crate::folder::rules::{Rules, is_git};
use crate::folder::scan::{Scan, ScannedDirectory, SkipReason, Skipped};
use crate::model::{Entry, Error, FileKind, FilePath, Ignored, Result, permission_bits};
use crate::storage::disk::is_store;
use crate::workspace::state::snapshot::Snapshot;

/// The steps of an export, in the order in which they run.
#[derive(Default)]
pub(super) struct Plan {
    pub remove_files: BTreeSet<FilePath>,
    /// Each is empty once the files, and the directories inside it, are gone.
    pub remove_directories: BTreeSet<FilePath>,
    /// Sorted.
    pub create_directories: Vec<FilePath>,
    pub writes: Vec<Write>,
    /// The directories whose permission bits must be set, or be lifted for a while.
    pub directory_modes: BTreeMap<FilePath, u32>,
    pub unchanged: u64,
    pub skipped: Vec<Skipped>,
}

pub(super) struct Write {
    pub path: FilePath,
    pub entry: Arc<Entry>,
    /// The file that it replaces has other hard links.
    pub splits_link: bool,
    /// Another file's path differs from its own only in case or Unicode form.
    pub has_twin: bool,
}

/// What the disk has at the path of one of the workspace's directories.
#[derive(Clone, Copy, PartialEq)]
enum DirectoryState {
    Exists,
    Missing,
    Protected,
}

struct Planner<'a> {
    dir: &'a Path,
    plan: Plan,
    directories: BTreeMap<FilePath, DirectoryState>,
    overwritten: Vec<AtRisk>,
    /// The real directories that the workspace lacks.
    surplus_directories: Vec<ScannedDirectory>,
}

impl Plan {
    pub fn make(snapshot: &Snapshot, dir: &Path, options: &ExportOptions) -> Result<Self> {
        let mut all: Vec<_> =
            snapshot.files.walk(&FilePath::root(), None).collect::<Result<_>>()?;
        all.retain(|(path, entry)| !entry.is_tool_output(path));
        // The real file behind such an entry may have changed since, or been deleted on purpose.
        let (outdated, wanted): (Vec<_>, Vec<_>) = (all.iter().cloned())
            .partition(|(_, entry)| entry.ignored() == Some(Ignored::NoLongerSaved));
        let rules = Rules::of_transfer(dir);
        let mut planner = Planner {
            dir,
            plan: Self::default(),
            directories: BTreeMap::new(),
            overwritten: Vec::new(),
            surplus_directories: Vec::new(),
        };
        planner.plan_directories(&wanted)?;
        planner.plan_directory_modes(&wanted)?;
        planner.plan_files(&wanted)?;
        let content = snapshot.files.content();
        let surplus =
            if options.delete { planner.surplus(&all, &rules, content)? } else { Vec::new() };
        let Planner { mut plan, overwritten, surplus_directories, .. } = planner;

        let held = if options.force {
            HashSet::new()
        } else {
            recoverable(snapshot, &overwritten, &surplus)?
        };
        let may_go = |file: &AtRisk| options.force || held.contains(&file.path);

        let (mut refused, mut ignored) = (Vec::new(), HashSet::new());
        for AtRisk { path, .. } in overwritten.iter().filter(|file| !may_go(file)) {
            // Imports no longer read this file, so importing again would not end the refusal.
            if !plan.remove_files.contains(path)
                && !rules.is_source(host::relative(path), false)
                && snapshot.was_once_source(path)?
            {
                ignored.insert(path);
            } else {
                refused.push(path.as_str().to_owned());
            }
        }
        plan.writes.retain(|write| !ignored.contains(&write.path));
        let ignored = ignored.into_iter().chain(outdated.iter().map(|(path, _)| path));
        plan.skipped.extend(ignored.map(|path| Skipped::new(path, SkipReason::Ignored)));
        if !refused.is_empty() {
            refused.sort_unstable();
            return Err(Error::conflict(
                "nothing was exported: the directory has content that this namespace has never \
                 held, or holds only in a damaged copy; import it, move it away, or force the \
                 export to overwrite it",
                refused,
            ));
        }
        for file in surplus {
            if may_go(&file) {
                plan.remove_files.insert(file.path);
            } else {
                plan.skipped.push(Skipped::new(&file.path, SkipReason::NeverHeld));
            }
        }
        for ScannedDirectory { path, empty, .. } in surplus_directories.into_iter().rev() {
            if plan.remove_directories.contains(&path) || !plan.empties(dir, &path) {
                continue;
            }
            if !empty || options.force || snapshot.has_emptied(&path)? {
                plan.remove_directories.insert(path);
            } else {
                plan.skipped.push(Skipped::new(&path, SkipReason::NeverHeld));
            }
        }
        plan.skipped.sort_by(|a, b| a.path.cmp(&b.path));
        plan.skipped.dedup_by(|a, b| a.path == b.path);
        Ok(plan)
    }

    /// Whether all that is in `directory` is to be removed.
    fn empties(&self, dir: &Path, directory: &FilePath) -> bool {
        let goes = |child: io::Result<fs::DirEntry>| {
            let path = directory.join(child.ok()?.file_name().to_str()?).ok()?;
            Some(self.remove_files.contains(&path) || self.remove_directories.contains(&path))
        };
        let children = fs::read_dir(dir.join(host::relative(directory)));
        children.is_ok_and(|mut children| children.all(|child| goes(child) == Some(true)))
    }
}

impl Planner<'_> {
    /// Parents come first, so nothing is ever looked up through a symlink.
    fn plan_directories(&mut self, wanted: &[(FilePath, Arc<Entry>)]) -> Result<()> {
        let mut directories = BTreeSet::new();
        for (path, entry) in wanted {
            let deepest =
                if entry.kind == FileKind::Directory { Some(path.clone()) } else { path.parent() };
            for directory in successors(deepest, FilePath::parent) {
                if directory.is_root() || !directories.insert(directory) {
                    break;
                }
            }
        }
        let root = if self.dir.exists() { DirectoryState::Exists } else { DirectoryState::Missing };
        self.directories.insert(FilePath::root(), root);
        for path in directories {
            let state = self.plan_directory(&path)?;
            if state == DirectoryState::Missing {
                self.plan.create_directories.push(path.clone());
            }
            self.directories.insert(path, state);
        }
        Ok(())
    }

    fn plan_directory(&mut self, path: &FilePath) -> Result<DirectoryState> {
        if self.protects(path) {
            return Ok(DirectoryState::Protected);
        }
        Ok(match self.look_at(path)? {
            None => DirectoryState::Missing,
            Some(found) if !found.is_dir() => {
                self.overwritten.push(self.at_risk(path, host::kind_of(&found)));
                self.plan.remove_files.insert(path.clone());
                DirectoryState::Missing
            }
            Some(_) if is_store(&self.real(path)) => {
                self.plan.skipped.push(Skipped::new(path, SkipReason::Store));
                DirectoryState::Protected
            }
            Some(_) => DirectoryState::Exists,
        })
    }

    fn plan_directory_modes(&mut self, wanted: &[(FilePath, Arc<Entry>)]) -> Result<()> {
        for (path, entry) in wanted.iter().filter(|(_, entry)| entry.kind == FileKind::Directory) {
            let Some(stored) = entry.stored_mode() else { continue };
            let mode = match (self.directories.get(path), self.look_at(path)?) {
                (Some(DirectoryState::Missing), _) => Some(stored),
                (Some(DirectoryState::Exists), Some(found)) => {
                    let now = permission_bits(entry.kind, found.mode());
                    Some(kept_mode(now, entry)).filter(|mode| *mode != now || now & 0o700 != 0o700)
                }
                _ => None,
            };
            self.plan.directory_modes.extend(mode.map(|mode| (path.clone(), mode)));
        }
        Ok(())
    }

    fn plan_files(&mut self, wanted: &[(FilePath, Arc<Entry>)]) -> Result<()> {
        let files: Vec<_> = wanted
            .iter()
            .filter(|(path, entry)| entry.kind != FileKind::Directory && !self.protects(path))
            .collect();
        let inspect = |(path, _): &&(FilePath, _)| {
            Ok(self.look_at(path)?.map(|found| (self.at_risk(path, host::kind_of(&found)), found)))
        };
        let existing: Vec<_> = files.par_iter().map(inspect).collect::<Result<_>>()?;
        let twins = names::twins(files.iter().map(|(path, _)| path));

        for ((path, entry), existing) in files.into_iter().zip(existing) {
            let (has_twin, mut splits_link) = (twins.contains(path), false);
            match existing {
                None => {}
                Some(_) if has_twin && names::is_taken(self.dir, path) => {
                    self.plan.skipped.push(Skipped::new(path, SkipReason::NameTaken));
                    continue;
                }
                Some((_, found)) if found.is_dir() => self.clear_directory(path)?,
                Some((file, found)) => {
                    if file.hash != Some(entry.hash) {
                        self.overwritten.push(file);
                    } else if host::kind_of(&found) == Some(entry.kind)
                        && (found.is_symlink() || has_its_mode(&found, entry))
                    {
                        self.plan.unchanged += 1;
                        continue;
                    }
                    splits_link = found.is_file() && found.nlink() > 1;
                }
            }
            let (path, entry) = (path.clone(), entry.clone());
            self.plan.writes.push(Write { path, entry, splits_link, has_twin });
        }
        Ok(())
    }

    /// Makes way for a file where the disk has a directory.
    fn clear_directory(&mut self, path: &FilePath) -> Result<()> {
        let real = self.real(path);
        let scan = Scan::of(&real, path, None)?;
        if is_store(&real) || !scan.skipped.is_empty() {
            return Err(Error::conflict(
                "nothing was exported: a file would replace a directory that holds .git, a store, \
                 or something special or unreadable; move the directory away",
                vec![path.as_str().to_owned()],
            ));
        }
        for file in scan.files {
            self.overwritten.push(self.at_risk(&file.path, Some(file.kind)));
            self.plan.remove_files.insert(file.path);
        }
        self.plan.remove_directories.extend(scan.directories.into_iter().map(|found| found.path));
        Ok(())
    }

    /// The real files that the workspace lacks, and that are ignored neither now nor after the export.
    fn surplus(
        &mut self,
        wanted: &[(FilePath, Arc<Entry>)],
        rules: &Rules,
        content: &Content,
    ) -> Result<Vec<AtRisk>> {
        if !self.dir.exists() {
            return Ok(Vec::new());
        }
        let scan = Scan::of(self.dir, &FilePath::root(), Some(rules))?;
        let incoming = incoming_rules(self.dir, wanted, content)?;
        let will_be_source =
            |path: &FilePath, is_dir| incoming.is_source(host::relative(path), is_dir);
        let wanted: HashSet<_> = wanted.iter().map(|(path, _)| path.as_str()).collect();
        let other_spellings = self.other_spellings(&scan, &wanted);
        let is_wanted = |path: &str| {
            wanted.contains(path)
                || other_spellings.contains(path)
                || self.directories.contains_key(&FilePath::from_key(path))
        };
        self.plan.skipped.extend(scan.skipped.into_iter().filter(|left| !is_wanted(&left.path)));
        let mut is_surplus = |path: &FilePath, is_dir| {
            if is_wanted(path.as_str()) || self.plan.remove_files.contains(path) {
                return false;
            }
            if will_be_source(path, is_dir) {
                return true;
            }
            // An ignored directory is reported once, for all that is inside it.
            let is_reported =
                |above: FilePath| !is_wanted(above.as_str()) && !will_be_source(&above, true);
            if !path.parent().is_some_and(is_reported) {
                self.plan.skipped.push(Skipped::new(path, SkipReason::Ignored));
            }
            false
        };
        let (mut directories, mut files) = (scan.directories, scan.files);
        directories.retain(|found| is_surplus(&found.path, true));
        files.retain(|found| is_surplus(&found.path, false));
        self.surplus_directories = directories;
        Ok(files.par_iter().map(|file| self.at_risk(&file.path, Some(file.kind))).collect())
    }

    /// The real paths that are wanted ones in another spelling, where the disk ignores case.
    ///
    /// Such a wanted path can be looked up though it is not listed. Inodes would not tell: some
    /// file systems give each spelling its own.
    fn other_spellings(&self, scan: &Scan, wanted: &HashSet<&str>) -> HashSet<String> {
        let files = scan.files.iter().map(|file| file.path.as_str());
        let listed: HashSet<_> =
            files.chain(scan.directories.iter().map(|found| found.path.as_str())).collect();
        let skipped: HashSet<_> = scan.skipped.iter().map(|left| left.path.as_str()).collect();
        let is_there = |path: &&str| {
            let path = FilePath::from_key(path);
            self.look_at(&path).is_ok_and(|found| found.is_some())
                && !successors(Some(path), FilePath::parent).any(|at| skipped.contains(at.as_str()))
        };
        let all = wanted.iter().copied().chain(self.directories.keys().map(FilePath::as_str));
        let unlisted: HashSet<_> =
            all.filter(|path| !listed.contains(path)).filter(is_there).map(fold).collect();
        let is_other_spelling =
            |path: &&str| !unlisted.is_empty() && unlisted.contains(&fold(path));
        listed.iter().copied().filter(is_other_spelling).map(str::to_owned).collect()
    }

    /// Whether `path` is, or lies in, something that an export leaves alone. Reports the former.
    fn protects(&mut self, path: &FilePath) -> bool {
        if self.parent_state(path) == DirectoryState::Protected {
            return true;
        }
        let is_git = is_git(path.name());
        if is_git {
            self.plan.skipped.push(Skipped::new(path, SkipReason::Git));
        }
        is_git
    }

    fn parent_state(&self, path: &FilePath) -> DirectoryState {
        let state = path.parent().and_then(|parent| self.directories.get(&parent));
        state.copied().unwrap_or(DirectoryState::Protected)
    }

    fn look_at(&self, path: &FilePath) -> Result<Option<Metadata>> {
        if self.parent_state(path) != DirectoryState::Exists {
            return Ok(None);
        }
        let real = self.real(path);
        match fs::symlink_metadata(&real) {
            Ok(found) => Ok(Some(found)),
            Err(e) if e.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(e) => Err(Error::io(format_args!("examine {}", shown(&real)), &e)),
        }
    }

    fn at_risk(&self, path: &FilePath, kind: Option<FileKind>) -> AtRisk {
        let hash = kind
            .filter(|kind| *kind != FileKind::Directory)
            .and_then(|kind| host::hash_content(&self.real(path), kind).ok());
        AtRisk { path: path.clone(), hash }
    }

    fn real(&self, path: &FilePath) -> PathBuf {
        let mut real = self.dir.to_owned();
        real.extend(path.names());
        real
    }
}

fn has_its_mode(real: &Metadata, entry: &Entry) -> bool {
    kept_mode(real.mode(), entry) == permission_bits(entry.kind, real.mode())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_the_disk_lists_in_another_case_is_not_surplus() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("Readme.md"), "").unwrap();
        let directories = [(FilePath::root(), DirectoryState::Exists)].into();
        let planner = Planner {
            dir: dir.path(),
            plan: Plan::default(),
            directories,
            overwritten: vec![],
            surplus_directories: vec![],
        };
        let mut scan = Scan::of(dir.path(), &FilePath::root(), None).unwrap();
        // As a disk that ignores case would list it.
        scan.files[0].path = FilePath::parse("/README.md").unwrap();
        assert_eq!(
            planner.other_spellings(&scan, &["/Readme.md"].into()),
            ["/README.md".into()].into()
        );
        assert_eq!(planner.other_spellings(&scan, &["/README.md"].into()), [].into());
    }
}
