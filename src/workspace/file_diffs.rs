//! Turns the entries before and after a change into diffs of lines.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::ReentrantMutex;
use rayon::prelude::*;

use crate::content::{Content, Difference};
use crate::model::{Change, Entry, FileKind, FilePath, Hash, Result};
use crate::text::{DiffBudget, FileDiff, Side, is_in_git_directory};

/// Files are compared in parallel, in batches that hold about this much content.
const BATCH_BYTES: u64 = 32 << 20;
/// Held for a file that is larger than a batch, so that the process compares one of them at a time.
static LARGE_FILE: ReentrantMutex<()> = ReentrantMutex::new(());

/// Which diffs are wanted, and with how many lines of context.
#[derive(Debug, Clone)]
pub(super) struct DiffPage {
    /// Only the paths after this one.
    pub after: Option<String>,
    /// How many paths. The parts of one path count once.
    pub limit: usize,
    pub context: usize,
    pub budget: DiffBudget,
    /// If false, files are only listed, and no content is read.
    pub has_lines: bool,
    /// Whether all ignored files are shown.
    pub ignored: bool,
    /// The paths that were asked for. An ignored file among them is shown.
    pub named: Vec<FilePath>,
}

impl DiffPage {
    /// For someone who must see all that a step does.
    pub fn with_ignored() -> Self {
        Self { ignored: true, ..Self::default() }
    }

    fn shows(&self, difference: &Difference) -> bool {
        self.ignored || !difference.is_ignored() || self.named.contains(&difference.path)
    }

    /// How many files of `parts` are left out because they are ignored.
    pub fn count_hidden(&self, parts: &[DiffPart]) -> usize {
        let differences = parts.iter().flat_map(|part| &part.differences);
        let hidden = differences.filter(|it| !self.shows(it) && FileDiff::shows(&it.change()));
        hidden.map(|difference| &difference.path).collect::<HashSet<_>>().len()
    }
}

impl Default for DiffPage {
    fn default() -> Self {
        Self {
            after: None,
            limit: usize::MAX,
            context: 3,
            budget: DiffBudget::UNLIMITED,
            has_lines: true,
            ignored: false,
            named: Vec::new(),
        }
    }
}

/// Differences that apply together. A diff has several parts if one path must be listed twice.
pub(super) struct DiffPart {
    pub differences: Vec<Difference>,
    /// The contents that a merge made, which the store does not have.
    pub merged: HashMap<Hash, Bytes>,
}

impl From<Vec<Difference>> for DiffPart {
    fn from(differences: Vec<Difference>) -> Self {
        Self { differences, merged: HashMap::new() }
    }
}

/// The diffs of all `parts`, sorted by path.
pub(super) fn of(
    content: &Content,
    parts: impl IntoIterator<Item = impl Into<DiffPart>>,
    page: &DiffPage,
) -> Result<Vec<FileDiff>> {
    let (mut differences, mut merged) = (Vec::new(), HashMap::new());
    for mut part in parts.into_iter().map(Into::<DiffPart>::into) {
        part.differences.retain(|difference| page.shows(difference));
        differences.extend(join_renames(part.differences));
        merged.extend(part.merged);
    }
    differences.retain(|difference| {
        Some(difference.path.as_str()) > page.after.as_deref()
            && FileDiff::shows(&change_of(difference))
    });
    differences.sort_by(|a, b| a.path.cmp(&b.path));
    let wanted = differences.chunk_by(|a, b| a.path == b.path).take(page.limit).map(<[_]>::len);
    differences.truncate(wanted.sum());
    if !page.has_lines {
        return Ok(differences.iter().map(change_of).map(FileDiff::without_lines).collect());
    }

    let diff = |difference: &Difference| {
        let read = |side| {
            let entry = match side {
                Side::Before => &difference.before,
                Side::After => &difference.after,
            };
            let Some(entry) = entry else { return Ok(Bytes::new()) };
            merged.get(&entry.hash).cloned().map_or_else(|| content.read(entry), Ok)
        };
        FileDiff::new(change_of(difference), page.context, read)
            .map_err(|error| error.in_file(difference.path.as_str()))
    };
    let (mut diffs, mut budget, mut rest) = (Vec::new(), page.budget, &differences[..]);
    while let Some(first) = rest.first() {
        let mut compared = if content_bytes(first) > BATCH_BYTES {
            let _alone = LARGE_FILE.lock();
            vec![diff(first)?]
        } else {
            first_batch(rest).par_iter().map(diff).collect::<Result<_>>()?
        };
        rest = &rest[compared.len()..];
        compared.iter_mut().for_each(|file| file.fit(&mut budget));
        diffs.append(&mut compared);
    }
    Ok(diffs)
}

/// As many of the first `differences` as fit in [`BATCH_BYTES`].
fn first_batch(differences: &[Difference]) -> &[Difference] {
    let mut bytes = 0;
    let fitting = differences.iter().take_while(|difference| {
        bytes += content_bytes(difference);
        bytes <= BATCH_BYTES
    });
    &differences[..fitting.count()]
}

fn content_bytes(difference: &Difference) -> u64 {
    difference.before.iter().chain(&difference.after).map(|entry| entry.size).sum()
}

/// Makes one difference of each rename to a free path that left its source free.
///
/// Any other move shows as what it did to each path, since a patch cannot rename over a file. So
/// does a move into or out of `.git`, since a patch leaves that end out.
pub(super) fn join_renames(mut differences: Vec<Difference>) -> Vec<Difference> {
    let mut vacated: HashMap<FilePath, Arc<Entry>> = HashMap::new();
    for difference in &mut differences {
        for side in [&mut difference.before, &mut difference.after] {
            side.take_if(|entry| entry.kind == FileKind::Directory);
        }
        if let Some(to) = difference.moved_to.take()
            && let (Some(entry), None) = (&difference.before, &difference.after)
            && is_in_git_directory(to.as_str()) == is_in_git_directory(difference.path.as_str())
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
