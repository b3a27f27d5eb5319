//! How alike two contents are: the share of the larger one that lies in lines which both have.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use crate::content::{Content, Stored, unless_damaged};
use crate::model::Result;

/// A longer line is cut into pieces of this size, which also serves binary files.
const MAX_PIECE_BYTES: usize = 64;
/// A larger file is only ever paired with an equal one.
const MAX_COMPARED_BYTES: u64 = 32 << 20;

/// For the hash of each piece of a content, how many of its bytes lie in such pieces.
pub(super) struct Fingerprint(HashMap<u64, u64>);

impl Fingerprint {
    /// Damaged content is like nothing else.
    pub fn read(content: &Content, stored: Stored) -> Result<Self> {
        let bytes = unless_damaged(content.read_stored(stored))?;
        Ok(Self::of(&bytes.unwrap_or_default()))
    }

    fn of(bytes: &[u8]) -> Self {
        let mut pieces = HashMap::new();
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        for piece in lines.flat_map(|line| line.chunks(MAX_PIECE_BYTES)) {
            // A change of line endings does not make it another file.
            let text = piece.strip_suffix(b"\n").unwrap_or(piece);
            let text = text.strip_suffix(b"\r").unwrap_or(text);
            *pieces.entry(xxh3_64(text)).or_default() += piece.len() as u64;
        }
        Self(pieces)
    }

    pub fn shared_bytes(&self, other: &Self) -> u64 {
        self.0.iter().filter_map(|(piece, bytes)| Some(*bytes.min(other.0.get(piece)?))).sum()
    }
}

/// Many fingerprints by their pieces, so that another is compared with all of them in one pass.
pub(super) struct FingerprintIndex {
    holders: HashMap<u64, Vec<(usize, u64)>>,
    count: usize,
}

impl FingerprintIndex {
    pub fn new(fingerprints: Vec<Fingerprint>) -> Self {
        let mut index = Self { holders: HashMap::new(), count: fingerprints.len() };
        for (number, fingerprint) in fingerprints.into_iter().enumerate() {
            for (piece, bytes) in fingerprint.0 {
                index.holders.entry(piece).or_default().push((number, bytes));
            }
        }
        index
    }

    /// [`Fingerprint::shared_bytes`] with each of the fingerprints, in their order.
    pub fn shared_bytes(&self, other: &Fingerprint) -> Vec<u64> {
        let mut shared = vec![0; self.count];
        for (piece, bytes) in &other.0 {
            for (number, held) in self.holders.get(piece).into_iter().flatten() {
                shared[*number] += bytes.min(held);
            }
        }
        shared
    }
}

/// The likeness, in percent, of two contents that have `shared_bytes` in common.
pub(super) fn percent(shared_bytes: u64, a: Stored, b: Stored) -> u64 {
    shared_bytes * 100 / a.size.max(b.size).max(1)
}

/// Whether their sizes allow a likeness of `least` percent, and are small enough to compare.
pub(super) fn is_worth_comparing(a: Stored, b: Stored, least: u64) -> bool {
    a.size.max(b.size) <= MAX_COMPARED_BYTES && percent(a.size.min(b.size), a, b) >= least
}
