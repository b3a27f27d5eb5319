//! Answers that need no I/O, and so no hop to a blocking thread, which costs ten times as much.

use std::sync::Arc;

use bytes::Bytes;

use crate::model::{Entry, FilePath};
use crate::workspace::Workspace;

impl Workspace {
    /// The plain file at exactly `path`, if memory alone shows that it is there.
    pub(super) async fn file_at_hand(&self, path: &FilePath) -> Option<Arc<Entry>> {
        // A loop of such calls must still let other tasks run.
        tokio::task::coop::consume_budget().await;
        self.snapshot_at_hand()?.files.file_at_hand(path)
    }

    pub(super) async fn content_at_hand(&self, path: &FilePath) -> Option<Bytes> {
        self.content().at_hand(self.file_at_hand(path).await?.hash)
    }
}
