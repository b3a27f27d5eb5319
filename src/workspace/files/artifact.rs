//! Artifacts, which are files marked as the products of an agent's work, and file editions.
//!
//! An *edition* counts one file's own changes, from 1. It differs from the file's *version*, which
//! is the number of the record that last changed it.

use bytes::Bytes;

use crate::model::{
    ArtifactStatus, Entry, Error, ErrorKind, FileInfo, FilePath, Operation, Pinned, Result, limits,
};
use crate::workspace::{Draft, Workspace};

/// Which files [`Workspace::artifacts`] returns.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ArtifactOptions {
    path: Option<String>,
    status: Option<ArtifactStatus>,
    kind: Option<String>,
    limit: Option<usize>,
    after: Option<String>,
}

impl ArtifactOptions {
    /// Every artifact.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only this file, or those inside this directory.
    pub fn path(self, path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Only those with this status.
    pub fn status(self, status: ArtifactStatus) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Only those of this kind.
    pub fn kind(self, kind: impl Into<String>) -> Self {
        Self { kind: Some(kind.into()), ..self }
    }

    /// Only those that sort after `path`, the last of the page before.
    pub fn after(self, path: impl Into<String>) -> Self {
        Self { after: Some(path.into()), ..self }
    }

    /// At most `limit` of them.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }
}

/// `entry` with the content that it had when it was last finalised.
fn as_finalised(entry: &Entry) -> Result<Entry> {
    let missing = || Error::new(ErrorKind::NotFound, "it has not been finalised");
    let Pinned { hash, size, .. } = *entry.pinned().ok_or_else(missing)?;
    Ok(Entry { hash, size, ..entry.clone() })
}

impl Workspace {
    /// Publishes a file's present content as a final artifact, optionally of a `kind`.
    ///
    /// Later edits change the file, but [`read_final`](Self::read_final) keeps returning this
    /// content until the file is finalised again. Pruning never discards that content. Finalising
    /// does not raise the file's edition number.
    pub async fn finalize(&self, path: &str, kind: Option<&str>) -> Result<FileInfo> {
        let (path, kind) = (FilePath::parse(path)?, kind.map(str::to_owned));
        limits::LABEL.check(kind.as_ref().map_or(0, String::len))?;
        let finalize = move |draft: &mut Draft| {
            let (path, current) = draft.files.require_file(&path)?;
            let mut entry = Entry::clone(&current);
            let (edition, hash, size) = (entry.edition, entry.hash, entry.size);
            entry.change_attributes(|attributes| {
                let artifact = attributes.artifact.get_or_insert_default();
                artifact.status = ArtifactStatus::Final;
                artifact.kind = kind.clone().or(artifact.kind.take());
                artifact.pinned = Some(Pinned { edition, hash, size });
            });
            if entry.same_state(&current) {
                return Ok(current.info(&path));
            }
            entry.version = draft.seq();
            Ok(draft.place(&path, entry)?.info(&path))
        };
        Ok(self.mutate(Operation::Finalize, finalize).await?.0)
    }

    /// The content that a file had when it was last finalised.
    pub async fn read_final(&self, path: &str) -> Result<Bytes> {
        self.with_file(path, |files, _, entry| files.content().read(&as_finalised(entry)?)).await
    }

    pub(crate) async fn open_final(&self, path: &str) -> Result<crate::workspace::FileReader> {
        self.open_as(path, as_finalised).await
    }

    /// The files that have an artifact kind or were finalised, sorted by path.
    pub async fn artifacts(&self, options: ArtifactOptions) -> Result<Vec<FileInfo>> {
        let within = FilePath::parse(options.path.as_deref().unwrap_or("/"))?;
        self.view(move |snapshot| {
            let is_wanted = |entry: &Entry| {
                entry.artifact().is_some_and(|artifact| {
                    options.status.is_none_or(|status| status == artifact.status)
                        && (options.kind.is_none() || options.kind == artifact.kind)
                })
            };
            (snapshot.files.artifacts(&within, options.after.as_deref()))
                .filter(|found| found.as_ref().map_or(true, |(_, entry)| is_wanted(entry)))
                .take(options.limit.unwrap_or(usize::MAX))
                .map(|found| found.map(|(path, entry)| entry.info(&path)))
                .collect()
        })
        .await
    }

    /// The facts about a file as of its [`edition`](FileInfo::edition) number `edition`.
    ///
    /// The result has the file's path at that time, and the version to pass to [`at`](Self::at) or
    /// [`diff`](Self::diff).
    pub async fn edition(&self, path: &str, edition: u64) -> Result<FileInfo> {
        let changes = self.history(path).await?.into_iter().flat_map(|record| record.changes);
        let mut states = changes.flat_map(|change| [change.after, change.before]).flatten();
        // A file that came with a fork has no history yet.
        let present = self.stat(path).await.ok();
        present.into_iter().chain(&mut states).find(|info| info.edition == edition).ok_or_else(
            || {
                Error::new(ErrorKind::NotFound, format!("its history has no edition {edition}"))
                    .in_file(path)
            },
        )
    }
}
