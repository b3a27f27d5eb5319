//! Tells a grep which files it need not read, and which leaves of the tree hold only such files.

use super::filter::Filter;
use super::index::{Digests, Lookups, Value};
use super::query::Query;
use crate::content::Files;
use crate::model::Hash;

/// What a content's filter shows about it, for one grep's query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    NoMatch,
    MayMatch,
    Binary,
    Document,
}

pub(super) struct Sieve<'a> {
    files: &'a Files,
    index: &'a Lookups,
    query: &'a Query,
    reads_binary: bool,
    verdicts: Digests<Verdict>,
    binary: Digests<bool>,
    leaves: Digests<Value>,
}

impl<'a> Sieve<'a> {
    pub fn new(files: &'a Files, index: &'a Lookups, query: &'a Query, reads_binary: bool) -> Self {
        Self {
            files,
            index,
            query,
            reads_binary,
            verdicts: Digests::new(),
            binary: Digests::new(),
            leaves: Digests::new(),
        }
    }

    /// `None` if the content has no filter yet.
    pub fn verdict(&self, content: &Hash) -> Option<Verdict> {
        let query = self.query;
        let verdict =
            self.verdicts.get(&self.index.filters, content, |bits| match Filter(bits) {
                filter if filter.is_document() => Verdict::Document,
                filter if filter.is_binary() => Verdict::Binary,
                filter if query.admits(&filter) => Verdict::MayMatch,
                Filter(_) => Verdict::NoMatch,
            })?;
        let may_match = |bits: &[u8]| query.admits_raw_bytes(&Filter(bits));
        let lacks_match = verdict == Verdict::Binary
            && self.reads_binary
            && self.binary.get(&self.index.binary, content, may_match) == Some(false);
        Some(if lacks_match { Verdict::NoMatch } else { verdict })
    }

    pub fn rules_out(&self, verdict: Option<Verdict>) -> bool {
        verdict == Some(Verdict::NoMatch)
            || (verdict == Some(Verdict::Binary) && !self.reads_binary)
    }

    /// False only if every file in the leaf is ruled out. Decoding a leaf costs many times more than
    /// its files' filters do, so the index keeps a plain list of the contents in each.
    pub fn admits_leaf(&self, leaf: Hash) -> bool {
        let listed = self.leaves.get(&self.index.leaves, &leaf, |list| Value::from(list));
        // Admit a leaf that cannot be read, so that the walk opens it and reports the error.
        let Some(list) = listed.or_else(|| self.list(leaf)) else { return true };
        let mut contents = list.as_chunks::<32>().0.iter().map(|bytes| Hash::from_bytes(*bytes));
        contents.any(|content| !self.rules_out(self.verdict(&content)))
    }

    fn list(&self, leaf: Hash) -> Option<Value> {
        let contents = self.files.contents_in_leaf(leaf).ok()??;
        let bytes: Vec<[u8; 32]> = contents.iter().map(|content| *content.as_bytes()).collect();
        let list = Value::from(bytes.as_flattened());
        self.index.leaves.add(leaf, list.clone());
        Some(list)
    }
}
