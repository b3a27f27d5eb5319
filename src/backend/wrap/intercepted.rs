//! A backend with a hook in front of it.

use std::sync::Arc;

use super::hook::{Hook, Request};
use super::wrapper::{Wrapper, admit};
use crate::backend::{Context, FilesystemBackend, HistoryBackend, async_trait, unsupported};
use crate::model::{Record, Result};
use crate::{DiffOptions, FileDiff};

pub(crate) fn intercept(
    files: Arc<dyn FilesystemBackend>,
    hook: impl Hook,
) -> Arc<dyn FilesystemBackend> {
    Arc::new(Intercepted { files, hook: Arc::new(hook) })
}

struct Intercepted {
    files: Arc<dyn FilesystemBackend>,
    hook: Arc<dyn Hook>,
}

impl Wrapper for Intercepted {
    const TRANSPARENT: bool = true;

    fn inner(&self) -> &dyn FilesystemBackend {
        &*self.files
    }

    fn around(&self, files: Arc<dyn FilesystemBackend>) -> Self {
        Self { files, hook: self.hook.clone() }
    }

    fn as_history(&self) -> Option<&dyn HistoryBackend> {
        self.files.as_history().and(Some(self))
    }

    fn hook(&self) -> Option<&dyn Hook> {
        Some(&*self.hook)
    }
}

impl Intercepted {
    fn inner_history(&self) -> Result<&dyn HistoryBackend> {
        self.files.as_history().ok_or_else(|| unsupported("keep history"))
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl HistoryBackend for Intercepted {
    async fn history(&self, path: &str, context: &Context) -> Result<Vec<Record>> {
        let context = admit(self, Request::History(path), context).await?;
        let mut records = self.inner_history()?.history(path, &context).await?;
        self.hook.after_history(path, &mut records).await?;
        Ok(records)
    }

    async fn diff(&self, options: DiffOptions, context: &Context) -> Result<Vec<FileDiff>> {
        let context = admit(self, Request::Diff(options.only_path()), context).await?;
        let diffs = self.inner_history()?.diff(options, &context).await?;
        self.hook.after_diff(&diffs, &context).await?;
        Ok(diffs)
    }

    async fn undo(&self, path: Option<&str>, context: &Context) -> Result<Record> {
        let context = admit(self, Request::Undo(path), context).await?;
        self.inner_history()?.undo(path, &context).await
    }

    async fn undo_of_actor(
        &self,
        path: Option<&str>,
        actor: &str,
        context: &Context,
    ) -> Result<Record> {
        let context = admit(self, Request::Undo(path), context).await?;
        self.inner_history()?.undo_of_actor(path, actor, &context).await
    }

    async fn redo_of_actor(
        &self,
        path: Option<&str>,
        actor: &str,
        context: &Context,
    ) -> Result<Record> {
        let context = admit(self, Request::Redo(path), context).await?;
        self.inner_history()?.redo_of_actor(path, actor, &context).await
    }

    async fn undo_step(&self, path: Option<&str>, seq: u64, context: &Context) -> Result<Record> {
        let context = admit(self, Request::Undo(path), context).await?;
        self.inner_history()?.undo_step(path, seq, &context).await
    }

    async fn redo(&self, path: Option<&str>, context: &Context) -> Result<Record> {
        let context = admit(self, Request::Redo(path), context).await?;
        self.inner_history()?.redo(path, &context).await
    }
}
