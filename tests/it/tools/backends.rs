use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use cairnfs::backend::{FilesystemBackend, async_trait};
use cairnfs::{ErrorKind, FileInfo, Result, WriteOptions};
use serde_json::json;

use super::*;

/// A backend with only the required methods, which counts the bytes read from it.
pub(super) struct Minimal(pub Workspace, pub Arc<AtomicUsize>);

#[async_trait]
impl FilesystemBackend for Minimal {
    async fn stat(&self, path: &str, _: &Context) -> Result<FileInfo> {
        self.0.stat(path).await
    }

    async fn list_dir(&self, path: &str, _: &Context) -> Result<Vec<FileInfo>> {
        Ok(self.0.list(path).await?.into_iter().rev().collect())
    }

    async fn read_range(&self, path: &str, range: Range<u64>, _: &Context) -> Result<Bytes> {
        let bytes = self.0.read_range(path, range).await?;
        self.1.fetch_add(bytes.len(), Ordering::Relaxed);
        Ok(bytes)
    }

    async fn write(
        &self,
        path: &str,
        content: Bytes,
        options: WriteOptions,
        _: &Context,
    ) -> Result<FileInfo> {
        self.0.write_with(path, content, options).await
    }
}

async fn minimal(files: &[(&str, &[u8])]) -> (Agent, Arc<AtomicUsize>) {
    let (workspace, bytes_read) = (Agent::with(files).await.workspace, Arc::default());
    let backend = Minimal(workspace.clone(), Arc::clone(&bytes_read));
    let toolkit = Toolkit::new(Toolset::new(backend).enable(OptIn::Undo)).unwrap();
    (Agent { workspace, toolkit }, bytes_read)
}

#[tokio::test]
async fn the_defaults_answer_as_a_workspace_does() {
    let files: [(_, &[u8]); 6] = [
        ("/a.rs", b"k k\r\nk\n"),
        ("/a/b.rs", b"\xff\xfek\0"),
        ("/a/c/d.md", b"no\nk"),
        ("/a0", b"k\0"),
        ("/b.rs", b"K"),
        ("/c.rs", b"k"),
    ];
    let (full, (minimal, _)) = (Agent::with(&files).await, minimal(&files).await);
    for agent in [&full, &minimal] {
        agent.call(EDIT, json!({"path": "/a.rs", "find": "k\nk", "replace": "x\nk"})).await;
        assert_eq!(agent.bytes("/a.rs").await, b"k x\r\nk\n");
        let error = agent.refused(GREP, json!({"query": "k", "path": "/typo"})).await;
        assert_eq!(error.kind(), ErrorKind::NotFound);
    }
    for path in ["/", "/a", "/a.rs", "*.rs", "/a/**", "/*.rs"] {
        let list = json!({"path": path, "limit": 1});
        let expected = full.all(LIST, list.clone(), "entries").await;
        assert_eq!(paths(&minimal.all(LIST, list, "entries").await), paths(&expected), "{path}");
        let grep = json!({"path": path, "query": "k", "maxResults": 1});
        let expected = full.all(GREP, grep.clone(), "matches").await;
        assert_eq!(minimal.all(GREP, grep, "matches").await, expected, "{path}");
    }
}

#[tokio::test]
async fn what_a_backend_lacks_is_left_out_or_refused() {
    let (agent, _) = minimal(&[("/a", b"")]).await;
    assert!(agent.toolkit.names().all(|name| name != UNDO));
    let error = agent.refused(RENAME, json!({"from": "/a", "to": "/b"})).await;
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}

#[tokio::test]
async fn a_page_of_a_large_file_reads_little_more_than_the_page() {
    let (agent, bytes_read) = minimal(&[("/f", &vec![b'x'; 8 << 20])]).await;
    let page = agent.call(READ, json!({"path": "/f", "offset": 5_000_000})).await;
    assert_eq!(page.structured["nextOffset"], 5_064_000);
    assert!(bytes_read.load(Ordering::Relaxed) < 200_000);
}

#[tokio::test]
async fn the_default_search_ranks_as_a_workspace_does() {
    let files: [(_, &[u8]); 4] =
        [("/a", b"k k\nm"), ("/d/b.md", b"K n n"), ("/d/c.md", b"n"), ("/d/e.md", b"k\0")];
    let workspace = Agent::with(&files).await.workspace;
    let backend = Minimal(workspace.clone(), Arc::default());
    let all = cairnfs::SearchOptions::new();
    for (options, hits) in [(all.clone(), 2), (all.path("/d").glob("*.md"), 1)] {
        let found = backend.search("k m", options.clone(), &Context::new()).await.unwrap();
        assert_eq!(found.hits.len(), hits);
        assert_eq!(found, workspace.search_with("k m", options).await.unwrap());
    }
}
