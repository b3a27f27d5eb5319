//! Ranks texts by BM25. Nothing is kept between searches but each content's counts, so a result
//! is never stale.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rayon::prelude::*;

use super::ranked_words::{Counts, Term, each_term};
use super::{PathGlob, SearchHit, SearchOptions, SearchResult};
use crate::content::{Files, Follow, unless_damaged};
use crate::model::{Entry, FileInfo, FileKind, FilePath, Result, limits};
use crate::text;

const K1: f64 = 1.5;
const B: f64 = 0.75;
/// How many files' counts are held at once, beside the cache.
const BATCH: usize = 256;

/// One search while it gathers its corpus. `T` is what the caller needs to read a text again.
pub(crate) struct Ranking<T> {
    options: SearchOptions,
    base: FilePath,
    glob: Option<PathGlob>,
    /// Each distinct term in the query's order, with how many texts hold it.
    terms: Vec<(Term, u64)>,
    places: HashMap<Term, usize>,
    texts: u64,
    words: u64,
    candidates: Vec<Candidate<T>>,
    result: SearchResult,
}

struct Candidate<T> {
    path: FilePath,
    source: T,
    words: u64,
    /// For each of the query's terms that it holds: the term's place, and its count.
    counts: Vec<(usize, u32)>,
}

impl<T> Ranking<T> {
    /// `base` is the options' path, resolved.
    pub fn new(query: &str, base: FilePath, options: SearchOptions) -> Result<Self> {
        limits::PATTERN.check(query.len())?;
        let glob = options.glob.as_deref().map(|glob| PathGlob::new(glob, true)).transpose()?;
        let (mut terms, mut places) = (Vec::new(), HashMap::new());
        each_term(query, |_, term| {
            places.entry(term).or_insert_with(|| {
                terms.push((term, 0));
                terms.len() - 1
            });
        });
        let (candidates, result) = Default::default();
        Ok(Self { options, base, glob, terms, places, texts: 0, words: 0, candidates, result })
    }

    fn selects(&self, path: &FilePath) -> bool {
        *path == self.base
            || path.relative_to(&self.base).is_some_and(|relative| {
                let prefix = &self.options.glob_prefix;
                self.glob.as_ref().is_none_or(|glob| glob.matches(&format!("{prefix}{relative}")))
            })
    }

    /// Whether the text at `path` bears on the result. One that is too large counts as skipped.
    pub fn admits(&mut self, path: &FilePath, size: u64) -> bool {
        let covering = self.options.corpus.iter().filter(|(root, _)| path.is_within(root));
        if !covering.max_by_key(|(root, _)| root.as_str().len()).is_some_and(|(_, is_in)| *is_in) {
            return false;
        }
        if size > self.options.max_file_bytes {
            self.skip(path);
            return false;
        }
        !self.terms.is_empty() || self.selects(path)
    }

    fn skip(&mut self, path: &FilePath) {
        self.result.skipped += u64::from(self.selects(path));
    }

    /// Notes a text that could not be read because it is damaged.
    pub fn add_damaged(&mut self, path: &FilePath) {
        if self.selects(path) {
            self.result.damaged.push(path.as_str().to_owned());
        }
    }

    /// Every text shapes the statistics, so a path or glob does not reorder the hits that it keeps.
    pub fn add(&mut self, path: FilePath, source: T, counts: Option<&Counts>) {
        let Some(text) = counts else { return self.skip(&path) };
        self.texts += 1;
        self.words += text.words;
        let mut counts = Vec::new();
        for (place, (term, holders)) in self.terms.iter_mut().enumerate() {
            if let Some(count) = text.get(*term) {
                *holders += 1;
                counts.push((place, count));
            }
        }
        if self.selects(&path) {
            self.result.searched += 1;
            if !counts.is_empty() {
                self.candidates.push(Candidate { path, source, words: text.words, counts });
            }
        }
    }

    fn bm25(&self, candidate: &Candidate<T>) -> f64 {
        let texts = self.texts as f64;
        let relative_length = candidate.words as f64 * texts / self.words as f64;
        let parts = candidate.counts.iter().map(|&(place, count)| {
            let (holders, count) = (self.terms[place].1 as f64, f64::from(count));
            let idf = ((texts - holders + 0.5) / (holders + 0.5)).ln_1p();
            idf * count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * relative_length))
        });
        parts.sum()
    }

    /// The hits to return, with only their paths and scores. [`describe`](Self::describe) adds
    /// the rest.
    pub fn take_best(&mut self) -> Vec<(SearchHit, T)> {
        let candidates = std::mem::take(&mut self.candidates);
        let scored = candidates.into_iter().map(|candidate| {
            let (path, bm25) = (candidate.path.as_str().to_owned(), self.bm25(&candidate));
            (SearchHit { path, bm25, ..SearchHit::default() }, candidate.source)
        });
        keep_best(scored.collect(), &self.options)
    }

    /// Fills in what `hit` shows of its `content`.
    pub fn describe(&self, mut hit: SearchHit, info: FileInfo, content: &[u8]) -> SearchHit {
        let text = text::decode(content).unwrap_or_default();
        // The snippet is centred on the first use of the query's earliest word.
        let (mut span, mut centre) = (None, (usize::MAX, 0));
        each_term(&text, |at, term| {
            if let Some(&place) = self.places.get(&term) {
                span.get_or_insert((at, at)).1 = at;
                centre = centre.min((place, at));
            }
        });
        let line = |at: usize| 1 + text::count_newlines(&text.as_bytes()[..at]) as u64;
        let (first, last) = span.unwrap_or_default();
        (hit.first_line, hit.last_line) = (line(first), line(last));
        hit.snippet = snippet(&text, centre.1, self.options.snippet_chars);
        hit.content = text[..text.floor_char_boundary(self.options.content_bytes)].to_owned();
        hit.content_truncated = hit.content.len() < text.len();
        SearchHit { size: info.size, modified: Some(info.modified), metadata: info.metadata, ..hit }
    }

    pub fn finish(self, hits: Vec<SearchHit>) -> SearchResult {
        SearchResult { hits, ..self.result }
    }
}

/// Orders hits by `bm25`, scales their scores by the best, and keeps those that `options` ask for.
pub(crate) fn keep_best<T>(
    mut hits: Vec<(SearchHit, T)>,
    options: &SearchOptions,
) -> Vec<(SearchHit, T)> {
    hits.sort_by(|(a, _), (b, _)| b.bm25.total_cmp(&a.bm25).then_with(|| a.path.cmp(&b.path)));
    hits.truncate(options.limit);
    let best = hits.first().map_or(1.0, |(hit, _)| hit.bm25);
    hits.retain_mut(|(hit, _)| {
        hit.score = hit.bm25 / best;
        hit.score >= options.min_score
    });
    hits
}

/// Up to `length` characters around the offset `centre`, with each run of whitespace as one space.
fn snippet(text: &str, centre: usize, length: usize) -> String {
    let compact = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let whole = compact(text);
    if whole.chars().nth(length).is_none() {
        return whole;
    }
    let before = &text[..centre];
    let lead = compact(before).chars().count();
    let lead = lead + usize::from(lead > 0 && before.ends_with(char::is_whitespace));
    let part: String = whole.chars().skip(lead.saturating_sub(length / 2)).take(length).collect();
    part.trim().to_owned()
}

/// Ranks a snapshot's files and `indexed` texts. Where both have a path, the later one counts.
pub(crate) fn rank(
    files: &Files,
    mut indexed: BTreeMap<FilePath, Arc<Entry>>,
    query: &str,
    options: SearchOptions,
) -> Result<SearchResult> {
    let base = FilePath::parse(options.path.as_deref().unwrap_or("/"))?;
    let mut ranking = Ranking::new(query, files.resolve(&base, Follow::All)?, options)?;
    let mut corpus = Vec::new();
    for found in files.walk(&FilePath::root(), None) {
        let (path, entry) = found?;
        let is_latest = indexed.get(&path).is_none_or(|text| text.version < entry.version);
        if entry.kind == FileKind::File && is_latest {
            indexed.remove(&path);
            corpus.push((path, entry, true));
        }
    }
    corpus.extend(indexed.into_iter().map(|(path, entry)| (path, entry, false)));
    corpus.retain(|(path, entry, _)| ranking.admits(path, entry.size));

    let read = |path: &str, entry| files.content().read(entry).map_err(|error| error.in_file(path));
    for batch in corpus.chunks(BATCH) {
        let counted: Vec<_> = (batch.par_iter())
            .map(|(path, entry, _)| Counts::of(entry.hash, || read(path.as_str(), entry)))
            .collect();
        for (text, counts) in batch.iter().zip(counted) {
            match unless_damaged(counts)? {
                Some(counts) => ranking.add(text.0.clone(), text, counts.as_deref()),
                None => ranking.add_damaged(&text.0),
            }
        }
    }
    let best = ranking.take_best();
    let described: Vec<_> = (best.par_iter())
        .map(|(hit, (path, entry, is_file))| {
            let hit = ranking.describe(hit.clone(), entry.info(path), &read(path.as_str(), entry)?);
            Ok(SearchHit { modified: hit.modified.filter(|_| *is_file), ..hit })
        })
        .collect();
    let mut hits = Vec::new();
    for ((_, (path, ..)), hit) in best.iter().zip(described) {
        // Cached counts can outlive the content that they were taken from.
        match unless_damaged(hit)? {
            Some(hit) => hits.push(hit),
            None => ranking.add_damaged(path),
        }
    }
    Ok(ranking.finish(hits))
}
