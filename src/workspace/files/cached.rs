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

    /// Whether memory alone shows that `path` leads to no file.
    pub(crate) fn surely_lacks_file(&self, path: &str) -> bool {
        let known = FilePath::parse(path).ok().zip(self.cached_snapshot());
        known.is_some_and(|(path, snapshot)| snapshot.files.surely_lacks_file(&path))
    }

    pub(super) async fn cached_content(&self, path: &FilePath) -> Option<Bytes> {
        self.content().cached(self.cached_file(path).await?.hash)
    }
}
