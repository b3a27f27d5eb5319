//! Runs a ranked search over the files of one snapshot.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::options::{SearchHit, SearchOptions, SearchResult};
use super::ranking::Ranking;
use crate::content::{Files, Follow, unless_damaged};
use crate::model::{Entry, FileKind, FilePath, Result};
use crate::search::index::Lookups;
use crate::search::texts::StoredFile;

/// Ranks a snapshot's files and `indexed` texts. Where both have a path, the later one counts.
pub(crate) fn rank(
    files: &Files,
    index: Lookups,
    mut indexed: BTreeMap<FilePath, Arc<Entry>>,
    query: &str,
    options: SearchOptions,
) -> Result<SearchResult> {
    let asked = FilePath::parse(options.path.as_deref().unwrap_or("/"))?;
    let base = files.resolve(&asked, Follow::All)?;
    if !indexed.keys().any(|path| path.is_within(&base)) {
        files.require(&asked, Follow::All)?;
    }
    let mut corpus = Vec::new();
    for found in files.walk(&FilePath::root(), None) {
        let (path, entry) = found?;
        let is_latest = indexed.get(&path).is_none_or(|text| text.version < entry.version);
        // Ignored files hold secrets, which must not reach an embedding service unasked.
        if entry.kind == FileKind::File && is_latest && (!entry.is_ignored() || path == base) {
            indexed.remove(&path);
            corpus.push((path, entry, true));
        }
    }
    corpus.extend(indexed.into_iter().map(|(path, entry)| (path, entry, false)));
    let mut ranking = Ranking::new(query, base, options, index)?;
    corpus.retain(|(path, entry, _)| ranking.admits(path, entry.size));
    ranking.expect(corpus.iter().map(|(_, entry, _)| &entry.hash));

    let open = |entry| StoredFile::new(files.content(), entry);
    let measures: Vec<_> =
        corpus.par_iter().map(|(_, entry, _)| ranking.measure(entry.hash, &open(entry))).collect();
    for (text @ (path, entry, _), measure) in corpus.iter().zip(measures) {
        let measure = measure.map_err(|error| error.in_file(path.as_str()));
        let added = measure.and_then(|found| ranking.add(path.clone(), text, found, &open(entry)));
        if unless_damaged(added)?.is_none() {
            ranking.add_damaged(path);
        }
    }
    let best = ranking.take_best()?;
    let described: Vec<_> = (best.par_iter())
        .map(|(hit, best)| {
            let (path, entry, is_file) = best.source;
            let hit = ranking.describe(hit.clone(), best, entry.info(path), &open(entry));
            let hit = hit.map_err(|error| error.in_file(path.as_str()))?;
            Ok(SearchHit { modified: hit.modified.filter(|_| *is_file), ..hit })
        })
        .collect();
    let mut hits = Vec::new();
    for ((_, best), hit) in best.iter().zip(described) {
        // The index can outlive the content that it was taken from.
        match unless_damaged(hit)? {
            Some(hit) => hits.push(hit),
            None => ranking.add_damaged(&best.source.0),
        }
    }
    Ok(ranking.finish(hits))
}
