//! Fetches many files' content in one call, for a storage whose calls cross a network.

use super::{Cached, Content, Stored};

/// Well within the cache, even with every core reading ahead.
const MAX_BYTES: u64 = 4 << 20;

impl Content {
    /// Caches the start of `wanted`, up to `MAX_BYTES`. Errors are ignored; the real read reports them.
    pub fn read_ahead(&self, wanted: impl Iterator<Item = Stored>) {
        let mut bytes = 0;
        let keys: Vec<_> = wanted
            .filter(|stored| !stored.is_chunked() && !self.cache.contains_key(&stored.hash))
            .take_while(|stored| {
                bytes += stored.size;
                bytes <= MAX_BYTES
            })
            .map(|stored| stored.hash)
            .collect();
        if keys.is_empty() {
            return;
        }
        for (key, held) in keys.iter().zip(self.storage.get_blobs(&keys).unwrap_or_default()) {
            if let Ok(whole) = super::present(held).and_then(|held| self.decode(*key, held)) {
                self.cache.insert(*key, Cached::Whole(whole));
            }
        }
    }
}
