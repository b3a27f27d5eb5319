//! Gives a guard the computed changes of a backend that cannot show them itself.
//!
//! The files that a call bears on are copied into a workspace in memory, and the call is tried
//! there first. Unlike a workspace's own check, this one is not atomic with the change.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};

use super::{Context, FilesystemBackend, HistoryBackend, async_trait, unsupported};
use crate::model::limits::Limit;
use crate::model::{Error, ErrorKind, FileInfo, FileKind, FilePath, Record, Result};
use crate::{
    Edit, Edited, GlobOptions, GrepOptions, GrepResult, ListOptions, Listing, MoveOptions,
    SearchOptions, SearchResult, Store, Workspace, WriteOptions,
};

const COPIED: Limit = Limit::bytes("the files of one checked change outside the store", 256 << 20);

pub(crate) struct Rehearsed(pub Arc<dyn FilesystemBackend>);

/// Whether a call acts on a symlink itself or on what it leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Link,
    Target,
}

impl Rehearsed {
    /// Tries `call` on a copy of `paths`, and returns the context in which to make it for real.
    async fn rehearse<const N: usize, T, F: Future<Output = Result<T>>>(
        &self,
        paths: [&str; N],
        reach: Reach,
        context: &Context,
        call: impl FnOnce(Workspace, [String; N]) -> F,
    ) -> Result<Context> {
        let Some(guard) =
            context.guard().filter(|_| !paths.iter().all(|path| self.0.checks_changes(path)))
        else {
            return Ok(context.clone());
        };
        let (stage, mut real, mut copied) =
            (Store::memory().workspace("rehearsal")?, paths.map(str::to_owned), 0);
        for path in &mut real {
            let given = FilePath::parse(path)?;
            let (directory, name) = match given.parent().filter(|_| reach == Reach::Link) {
                Some(parent) => (parent, given.name()),
                None => (given.clone(), ""),
            };
            let resolved = FilePath::parse(&self.0.real_path(directory.as_str(), context).await?)?
                .join(name)?;
            *path = resolved.as_str().to_owned();
            self.copy_to(&stage, path, reach, &mut copied, context).await?;
        }
        call(stage.dry_run().guarded(guard.clone()), real).await?;
        Ok(context.unguarded())
    }

    async fn copy_to(
        &self,
        stage: &Workspace,
        path: &str,
        reach: Reach,
        copied: &mut u64,
        context: &Context,
    ) -> Result<()> {
        let mut waiting = match self.0.stat(path, context).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            found => vec![FileInfo { path: path.to_owned(), ..found? }],
        };
        while let Some(info) = waiting.pop() {
            if info.is_dir() {
                // A write cannot replace a directory, so what it holds does not matter.
                let children = if reach == Reach::Link {
                    self.0.list_dir(&info.path, context).await?
                } else {
                    Vec::new()
                };
                if children.is_empty() {
                    stage.mkdir(&info.path).await?;
                }
                waiting.extend(children);
                continue;
            }
            *copied = copied.saturating_add(info.size);
            COPIED.check(*copied)?;
            let content = match info.kind {
                FileKind::File => self.0.read(&info.path, COPIED.most, context).await?,
                _ => Bytes::new(),
            };
            let options = WriteOptions { mime_type: info.mime_type, ..WriteOptions::new() };
            stage.write_with(&info.path, content, options.executable(info.executable)).await?;
        }
        Ok(())
    }

    /// Only the backend itself knows what its history would change.
    fn history_for(&self, path: Option<&str>, context: &Context) -> Result<&dyn HistoryBackend> {
        if context.guard().is_some() && !self.0.checks_changes(path.unwrap_or("/")) {
            let message =
                "this backend's undo cannot be checked against the policy, so it is refused";
            return Err(Error::new(ErrorKind::PermissionDenied, message));
        }
        self.0.as_history().ok_or_else(|| unsupported("keep history"))
    }
}

/// The copy has versions of its own, so only "must not exist" means anything there.
fn for_copy(options: &WriteOptions) -> WriteOptions {
    WriteOptions {
        if_version: options.if_version.filter(|version| *version == 0),
        ..options.clone()
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl FilesystemBackend for Rehearsed {
    async fn write(
        &self,
        path: &str,
        content: Bytes,
        options: WriteOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        let call = async |stage: Workspace, [path]: [String; 1]| {
            stage.write_with(&path, content.clone(), for_copy(&options)).await
        };
        let context = self.rehearse([path], Reach::Target, context, call).await?;
        self.0.write(path, content, options, &context).await
    }

    async fn edit(
        &self,
        path: &str,
        edits: Vec<Edit>,
        options: WriteOptions,
        context: &Context,
    ) -> Result<Edited> {
        let call = async |stage: Workspace, [path]: [String; 1]| {
            stage.edit_with(&path, edits.clone(), for_copy(&options)).await
        };
        let context = self.rehearse([path], Reach::Target, context, call).await?;
        self.0.edit(path, edits, options, &context).await
    }

    async fn rename(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        let call = async |stage: Workspace, [from, to]: [String; 2]| {
            stage.rename_with(&from, &to, options.clone()).await
        };
        let context = self.rehearse([from, to], Reach::Link, context, call).await?;
        self.0.rename(from, to, options, &context).await
    }

    async fn copy(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        let call = async |stage: Workspace, [from, to]: [String; 2]| {
            stage.copy_with(&from, &to, options.clone()).await
        };
        let context = self.rehearse([from, to], Reach::Link, context, call).await?;
        self.0.copy(from, to, options, &context).await
    }

    async fn delete(&self, path: &str, recursive: bool, context: &Context) -> Result<()> {
        let call = async |stage: Workspace, [path]: [String; 1]| {
            if recursive { stage.delete_all(&path).await } else { stage.delete(&path).await }
        };
        self.0
            .delete(path, recursive, &self.rehearse([path], Reach::Link, context, call).await?)
            .await
    }

    async fn mkdir(&self, path: &str, context: &Context) -> Result<FileInfo> {
        let call = async |stage: Workspace, [path]: [String; 1]| stage.mkdir(&path).await;
        self.0.mkdir(path, &self.rehearse([path], Reach::Target, context, call).await?).await
    }

    async fn touch(&self, path: &str, context: &Context) -> Result<FileInfo> {
        let call = async |stage: Workspace, [path]: [String; 1]| stage.touch(&path).await;
        self.0.touch(path, &self.rehearse([path], Reach::Target, context, call).await?).await
    }

    async fn stat(&self, path: &str, context: &Context) -> Result<FileInfo> {
        self.0.stat(path, context).await
    }

    async fn list_dir(&self, path: &str, context: &Context) -> Result<Vec<FileInfo>> {
        self.0.list_dir(path, context).await
    }

    async fn read_range(&self, path: &str, range: Range<u64>, context: &Context) -> Result<Bytes> {
        self.0.read_range(path, range, context).await
    }

    async fn read(&self, path: &str, max_bytes: u64, context: &Context) -> Result<Bytes> {
        self.0.read(path, max_bytes, context).await
    }

    async fn real_path(&self, path: &str, context: &Context) -> Result<String> {
        self.0.real_path(path, context).await
    }

    async fn list(&self, path: &str, options: ListOptions, context: &Context) -> Result<Listing> {
        self.0.list(path, options, context).await
    }

    async fn glob(
        &self,
        pattern: &str,
        options: GlobOptions,
        context: &Context,
    ) -> Result<Listing> {
        self.0.glob(pattern, options, context).await
    }

    async fn search(
        &self,
        query: &str,
        options: SearchOptions,
        context: &Context,
    ) -> Result<SearchResult> {
        self.0.search(query, options, context).await
    }

    async fn index_text(
        &self,
        path: &str,
        text: &str,
        metadata: Map<String, Value>,
        context: &Context,
    ) -> Result<()> {
        self.0.index_text(path, text, metadata, context).await
    }

    async fn grep(
        &self,
        pattern: &str,
        options: GrepOptions,
        context: &Context,
    ) -> Result<GrepResult> {
        self.0.grep(pattern, options, context).await
    }

    async fn frozen(&self, context: &Context) -> Result<Option<Arc<dyn FilesystemBackend>>> {
        self.0.frozen(context).await
    }

    fn as_history(&self) -> Option<&dyn HistoryBackend> {
        self.0.as_history().map(|_| self as _)
    }

    fn as_workspace(&self) -> Option<&crate::Workspace> {
        self.0.as_workspace()
    }

    fn checks_changes(&self, _path: &str) -> bool {
        true
    }
}

#[async_trait]
impl HistoryBackend for Rehearsed {
    async fn history(&self, path: &str, context: &Context) -> Result<Vec<Record>> {
        self.history_for(None, &context.unguarded())?.history(path, context).await
    }

    async fn diff(
        &self,
        options: crate::DiffOptions,
        context: &Context,
    ) -> Result<Vec<crate::FileDiff>> {
        self.history_for(None, &context.unguarded())?.diff(options, context).await
    }

    async fn undo(&self, path: Option<&str>, context: &Context) -> Result<Record> {
        self.history_for(path, context)?.undo(path, context).await
    }

    async fn redo(&self, path: Option<&str>, context: &Context) -> Result<Record> {
        self.history_for(path, context)?.redo(path, context).await
    }
}
