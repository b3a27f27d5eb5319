//! A directory that tools may reach, and what they may do there.

use std::fmt;
use std::sync::Arc;

use super::FilesystemBackend;
use crate::Proposal;
use crate::model::{Error, ErrorKind, FilePath, Result, quoted};

/// A directory that tools may reach. With any mounts, all other paths are out of reach, and the
/// deepest mount that covers a path decides.
#[derive(Clone)]
#[must_use]
pub struct Mount {
    pub(crate) path: FilePath,
    pub(crate) writable: bool,
    pub(crate) description: Option<String>,
    pub(crate) source: Option<Arc<dyn FilesystemBackend>>,
}

impl Mount {
    /// A directory that can be read and not changed.
    pub fn read(path: &str) -> Result<Self> {
        Ok(Self { path: FilePath::parse(path)?, writable: false, description: None, source: None })
    }

    /// A directory that can be read and changed.
    pub fn read_write(path: &str) -> Result<Self> {
        Ok(Self { writable: true, ..Self::read(path)? })
    }

    /// Tells the model what the directory is for.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// Shows the root of `backend` here, in place of the workspace's own directory.
    pub fn source(self, backend: Arc<dyn FilesystemBackend>) -> Self {
        Self { source: Some(backend), ..self }
    }

    /// The mount that decides for `path`.
    pub(crate) fn covering<'a>(mounts: &'a [Self], path: &FilePath) -> Option<&'a Self> {
        mounts
            .iter()
            .filter(|mount| path.is_within(&mount.path))
            .max_by_key(|mount| mount.path.as_str().len())
    }

    pub(crate) fn outside(mounts: &[Self], path: &FilePath) -> Error {
        let roots: Vec<_> = mounts.iter().map(|mount| quoted(mount.path.as_str())).collect();
        let message =
            format!("{path} is outside the mounts; use a path under {}", roots.join(", "));
        Error::new(ErrorKind::PermissionDenied, message)
    }

    /// Refuses changes to any path that `mounts` do not make writable.
    pub(crate) fn check(mounts: &[Self], proposal: &Proposal) -> Result<()> {
        if mounts.is_empty() {
            return Ok(());
        }
        // A read-only mount also protects what its path leads to. These come last, and so win a tie.
        let mut protecting = mounts.to_vec();
        for mount in mounts.iter().filter(|mount| !mount.writable && mount.source.is_none()) {
            protecting.push(Self { path: proposal.destination_of(&mount.path)?, ..mount.clone() });
        }
        for change in proposal.changes() {
            let path = FilePath::from_key(&change.path);
            Self::covering(mounts, &path).ok_or_else(|| Self::outside(mounts, &path))?;
            Self::covering(&protecting, &path)
                .into_iter()
                .try_for_each(|mount| mount.check_writable(&path))?;
        }
        Ok(())
    }

    pub(crate) fn check_writable(&self, path: &FilePath) -> Result<()> {
        if self.writable {
            return Ok(());
        }
        let message = format!("{path} cannot be changed: the mount {} is read-only", self.path);
        Err(Error::new(ErrorKind::PermissionDenied, message))
    }
}

impl fmt::Debug for Mount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mount")
            .field("path", &self.path.as_str())
            .field("writable", &self.writable)
            .finish_non_exhaustive()
    }
}
