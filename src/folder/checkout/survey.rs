//! Finds the paths that may have changed, on all cores. It reads no file and follows no link.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;

use rayon::prelude::*;

use super::directory::{Checkout, Purpose};
use super::index::{Listing, child, find};
use super::item::Item;
use crate::folder::host::{self, relative};
use crate::folder::rules::{PathKind, Rules, is_git, is_rule_file};
use crate::folder::scan::{SkipReason, Skipped};
use crate::folder::stamp::Stamp;
use crate::model::{FileKind, FilePath, limits};
use crate::storage::disk::is_store;
use crate::storage::is_temporary_name;

/// Which known and unchanged paths the rules are asked about again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reclassify {
    None,
    Ignored,
    All,
}

#[derive(Default)]
pub(super) struct Survey {
    /// What is new or may have changed, as it is known and as it was found. No hash is filled in.
    pub candidates: Vec<(FilePath, Option<Item>, Item)>,
    pub gone: Vec<(FilePath, Item)>,
    /// What was saved, is still there, and is not to be saved any more.
    pub left_out: Vec<(FilePath, Item)>,
    pub skipped: Vec<Skipped>,
    /// The paths that were looked at with all that is inside them.
    pub covered: HashSet<FilePath>,
}

pub(super) struct Surveyor<'a> {
    checkout: &'a Checkout,
    rules: Option<&'a Rules>,
    /// The only paths that can have changed; `None` if any can.
    scope: Option<&'a BTreeSet<FilePath>>,
    trusts_stamps: bool,
}

/// A directory to look into.
struct Visit {
    path: FilePath,
    known: Option<Item>,
    found: Item,
    is_whole: bool,
    reclassify: Reclassify,
}

impl<'a> Surveyor<'a> {
    pub fn new(
        checkout: &'a Checkout,
        rules: Option<&'a Rules>,
        scope: Option<&'a BTreeSet<FilePath>>,
    ) -> Self {
        let trusts_stamps = Stamp::sees_mapped_writes_in(&checkout.root);
        Self { checkout, rules, scope, trusts_stamps }
    }

    pub fn run(&self, reclassify: Reclassify) -> io::Result<Survey> {
        let root = &self.checkout.root;
        self.regain_access(root, &fs::symlink_metadata(root)?)?;
        let (path, found) = (FilePath::root(), Item::directory());
        let is_whole = self.scope.is_none_or(|scope| scope.contains(&path));
        let covered = is_whole.then(|| path.clone());
        let mut survey = self.visit(Visit { path, known: None, found, is_whole, reclassify })?;
        survey.covered.extend(covered);
        Ok(survey)
    }

    fn visit(&self, mut visit: Visit) -> io::Result<Survey> {
        let (mut survey, real) = (Survey::default(), self.checkout.real(&visit.path));
        let listed = fs::read_dir(&real).and_then(|entries| {
            let named = entries.map(|entry| entry.map(|entry| (entry.file_name(), entry)));
            named.collect::<io::Result<Vec<_>>>()
        });
        let children = match listed {
            Ok(children) => children,
            Err(error) if visit.path.is_root() => return Err(error),
            Err(error) => {
                survey.skipped.push(Skipped::new(&visit.path, unread(&error)));
                return Ok(survey);
            }
        };
        let has_packs = || children.iter().any(|(name, _)| name == "packs");
        if self.checkout.purpose.is_tracked() && has_packs() && is_store(&real) {
            self.leave_out(&mut survey, &visit.path, visit.known, SkipReason::Store)?;
            return Ok(survey);
        }
        visit.found.is_empty = children.is_empty();
        if !visit.path.is_root() && visit.known != Some(visit.found) {
            survey.candidates.push((visit.path.clone(), visit.known, visit.found));
        }

        let known = self.checkout.state.index.listing(&visit.path)?;
        let mut names = (!visit.is_whole).then(|| self.names_in_scope(&visit.path));
        if self.checkout.state.sight.revisit.contains(&visit.path)
            || self.have_rules_changed(&visit.path, &children, &known, names.as_ref())
        {
            survey.covered.insert(visit.path.clone());
            (names, visit.is_whole, visit.reclassify) = (None, true, Reclassify::All);
        }
        let is_in_scope = |name: &str| names.as_ref().is_none_or(|names| names.contains(name));
        let (mut is_present, mut below) = (vec![false; known.len()], Vec::new());
        for (name, entry) in children {
            let Some(name) = name.to_str() else {
                let path = visit.path.dir_prefix() + &name.to_string_lossy();
                survey.skipped.push(Skipped { path, reason: SkipReason::NotUnicode });
                continue;
            };
            if is_in_scope(name) {
                let item = find(&known, name).map(|(at, item)| {
                    is_present[at] = true;
                    item
                });
                below.extend(self.examine(&mut survey, &visit, name, &entry, item)?);
            }
        }
        for ((name, item), is_present) in known.iter().zip(is_present) {
            if !is_present && is_in_scope(name) {
                survey.gone.extend(self.with_inside(&child(&visit.path, name), Some(*item))?);
            }
        }
        let named = names.iter().flatten().map(|name| child(&visit.path, name));
        let is_partial = |path: &FilePath| below.iter().any(|it| !it.is_whole && it.path == *path);
        survey.covered.extend(named.filter(|path| !is_partial(path)));

        let below = below.into_par_iter().map(|visit| self.visit(visit));
        for inner in below.collect::<io::Result<Vec<_>>>()? {
            survey.candidates.extend(inner.candidates);
            survey.gone.extend(inner.gone);
            survey.left_out.extend(inner.left_out);
            survey.skipped.extend(inner.skipped);
            survey.covered.extend(inner.covered);
        }
        Ok(survey)
    }

    /// Sorts one entry of a directory into `survey`, or returns it if it is to be looked into.
    fn examine(
        &self,
        survey: &mut Survey,
        parent: &Visit,
        name: &str,
        entry: &DirEntry,
        mut known: Option<Item>,
    ) -> io::Result<Option<Visit>> {
        let Checkout { root, filter, purpose, state, .. } = self.checkout;
        let metadata = entry.metadata();
        let reclassifies = |item: &Item| match parent.reclassify {
            Reclassify::None => false,
            Reclassify::Ignored => item.is_ignored,
            Reclassify::All => true,
        };
        // Nearly every file ends here, before its path is even built.
        if let (Ok(metadata), Some(item)) = (&metadata, &known)
            && self.is_unchanged(item, metadata)
            && !reclassifies(item)
            && state.sight.revisit.is_empty()
        {
            return Ok(None);
        }
        let path = parent.path.join(name).ok();
        let Some(path) = path.filter(|path| host::is_reachable(root, relative(path))) else {
            let path = parent.path.dir_prefix() + name;
            survey.skipped.push(Skipped { path, reason: SkipReason::PathTooLong });
            return Ok(None);
        };
        if filter.is_unversioned(&path) || is_temporary_name(name) {
            return Ok(None);
        }
        let metadata = match metadata {
            Ok(metadata) if known.is_some_and(|item| self.is_unchanged(&item, &metadata)) => {
                metadata
            }
            Ok(metadata) if self.regain_access(&entry.path(), &metadata)? => entry.metadata()?,
            Ok(metadata) => metadata,
            Err(error) => {
                survey.skipped.push(Skipped::new(&path, unread(&error)));
                return Ok(None);
            }
        };
        let found = Item::of_metadata(&metadata);
        if known.is_some_and(|known| found.is_none_or(|found| found.is_dir() != known.is_dir())) {
            survey.gone.extend(self.with_inside(&path, known.take())?);
        }
        let Some(mut found) = found else {
            survey.skipped.push(Skipped::new(&path, SkipReason::Special));
            return Ok(None);
        };

        let is_unchanged = known.is_some_and(|known| self.is_unchanged(&known, &metadata));
        let asks_rules = known.is_none_or(|known| {
            let is_revisited = purpose.is_tracked() && state.sight.revisit.contains(&path);
            // What is ignored may have outgrown its budget.
            let may_differ = known.is_ignored || (purpose.is_tracked() && !known.is_dir());
            *purpose != Purpose::CommandsBesideFolder
                && (reclassifies(&known) || is_revisited || (may_differ && !is_unchanged))
        });
        let verdict = match self.rules.filter(|_| asks_rules) {
            Some(rules) => verdict_of(rules.kind_of(relative(&path), found.is_dir()), name),
            None => Ok(known.is_some_and(|known| known.is_ignored)),
        };
        let is_too_large = found.size > limits::FILE.most;
        match verdict.and_then(|it| if is_too_large { Err(SkipReason::TooLarge) } else { Ok(it) }) {
            Ok(is_ignored) => found.is_ignored = is_ignored,
            Err(reason) => return self.leave_out(survey, &path, known, reason).map(|()| None),
        }

        if found.is_dir() {
            let is_listed = || self.scope.is_some_and(|scope| scope.contains(&path));
            let is_whole = parent.is_whole || known.is_none() || is_listed();
            return Ok(Some(Visit { path, known, found, is_whole, reclassify: parent.reclassify }));
        }
        if !is_unchanged || known.is_some_and(|known| known.is_ignored != found.is_ignored) {
            survey.candidates.push((path, known, found));
        }
        Ok(None)
    }

    fn is_unchanged(&self, file: &Item, metadata: &Metadata) -> bool {
        file.is_settled && self.trusts_stamps && file.stamp == Stamp::of(metadata)
    }

    /// The names in `directory` that are in the scope, or lead to a path that is.
    fn names_in_scope(&self, directory: &FilePath) -> HashSet<&'a str> {
        let prefix = directory.dir_prefix();
        let first = FilePath::from_key(&format!("{prefix}\0"));
        let later = self.scope.into_iter().flat_map(|scope| scope.range(first.clone()..));
        let inside = later.map_while(|path| path.as_str().strip_prefix(&prefix));
        inside.filter_map(|rest| rest.split('/').next()).collect()
    }

    /// Whether a file that holds rules for `directory` has come, gone or changed.
    fn have_rules_changed(
        &self,
        directory: &FilePath,
        children: &[(OsString, DirEntry)],
        known: &Listing,
        names: Option<&HashSet<&str>>,
    ) -> bool {
        if self.rules.is_none() {
            return false;
        }
        let counts = |name: &str| is_rule_file(name) && names.is_none_or(|all| all.contains(name));
        let was_skipped = |name: &str| {
            self.checkout.state.sight.skipped.contains_key(&(directory.dir_prefix() + name))
        };
        let is_present = |name: &str| children.iter().any(|(own, _)| own == name);
        let has_changed = |(name, entry): &(OsString, DirEntry)| {
            let Some(name) = name.to_str().filter(|name| counts(name)) else { return false };
            match find(known, name) {
                Some((_, item)) => {
                    !entry.metadata().is_ok_and(|now| self.is_unchanged(&item, &now))
                }
                None => !was_skipped(name),
            }
        };
        children.iter().any(has_changed)
            || known.iter().any(|(name, _)| counts(name) && !is_present(name))
            || (counts(".git") && was_skipped(".git") && !is_present(".git"))
    }

    fn leave_out(
        &self,
        survey: &mut Survey,
        path: &FilePath,
        known: Option<Item>,
        reason: SkipReason,
    ) -> io::Result<()> {
        survey.skipped.push(Skipped::new(path, reason));
        survey.left_out.extend(self.with_inside(path, known)?);
        Ok(())
    }

    fn with_inside(
        &self,
        path: &FilePath,
        item: Option<Item>,
    ) -> io::Result<Vec<(FilePath, Item)>> {
        let Some(item) = item else { return Ok(Vec::new()) };
        let mut all = vec![(path.clone(), item)];
        if item.is_dir() {
            all.extend(self.checkout.state.index.inside(path)?);
        }
        Ok(all)
    }

    /// A command may have taken away the permissions that recording its work needs. Returns
    /// whether they had to be given back. A person's own files are left as they are.
    fn regain_access(&self, path: &std::path::Path, metadata: &Metadata) -> io::Result<bool> {
        let (mode, kind) = (metadata.permissions().mode(), host::kind_of(metadata));
        let needed = match kind {
            _ if self.checkout.purpose.is_tracked() => 0,
            Some(FileKind::Directory) => 0o500,
            Some(FileKind::File) => 0o400,
            _ => 0,
        };
        if mode & needed == needed {
            return Ok(false);
        }
        fs::set_permissions(path, Permissions::from_mode(mode | needed | 0o200)).map(|()| true)
    }
}

/// Whether a path of this kind is ignored, or why it is not saved at all.
fn verdict_of(kind: PathKind, name: &str) -> Result<bool, SkipReason> {
    match kind {
        PathKind::Source => Ok(false),
        PathKind::Ignored => Ok(true),
        PathKind::Rebuildable => Err(SkipReason::Rebuildable),
        PathKind::Excluded if is_git(name) => Err(SkipReason::Git),
        PathKind::Excluded => Err(SkipReason::Excluded),
    }
}

/// Why something that was just listed could not be read.
pub(super) fn unread(error: &io::Error) -> SkipReason {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => SkipReason::Changing,
        _ => SkipReason::Unreadable,
    }
}
