//! A regex that runs over many lines at once yet never matches across two.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::hir::{
    Capture, Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind,
    Look,
};

use super::query::Query;
use crate::model::{Error, Result, limits, quoted};

pub(super) struct LinePattern {
    exact: Regex,
    /// `exact` without its Unicode word boundaries, if it has any. They would force a slow engine
    /// on the whole of any text that is not ASCII; this way they run on likely lines only.
    loose: Option<Regex>,
    pub query: Query,
}

impl LinePattern {
    pub fn new(pattern: &str, literal: bool, ignore_case: bool) -> Result<Self> {
        limits::PATTERN.check(pattern.len())?;
        let source = if literal { regex_syntax::escape(pattern) } else { pattern.to_owned() };
        let mut parser = regex_syntax::ParserBuilder::new();
        parser.utf8(false).multi_line(true).case_insensitive(ignore_case);
        let hir = parser.build().parse(&source).map_err(|error| match &error {
            regex_syntax::Error::Parse(error) => malformed(pattern, error.kind()),
            regex_syntax::Error::Translate(error) => malformed(pattern, error.kind()),
            _ => malformed(pattern, "it cannot be parsed"),
        })?;
        let compile = |word_boundaries| {
            let source = within_line(hir.clone(), word_boundaries)?.to_string();
            let size_limit = usize::try_from(limits::COMPILED_REGEX.most).unwrap_or(usize::MAX);
            // The nesting was limited above, and printing adds groups.
            let built =
                RegexBuilder::new(&source).size_limit(size_limit).nest_limit(u32::MAX).build();
            built.map_err(|error| match error {
                regex::Error::CompiledTooBig(_) => limits::COMPILED_REGEX.exceeded(),
                _ => malformed(pattern, "it cannot be compiled"),
            })
        };
        let has_boundaries = hir.properties().look_set().contains_word_unicode();
        Ok(Self {
            exact: compile(true)?,
            loose: has_boundaries.then(|| compile(false)).transpose()?,
            query: Query::of(&hir),
        })
    }

    /// The first matching line that starts at or after `from`, with its ending.
    pub fn next_line(&self, text: &str, mut from: usize) -> Option<Range<usize>> {
        let bytes = text.as_bytes();
        while from < bytes.len() {
            let inside =
                self.loose.as_ref().unwrap_or(&self.exact).shortest_match_at(bytes, from)?;
            let start = memchr::memrchr(b'\n', &bytes[..inside]).map_or(0, |newline| newline + 1);
            let end = memchr::memchr(b'\n', &bytes[inside..]).map_or(bytes.len(), |n| inside + n);
            from = bytes.len().min(end + 1);
            if start < from && (self.loose.is_none() || self.exact.is_match(&bytes[start..end])) {
                return Some(start..from);
            }
        }
        None
    }

    pub fn matches_bytes(&self, bytes: &[u8]) -> bool {
        self.loose.as_ref().is_none_or(|loose| loose.is_match(bytes)) && self.exact.is_match(bytes)
    }

    /// The occurrences in one line that start on a character.
    pub fn occurrences(&self, line: &str) -> impl Iterator<Item = Range<usize>> {
        let line = line.strip_suffix('\n').unwrap_or(line);
        let found = self.exact.find_iter(line.as_bytes()).map(|found| found.range());
        found.filter(|found| line.is_char_boundary(found.start))
    }
}

fn malformed(pattern: &str, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("{} is not a valid regex: {cause}", quoted(pattern)))
        .with_hint("to search for this exact text, use literal mode")
        .with_detail(crate::model::ErrorDetail::InvalidRegex { cause: cause.to_string() })
}

/// `hir` with no way to match a newline. The parser's nesting limit bounds the recursion.
fn within_line(hir: Hir, word_boundaries: bool) -> Result<Hir> {
    let inner = |hir| within_line(hir, word_boundaries);
    let each = |parts: Vec<Hir>| parts.into_iter().map(inner).collect::<Result<Vec<_>>>();
    let is_boundary = hir.properties().look_set().contains_word_unicode();
    Ok(match hir.into_kind() {
        HirKind::Empty => Hir::empty(),
        HirKind::Literal(literal) if literal.0.contains(&b'\n') => {
            return Err(Error::invalid(
                "the pattern holds a newline, but each line is matched alone; search for one line",
            ));
        }
        HirKind::Literal(literal) => Hir::literal(literal.0),
        HirKind::Class(Class::Unicode(mut class)) => {
            class.difference(&ClassUnicode::new([ClassUnicodeRange::new('\n', '\n')]));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Class(Class::Bytes(mut class)) => {
            class.difference(&ClassBytes::new([ClassBytesRange::new(b'\n', b'\n')]));
            Hir::class(Class::Bytes(class))
        }
        HirKind::Look(Look::Start) => Hir::look(Look::StartLF),
        HirKind::Look(Look::End) => Hir::look(Look::EndLF),
        HirKind::Look(_) if is_boundary && !word_boundaries => Hir::empty(),
        HirKind::Look(look) => Hir::look(look),
        HirKind::Repetition(repeated) => {
            let mut sub = inner((*repeated.sub).clone())?;
            // Without a group between them, `(?:a+)?` would be printed as `a+?`.
            if matches!(sub.kind(), HirKind::Repetition(_)) {
                sub = Hir::capture(Capture { index: 1, name: None, sub: Box::new(sub) });
            }
            Hir::repetition(repeated.with(sub))
        }
        HirKind::Capture(group) => inner(*group.sub)?,
        HirKind::Concat(parts) => Hir::concat(each(parts)?),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rewritten_pattern_finds_what_the_original_finds_in_a_line() {
        let atoms =
            ["a", "é", ".", "[^a]", r"\s", r"\b", "^", "$", "(?i:K)", r"(?-u:\xC3)", "-", ""];
        let repeats = ["", "", "?", "*", "+", "+?", "{2}", "{0,2}"];
        for seed in 0..400 {
            let (mut rng, mut source) = (fastrand::Rng::with_seed(seed), String::new());
            for _ in 0..rng.usize(1..5) {
                let (atom, repeat) = (rng.choice(atoms).unwrap(), rng.choice(repeats).unwrap());
                source = match rng.u8(..3) {
                    0 => format!("(?:{source}){repeat}"),
                    1 => format!("{source}|{atom}"),
                    _ => format!("{source}(?:{atom}){repeat}"),
                };
            }
            let line: String =
                (0..8).filter_map(|_| rng.choice(['a', 'a', 'k', ' ', '-'])).collect();
            let original = Regex::new(&source).unwrap();
            let expected: Vec<_> = original.find_iter(line.as_bytes()).map(|m| m.range()).collect();
            let pattern = LinePattern::new(&source, false, false).unwrap();
            assert_eq!(
                Vec::from_iter(pattern.occurrences(&line)),
                expected,
                "{source} in {line:?}"
            );
        }
    }
}
