//! Gives a handle a [`Quota`].

use super::Workspace;
use crate::model::{FilePath, Result};
use crate::workspace::{Quota, Store};

impl Store {
    /// A handle whose workspaces each keep to `quota`. It is not saved in the store.
    #[must_use]
    pub fn with_quota(&self, quota: Quota) -> Self {
        Self { quota, ..self.clone() }
    }
}

impl Workspace {
    /// Fails if the quota has no room for `size` bytes at `path`. The commit has the last word.
    pub(crate) async fn check_room(&self, path: &str, size: u64) -> Result<()> {
        let (quota, path) = (self.store.quota, FilePath::parse(path)?);
        if quota == Quota::new() {
            return Ok(());
        }
        self.view(move |snapshot| quota.for_stream(snapshot, path)(size)).await
    }

    /// A handle that keeps to `quota`, in place of the store's.
    #[must_use]
    pub fn with_quota(&self, quota: Quota) -> Self {
        let mut handle = self.clone();
        handle.store.quota = quota;
        handle
    }
}
