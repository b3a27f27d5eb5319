//! What changed between two states of a namespace, or what some of its steps changed.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::net_change::NetChange;
use super::selection::Selection;
use crate::content::{Difference, Follow};
use crate::model::{
    Error, ErrorKind, FilePath, Result, Revision, StoredChange, StoredRecord, quoted,
};
use crate::search::PathGlob;
use crate::text::{DiffBudget, FileDiff};
use crate::workspace::Workspace;
use crate::workspace::file_diffs::{self, DiffPage};
use crate::workspace::state::snapshot::Snapshot;

/// Which two states a diff compares, and how much it shows.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct DiffOptions {
    pub(super) from: Option<Revision>,
    pub(super) to: Option<Revision>,
    pub(super) selection: Option<Selection>,
    pub(crate) paths: Vec<String>,
    excluded: Vec<String>,
    pub(super) page: DiffPage,
}

impl DiffOptions {
    /// The last step that changed files, with three lines of context.
    pub fn new() -> Self {
        Self::default()
    }

    /// The older state. By default, the one before the last step up to the newer state.
    pub fn from(self, revision: impl Into<Revision>) -> Self {
        Self { from: Some(revision.into()), ..self }
    }

    /// The newer state. By default, the current one.
    pub fn to(self, revision: impl Into<Revision>) -> Self {
        Self { to: Some(revision.into()), ..self }
    }

    /// Only what these steps changed, without the steps of others in between. If
    /// [`from`](Self::from) or [`to`](Self::to) is given, only the steps between those count.
    ///
    /// A file is listed more than once where another step's change cannot be taken out of it.
    /// [`Workspace::show`] names those steps.
    pub fn select(self, selection: Selection) -> Self {
        Self { selection: Some(selection), ..self }
    }

    /// Compares only this file or directory. The last step is then the last that changed it.
    pub fn path(self, path: impl Into<String>) -> Self {
        self.paths([path])
    }

    /// [`path`](Self::path) for several files or directories.
    pub fn paths(self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let paths: Vec<String> = paths.into_iter().map(Into::into).collect();
        let named = paths.iter().flat_map(|path| FilePath::parse(path)).collect();
        Self { paths, page: DiffPage { named, ..self.page }, ..self }
    }

    /// Also shows the files that a folder's ignore rules cover. Without it, such a file is shown
    /// only if [`path`](Self::path) names it.
    pub fn ignored(mut self, ignored: bool) -> Self {
        self.page.ignored = ignored;
        self
    }

    /// Leaves out the files and directories that match any of these paths or globs, such as
    /// `/vendor` or `*.lock`. One without a `/` matches at any depth.
    pub fn exclude(self, globs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { excluded: globs.into_iter().map(Into::into).collect(), ..self }
    }

    /// Shows this many unchanged lines around each change.
    pub fn context(mut self, lines: usize) -> Self {
        self.page.context = lines;
        self
    }

    /// The one path that the diff is limited to. `None` if it may reach anywhere else.
    pub(crate) fn only_path(&self) -> Option<&str> {
        if let [path] = &self.paths[..] { Some(path) } else { None }
    }

    /// Bounds the result's memory, for a diff that is only shown. Its patches may be incomplete.
    pub(crate) fn bounded(mut self) -> Self {
        self.page.budget = DiffBudget::TO_SHOW;
        self
    }

    /// Only lists the files, which reads none of their content.
    #[cfg(feature = "cli")]
    pub(crate) fn without_lines(mut self) -> Self {
        self.page.has_lines = false;
        self
    }

    /// Only the first `limit` paths after the path `after`.
    pub(crate) fn page(self, after: Option<String>, limit: usize) -> Self {
        Self { page: DiffPage { after, limit, ..self.page }, ..self }
    }
}

impl Workspace {
    /// The files and symlinks that differ between two states, sorted by path.
    /// As in git, empty directories and times do not count.
    pub async fn diff(&self, options: DiffOptions) -> Result<Vec<FileDiff>> {
        self.view(move |head| match &options.selection {
            Some(selection) => head.diff_steps(selection, &options),
            None => head.diff_states(&options),
        })
        .await
    }

    /// The diff from the files of `other`, such as a fork or this fork's source, to these.
    /// [`DiffOptions::from`] then names a revision of `other`, which must be in the same store.
    pub async fn diff_against(&self, other: &Self, options: DiffOptions) -> Result<Vec<FileDiff>> {
        if options.selection.is_some() {
            return Err(Error::invalid("select steps or compare two namespaces, not both"));
        }
        if !Arc::ptr_eq(&self.store.shared, &other.store.shared) {
            return Err(Error::invalid("take both workspaces from the same store"));
        }
        // The handle's lease keeps the other namespace's files until they are read.
        let other = match options.from.clone() {
            Some(revision) => other.at(revision).await?,
            None => other.snapshot().await?,
        };
        let older = other.view(|snapshot| Ok(snapshot.clone())).await?;
        if older.log.head.is_none() {
            let message = format!("there is no namespace {}", quoted(other.namespace()));
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        self.view(move |head| head.compare(&older, &*head.newer_state(&options)?, &options)).await
    }
}

/// The paths that a diff is limited to.
pub(super) struct DiffPaths {
    pub within: Vec<FilePath>,
    /// Each matches the paths that one exclusion lets through.
    allowed: Vec<PathGlob>,
}

impl DiffPaths {
    /// `resolve` finds the stored path for each that the options name.
    fn new(options: &DiffOptions, resolve: impl Fn(FilePath) -> Result<FilePath>) -> Result<Self> {
        let within = options.paths.iter().map(|path| resolve(FilePath::parse(path)?));
        let mut within: Vec<_> = within.collect::<Result<_>>()?;
        if within.is_empty() {
            within.push(FilePath::root());
        }
        let allowed = options.excluded.iter().map(|glob| PathGlob::new(&format!("!{glob}"), false));
        Ok(Self { within, allowed: allowed.collect::<Result<_>>()? })
    }

    /// What `find` gives for each path, less what is excluded, sorted and without repeats.
    fn gather<T>(
        &self,
        find: impl Fn(&FilePath) -> Result<Vec<T>>,
        path_of: fn(&T) -> &FilePath,
    ) -> Result<Vec<T>> {
        let mut by_path = BTreeMap::new();
        for within in &self.within {
            for item in find(within)? {
                let path = path_of(&item);
                if self.allowed.iter().all(|glob| glob.matches(&path.as_str()[1..])) {
                    by_path.insert(path.clone(), item);
                }
            }
        }
        Ok(by_path.into_values().collect())
    }
}

impl Snapshot {
    fn diff_states(self: &Arc<Self>, options: &DiffOptions) -> Result<Vec<FileDiff>> {
        let newer = self.newer_state(options)?;
        let older = match &options.from {
            Some(from) => self.at(from)?,
            None => {
                let resolve = |path| newer.files.resolve(&path, Follow::Parents);
                match newer.last_step_in(&DiffPaths::new(options, resolve)?)? {
                    Some(step) => self.at(&step.saturating_sub(1).into())?,
                    None => newer.clone(),
                }
            }
        };
        self.compare(&older, &newer, options)
    }

    fn newer_state(self: &Arc<Self>, options: &DiffOptions) -> Result<Arc<Self>> {
        options.to.as_ref().map_or_else(|| Ok(self.clone()), |to| self.at(to))
    }

    fn compare(&self, older: &Self, newer: &Self, options: &DiffOptions) -> Result<Vec<FileDiff>> {
        let filter = DiffPaths::new(options, |given| {
            let within = newer.files.resolve(&given, Follow::Parents)?;
            if newer.files.require(&within, Follow::Parents).is_ok() {
                return Ok(within);
            }
            // A path that never existed is a mistake, which an empty diff would hide.
            match older.files.require(&given, Follow::Parents) {
                Ok((path, _)) => Ok(path),
                Err(error) => self.last_step(&within)?.map(|_| within).ok_or(error),
            }
        })?;
        let find = |within: &FilePath| older.files.differences(&newer.files, within);
        let mut differences = filter.gather(find, |difference| &difference.path)?;
        Difference::link_moves(&mut differences);
        file_diffs::of(&self.log.content, [differences], &options.page)
    }

    fn diff_steps(&self, selection: &Selection, options: &DiffOptions) -> Result<Vec<FileDiff>> {
        let (filter, mut net) = (self.path_filter(options)?, NetChange::new(&self.log.content));
        for step in self.selected_between(selection, options)?.iter().rev() {
            net.add(&self.changes_in(step, &filter)?)?;
        }
        file_diffs::of(&self.log.content, net.into_parts(), &options.page)
    }

    /// The selected steps that lie between the options' two revisions, newest first.
    pub(super) fn selected_between(
        &self,
        selection: &Selection,
        options: &DiffOptions,
    ) -> Result<Vec<Arc<StoredRecord>>> {
        let [from, to] = [&options.from, &options.to]
            .map(|revision| revision.as_ref().map(|revision| self.seq_of(revision)).transpose());
        let (from, to) = (from?.unwrap_or(0), to?.unwrap_or(u64::MAX));
        let mut steps = self.selected(selection)?;
        steps.retain(|step| from < step.seq && step.seq <= to);
        Ok(steps)
    }

    /// The filter for the changes of steps, whose paths may exist only in history.
    pub(super) fn path_filter(&self, options: &DiffOptions) -> Result<DiffPaths> {
        DiffPaths::new(options, |given| {
            let path = self.as_stored(&given, Follow::Parents)?;
            match self.files.require(&path, Follow::Parents) {
                Ok(_) => Ok(path),
                Err(error) => self.last_step(&path)?.map(|_| path).ok_or(error),
            }
        })
    }

    pub(super) fn changes_in(
        &self,
        step: &StoredRecord,
        filter: &DiffPaths,
    ) -> Result<Vec<StoredChange>> {
        filter.gather(|within| self.log.changes(step, within), |change| &change.difference.path)
    }

    pub(super) fn last_step_in(&self, filter: &DiffPaths) -> Result<Option<u64>> {
        filter.within.iter().try_fold(None, |last, path| Ok(last.max(self.last_step(path)?)))
    }
}
