use serde::Serialize;

use crate::model::{Error, FilePath, Result};

/// Which paths a checkout shows and records.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct PathFilter {
    /// If there are any, files outside these directories are not written out.
    pub only: Vec<FilePath>,
    unversioned_names: Vec<String>,
    unversioned_paths: Vec<FilePath>,
}

impl PathFilter {
    pub fn unversion(&mut self, text: &str) -> Result<()> {
        match FilePath::parse(text)? {
            root if root.is_root() => return Err(Error::invalid("the root cannot be unversioned")),
            path if text.trim_end_matches('/').contains('/') => self.unversioned_paths.push(path),
            name => self.unversioned_names.push(name.name().to_owned()),
        }
        Ok(())
    }

    pub(in crate::folder) fn has_unversioned(&self) -> bool {
        !self.unversioned_names.is_empty() || !self.unversioned_paths.is_empty()
    }

    pub(in crate::folder) fn is_unversioned(&self, path: &FilePath) -> bool {
        self.unversioned_names.iter().any(|name| path.names().any(|own| own == name))
            || self.unversioned_paths.iter().any(|above| path.is_within(above))
    }

    pub(super) fn shows(&self, path: &FilePath) -> bool {
        !self.is_unversioned(path)
            && (self.only.is_empty() || self.only.iter().any(|above| path.is_within(above)))
    }
}
