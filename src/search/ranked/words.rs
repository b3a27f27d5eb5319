//! Cuts text into the terms that ranked search compares, and counts them.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;
use xxhash_rust::xxh3::xxh3_64;

/// A term and its count share 64 bits, of which the count has these.
const COUNT_BITS: u32 = 20;
const MAX_COUNT: u64 = (1 << COUNT_BITS) - 1;

/// The hash of a word, case-folded and in NFC.
pub(super) type Term = u64;

/// Visits each word with its byte offset.
///
/// Words are Unicode's, cut again at inner punctuation so that `files` finds `self.files`.
pub(super) fn each_term(text: &str, mut visit: impl FnMut(usize, Term)) {
    let mut folded = Vec::new();
    let mut add = |word: &[u8]| {
        folded.clear();
        if word.is_ascii() {
            folded.extend_from_slice(word);
            folded.make_ascii_lowercase();
        } else {
            let word = String::from_utf8_lossy(word);
            folded.extend(String::from_iter(word.nfd().default_case_fold().nfc()).into_bytes());
        }
        visit(word.as_ptr().addr() - text.as_ptr().addr(), term(&folded));
    };
    for line in text.lines() {
        if line.is_ascii() {
            // In ASCII every boundary of Unicode's is at a character that is in no word.
            let words = line.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
            words.filter(|word| !word.is_empty()).for_each(&mut add);
        } else {
            let words = line.unicode_words().flat_map(|run| run.split(|c| !is_in_word(c)));
            let words = words.filter(|word| word.chars().any(char::is_alphanumeric));
            words.map(str::as_bytes).for_each(&mut add);
        }
    }
}

/// Raised and lowered digits, such as a footnote's mark, are no part of the word before them.
fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || (!c.is_ascii()
            && !matches!(c, '¹' | '²' | '³' | '⁰' | '⁴'..='⁹' | '₀'..='₉')
            && (c.is_alphanumeric() || is_combining_mark(c)))
}

fn term(folded: &[u8]) -> Term {
    xxh3_64(folded) >> COUNT_BITS
}

/// How often each term occurs in one text, as numbers of 8 bytes: how many words it has, and then
/// each term with its count, sorted.
pub(super) struct Counts<'a>(&'a [[u8; 8]]);

impl<'a> Counts<'a> {
    pub fn encode(text: &str) -> Vec<u8> {
        let mut terms = Vec::new();
        each_term(text, |_, term| terms.push(term));
        terms.sort_unstable();
        let runs = terms.chunk_by(|a, b| a == b);
        let counted = runs.map(|run| run[0] << COUNT_BITS | MAX_COUNT.min(run.len() as u64));
        [terms.len() as u64].into_iter().chain(counted).flat_map(u64::to_le_bytes).collect()
    }

    pub fn new(encoded: &'a [u8]) -> Self {
        Self(encoded.as_chunks().0)
    }

    pub fn words(&self) -> u64 {
        self.0.first().map_or(0, |words| u64::from_le_bytes(*words))
    }

    pub fn get(&self, term: Term) -> Option<u32> {
        let terms = self.0.get(1..)?;
        let at =
            terms.binary_search_by_key(&term, |n| u64::from_le_bytes(*n) >> COUNT_BITS).ok()?;
        Some((u64::from_le_bytes(terms[at]) & MAX_COUNT) as u32)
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
            ("fees¹ 10⁶", "fees 10"),
            ("STRASSE Straße", "strasse strasse"),
            ("CAFE\u{301} café", "café café"),
            ("ΟΔΟΣ οδος", "οδοσ οδοσ"),
            ("東京タワーに行く", "東 京 タワー に 行 く"),
            ("हिन्दी भाषा — 🙂", "हिन्दी भाषा"),
        ] {
            let mut terms = Vec::new();
            each_term(text, |_, term| terms.push(term));
            let expected: Vec<_> = expected.split(' ').map(str::as_bytes).map(term).collect();
            assert_eq!(terms, expected, "{text}");
        }
    }
}
