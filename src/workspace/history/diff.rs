//! What changed between two states of a namespace.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use rayon::prelude::*;

use crate::content::{Content, Difference, Follow};
use crate::model::{Change, Entry, FileKind, FilePath, Result, Revision};
use crate::text::{FileDiff, Side};
use crate::workspace::Workspace;
use crate::workspace::state::snapshot::Snapshot;

/// Which two states a diff compares, and how much it shows.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct DiffOptions {
    from: Option<Revision>,
    to: Option<Revision>,
    pub(crate) path: Option<String>,
    context: Option<usize>,
    after: Option<String>,
    limit: Option<usize>,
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

    /// Compares only this file or directory. The last step is then the last that changed it.
    pub fn path(self, path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Shows this many unchanged lines around each change.
    pub fn context(self, lines: usize) -> Self {
        Self { context: Some(lines), ..self }
    }

    /// Only the first `limit` files after the path `after`.
    pub(crate) fn page(self, after: Option<String>, limit: usize) -> Self {
        Self { after, limit: Some(limit), ..self }
    }
}

impl Workspace {
    /// The files and symlinks that differ between two states, sorted by path.
    /// As in git, empty directories and times do not count.
    pub async fn diff(&self, options: DiffOptions) -> Result<Vec<FileDiff>> {
        self.view(move |head| diff(head, &options)).await
    }
}

fn diff(head: &Arc<Snapshot>, options: &DiffOptions) -> Result<Vec<FileDiff>> {
    let newer = options.to.as_ref().map_or_else(|| Ok(head.clone()), |to| head.at(to))?;
    let given = FilePath::parse(options.path.as_deref().unwrap_or("/"))?;
    let mut within = newer.files.resolve(&given, Follow::Parents)?;
    let older = match &options.from {
        Some(from) => head.at(from)?,
        None => match newer.last_step(Some(&within).filter(|path| !path.is_root()))? {
            Some(step) => head.at(&step.saturating_sub(1).into())?,
            None => newer.clone(),
        },
    };
    if newer.files.require(&within, Follow::Parents).is_err() {
        // A path that never existed is a mistake, which an empty diff would hide.
        match older.files.require(&given, Follow::Parents) {
            Ok((path, _)) => within = path,
            Err(error) if head.last_step(Some(&within))?.is_none() => return Err(error),
            Err(_) => {}
        }
    }
    of_differences(head.files.content(), older.files.differences(&newer.files, &within)?, options)
}

pub(in crate::workspace) fn of_differences(
    content: &Content,
    differences: Vec<Difference>,
    options: &DiffOptions,
) -> Result<Vec<FileDiff>> {
    let shown: Vec<_> = (join_renames(differences).into_iter())
        .filter(|difference| Some(difference.path.as_str()) > options.after.as_deref())
        .map(|difference| (change_of(&difference), difference))
        .filter(|(change, _)| FileDiff::shows(change))
        .take(options.limit.unwrap_or(usize::MAX))
        .collect();
    let context = options.context.unwrap_or(3);
    let diff = |(change, difference)| file_diff(content, change, &difference, context);
    shown.into_par_iter().map(diff).collect()
}

/// Makes one difference of each rename to a free path that left its source free.
/// Any other move shows as what it did to each path, since a patch cannot rename over a file.
fn join_renames(mut differences: Vec<Difference>) -> Vec<Difference> {
    let mut vacated: HashMap<FilePath, Arc<Entry>> = HashMap::new();
    for difference in &mut differences {
        for side in [&mut difference.before, &mut difference.after] {
            side.take_if(|entry| entry.kind == FileKind::Directory);
        }
        if difference.moved_to.take().is_some()
            && let (Some(entry), None) = (&difference.before, &difference.after)
        {
            vacated.insert(difference.path.clone(), entry.clone());
        }
    }
    let mut joined = HashSet::new();
    for difference in &mut differences {
        if let Some(source) = difference.moved_from.take()
            && let (None, Some(after)) = (&difference.before, &difference.after)
            && let Some(before) = vacated.remove(&source).filter(|entry| entry.kind == after.kind)
        {
            difference.before = Some(before);
            difference.moved_from = Some(source.clone());
            joined.insert(source);
        }
    }
    differences
        .retain(|difference| difference.after.is_some() || !joined.contains(&difference.path));
    differences
}

fn change_of(difference: &Difference) -> Change {
    let mut change = difference.change();
    if let (Some(before), Some(source)) = (&mut change.before, &change.moved_from) {
        before.path.clone_from(source);
    }
    change
}

fn file_diff(
    content: &Content,
    change: Change,
    difference: &Difference,
    context: usize,
) -> Result<FileDiff> {
    let read = |side| {
        let entry = match side {
            Side::Before => &difference.before,
            Side::After => &difference.after,
        };
        entry.as_ref().map_or_else(|| Ok(Bytes::new()), |entry| content.read(entry))
    };
    FileDiff::new(change, context, read).map_err(|error| error.in_file(difference.path.as_str()))
}
