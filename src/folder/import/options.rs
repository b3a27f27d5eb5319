use crate::folder::progress::{Observer, TransferProgress};

/// Options for [`Workspace::import_with`](crate::Workspace::import_with).
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ImportOptions {
    pub(super) no_ignore: bool,
    pub(super) delete: bool,
    pub(super) reread: bool,
    pub(super) dry_run: bool,
    pub(super) observer: Observer,
}

impl ImportOptions {
    /// Honours `.gitignore`, and keeps what the workspace has and the directory lacks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also imports what `.gitignore` covers. `.git` and Cairn stores stay out.
    pub fn no_ignore(mut self, no_ignore: bool) -> Self {
        self.no_ignore = no_ignore;
        self
    }

    /// Deletes what the directory lacks. Ignored and skipped paths are spared.
    /// A deleted file that is like a new one counts as renamed, and its history follows it.
    pub fn delete(mut self, delete: bool) -> Self {
        self.delete = delete;
        self
    }

    /// Also reads files that have not changed since the last import. That heals damaged content.
    pub fn reread(mut self, reread: bool) -> Self {
        self.reread = reread;
        self
    }

    /// Only reports what would be written and deleted. No content is stored.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// Calls `callback` as files are read: often, and from other threads.
    pub fn on_progress(
        mut self,
        callback: impl Fn(TransferProgress) + Send + Sync + 'static,
    ) -> Self {
        self.observer = Observer::new(callback);
        self
    }
}
