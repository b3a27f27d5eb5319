//! Compares a query with passages, and has those embedded that the index has no vector for.

use std::collections::HashMap;

use tokio::runtime::Handle;

use super::embedder::SharedEmbedder;
use super::passages::{self, Passage};
use crate::model::{Error, ErrorKind, Hash, Result};
use crate::search::index::Lookups;

/// As many as every common server takes at once.
const BATCH: usize = 32;

/// It blocks while the embedder works.
pub(super) struct Similarity {
    embedder: SharedEmbedder,
    runtime: Handle,
    /// Of length 1. It is empty for an empty query, which only fills the index.
    query: Vec<f32>,
    /// By the passage's hash. `None` while it waits in `pending`.
    cosines: HashMap<Hash, Option<f32>>,
    pending: Vec<(Hash, String)>,
}

impl Similarity {
    pub fn new(embedder: SharedEmbedder, query: &str) -> Result<Self> {
        let runtime = Handle::current();
        let query = match query.trim() {
            "" => Vec::new(),
            query => normalised(runtime.block_on(embedder.get().embed_query(query))?)?,
        };
        Ok(Self { embedder, runtime, query, cosines: HashMap::new(), pending: Vec::new() })
    }

    fn key(&self, passage: Hash) -> Hash {
        Hash::of(&[passage.as_bytes(), self.embedder.get().model().as_bytes()].concat())
    }

    /// Compares the passages in `list` that have a vector, and returns the others.
    pub fn compare(&mut self, index: &Lookups, list: &[u8]) -> Result<Vec<Passage>> {
        let mut missing = Vec::new();
        for passage in passages::each(list) {
            if !self.cosines.contains_key(&passage.hash)
                && !self.compare_kept(index, passage.hash)?
            {
                self.cosines.insert(passage.hash, None);
                missing.push(passage);
            }
        }
        Ok(missing)
    }

    fn compare_kept(&mut self, index: &Lookups, passage: Hash) -> Result<bool> {
        let Some(kept) = index.vectors.get(&self.key(passage)) else { return Ok(false) };
        self.record(passage, &kept).map(|()| true)
    }

    fn record(&mut self, passage: Hash, kept: &[u8]) -> Result<()> {
        let numbers = kept.get(size_of::<Hash>()..).unwrap_or_default().as_chunks().0;
        if !self.query.is_empty() && numbers.len() != self.query.len() {
            let (kept, now) = (numbers.len(), self.query.len());
            let message = format!("the model gave vectors of {kept} numbers, and now of {now}");
            return Err(Error::new(ErrorKind::Conflict, message)
                .with_hint("give a changed model a new name, or clear the caches"));
        }
        let products = numbers.iter().zip(&self.query).map(|(a, b)| f32::from_le_bytes(*a) * b);
        self.cosines.insert(passage, Some(products.sum()));
        Ok(())
    }

    /// Passages of many files go in one request, so call [`flush`](Self::flush) at the end.
    pub fn embed(&mut self, index: &Lookups, passage: Hash, text: &str) -> Result<()> {
        self.pending.push((passage, text.to_owned()));
        if self.pending.len() == BATCH { self.flush(index) } else { Ok(()) }
    }

    pub fn flush(&mut self, index: &Lookups) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let _embedding = index.embedding.lock();
        let (mut hashes, mut texts) = (Vec::new(), Vec::new());
        for (passage, text) in std::mem::take(&mut self.pending) {
            if !self.compare_kept(index, passage)? {
                hashes.push(passage);
                texts.push(text);
            }
        }
        if texts.is_empty() {
            return Ok(());
        }
        let vectors = self.runtime.block_on(self.embedder.get().embed(&texts))?;
        if vectors.len() != texts.len() {
            return Err(unusable(&format!("{} vectors for {} texts", vectors.len(), texts.len())));
        }
        for (passage, vector) in hashes.into_iter().zip(vectors) {
            let numbers = normalised(vector)?.into_iter().flat_map(f32::to_le_bytes);
            let kept: Vec<_> = passage.as_bytes().iter().copied().chain(numbers).collect();
            self.record(passage, &kept)?;
            index.vectors.add(self.key(passage), kept.into());
        }
        Ok(())
    }

    /// The passage in `list` that is nearest to the query, with its cosine.
    pub fn nearest(&self, list: &[u8]) -> Option<(f32, Passage)> {
        let compared =
            passages::each(list).filter_map(|p| Some(((*self.cosines.get(&p.hash)?)?, p)));
        compared.reduce(|best, next| if next.0 > best.0 { next } else { best })
    }
}

fn normalised(vector: Vec<f32>) -> Result<Vec<f32>> {
    let length = vector.iter().map(|number| number * number).sum::<f32>().sqrt();
    if vector.is_empty() || !length.is_finite() {
        return Err(unusable("a vector that is empty or not finite"));
    }
    Ok(vector.into_iter().map(|number| number / length.max(f32::MIN_POSITIVE)).collect())
}

fn unusable(answer: &str) -> Error {
    Error::new(ErrorKind::Unavailable, format!("the embedding model gave {answer}"))
        .with_hint("check the model, or search with the mode bm25")
}
