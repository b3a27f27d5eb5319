//! Looks up many index values for one search, and reduces each to a *digest*: the part that the
//! search needs, such as whether a filter matches its query. A digest here is not a hash.
//!
//! A value on disk costs a system call of its own, and one pass over the segments costs about as
//! much as fetching a tenth of them. So a search fetches values one by one until that has cost a
//! share of such a pass, and then makes the pass. Its cost still follows the files that it searches,
//! however much else the store holds.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use super::table::Lookup;
use crate::model::Hash;

/// A search may fetch one value singly for each this many bytes of segments, before it makes a
/// pass.
const BYTES_PER_FETCH: u64 = 32 << 10;

/// Digests are cached, so every call must pass the same table and the same `digest` function.
pub(in crate::search) struct Digests<T> {
    fetched: AtomicU64,
    all: OnceLock<HashMap<Hash, T>>,
}

impl<T: Clone + Send> Digests<T> {
    pub fn new() -> Self {
        Self { fetched: AtomicU64::new(0), all: OnceLock::new() }
    }

    /// `None` if the table has no value under `key`.
    pub fn get(&self, table: &Lookup, key: &Hash, digest: impl Fn(&[u8]) -> T + Sync) -> Option<T> {
        if let Some(found) = self.all.get().and_then(|all| all.get(key)) {
            return Some(found.clone());
        }
        if let Some(value) = table.in_memory(key) {
            return Some(digest(&value[..]));
        }
        let found = digest(&table.get(key)?[..]);
        if self.fetched.fetch_add(1, Ordering::Relaxed) == fetches_before_a_pass(table) {
            self.make_pass(table, digest);
        }
        Some(found)
    }

    /// Makes the pass at once, if asking for all of `keys` would lead to one.
    pub fn expect<'a>(
        &self,
        table: &Lookup,
        keys: impl Iterator<Item = &'a Hash>,
        digest: impl Fn(&[u8]) -> T + Sync,
    ) {
        let missing = keys.filter(|key| !table.is_in_memory(key));
        if (0..).zip(missing).any(|(earlier, _)| earlier == fetches_before_a_pass(table)) {
            self.make_pass(table, digest);
        }
    }

    /// Digests every saved value in one pass. Other threads do not wait for the result, because a
    /// rayon thread could end up waiting for itself.
    fn make_pass(&self, table: &Lookup, digest: impl Fn(&[u8]) -> T + Sync) {
        if self.all.get().is_none() {
            let _ = self.all.set(table.digest_saved(digest));
        }
    }
}

fn fetches_before_a_pass(table: &Lookup) -> u64 {
    table.saved_bytes() / BYTES_PER_FETCH
}
