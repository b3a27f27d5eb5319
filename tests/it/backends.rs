//! Every backend and wrapper, under one conformance suite.

mod local_directory;
mod wrappers;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use cairnfs::backend::{
    Context, FilesystemBackend, LocalDirectory, Logging, async_trait, compose, conformance, memory,
};
use cairnfs::{FileInfo, Result, Store, Workspace, WriteOptions};

type Files = Arc<dyn FilesystemBackend>;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    IgnoresOptions,
    IgnoresRangeStart,
    ListsBareNames,
    PanicsOnList,
}

/// The four required methods, and no other.
struct Minimal(Workspace, Option<Fault>);

#[async_trait]
impl FilesystemBackend for Minimal {
    async fn stat(&self, path: &str, _: &Context) -> Result<FileInfo> {
        self.0.stat(path).await
    }

    async fn list_dir(&self, path: &str, _: &Context) -> Result<Vec<FileInfo>> {
        assert!(self.1 != Some(Fault::PanicsOnList));
        let mut children = self.0.list(path).await?;
        if self.1 == Some(Fault::ListsBareNames) {
            children.iter_mut().for_each(|info| info.path = info.name().to_owned());
        }
        Ok(children)
    }

    async fn read_range(&self, path: &str, range: Range<u64>, _: &Context) -> Result<Bytes> {
        let start = if self.1 == Some(Fault::IgnoresRangeStart) { 0 } else { range.start };
        self.0.read_range(path, start..range.end).await
    }

    async fn write(
        &self,
        path: &str,
        content: Bytes,
        options: WriteOptions,
        _: &Context,
    ) -> Result<FileInfo> {
        let kept = Some(options).filter(|_| self.1 != Some(Fault::IgnoresOptions));
        self.0.write_with(path, content, kept.unwrap_or_default()).await
    }
}

/// What a conforming backend lacks.
async fn lacks(files: &Files, directory: &str) -> Vec<&'static str> {
    let report = conformance::check_filesystem(&**files, directory, &Context::new()).await;
    assert!(report.failures.is_empty(), "{directory}: {:#?}", report.failures);
    report.unsupported
}

async fn conforms_bare_and_wrapped(files: Files, lacking: &[&str]) {
    assert_eq!(lacks(&files, "/bare").await, lacking);
    let logging = Logging::new().sink(|_| {});
    let logged = compose(vec![logging.filesystem(), logging.filesystem()], files.clone());
    assert_eq!(lacks(&logged, "/logged").await, lacking);
    let watched: Files = Arc::new(wrappers::Plain::<true>(files.clone()));
    assert_eq!(lacks(&watched, "/watched").await, lacking);
}

#[tokio::test]
async fn a_workspace_on_disk_conforms() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(directory.path().join("store")).await.unwrap();
    assert_eq!(lacks(&(Arc::new(store.workspace("w").unwrap()) as _), "/t").await, [""; 0]);
}

#[tokio::test]
async fn memory_conforms() {
    conforms_bare_and_wrapped(Arc::new(memory().unwrap()), &[]).await;
}

#[tokio::test]
async fn a_local_directory_conforms() {
    let directory = tempfile::tempdir().unwrap();
    let files = Arc::new(LocalDirectory::open(directory.path()).await.unwrap());
    conforms_bare_and_wrapped(files, &["index_text", "snapshot", "history"]).await;
}

#[tokio::test]
async fn four_methods_are_enough() {
    let lacking = ["rename", "delete", "mkdir", "touch", "index_text", "snapshot", "history"];
    conforms_bare_and_wrapped(Arc::new(Minimal(memory().unwrap(), None)), &lacking).await;
}

#[tokio::test]
async fn the_suite_names_what_a_broken_backend_gets_wrong() {
    for (fault, failing) in [
        (Fault::IgnoresOptions, &["append", "create_only", "versions"][..]),
        (Fault::IgnoresRangeStart, &["ranges"]),
        (Fault::ListsBareNames, &["find", "list"]),
        (Fault::PanicsOnList, &["errors", "find", "list"]),
    ] {
        let broken = Minimal(memory().unwrap(), Some(fault));
        let report = conformance::check_filesystem(&broken, "/t", &Context::new()).await;
        assert_eq!(report.failures.into_keys().collect::<Vec<_>>(), failing);
    }
}

#[tokio::test]
async fn the_suite_keeps_out_of_a_directory_in_use() {
    let files = memory().unwrap();
    files.write("/t/mine", "x").await.unwrap();
    let report = conformance::check_filesystem(&files, "/t", &Context::new()).await;
    assert!(report.failures["start"].contains("exists"));
    assert_eq!(files.list("/t").await.unwrap().len(), 1);
}
