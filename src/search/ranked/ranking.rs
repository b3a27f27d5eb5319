//! One ranked search: it takes its texts one by one, scores them, and describes the best.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::options::{SearchHit, SearchMode, SearchOptions, SearchResult};
use super::passages;
use super::snippet::snippet;
use super::vectors::Similarity;
use super::words::{Counts, Term, each_term};
use crate::documents::{self, Extracted, Source};
use crate::model::{Error, ErrorKind, FileInfo, FilePath, Hash, Result, limits};
use crate::search::glob::PathGlob;
use crate::search::index::{Digests, Lookups, Value};
use crate::search::texts::document_text;
use crate::text;

const K1: f64 = 1.5;
const B: f64 = 0.75;

/// The first byte of a content's value in the tables of words. Counts follow the first two.
const TEXT: u8 = 0;
const PART_OF_TEXT: u8 = 1;
const NO_TEXT: u8 = 2;
const DOCUMENT: u8 = 3;

/// One search while it gathers its corpus. `T` is what the caller needs to read a text again.
/// Its methods block.
pub(crate) struct Ranking<T> {
    options: SearchOptions,
    index: Lookups,
    known: Digests<Counted>,
    base: FilePath,
    glob: Option<PathGlob>,
    /// Each distinct term in the query's order, with how many texts hold it.
    terms: Vec<(Term, u64)>,
    places: HashMap<Term, usize>,
    similarity: Option<Similarity>,
    texts: u64,
    words: u64,
    candidates: Vec<Candidate<T>>,
    result: SearchResult,
}

/// What one content means for a search.
#[derive(Default)]
pub(crate) struct Measure {
    hash: Option<Hash>,
    is_document: bool,
    /// Whether it is a document that was read, and some or all of its text is missing.
    is_unreadable: bool,
    /// `None` if it is not searched.
    words: Option<u64>,
    /// For each of the query's terms that it holds: the term's place, and its count.
    counts: Vec<(usize, u32)>,
}

impl Measure {
    /// That of a file which is too large to fetch.
    pub fn passed_over(is_document: bool) -> Self {
        Self { is_document, ..Self::default() }
    }
}

/// What a search needs of a value in the tables of words.
#[derive(Clone)]
struct Counted {
    tag: u8,
    words: u64,
    counts: Vec<(usize, u32)>,
}

impl Counted {
    fn of(value: &[u8], terms: &[(Term, u64)]) -> Self {
        let (&tag, counts) = value.split_first().unwrap_or((&NO_TEXT, &[]));
        let (counts, terms) = (Counts::new(counts), terms.iter().enumerate());
        let found = terms.filter_map(|(place, (term, _))| Some((place, counts.get(*term)?)));
        Self { tag, words: counts.words(), counts: found.collect() }
    }
}

struct Candidate<T> {
    path: FilePath,
    source: T,
    measure: Measure,
    passages: Option<Value>,
}

/// A hit with only its path and scores, and what [`Ranking::describe`] needs to add the rest.
pub(crate) struct Best<T> {
    pub source: T,
    measure: Measure,
    passage: Option<Range<usize>>,
}

impl<T> Ranking<T> {
    /// `base` is the options' path, resolved.
    pub fn new(
        query: &str,
        base: FilePath,
        options: SearchOptions,
        index: Lookups,
    ) -> Result<Self> {
        limits::PATTERN.check(query.len())?;
        let glob = options.glob.as_deref().map(|glob| PathGlob::new(glob, true)).transpose()?;
        let (mut terms, mut places) = (Vec::new(), HashMap::new());
        each_term(query, |_, term| {
            places.entry(term).or_insert_with(|| {
                terms.push((term, 0));
                terms.len() - 1
            });
        });
        let (lexical, vector) = options.weights;
        if !(lexical >= 0.0 && vector >= 0.0 && (lexical + vector).is_normal()) {
            return Err(Error::invalid("weights cannot be negative, and one must be above 0"));
        }
        let similarity = match (options.mode, options.embedder.clone()) {
            (Some(SearchMode::Bm25), _) | (None, None) => None,
            (_, Some(embedder)) => Some(Similarity::new(embedder, query)?),
            (Some(mode), None) => {
                let mode = if mode == SearchMode::Vector { "vector" } else { "hybrid" };
                let message = format!("{mode} search is not available without an embedding model");
                return Err(Error::new(ErrorKind::Unsupported, message).with_hint(
                    "use the mode 'bm25', or name a model under [embeddings] in the configuration",
                ));
            }
        };
        let (texts, words, candidates, result) = Default::default();
        Ok(Self {
            options,
            index,
            known: Digests::new(),
            base,
            glob,
            terms,
            places,
            similarity,
            texts,
            words,
            candidates,
            result,
        })
    }

    fn selects(&self, path: &FilePath) -> bool {
        *path == self.base
            || path.relative_to(&self.base).is_some_and(|relative| {
                let prefix = &self.options.glob_prefix;
                self.glob.as_ref().is_none_or(|glob| glob.matches(&format!("{prefix}{relative}")))
            })
    }

    /// Whether the file at `path` bears on the result. One that is too large counts as skipped.
    pub fn admits(&mut self, path: &FilePath, size: u64) -> bool {
        let covering = self.options.corpus.iter().filter(|(root, _)| path.is_within(root));
        if !covering.max_by_key(|(root, _)| root.as_str().len()).is_some_and(|(_, is_in)| *is_in) {
            return false;
        }
        if size > self.options.max_file_bytes {
            self.result.skipped += u64::from(self.selects(path));
            return false;
        }
        !self.terms.is_empty() || self.selects(path)
    }

    /// Notes a text that could not be read because it is damaged.
    pub fn add_damaged(&mut self, path: &FilePath) {
        if self.selects(path) {
            self.result.damaged.push(path.as_str().to_owned());
        }
    }

    /// Says which contents will be measured, which is quicker if they are many.
    pub fn expect<'a>(&self, contents: impl Iterator<Item = &'a Hash>) {
        let terms = self.terms.as_slice();
        self.known.expect(&self.index.words, contents, |value| Counted::of(value, terms));
    }

    /// Reads `source` only if the index does not know its `hash`.
    pub fn measure(&self, hash: Hash, source: &dyn Source) -> Result<Measure> {
        let terms = self.terms.as_slice();
        let digest = |value: &[u8]| Counted::of(value, terms);
        let mut found = match self.known.get(&self.index.words, &hash, digest) {
            Some(found) => found,
            None => digest(&self.index.words.get_or_add(hash, || count_words(source))?[..]),
        };
        let is_document = found.tag == DOCUMENT;
        if is_document && self.options.documents {
            let kept = self.index.document_words.get_or_add(hash, || {
                let found = document_text(&self.index, hash, source)?;
                let is_partial = found.as_ref().is_some_and(|found| found.is_partial());
                let text = found.as_ref().map(|found| found.text.as_str());
                Ok(counted(if is_partial { PART_OF_TEXT } else { TEXT }, text))
            })?;
            found = digest(&kept[..]);
        }
        let Counted { tag, words, counts } = found;
        Ok(Measure {
            hash: Some(hash),
            is_document,
            is_unreadable: is_document && matches!(tag, PART_OF_TEXT | NO_TEXT),
            words: matches!(tag, TEXT | PART_OF_TEXT).then_some(words),
            counts,
        })
    }

    /// Every text shapes the statistics, so a path or glob does not reorder the hits that it keeps.
    /// `content` is read only for passages that have no vector yet.
    pub fn add(
        &mut self,
        path: FilePath,
        source: T,
        measure: Measure,
        content: &dyn Source,
    ) -> Result<()> {
        self.texts += u64::from(measure.words.is_some());
        self.words += measure.words.unwrap_or(0);
        for (place, _) in &measure.counts {
            self.terms[*place].1 += 1;
        }
        if !self.selects(&path) {
            return Ok(());
        }
        if measure.is_unreadable {
            self.result.unreadable.push(path.as_str().to_owned());
        }
        if measure.words.is_none() {
            self.result.skipped += 1;
            let is_unasked = measure.is_document && !self.options.documents;
            self.result.documents_skipped += u64::from(is_unasked);
            return Ok(());
        }
        let passages = self.compare(&measure, content)?;
        self.result.searched += 1;
        if !measure.counts.is_empty() || passages.is_some() {
            self.candidates.push(Candidate { path, source, measure, passages });
        }
        Ok(())
    }

    /// Compares a text's passages with the query, if the search is by meaning, and lists them.
    fn compare(&mut self, measure: &Measure, content: &dyn Source) -> Result<Option<Value>> {
        let (Some(similarity), Some(hash)) = (&mut self.similarity, measure.hash) else {
            return Ok(None);
        };
        let (index, mut text) = (&self.index, None);
        let list = index.passages.get_or_add(hash, || {
            let text = text.insert(text_of(index, measure, content)?);
            Ok(passages::cut(&text.text, &text.part_starts()))
        })?;
        let missing = similarity.compare(index, &list)?;
        if !missing.is_empty() {
            let text = text.map_or_else(|| text_of(index, measure, content), Ok)?;
            for passage in missing {
                let words = text.text.get(passage.range).unwrap_or_default();
                similarity.embed(index, passage.hash, words)?;
            }
        }
        Ok(Some(list))
    }

    fn bm25(&self, measure: &Measure) -> f64 {
        let texts = self.texts as f64;
        let relative_length = measure.words.unwrap_or(0) as f64 * texts / self.words as f64;
        let parts = measure.counts.iter().map(|&(place, count)| {
            let (holders, count) = (self.terms[place].1 as f64, f64::from(count));
            let idf = ((texts - holders + 0.5) / (holders + 0.5)).ln_1p();
            idf * count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * relative_length))
        });
        parts.fold(0.0, |sum, part| sum + part)
    }

    /// The hits to return.
    pub fn take_best(&mut self) -> Result<Vec<(SearchHit, Best<T>)>> {
        if let Some(similarity) = &mut self.similarity {
            similarity.flush(&self.index)?;
            self.result.embedded = Some(self.result.searched);
        }
        let candidates = std::mem::take(&mut self.candidates);
        let scored = candidates.into_iter().map(|Candidate { path, source, measure, passages }| {
            let nearest = self.similarity.as_ref().zip(passages).map(|(s, list)| s.nearest(&list));
            let vector = nearest.as_ref().map(|found| found.as_ref().map_or(0.0, |f| f.0.into()));
            let (path, bm25) = (path.as_str().to_owned(), self.bm25(&measure));
            let passage = nearest.flatten().map(|(_, passage)| passage.range);
            (
                SearchHit { path, bm25, vector, ..SearchHit::default() },
                Best { source, measure, passage },
            )
        });
        let best;
        (best, self.result.matched) = keep_best(scored.collect(), &self.options);
        Ok(best)
    }

    /// Fills in what `hit` shows of its `content`.
    pub fn describe(
        &self,
        mut hit: SearchHit,
        best: &Best<T>,
        info: FileInfo,
        content: &dyn Source,
    ) -> Result<SearchHit> {
        let found = text_of(&self.index, &best.measure, content)?;
        let (text, length) = (found.text.as_str(), self.options.snippet_chars);
        let (lexical, _) = shares(&hit, &self.options);
        let passage =
            best.passage.clone().and_then(|range| Some((text.get(range.clone())?, range)));
        let in_passage =
            passage.as_ref().filter(|_| lexical > 0.0).and_then(|p| self.find_terms(p.0));
        // A hit that owes most to words shows them, wherever they are.
        let is_by_words = in_passage.is_none() && 2.0 * lexical * hit.bm25_scaled > hit.score;
        let (span, at) = match passage.filter(|_| !is_by_words) {
            Some((words, range)) => {
                let (at, lead) = in_passage.map_or((0, 0), |(_, at)| (at, length / 2));
                hit.snippet = snippet(words, at, lead, length);
                (range.clone(), range.start + at)
            }
            None => {
                let (span, at) = self.find_terms(text).unwrap_or_default();
                hit.snippet = snippet(text, at, length / 2, length);
                (span, at)
            }
        };
        let line = |at: usize| 1 + text::count_newlines(&text.as_bytes()[..at]) as u64;
        (hit.first_line, hit.line, hit.last_line) = (line(span.start), line(at), line(span.end));
        hit.location = found.location(hit.line).map(str::to_owned);
        hit.content = text[..text.floor_char_boundary(self.options.content_bytes)].to_owned();
        hit.content_truncated = hit.content.len() < text.len();
        Ok(SearchHit {
            size: info.size,
            modified: Some(info.modified),
            metadata: info.metadata,
            ..hit
        })
    }

    /// The offsets of the first and last of the query's words, and of its earliest word's first use.
    fn find_terms(&self, text: &str) -> Option<(Range<usize>, usize)> {
        let (mut span, mut centre) = (None, (usize::MAX, 0));
        each_term(text, |at, term| {
            if let Some(&place) = self.places.get(&term) {
                span.get_or_insert(at..at).end = at;
                centre = centre.min((place, at));
            }
        });
        Some((span?, centre.1))
    }

    pub fn finish(self, hits: Vec<SearchHit>) -> SearchResult {
        SearchResult { hits, ..self.result }
    }
}

fn count_words(source: &dyn Source) -> Result<Value> {
    if documents::document_kind(source)?.is_some() {
        return Ok([DOCUMENT].into());
    }
    let is_small = source.size() <= limits::RANKED.most;
    let content = is_small.then(|| source.read(0..source.size())).transpose()?;
    Ok(counted(TEXT, content.as_deref().and_then(text::decode).as_deref()))
}

fn counted(tag: u8, text: Option<&str>) -> Value {
    text.map_or([NO_TEXT].into(), |text| [&[tag], &Counts::encode(text)[..]].concat().into())
}

fn text_of(index: &Lookups, measure: &Measure, content: &dyn Source) -> Result<Arc<Extracted>> {
    if let Some(hash) = measure.hash.filter(|_| measure.is_document) {
        return Ok(document_text(index, hash, content)?.unwrap_or_default());
    }
    let bytes = content.read(0..content.size())?;
    Ok(Arc::new(Extracted::plain(text::decode(&bytes).unwrap_or_default().into_owned())))
}

/// How much of a hit's score comes from words, and how much from meaning.
fn shares(hit: &SearchHit, options: &SearchOptions) -> (f64, f64) {
    match (hit.vector, options.mode, options.weights) {
        (None, ..) => (1.0, 0.0),
        (_, Some(SearchMode::Vector), _) => (0.0, 1.0),
        (_, _, (lexical, vector)) => (lexical / (lexical + vector), vector / (lexical + vector)),
    }
}

/// Scores hits by their `bm25` and `vector`. Gives those that `options` ask for, the best first, and
/// how many there would be without a limit.
pub(crate) fn keep_best<T>(
    mut hits: Vec<(SearchHit, T)>,
    options: &SearchOptions,
) -> (Vec<(SearchHit, T)>, u64) {
    let best = hits.iter().map(|(hit, _)| hit.bm25).fold(f64::MIN_POSITIVE, f64::max);
    hits.retain_mut(|(hit, _)| {
        let (lexical, vector) = shares(hit, options);
        hit.bm25_scaled = hit.bm25 / best;
        hit.score = lexical * hit.bm25_scaled + vector * hit.vector.unwrap_or(0.0).clamp(0.0, 1.0);
        hit.score > 0.0 && hit.score >= options.min_score
    });
    let matched = hits.len() as u64;
    let order = |(a, _): &(SearchHit, T), (b, _): &(SearchHit, T)| {
        b.score.total_cmp(&a.score).then_with(|| a.path.cmp(&b.path))
    };
    if options.limit < hits.len() {
        hits.select_nth_unstable_by(options.limit, order);
        hits.truncate(options.limit);
    }
    hits.sort_by(order);
    (hits, matched)
}
