//! Reads that memory alone can answer. They skip the blocking thread, which costs ten times the
//! read.

use std::sync::Arc;

use bytes::Bytes;

use crate::model::{Entry, FilePath};
use crate::workspace::Workspace;

impl Workspace {
    /// The plain file at exactly `path`, if memory alone shows that it is there.
    pub(super) async fn cached_file(&self, path: &FilePath) -> Option<Arc<Entry>> {
        // A loop of such calls must still let other tasks run.
        tokio::task::coop::consume_budget().await;
        self.cached_snapshot()?.files.cached_file(path)
    }

    pub(super) async fn cached_content(&self, path: &FilePath) -> Option<Bytes> {
        self.content().cached(self.cached_file(path).await?.hash)
    }
}
