//! Where embeddings come from.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use async_trait::async_trait;

use crate::model::Result;

/// A model that turns texts into vectors, for [vector and hybrid search](crate::SearchMode).
///
/// Only searches call it, never writes. Each passage is embedded once for each model.
#[async_trait]
pub trait Embedder: Send + Sync {
    /// Names the model. Vectors are kept under it, so it must change whenever they would.
    fn model(&self) -> &str;

    /// One vector for each of up to 32 passages, in order. All have the same length.
    async fn embed(&self, passages: &[String]) -> Result<Vec<Vec<f32>>>;

    /// The vector of a query. By default it is embedded as a passage is.
    async fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        Ok(self.embed(&[query.to_owned()]).await?.pop().unwrap_or_default())
    }
}

/// An embedder inside options that can be cloned, printed and passed through `catch_unwind`.
pub(crate) struct SharedEmbedder(AssertUnwindSafe<Arc<dyn Embedder>>);

impl SharedEmbedder {
    pub fn new(embedder: Arc<dyn Embedder>) -> Self {
        Self(AssertUnwindSafe(embedder))
    }

    pub(super) fn get(&self) -> &dyn Embedder {
        &*self.0.0
    }
}

impl Clone for SharedEmbedder {
    fn clone(&self) -> Self {
        Self::new(self.0.0.clone())
    }
}

impl fmt::Debug for SharedEmbedder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.get().model())
    }
}
