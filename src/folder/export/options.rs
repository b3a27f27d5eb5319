use crate::folder::progress::{Observer, TransferProgress};

/// Options for [`Workspace::export_with`](crate::Workspace::export_with).
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ExportOptions {
    pub(super) delete: bool,
    pub(super) force: bool,
    pub(super) dry_run: bool,
    pub(super) skip_damaged: bool,
    pub(super) observer: Observer,
}

impl ExportOptions {
    /// Keeps other files, and refuses to overwrite content that the namespace has never held.
    pub fn new() -> Self {
        Self::default()
    }

    /// Deletes files that the workspace lacks, if it has ever held that content at that path.
    /// `.git`, Cairn stores and what `.gitignore` covers, before or after the export, are spared.
    pub fn delete(mut self, delete: bool) -> Self {
        self.delete = delete;
        self
    }

    /// Also overwrites, or deletes, content that the namespace has never held. That is final.
    pub fn force(mut self, force: bool) -> Self {
        self.force = force;
        self
    }

    /// Only reports what would be written and deleted.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// Succeeds even if files are damaged, and lists them in the report.
    pub fn skip_damaged(mut self, skip_damaged: bool) -> Self {
        self.skip_damaged = skip_damaged;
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
