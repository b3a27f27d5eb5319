//! The piece of a text that a hit shows.

/// Up to `length` characters of `text`, with each run of whitespace as one space. As many as `lead`
/// of them come from before the offset `at`, and all that is there if the whole text fits.
pub(super) fn snippet(text: &str, at: usize, lead: usize, length: usize) -> String {
    let whole: String = compact(text.trim().chars()).take(length.saturating_add(1)).collect();
    if whole.chars().nth(length).is_none() {
        return whole;
    }
    let before: Vec<_> = compact(text[..at].trim_start().chars().rev()).take(lead).collect();
    let part: String =
        before.into_iter().rev().chain(compact(text[at..].chars())).take(length).collect();
    part.trim().to_owned()
}

fn compact(characters: impl Iterator<Item = char>) -> impl Iterator<Item = char> {
    let mut last = 'x';
    let spaced = characters.map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(move |c| std::mem::replace(&mut last, *c) != ' ' || *c != ' ')
}
