//! Cuts text into the terms that ranked search compares, and remembers each content's counts.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use caseless::Caseless;
use quick_cache::sync::Cache;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;
use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Hash, Result};
use crate::text;

const CACHE_BYTES: u64 = 128 << 20;

/// Counts follow from content alone, so every store can share them. They hold no text.
static CACHE: LazyLock<Cache<Hash, Option<Arc<Counts>>, ByWeight>> =
    LazyLock::new(|| Cache::with_weighter(4096, CACHE_BYTES, ByWeight));

/// The hash of a word, case-folded and in NFC.
pub(super) type Term = u64;

/// Visits each word with its byte offset.
///
/// Words are Unicode's, cut again at inner punctuation so that `files` finds `self.files`.
pub(super) fn each_term(text: &str, mut visit: impl FnMut(usize, Term)) {
    let mut folded = String::new();
    let mut cut = |run: &str| {
        let words = run.split(|c: char| !c.is_alphanumeric() && !is_combining_mark(c));
        for word in words.filter(|word| word.chars().any(char::is_alphanumeric)) {
            folded.clear();
            if word.is_ascii() {
                folded.push_str(word);
                folded.make_ascii_lowercase();
            } else {
                folded.extend(word.nfd().default_case_fold().nfc());
            }
            visit(word.as_ptr().addr() - text.as_ptr().addr(), xxh3_64(folded.as_bytes()));
        }
    };
    for line in text.lines() {
        // In ASCII every boundary of Unicode's is at a character that `cut` drops.
        if line.is_ascii() { cut(line) } else { line.unicode_words().for_each(&mut cut) }
    }
}

/// How often each term occurs in one text.
pub(crate) struct Counts {
    pub(super) words: u64,
    /// Sorted by term.
    terms: Box<[(Term, u32)]>,
}

impl Counts {
    /// The counts of the content with this hash; `None` if it is binary.
    pub fn of<B: AsRef<[u8]>>(
        hash: Hash,
        read: impl FnOnce() -> Result<B>,
    ) -> Result<Option<Arc<Self>>> {
        if let Some(known) = CACHE.get(&hash) {
            return Ok(known);
        }
        let counts = text::decode(read()?.as_ref()).map(|text| Arc::new(Self::count(&text)));
        CACHE.insert(hash, counts.clone());
        Ok(counts)
    }

    fn count(text: &str) -> Self {
        let (mut words, mut counts) = (0, HashMap::new());
        each_term(text, |_, term| {
            words += 1;
            *counts.entry(term).or_default() += 1;
        });
        let mut terms: Box<[_]> = counts.into_iter().collect();
        terms.sort_unstable();
        Self { words, terms }
    }

    pub(super) fn get(&self, term: Term) -> Option<u32> {
        let at = self.terms.binary_search_by_key(&term, |(term, _)| *term).ok()?;
        self.terms.get(at).map(|(_, count)| *count)
    }
}

#[derive(Clone)]
struct ByWeight;

impl quick_cache::Weighter<Hash, Option<Arc<Counts>>> for ByWeight {
    fn weight(&self, _: &Hash, counts: &Option<Arc<Counts>>) -> u64 {
        const OVERHEAD: usize = 160;
        (OVERHEAD + counts.as_ref().map_or(0, |counts| size_of_val(&*counts.terms))) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_cut_and_folded() {
        for (text, expected) in [
            ("self.max_Size(42)", "self max size 42"),
            ("self.max_Size(42) é", "self max size 42 é"),
            ("STRASSE Straße", "strasse strasse"),
            ("CAFE\u{301} café", "café café"),
            ("ΟΔΟΣ οδος", "οδοσ οδοσ"),
            ("東京タワーに行く", "東 京 タワー に 行 く"),
            ("हिन्दी भाषा — 🙂", "हिन्दी भाषा"),
        ] {
            let mut terms = Vec::new();
            each_term(text, |_, term| terms.push(term));
            let expected: Vec<_> = expected.split(' ').map(|w| xxh3_64(w.as_bytes())).collect();
            assert_eq!(terms, expected, "{text}");
        }
    }
}
