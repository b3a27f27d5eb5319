//! The grams that a text must hold for a regex to match in it.

use std::ops::Deref;

use regex_syntax::hir::{Class, Hir, HirKind, Repetition};

use super::filter::{Filter, GRAM, Gram, fold};

/// A character class with more members than this adds no condition to the query.
const WIDEST_CLASS: usize = 10;
const MAX_TAILS: usize = 16;
/// Bounds both the work of deriving a query and its size. The rest of a pattern is ignored.
const FUEL: usize = 4096;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Query {
    Has(Gram),
    All(Vec<Query>),
    Any(Vec<Query>),
}

impl Query {
    pub fn of(hir: &Hir) -> Self {
        let mut reader = Reader { needs: Vec::new(), tails: vec![Vec::new()], fuel: FUEL };
        reader.read(hir);
        Self::All(reader.needs)
    }

    /// False only if no line of the content can match.
    pub fn admits(&self, filter: &Filter<impl Deref<Target = [u8]>>) -> bool {
        !filter.is_binary() && self.holds(&|gram| filter.may_hold(gram))
    }

    /// [`Self::admits`] for a filter from [`Filter::of_raw_bytes`].
    pub fn admits_raw_bytes(&self, filter: &Filter<&[u8]>) -> bool {
        filter.0.is_empty() || self.holds(&|gram| !gram.is_ascii() || filter.may_hold(gram))
    }

    fn holds(&self, has: &impl Fn(Gram) -> bool) -> bool {
        match self {
            Self::Has(gram) => has(*gram),
            Self::All(parts) => parts.iter().all(|part| part.holds(has)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(has)),
        }
    }
}

/// Reads a pattern from left to right. The parser's nesting limit bounds the recursion.
struct Reader {
    /// Any match of what has been read satisfies all of these,
    needs: Vec<Query>,
    /// and ends with one of these, which are folded and shorter than a gram.
    tails: Vec<Vec<u8>>,
    fuel: usize,
}

impl Reader {
    fn read(&mut self, hir: &Hir) {
        if !self.spend(1) {
            return self.lose_track();
        }
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => {
                for part in literal.0.chunks(64) {
                    self.one_of(vec![part.to_vec()]);
                }
            }
            HirKind::Class(class) => match members(class) {
                Some(members) => self.one_of(members),
                None => self.lose_track(),
            },
            HirKind::Capture(group) => self.read(&group.sub),
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.read(part)),
            HirKind::Alternation(branches) => self.either(branches),
            HirKind::Repetition(repetition) => self.repeat(repetition),
        }
    }

    fn repeat(&mut self, Repetition { min, max, sub, .. }: &Repetition) {
        if (*min, *max) == (0, Some(1)) {
            return self.either([&Hir::empty(), &**sub]);
        }
        let copies = (*min).min(GRAM as u32);
        (0..copies).for_each(|_| self.read(sub));
        if *max != Some(copies) {
            self.lose_track();
            if copies > 0 {
                // The last copy, for how it ends.
                self.read(sub);
            }
        }
    }

    fn either<'a>(&mut self, branches: impl IntoIterator<Item = &'a Hir>) {
        let (needs, start) = (std::mem::take(&mut self.needs), self.tails.clone());
        let (mut ways, mut tails) = (Vec::new(), Vec::new());
        for branch in branches {
            self.tails.clone_from(&start);
            self.read(branch);
            ways.push(std::mem::take(&mut self.needs));
            tails.append(&mut self.tails);
        }
        self.needs = needs;
        self.join(ways, tails);
    }

    fn one_of(&mut self, mut texts: Vec<Vec<u8>>) {
        texts.iter_mut().flatten().for_each(|byte| *byte = fold(*byte));
        texts.sort_unstable();
        texts.dedup();
        if !self.spend(self.tails.len() * texts.iter().map(Vec::len).sum::<usize>()) {
            return self.lose_track();
        }
        let (mut ways, mut tails) = (Vec::new(), Vec::new());
        for tail in &self.tails {
            for text in &texts {
                let mut joined = [tail.as_slice(), text].concat();
                ways.push(Gram::each(&joined).map(Query::Has).collect());
                tails.push(joined.split_off(joined.len().saturating_sub(GRAM - 1)));
            }
        }
        self.join(ways, tails);
    }

    /// Goes on from where a match has taken one of `ways`, and so ends with one of `tails`.
    fn join(&mut self, mut ways: Vec<Vec<Query>>, mut tails: Vec<Vec<u8>>) {
        if let [only] = ways.as_mut_slice() {
            self.needs.append(only);
        } else if !ways.iter().any(Vec::is_empty) {
            self.needs.push(Query::Any(ways.into_iter().map(Query::All).collect()));
        }
        tails.sort_unstable();
        tails.dedup();
        self.tails = tails;
        if self.tails.len() > MAX_TAILS {
            self.lose_track();
        }
    }

    fn lose_track(&mut self) {
        self.tails = vec![Vec::new()];
    }

    fn spend(&mut self, cost: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(cost);
        self.fuel > 0
    }
}

/// The bytes of each member of a narrow class.
fn members(class: &Class) -> Option<Vec<Vec<u8>>> {
    let members: Vec<Vec<u8>> = match class {
        Class::Unicode(class) => (class.iter().flat_map(|range| range.start()..=range.end()))
            .map(|member| member.to_string().into_bytes())
            .take(WIDEST_CLASS + 1)
            .collect(),
        Class::Bytes(class) => (class.iter().flat_map(|range| range.start()..=range.end()))
            .map(|member| vec![member])
            .take(WIDEST_CLASS + 1)
            .collect(),
    };
    (members.len() <= WIDEST_CLASS).then_some(members)
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use fastrand::Rng;

    use super::super::filter::FilterBuilder;
    use super::super::{Grep, GrepOptions};
    use super::*;

    /// With the Kelvin sign, the long s, and letters whose cases differ in length.
    const LETTERS: [&str; 16] =
        ["a", "A", "b", "k", "K", "\u{212a}", "s", "ſ", "é", "É", "я", "Я", "ß", "ẞ", " ", "語"];

    fn letter(rng: &mut Rng) -> &'static str {
        LETTERS[rng.usize(..LETTERS.len())]
    }

    /// A regex, and a text that it matches unless an assertion fails.
    fn sample(rng: &mut Rng, depth: u32) -> (String, String) {
        let inner = |rng: &mut Rng| sample(rng, depth - 1);
        match rng.u8(..if depth == 0 { 6 } else { 12 }) {
            0..=2 => {
                let word: String = (0..rng.usize(1..6)).map(|_| letter(rng)).collect();
                (word.clone(), word)
            }
            3 => {
                let (one, other) = (letter(rng), letter(rng));
                (format!("[{one}{other}]"), one.into())
            }
            4 => {
                let cases = [("(?i:k)", "\u{212a}"), ("(?i:S)", "ſ"), ("(?i:я)", "Я"), (".", "語")];
                let others = [(r"(?-u:\xc3[\xa9\x89])", "É"), (r"\B", ""), (r"\w", "b"), ("", "")];
                let (regex, text) = if rng.bool() { cases } else { others }[rng.usize(..4)];
                (regex.into(), text.into())
            }
            5 => ("(?i:ßaSk)".into(), "ẞAſ\u{212a}".into()),
            6 | 7 => {
                let ((one, text), (other, _)) = (inner(rng), inner(rng));
                let (left, right) = if rng.bool() { (one, other) } else { (other, one) };
                (format!("({left}|{right})"), text)
            }
            8 | 9 => {
                let counts =
                    [("?", 0, 1), ("*", 0, 3), ("+", 1, 3), ("{2}", 2, 2), ("{5,6}", 5, 6)];
                let ((regex, text), (count, min, max)) = (inner(rng), counts[rng.usize(..5)]);
                (format!("(?:{regex}){count}"), text.repeat(rng.usize(min..=max)))
            }
            _ => (0..3).map(|_| inner(rng)).collect(),
        }
    }

    fn encode(rng: &mut Rng, text: &str) -> Vec<u8> {
        let marked = format!("\u{feff}{text}");
        match rng.u8(..10) {
            0 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            1 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            2 => encoding_rs::WINDOWS_1252.encode(text).0.into(),
            3 => encoding_rs::SHIFT_JIS.encode(text).0.into(),
            4 => [&b"\xe2\x82"[..], text.as_bytes(), b"\xff"].concat(),
            5 => marked.into(),
            _ => text.into(),
        }
    }

    /// Whether `grep` matches, and the filter that it leaves.
    fn search(grep: &Grep, content: &[u8], piece: Option<usize>) -> (bool, Filter) {
        // A roomy filter has few stray bits to cover for a gram that is wrongly required.
        let mut builder = FilterBuilder::new(4096);
        let matches = match piece {
            None => grep.search_whole("/f", content, Some(&mut builder)),
            Some(size) => {
                let open = || Ok(content.chunks(size).map(|part| Ok(Bytes::copy_from_slice(part))));
                grep.search_pieces("/f", open, Some(&mut builder)).unwrap()
            }
        };
        (!matches.is_empty(), builder.finish().unwrap())
    }

    #[test]
    fn a_filter_never_hides_a_match() {
        let (mut matched, mut excluded) = (0, 0);
        for seed in 0..400 {
            let rng = &mut Rng::with_seed(seed);
            let (regex, text): (String, String) = (0..3).map(|_| sample(rng, 2)).collect();
            let options = GrepOptions::new().ignore_case(rng.u8(..3) == 0);
            let grep = Grep::new(&regex, &options).unwrap();
            for text in [text.clone(), text.to_uppercase(), text, sample(rng, 2).1] {
                let ending = ["", "\n", "\r\n"][rng.usize(..3)];
                let text = format!("{}{ending}{text}{ending}", letter(rng));
                let content = encode(rng, &text);
                let (found, filter) = search(&grep, &content, rng.bool().then(|| rng.usize(1..9)));
                let admitted = grep.query().admits(&filter);
                assert!(admitted || !found, "seed {seed}: {regex:?} in {text:?}");
                matched += usize::from(found);
                excluded += usize::from(!admitted);
            }
        }
        assert!(matched > 500 && excluded > 400, "{matched} matched, {excluded} excluded");
    }

    #[test]
    fn a_filter_excludes_what_lacks_a_required_part() {
        let content = b"def parse_header(line):\n    return line.split()\n";
        for (regex, admitted) in [
            ("parse_header", true),
            ("parse_footer", false),
            ("(?i)PARSE_HEADER", true),
            ("(?i)kiosks", false),
            ("missing|return", true),
            ("missing|absent", false),
            (r"def \w+_footer", false),
            ("(missing)?line", true),
            ("(missing)+", false),
            ("[xy][xy]zzle", false),
            (r"\d+", true),
        ] {
            let grep = Grep::new(regex, &GrepOptions::new()).unwrap();
            assert_eq!(grep.query().admits(&search(&grep, content, None).1), admitted, "{regex}");
            for piece in [None, Some(2)] {
                assert!(!grep.query().admits(&search(&grep, b"return\0", piece).1), "{regex}");
            }
        }
    }

    #[test]
    fn the_filter_of_compressed_bytes_is_small_and_excludes_what_they_lack() {
        let mut content = vec![0; 100_000];
        Rng::with_seed(1).fill(&mut content);
        content.extend("Needle in 干し草".as_bytes());
        let filter = Filter::of_raw_bytes(&content);
        assert!(filter.0.len() < content.len() / 30);
        for (regex, admitted) in
            [("(?i)needle", true), ("in 干し草", true), ("Haystack", false), ("干し stack", false)]
        {
            let grep = Grep::new(regex, &GrepOptions::new()).unwrap();
            assert_eq!(grep.query().admits_raw_bytes(&Filter(&filter.0[..])), admitted, "{regex}");
        }
    }

    #[test]
    fn a_pattern_too_large_to_follow_still_finds_its_match() {
        let words: Vec<_> = (0..1500).map(|n| format!("{:x}z", n * 7919)).collect();
        let nested = format!("{}abcd{}", "(?:".repeat(40), "e?)+".repeat(40));
        for (regex, text) in [(words.join("|"), &*words[1499]), (nested, "abcd")] {
            let grep = Grep::new(&regex, &GrepOptions::new()).unwrap();
            let (found, filter) = search(&grep, text.as_bytes(), None);
            assert!(found && grep.query().admits(&filter), "{text}");
        }
    }
}
