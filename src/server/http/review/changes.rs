//! The overview of a diff: its files with their counts, and its totals.

use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::FileDiff;
use crate::model::Change;
use crate::server::http::call::Call;
use crate::server::http::comparison::Comparison;
use crate::server::http::failure::Answer;
use crate::server::http::route::{Route, page_size};

/// Lines are totalled only up to these, since that reads both versions of every file.
const MAX_TOTALLED_FILES: usize = 2000;
const MAX_TOTALLED_BYTES: u64 = 64 << 20;
const MAX_FOLDERS: usize = 12;

pub(super) fn routes() -> Vec<Route> {
    vec![Route::read(
        "changes",
        ("changes", "List a diff's files, with counts and totals"),
        changes,
    )]
}

/// What to compare is given as for `diff`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ChangesQuery {
    from: Option<String>,
    to: Option<String>,
    turn: Option<String>,
    actor: Option<String>,
    records: Option<String>,
    against: Option<String>,
    path: Option<String>,
    paths: Option<String>,
    /// How many files to pass over.
    #[serde(default)]
    offset: usize,
    /// How many files. Default: 100.
    limit: Option<usize>,
}

/// A diff's files and totals, without its lines.
#[derive(Serialize, JsonSchema)]
struct Overview {
    /// One page of the files.
    files: Vec<ChangedFile>,
    /// How many files differ, on all pages.
    total: usize,
    /// How many of those were `added`, `changed`, `deleted` or `moved`.
    kinds: BTreeMap<&'static str, usize>,
    /// The lines of all files. Null past 2,000 files or 64 MiB.
    lines: Option<LineCounts>,
    /// The folders with the most changed files, just below the one that holds them all.
    folders: Vec<ChangedFolder>,
}

/// The size of a change to text.
#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
struct LineCounts {
    /// How many lines were added.
    added: usize,
    /// How many lines were removed.
    removed: usize,
}

/// One file of a diff, without its lines.
#[derive(Serialize, JsonSchema)]
struct ChangedFile {
    /// For a file whose diff comes in parts, its first part.
    change: Change,
    #[serde(flatten)]
    lines: LineCounts,
}

/// A folder that holds changed files.
#[derive(Serialize, JsonSchema)]
struct ChangedFolder {
    /// The folder's path.
    path: String,
    /// How many files changed in it.
    files: usize,
}

async fn changes(call: Call, query: ChangesQuery) -> Answer<Overview> {
    let ChangesQuery { from, to, turn, actor, records, against, path, paths, offset, limit } =
        query;
    let limit = page_size(limit, 100)?;
    let comparison = Comparison {
        from,
        to,
        turn,
        actor,
        records,
        against,
        path,
        paths,
        exclude: None,
        ignored: false,
    };
    // The list and the counts must come from the same state.
    let files = call.live()?.snapshot().await?;
    let options = comparison.options()?.context(0);
    let listed = comparison.diff(&call, &files, options.clone().without_lines()).await?;
    let mut all: Vec<Change> = listed.into_iter().map(|file| file.change).collect();
    let sides = all.iter().flat_map(|change| change.before.iter().chain(&change.after));
    let bytes: u64 = sides.map(|file| file.size).sum();
    all.dedup_by(|a, b| a.path == b.path);

    let is_small = all.len() <= MAX_TOTALLED_FILES && bytes <= MAX_TOTALLED_BYTES;
    let after = all.iter().take(offset).next_back().map(|change| change.path.clone());
    let counted = if is_small { options } else { options.page(after, limit) };
    let counted = comparison.diff(&call, &files, counted).await?;
    let by_path: HashMap<_, _> = (counted.chunk_by(|a, b| a.change.path == b.change.path))
        .map(|parts| (&parts[0].change.path, LineCounts::of(parts)))
        .collect();

    let mut kinds = BTreeMap::new();
    for change in &all {
        *kinds.entry(kind_of(change)).or_default() += 1;
    }
    let (total, folders) = (all.len(), busiest_folders(&all));
    let page = all.into_iter().skip(offset).take(limit).map(|change| {
        let lines = by_path.get(&change.path).copied().unwrap_or_default();
        ChangedFile { change, lines }
    });
    let lines = is_small.then(|| LineCounts::of(&counted));
    Ok(Overview { files: page.collect(), total, kinds, lines, folders })
}

impl LineCounts {
    fn of(files: &[FileDiff]) -> Self {
        Self {
            added: files.iter().map(FileDiff::added).sum(),
            removed: files.iter().map(FileDiff::removed).sum(),
        }
    }
}

fn kind_of(change: &Change) -> &'static str {
    match change {
        Change { moved_from: Some(_), .. } => "moved",
        Change { before: None, .. } => "added",
        Change { after: None, .. } => "deleted",
        _ => "changed",
    }
}

/// `changes` are sorted by path, so the first and the last share what all of them share.
fn busiest_folders(changes: &[Change]) -> Vec<ChangedFolder> {
    let Some((first, last)) = changes.first().zip(changes.last()) else { return Vec::new() };
    let shared = first.path.bytes().zip(last.path.bytes()).take_while(|(a, b)| a == b).count();
    let start = first.path.as_bytes()[..shared].iter().rposition(|byte| *byte == b'/');
    let start = start.map_or(0, |slash| slash + 1);
    let mut counts = BTreeMap::<_, usize>::new();
    for Change { path, .. } in changes {
        if let Some(length) = path.get(start..).and_then(|rest| rest.find('/')) {
            *counts.entry(&path[..start + length]).or_default() += 1;
        }
    }
    let folders =
        counts.into_iter().map(|(path, files)| ChangedFolder { path: path.into(), files });
    let mut folders: Vec<_> = folders.collect();
    folders.sort_by_key(|folder| std::cmp::Reverse(folder.files));
    folders.truncate(MAX_FOLDERS);
    folders
}
