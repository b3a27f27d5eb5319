//! A blake3 hasher whose state can be stored, so that an append need not read the whole file.
//!
//! blake3 hashes its input as a binary tree, and the hash of a subtree is called its *chaining
//! value*. All of a content except its last block falls into a few complete subtrees, whose
//! chaining values no append can change. Those values and the last block are enough to resume.

use blake3::hazmat::{self, ChainingValue, HasherExt, Mode};

use crate::model::Hash;

/// The smallest subtree that is kept. It is part of the stored format.
const BLOCK: usize = 16 << 10;

#[derive(Default)]
pub(super) struct ResumableHasher {
    /// The chaining values of the complete subtrees, largest first. Their sizes are powers of two,
    /// so there is one for each bit that is set in `covered`.
    subtrees: Vec<ChainingValue>,
    /// How many bytes `subtrees` cover.
    covered: u64,
    /// The bytes after `covered`, at most one block. They stay unhashed until more input arrives,
    /// because they may be the whole content, and blake3 hashes the root differently.
    rest: Vec<u8>,
}

/// How many of a content's `size` bytes lie in subtrees: all but the last block, full or not.
pub(super) fn covered(size: u64) -> u64 {
    size.saturating_sub(1) / BLOCK as u64 * BLOCK as u64
}

impl ResumableHasher {
    /// Restores the state after hashing a content of `size` bytes, from its saved `subtrees` and
    /// its last block, `rest`. Returns `None` unless they reproduce the content's `hash`.
    pub fn resume(hash: Hash, size: u64, subtrees: &[ChainingValue], rest: &[u8]) -> Option<Self> {
        let hasher =
            Self { subtrees: subtrees.to_vec(), covered: covered(size), rest: rest.to_vec() };
        let fits = subtrees.len() == hasher.covered.count_ones() as usize && hasher.size() == size;
        (fits && hasher.hash() == hash).then_some(hasher)
    }

    pub fn size(&self) -> u64 {
        self.covered + self.rest.len() as u64
    }

    pub fn subtrees(&self) -> &[ChainingValue] {
        &self.subtrees
    }

    pub fn update(&mut self, bytes: &[u8]) {
        let (filling, mut bytes) = bytes.split_at(bytes.len().min(BLOCK - self.rest.len()));
        self.rest.extend_from_slice(filling);
        if bytes.is_empty() {
            return;
        }
        let block = std::mem::take(&mut self.rest);
        self.add_subtree(&block);
        while bytes.len() > BLOCK {
            // A subtree starts at a multiple of its length.
            let bits = (bytes.len() - 1).ilog2().min(self.covered.trailing_zeros());
            let (subtree, after) = bytes.split_at(1 << bits);
            self.add_subtree(subtree);
            bytes = after;
        }
        self.rest = bytes.to_vec();
    }

    pub fn hash(&self) -> Hash {
        let Some((first, others)) = self.subtrees.split_first() else {
            return Hash::of(&self.rest);
        };
        let right = others.iter().rfold(self.value_of(&self.rest), |right, left| {
            hazmat::merge_subtrees_non_root(left, &right, Mode::Hash)
        });
        Hash::from_bytes(hazmat::merge_subtrees_root(first, &right, Mode::Hash).into())
    }

    fn add_subtree(&mut self, bytes: &[u8]) {
        let mut value = self.value_of(bytes);
        self.covered += bytes.len() as u64;
        let staying = self.covered.count_ones() as usize - 1;
        for left in self.subtrees.drain(staying..).rev() {
            value = hazmat::merge_subtrees_non_root(&left, &value, Mode::Hash);
        }
        self.subtrees.push(value);
    }

    fn value_of(&self, bytes: &[u8]) -> ChainingValue {
        blake3::Hasher::new().set_input_offset(self.covered).update(bytes).finalize_non_root()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_the_hash_of_blake3_wherever_it_is_resumed() {
        let mut bytes = vec![0; 80 * BLOCK];
        blake3::Hasher::new().finalize_xof().fill(&mut bytes);
        for seed in 0..30 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut hasher, mut size) = (ResumableHasher::default(), 0);
            while size < bytes.len() {
                let to_boundary = BLOCK - size % BLOCK + rng.usize(..20) * BLOCK;
                let added = [0, 1, to_boundary, rng.usize(..9 * BLOCK)][rng.usize(..4)];
                let end = bytes.len().min(size + added);
                hasher.update(&bytes[size..end]);
                size = end;
                let (hash, rest) =
                    (Hash::of(&bytes[..size]), &bytes[covered(size as u64) as usize..size]);
                let resume =
                    |hash| ResumableHasher::resume(hash, size as u64, &hasher.subtrees, rest);
                assert!(resume(Hash::of(b"other content")).is_none());
                hasher = resume(hash).unwrap_or_else(|| panic!("seed {seed}, size {size}"));
            }
        }
    }
}
