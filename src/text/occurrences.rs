//! Every place where a text occurs, overlapping ones included, in linear time.

use memchr::memmem::Finder;

/// The start of each occurrence of `needle`, which is not empty.
pub(super) fn overlapping<'a>(text: &'a [u8], needle: &'a [u8]) -> impl Iterator<Item = usize> {
    let finder = Finder::new(needle);
    let mut period = None;
    std::iter::successors(finder.find(text), move |&previous| {
        // Within a repetitive run, searching afresh would compare the whole needle at each step.
        if let Some(period) = period
            && text[previous + needle.len()..].starts_with(&needle[needle.len() - period..])
        {
            return Some(previous + period);
        }
        let distance = 1 + finder.find(&text[previous + 1..])?;
        if distance <= needle.len() / 2 {
            period = Some(distance);
        }
        Some(previous + distance)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_trying_every_position() {
        for seed in 0..5000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut word = |len| (0..len).map(|_| u8::from(rng.u8(..4) == 0)).collect::<Vec<_>>();
            let (text, needle) = (word(60), word(1 + seed % 8));
            let expected: Vec<_> = (0..60).filter(|&at| text[at..].starts_with(&needle)).collect();
            assert_eq!(overlapping(&text, &needle).collect::<Vec<_>>(), expected, "seed {seed}");
        }
    }
}
