//! What searches have derived from a store's contents. It is a cache that they fill, keyed by
//! content, so it is never stale and names no path or namespace.
//!
//! Each kind of value has a `table`, which is kept in memory and in a `segment_dir` of `segment`s.
//! A search that needs many of them reads them through `digests`.

mod digests;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod segment;
mod segment_dir;
mod table;

use std::cell::RefCell;
use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

pub(super) use self::digests::Digests;
pub(super) use self::segment::Value;
pub(super) use self::table::Lookup;
use self::table::{MaySave, Table, TableSpec};
use crate::documents;
use crate::model::{Error, Hash, Result};
use crate::storage::disk::FILTERS;

/// Another release may read text differently, so what it derived must fail its checks. The number
/// after the version rises whenever a rule for decoding, extracting or cutting text changes.
const RULES: &str = concat!(env!("CARGO_PKG_VERSION"), "/3");
/// The size of each item in a content's list of passages: a hash, and two offsets.
pub(super) const PASSAGE_BYTES: usize = 32 + 4 + 4;

/// For backends that are not a store's.
static UNSTORED: LazyLock<Index> = LazyLock::new(|| Index::new(None));

pub(crate) struct Index {
    filters: Arc<Table>,
    /// The filters of binary contents' own bytes.
    binary: Arc<Table>,
    /// Keyed by a leaf of a tree of files. Each value is the hashes of the contents in it.
    leaves: Arc<Table>,
    words: Arc<Table>,
    documents: Arc<Table>,
    document_words: Arc<Table>,
    passages: Arc<Table>,
    /// Keyed by a model and a passage. Each value starts with the passage's hash.
    vectors: Arc<Table>,
    embedding: Arc<Mutex<()>>,
}

/// One search's use of an [`Index`].
pub(crate) struct Lookups {
    pub(super) filters: Lookup,
    pub(super) binary: Lookup,
    pub(super) leaves: Lookup,
    pub(super) words: Lookup,
    pub(super) documents: Lookup,
    pub(super) document_words: Lookup,
    pub(super) passages: Lookup,
    pub(super) vectors: Lookup,
    /// Held while passages are embedded, so that two searches do not both pay for one.
    pub(super) embedding: Arc<Mutex<()>>,
}

impl Lookups {
    /// For files that are in no store. What is derived from them stays in memory.
    pub fn unstored() -> Self {
        UNSTORED.lookups(|| false)
    }
}

impl Index {
    /// Without the directory of a store, all stays in memory.
    pub fn new(store: Option<&Path>) -> Self {
        let table = |folder, mebibytes: u64, is_costly, seed| {
            let spec = TableSpec { folder, memory_bytes: mebibytes << 20, is_costly, seed };
            Table::new(spec, store.map(|store| store.join(FILTERS)))
        };
        let seed = xxh3_64(RULES.as_bytes());
        Self {
            filters: table("", 64, false, seed),
            binary: table("binary", 16, false, seed),
            leaves: table("leaves", 8, false, seed),
            words: table("words", 128, false, seed),
            documents: table("documents", 64, true, seed),
            document_words: table("document-words", 32, false, seed),
            passages: table("passages", 32, true, seed),
            // A passage's vector depends on no rule of ours, so it outlasts a release.
            vectors: table("vectors", 256, true, 0),
            embedding: Arc::default(),
        }
    }

    /// `may_save` says whether the searched files are still in the store.
    pub fn lookups(&self, may_save: impl Fn() -> bool + Send + Sync + 'static) -> Lookups {
        let may_save: MaySave = Arc::new(may_save);
        let lookup = |table| Lookup::new(table, &may_save);
        Lookups {
            filters: lookup(&self.filters),
            binary: lookup(&self.binary),
            leaves: lookup(&self.leaves),
            words: lookup(&self.words),
            documents: lookup(&self.documents),
            document_words: lookup(&self.document_words),
            passages: lookup(&self.passages),
            vectors: lookup(&self.vectors),
            embedding: self.embedding.clone(),
        }
    }

    /// Drops all that was derived from content that is not stored. `stored` is asked only if there
    /// is any.
    pub fn retain<F: Fn(&Hash) -> bool>(&self, stored: impl FnOnce() -> Result<F>) -> Result<()> {
        // The caches of the whole process cannot tell which store a content came from.
        documents::forget_all();
        UNSTORED.retain_own(|| Ok(|_: &Hash| false))?;
        self.retain_own(stored)
    }

    fn retain_own<F: Fn(&Hash) -> bool>(&self, stored: impl FnOnce() -> Result<F>) -> Result<()> {
        let failed = |error: io::Error| Error::storage("remove unused search data", &error);
        let by_content = [
            &self.filters,
            &self.binary,
            &self.leaves,
            &self.words,
            &self.documents,
            &self.document_words,
        ];
        let by_content = by_content.iter().map(|table| table.lock());
        let by_content = by_content.collect::<io::Result<Vec<_>>>().map_err(failed)?;
        let passages = self.passages.lock().map_err(failed)?;
        let vectors = self.vectors.lock().map_err(failed)?;
        if by_content.iter().chain([&passages, &vectors]).all(|table| table.is_empty()) {
            return Ok(());
        }
        let is_stored = stored()?;
        for table in &by_content {
            table.retain(|key, _| is_stored(key)).map_err(failed)?;
        }
        // A vector stays while a stored content has its passage.
        let live = RefCell::new(HashSet::<[u8; 32]>::new());
        let keep = |key: &Hash, list: &Value| {
            let hashes = list.chunks(PASSAGE_BYTES).filter_map(<[u8]>::first_chunk::<32>);
            is_stored(key).then(|| live.borrow_mut().extend(hashes)).is_some()
        };
        passages.retain(keep).map_err(failed)?;
        let live = live.into_inner();
        let has_passage =
            |vector: &Value| vector.first_chunk::<32>().is_some_and(|p| live.contains(p));
        vectors.retain(|_, vector| has_passage(vector)).map_err(failed)
    }
}
