//! Cuts a text into the passages that are embedded.
//!
//! Cuts fall at empty lines where they can, so an edit leaves the other passages as they were.

use std::ops::Range;

use crate::model::Hash;
use crate::search::index::{PASSAGE_BYTES, Value};

/// A shorter paragraph, such as a heading, joins the next.
const MIN_BYTES: usize = 200;
/// About 250 tokens, which is all that small models read.
const MAX_BYTES: usize = 1000;

#[derive(Clone)]
pub(super) struct Passage {
    pub hash: Hash,
    pub range: Range<usize>,
}

/// The list of a text's passages, as the index keeps it. A passage ends before each of `starts`.
pub(super) fn cut(text: &str, starts: &[usize]) -> Value {
    let (mut list, mut from) = (Vec::new(), 0);
    for to in starts.iter().copied().chain([text.len()]) {
        while from < to {
            let rest = &text[from..to];
            let start = to - rest.trim_start().len();
            from = start + first_length(&text[start..to]);
            let passage = text[start..from].trim_end();
            if passage.contains(char::is_alphanumeric) {
                list.extend(Hash::of(passage.as_bytes()).as_bytes());
                let ends = [start, start + passage.len()];
                list.extend(ends.into_iter().flat_map(|at| (at as u32).to_le_bytes()));
            }
        }
    }
    list.into()
}

fn first_length(text: &str) -> usize {
    let most = &text[..text.floor_char_boundary(MAX_BYTES)];
    let least = most.floor_char_boundary(MIN_BYTES);
    let window = &most[least..];
    let paragraph = ["\n\n", "\n\r\n"].into_iter().filter_map(|gap| window.find(gap)).min();
    let last = |end: &str| window.rfind(end).map(|at| at + end.len());
    let inside = || [".\n", ". ", "。", "\n", " "].into_iter().find_map(last);
    match paragraph {
        None if most.len() == text.len() => text.len(),
        end => end.or_else(inside).map_or(most.len(), |end| least + end),
    }
}

pub(super) fn each(list: &[u8]) -> impl Iterator<Item = Passage> {
    list.chunks_exact(PASSAGE_BYTES).filter_map(|item| {
        let (hash, ends) = item.split_first_chunk()?;
        let &[start, end] = ends.as_chunks().0 else { return None };
        let range = u32::from_le_bytes(start) as usize..u32::from_le_bytes(end) as usize;
        Some(Passage { hash: Hash::from_bytes(*hash), range })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passages_are_bounded_and_hold_every_word() {
        let long = "é".repeat(700);
        let parts = ["word ", "end. ", "\n", "\n\n", "\r\n\r\n", "東京。", &long];
        for seed in 0..100 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let text: String = (0..rng.usize(..200)).map(|_| parts[rng.usize(..7)]).collect();
            let list = cut(&text, &[text.floor_char_boundary(rng.usize(..=text.len()))]);
            assert!(each(&list).all(|passage| passage.range.len() <= MAX_BYTES), "seed {seed}");
            let joined: String = each(&list).map(|passage| &text[passage.range]).collect();
            let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
            assert_eq!(letters(&joined), letters(&text), "seed {seed}");
        }
    }
}
