use crate::folder::progress::{Observer, TransferProgress};

/// Options for [`Workspace::export_with`](crate::Workspace::export_with).
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ExportOptions {
    pub(super) delete: bool,
    pub(super) force: bool,
    pub(super) observer: Observer,
}

impl ExportOptions {
    /// Keeps other files, and refuses to overwrite content that the namespace has never held.
    pub fn new() -> Self {
        Self::default()
    }

    /// Deletes files that the workspace lacks, if the namespace has ever held their content.
    /// `.git`, Cairn stores and what `.gitignore` covers are spared.
    pub fn delete(mut self, delete: bool) -> Self {
        self.delete = delete;
        self
    }

    /// Also overwrites, or deletes, content that the namespace has never held. That is final.
    pub fn force(mut self, force: bool) -> Self {
        self.force = force;
        self
    }

    /// Calls `callback` as files are written: often, and from other threads.
    pub fn on_progress(
        mut self,
        callback: impl Fn(TransferProgress) + Send + Sync + 'static,
    ) -> Self {
        self.observer = Observer::new(callback);
        self
    }
}
