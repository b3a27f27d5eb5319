//! A few flags for each of millions of keys, in about 30 bytes a key.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::model::Hash;

/// A hash table needs its old and new memory at once while it grows. Shards keep that peak small.
const SHARDS: usize = 64;

/// To save memory, it keeps a 126-bit digest in place of each key. The digest's seed is random, so
/// nobody can prepare two keys that collide.
pub(crate) struct KeyFlags {
    seed: u64,
    shards: Vec<HashMap<[u8; 15], u8>>,
}

impl Default for KeyFlags {
    fn default() -> Self {
        Self { seed: RandomState::new().hash_one(0), shards: vec![HashMap::new(); SHARDS] }
    }
}

impl KeyFlags {
    /// Sets `flags`, and says whether any of them was not yet set.
    pub fn set(&mut self, key: &Hash, flags: u8) -> bool {
        let (shard, digest) = self.place(key);
        let held = self.shards[shard].entry(digest).or_default();
        let before = *held;
        *held |= flags;
        *held != before
    }

    pub fn has_any(&self, key: &Hash, flags: u8) -> bool {
        let (shard, digest) = self.place(key);
        self.shards[shard].get(&digest).is_some_and(|held| held & flags != 0)
    }

    fn place(&self, key: &Hash) -> (usize, [u8; 15]) {
        let [shard, digest @ ..] = xxh3_128_with_seed(key.as_bytes(), self.seed).to_le_bytes();
        (usize::from(shard) % SHARDS, digest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_differ_in_one_byte_keep_their_own_flags() {
        let key = |place: usize| Hash::from_bytes(std::array::from_fn(|at| u8::from(at == place)));
        let mut flags = KeyFlags::default();
        for place in 0..32 {
            assert!(!flags.has_any(&key(place), u8::MAX));
            assert!(flags.set(&key(place), 1) && !flags.set(&key(place), 1));
            assert!(!flags.has_any(&key(place), 2));
            assert!(flags.set(&key(place), 2) && flags.has_any(&key(place), 1));
        }
    }
}
