//! Gives a guard the computed changes of a backend that cannot show them itself.
//!
//! The files that a call bears on are copied into a workspace in memory, and the call is tried
//! there first. Unlike a workspace's own check, this one is not atomic with the change.

use bytes::Bytes;

use crate::backend::{Context, FilesystemBackend, Hook, Request, async_trait};
use crate::model::limits::Limit;
use crate::model::{Error, ErrorKind, FileInfo, FileKind, FilePath, Result};
use crate::{Store, Workspace, WriteOptions};

const COPY_LIMIT: Limit =
    Limit::bytes("the files of one checked change outside the store", 256 << 20);

pub(crate) struct Rehearsal;

/// Whether a call acts on a symlink itself or on what it leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Link,
    Target,
}

#[async_trait]
impl Hook for Rehearsal {
    async fn before(
        &self,
        request: Request<'_>,
        files: &dyn FilesystemBackend,
        context: &Context,
    ) -> Result<Option<Context>> {
        use Request::*;
        let Some(guard) = context.guard() else { return Ok(None) };
        let (paths, reach) = match request {
            Write { path, .. } | Edit { path, .. } | Mkdir(path) | Touch(path) => {
                (vec![path], Reach::Target)
            }
            Rename { from, to, .. } | Copy { from, to, .. } => (vec![from, to], Reach::Link),
            Delete { path, .. } => (vec![path], Reach::Link),
            Undo(path) | Redo(path) => (vec![path.unwrap_or("/")], Reach::Link),
            Stat(_) | ListDir(_) | ReadRange(_) | Read(_) | RealPath(_) | History(_) | Diff(_) => {
                return Ok(None);
            }
            List { .. } | Glob { .. } | Grep { .. } | Search { .. } | IndexText { .. } => {
                return Ok(None);
            }
        };
        if paths.iter().all(|path| files.checks_changes(path)) {
            return Ok(None);
        }
        if matches!(request, Undo(_) | Redo(_)) {
            // Only the backend itself knows what its history would change.
            return Err(unchecked("undo"));
        }
        let copy = Store::memory().workspace("rehearsal")?;
        let mut scratch = ScratchCopy { files, context, reach, copy, copied: 0 };
        let mut real = Vec::new();
        for path in paths {
            real.push(scratch.take(path).await?);
        }
        let copy = scratch.copy.dry_run().guarded(guard.clone());
        match (request, &real[..]) {
            (Write { content, options, .. }, [path]) => {
                drop(copy.write_with(path, content.clone(), for_copy(options)).await?);
            }
            (Edit { edits, options, .. }, [path]) => {
                drop(copy.edit_with(path, edits.to_vec(), for_copy(options)).await?);
            }
            (Rename { options, .. }, [from, to]) => {
                drop(copy.rename_with(from, to, options.clone()).await?);
            }
            (Copy { options, .. }, [from, to]) => {
                drop(copy.copy_with(from, to, options.clone()).await?);
            }
            (Delete { recursive: true, .. }, [path]) => drop(copy.delete_all(path).await?),
            (Delete { .. }, [path]) => drop(copy.delete(path).await?),
            (Mkdir(_), [path]) => drop(copy.mkdir(path).await?),
            (Touch(_), [path]) => drop(copy.touch(path).await?),
            _ => return Err(unchecked("change")),
        }
        Ok(Some(context.unguarded()))
    }

    fn checks_changes(&self) -> bool {
        true
    }
}

/// The copy on which a call is tried.
struct ScratchCopy<'a> {
    files: &'a dyn FilesystemBackend,
    context: &'a Context,
    reach: Reach,
    copy: Workspace,
    copied: u64,
}

impl ScratchCopy<'_> {
    /// Copies what a call at `path` bears on, and returns the path with its symlinks resolved.
    async fn take(&mut self, path: &str) -> Result<String> {
        let given = FilePath::parse(path)?;
        let (directory, name) = match given.parent().filter(|_| self.reach == Reach::Link) {
            Some(parent) => (parent, given.name()),
            None => (given.clone(), ""),
        };
        let directory = self.files.real_path(directory.as_str(), self.context).await?;
        let path = FilePath::parse(&directory)?.join(name)?.as_str().to_owned();
        let mut waiting = match self.files.stat(&path, self.context).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            found => vec![FileInfo { path: path.clone(), ..found? }],
        };
        while let Some(info) = waiting.pop() {
            if info.is_dir() {
                waiting.extend(self.take_directory(&info.path).await?);
            } else {
                self.take_file(info).await?;
            }
        }
        Ok(path)
    }

    /// Returns the children that are still to be copied.
    async fn take_directory(&self, path: &str) -> Result<Vec<FileInfo>> {
        let children = match self.reach {
            Reach::Link => self.files.list_dir(path, self.context).await?,
            // A write cannot replace a directory, so what it holds does not matter.
            Reach::Target => Vec::new(),
        };
        if children.is_empty() {
            self.copy.mkdir(path).await?;
        }
        Ok(children)
    }

    async fn take_file(&mut self, info: FileInfo) -> Result<()> {
        self.copied = self.copied.saturating_add(info.size);
        COPY_LIMIT.check(self.copied)?;
        let content = match info.kind {
            FileKind::File => self.files.read(&info.path, COPY_LIMIT.most, self.context).await?,
            _ => Bytes::new(),
        };
        let options = WriteOptions { mime_type: info.mime_type, ..WriteOptions::new() };
        let options = options.executable(info.executable);
        self.copy.write_with(&info.path, content, options).await.map(drop)
    }
}

/// The copy has versions of its own, so only "must not exist" means anything there.
fn for_copy(options: &WriteOptions) -> WriteOptions {
    WriteOptions {
        if_version: options.if_version.filter(|version| *version == 0),
        ..options.clone()
    }
}

fn unchecked(action: &str) -> Error {
    let message =
        format!("this backend's {action} cannot be checked against the policy, so it is refused");
    Error::new(ErrorKind::PermissionDenied, message)
}
