//! A file's new content, kept as its difference from an earlier version.

use std::sync::Arc;

use bytes::{Buf, Bytes};

use super::{WHOLE_BLOB_MAX, blob};
use crate::model::{Error, Hash, Result};

/// Generations count in base 16. Each version builds on the one whose number has its lowest
/// non-zero digit one less, so a chain is as long as the sum of the digits.
const DIGIT_BITS: u32 = 4;
/// After this many versions a whole copy starts a new line.
const GENERATIONS: u16 = 4096;
pub(super) const LONGEST_CHAIN: usize = 45;

/// Shorter content is not worth a dependency on another blob.
pub(super) const SHORTEST_CONTENT: usize = 512;
/// Versions that share less than this at their ends are taken to be unrelated.
const SHARED_AT_LEAST: usize = 16;
/// A delta must be this many times smaller than its content, or compression does as well.
const SAVING_AT_LEAST: usize = 6;

const HEADER: usize = 32 + 2 + 4 + 4;

pub(super) struct Delta {
    pub base: Hash,
    pub generation: u16,
    /// How many bytes at each end are the base's.
    keep_start: usize,
    keep_end: usize,
    /// What lies between, compressed against what lies between in the base.
    middle: Bytes,
}

/// The blob that a new delta builds on, and the generation that the delta will have.
#[derive(Clone, Copy)]
pub(super) struct Base {
    pub key: Hash,
    pub generation: u16,
}

/// A blob and the blobs that it builds on, oldest first, each with its generation.
#[derive(Clone)]
pub(super) struct DeltaChain(Arc<[(Hash, u16)]>);

impl DeltaChain {
    pub fn start(key: Hash) -> Self {
        Self(Arc::new([(key, 0)]))
    }

    pub fn then(&self, key: Hash, generation: u16) -> Self {
        Self(self.0.iter().copied().chain([(key, generation)]).collect())
    }

    pub fn keys(&self) -> impl Iterator<Item = Hash> {
        self.0.iter().map(|(key, _)| *key)
    }

    pub fn weight(&self) -> usize {
        size_of_val(&*self.0)
    }

    /// The base and the generation for the version that follows this blob.
    pub fn next(&self) -> Option<(Hash, u16)> {
        let generation = self.0.last()?.1.checked_add(1).filter(|next| *next < GENERATIONS)?;
        let step = 1 << (generation.trailing_zeros() / DIGIT_BITS * DIGIT_BITS);
        let (base, _) = self.0.iter().rfind(|(_, older)| *older <= generation - step)?;
        Some((*base, generation))
    }

    pub fn has_room(&self) -> bool {
        self.0.len() <= LONGEST_CHAIN
    }
}

impl Delta {
    /// The blob that turns `old`, stored under `base`, into `new`; `None` if it saves too little.
    pub fn encode(base: Hash, generation: u16, old: &[u8], new: &[u8]) -> Option<Bytes> {
        let start = shared_length(old.chunks(64), new.chunks(64), |a, b| {
            a.iter().zip(b).take_while(|(a, b)| a == b).count()
        });
        let end = shared_length(old[start..].rchunks(64), new[start..].rchunks(64), |a, b| {
            a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
        });
        if start + end < SHARED_AT_LEAST {
            return None;
        }
        let middle = blob::compress(&new[start..new.len() - end], &old[start..old.len() - end])?;
        let (start, end) = (u32::try_from(start).ok()?, u32::try_from(end).ok()?);
        let header = [&generation.to_le_bytes()[..], &start.to_le_bytes(), &end.to_le_bytes()];
        ((HEADER + middle.len()) * SAVING_AT_LEAST <= new.len())
            .then(|| blob::seal(blob::DELTA, &[base.as_bytes(), &header.concat(), &middle]))
    }

    pub fn parse(mut body: Bytes) -> Result<Self> {
        if body.len() < HEADER {
            return Err(Error::damaged("a delta is cut short"));
        }
        let mut base = [0; 32];
        body.copy_to_slice(&mut base);
        Ok(Self {
            base: Hash::from_bytes(base),
            generation: body.get_u16_le(),
            keep_start: body.get_u32_le() as usize,
            keep_end: body.get_u32_le() as usize,
            middle: body,
        })
    }

    pub fn apply(&self, base: &[u8]) -> Result<Bytes> {
        let misfit = || Error::damaged("a delta does not fit its base");
        let (start, rest) = base.split_at_checked(self.keep_start).ok_or_else(misfit)?;
        let (old, end) = rest.split_at(rest.len().checked_sub(self.keep_end).ok_or_else(misfit)?);
        let middle = blob::decompress(&self.middle, Some(old))?;
        if start.len() + middle.len() + end.len() > WHOLE_BLOB_MAX {
            return Err(misfit());
        }
        Ok([start, &middle, end].concat().into())
    }
}

/// Compares a block at a time, which is many times quicker than a byte at a time.
fn shared_length<'a>(
    a: impl Iterator<Item = &'a [u8]>,
    b: impl Iterator<Item = &'a [u8]>,
    shared_in_block: impl Fn(&[u8], &[u8]) -> usize,
) -> usize {
    let mut shared = 0;
    for (a, b) in a.zip(b) {
        if a != b {
            return shared + shared_in_block(a, b);
        }
        shared += a.len();
    }
    shared
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::content::envelope::Envelope;

    #[test]
    fn a_delta_rebuilds_the_new_content() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let old: Vec<u8> = (0..rng.usize(4000..20_000)).map(|_| rng.u8(..)).collect();
            let mut new = old.clone();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(20..=new.len());
                let end = (at + rng.usize(..40)).min(new.len());
                new.splice(at..end, (0..rng.usize(..40)).map(|_| b'x'));
            }
            let stored = Delta::encode(Hash::of(&old), 1, &old, &new).unwrap();
            assert!(stored.len() < 400, "seed {seed}: {} bytes", stored.len());
            let Ok(Envelope::Delta(delta)) = Envelope::parse(stored) else { panic!("seed {seed}") };
            assert_eq!(delta.apply(&old).unwrap(), new, "seed {seed}");
        }
    }

    #[test]
    fn chains_stay_within_the_bound() {
        let key = |n: u16| Hash::of(&n.to_le_bytes());
        let (mut chain, mut longest, mut versions) = (DeltaChain::start(key(0)), 0, 1);
        while let Some((base, generation)) = chain.next() {
            let kept = chain.keys().position(|key| key == base).unwrap() + 1;
            chain = DeltaChain(chain.0[..kept].into()).then(key(generation), generation);
            (longest, versions) = (longest.max(kept), versions + 1);
        }
        assert_eq!((longest, versions), (LONGEST_CHAIN, GENERATIONS));
    }
}
