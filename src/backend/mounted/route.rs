//! Finds the backend that holds a path, and translates the paths in its answers and errors.
//!
//! A mount with a *source* shows another backend, whose `/a` the tools see as `/mount/a`. The first
//! is the *inner* path, and the second the *outer* one. Without a source, the two are the same.

use super::Mounted;
use crate::backend::{Context, FilesystemBackend, Mount};
use crate::model::{Error, ErrorDetail, ErrorKind, FileInfo, FilePath, Result};

/// A path inside a mount, with its symlinks resolved.
pub(super) struct MountedPath<'a> {
    mounted: &'a Mounted,
    pub mount: &'a Mount,
    /// As the tools know it.
    pub path: FilePath,
    /// As its backend knows it.
    pub inner: String,
}

impl Mounted {
    /// Whether `error` says only that `path`, which is or holds a mount, has no files yet.
    pub(super) fn holds_mount(&self, path: &FilePath, error: &Error) -> bool {
        error.kind() == ErrorKind::NotFound && self.mounts_in(path).next().is_some()
    }

    /// Where `path` leads. Refuses a path that starts or ends outside the mounts.
    pub(super) async fn place(
        &self,
        path: &FilePath,
        context: &Context,
    ) -> Result<MountedPath<'_>> {
        let start = self.as_written(path.clone())?;
        let refusal = || {
            let message = format!("{path} leads through a symlink to a place that is not mounted");
            Error::new(ErrorKind::PermissionDenied, message)
        };
        // The error "not a directory" would reveal that a file exists outside the mounts. So go up
        // to the longest part of the path that resolves, and first check that it is mounted.
        let (mut part, mut failure) = (FilePath::parse(&start.inner)?, None);
        let real = loop {
            match (start.files().real_path(part.as_str(), context).await, part.parent()) {
                (Ok(real), _) => break FilePath::parse(&start.outer(&real))?,
                (Err(error), Some(parent)) if error.kind() == ErrorKind::NotADirectory => {
                    (part, failure) = (parent, Some(ErrorKind::NotADirectory));
                }
                (Err(error), _) => return Err(start.explain(error)),
            }
        };
        let end = self.as_written(real).ok().filter(|end| end.shares_backend(start.mount));
        match (end.ok_or_else(refusal)?, failure) {
            (_, Some(kind)) => Err(Error::new(kind, format!("{path} has a file on its way"))),
            (end, None) => Ok(end),
        }
    }

    /// [`place`](Self::place) for a call that acts on a symlink itself.
    pub(super) async fn link(&self, path: &str, context: &Context) -> Result<MountedPath<'_>> {
        let start = self.as_written(FilePath::parse(path)?)?;
        let Some(parent) = start.path.parent().filter(|_| start.path != start.mount.path) else {
            return self.place(&start.path, context).await;
        };
        let parent = self.place(&parent, context).await?;
        let end = self.as_written(parent.path.join(start.path.name())?)?;
        if !end.shares_backend(start.mount) {
            let message = format!("{} leads to the mount {}; name that", start.path, end.path);
            return Err(Error::new(ErrorKind::PermissionDenied, message));
        }
        Ok(end)
    }

    /// [`place`](Self::place) for a path that is not parsed yet.
    pub(super) async fn target(&self, path: &str, context: &Context) -> Result<MountedPath<'_>> {
        self.place(&FilePath::parse(path)?, context).await
    }

    /// The mount that covers `path`, without following symlinks.
    fn as_written(&self, path: FilePath) -> Result<MountedPath<'_>> {
        let mount = Mount::covering(&self.mounts, &path)
            .ok_or_else(|| Mount::outside(&self.mounts, &path))?;
        let inner = match path.relative_to(&mount.path).filter(|_| mount.source.is_some()) {
            Some(relative) => format!("/{relative}"),
            None => path.as_str().to_owned(),
        };
        Ok(MountedPath { mounted: self, mount, path, inner })
    }

    /// The mounts at or under `path`.
    pub(super) fn mounts_in(&self, path: &FilePath) -> impl Iterator<Item = &Mount> {
        self.mounts.iter().filter(move |mount| mount.path.is_within(path))
    }

    /// Whether `path` is in no mount, but on the way to one.
    pub(super) fn is_above(&self, path: &FilePath) -> bool {
        Mount::covering(&self.mounts, path).is_none() && self.mounts_in(path).next().is_some()
    }

    /// Removes from a workspace's error every mention of a path outside the mounts.
    pub(super) fn scrub(&self, error: Error) -> Error {
        let mut named: Vec<_> = error.paths().iter().collect();
        if let Some(ErrorDetail::Conflicts { files }) = error.detail() {
            named.extend(files.iter().flat_map(|conflict| &conflict.other_path));
        }
        if !named.into_iter().all(|path| shows_own(&self.mounts, path)) {
            return Error::new(error.kind(), "the call failed on a path outside the mounts");
        }
        match error.detail() {
            Some(ErrorDetail::NotFound { path, similar, leads_to }) => {
                let is_shown = |path: &&str| shows_own(&self.mounts, path);
                let similar = similar.as_deref().filter(is_shown);
                Error::not_found(path, similar, leads_to.as_deref().filter(is_shown))
            }
            _ => error,
        }
    }
}

/// Whether the tools see what the workspace itself holds at `path`.
pub(super) fn shows_own(mounts: &[Mount], path: &str) -> bool {
    Mount::covering(mounts, &FilePath::from_key(path)).is_some_and(|mount| mount.source.is_none())
}

impl<'a> MountedPath<'a> {
    pub fn files(&self) -> &'a dyn FilesystemBackend {
        self.mount.source.as_deref().unwrap_or(&*self.mounted.own)
    }

    pub fn shares_backend(&self, other: &Mount) -> bool {
        self.mount.path == other.path || (self.mount.source.is_none() && other.source.is_none())
    }

    /// Whether one backend holds all that lies under it.
    pub fn has_one_backend(&self) -> bool {
        self.mounted.mounts_in(&self.path).all(|mount| self.shares_backend(mount))
    }

    /// Refuses a directory that has another backend mounted inside it.
    pub fn require_one_backend(self) -> Result<Self> {
        if self.has_one_backend() {
            return Ok(self);
        }
        let message = format!("{} holds another mount; name the files in it instead", self.path);
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    /// The context for a change. The policy's guard knows only outer paths, so a source gets no
    /// guard. The policy has already judged a rehearsal of the change.
    pub fn context(&self, context: &Context) -> Context {
        if self.mount.source.is_some() { context.unguarded() } else { context.clone() }
    }

    /// A path of its backend, as the tools know it.
    pub fn outer(&self, inner: &str) -> String {
        match (&self.mount.source, inner.trim_start_matches('/')) {
            (None, _) => inner.to_owned(),
            (Some(_), "") => self.mount.path.as_str().to_owned(),
            (Some(_), relative) => self.mount.path.dir_prefix() + relative,
        }
    }

    /// `info` with its outer path.
    pub fn show(&self, info: FileInfo) -> FileInfo {
        FileInfo { path: self.outer(&info.path), ..info }
    }

    pub fn shown(&self, outcome: Result<FileInfo>) -> Result<FileInfo> {
        self.explained(outcome).map(|info| self.show(info))
    }

    /// `outcome`, with any error naming only paths that the tools can see.
    pub fn explained<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| self.explain(error))
    }

    /// Whether `error` only says that a mount, or the way to one, holds nothing yet.
    pub fn is_empty_mount(&self, error: &Error) -> bool {
        self.mounted.holds_mount(&self.path, error)
    }

    /// [`shown`](Self::shown) for a move or copy from `from` to this path.
    pub fn shown_from(&self, from: &Self, outcome: Result<FileInfo>) -> Result<FileInfo> {
        // The error for a move onto a directory suggests this path, so it is translated too.
        let inside = format!("{}/{}", self.inner.trim_end_matches('/'), from.path.name());
        let given = [&*self.inner, &from.inner, &inside];
        outcome.map(|info| self.show(info)).map_err(|error| self.explain_about(&given, error))
    }

    fn explain(&self, error: Error) -> Error {
        self.explain_about(&[&self.inner], error)
    }

    /// A source's error is plain text that quotes inner paths, so the `given` ones are replaced in
    /// its message. That only changes the wording: nothing is decided by what the message says.
    fn explain_about(&self, given: &[&str], error: Error) -> Error {
        match self.mount.source {
            Some(_) => error.with_paths_renamed(given, |inner| self.outer(inner)),
            None => self.mounted.scrub(error),
        }
    }
}
