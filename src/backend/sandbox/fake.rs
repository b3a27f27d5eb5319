//! A provider for applications' tests.

use std::fmt;
use std::sync::Arc;

use super::stored::{delete_files, files_of};
use super::{SandboxHandle, SandboxPolicy, SandboxProvider};
use crate::Store;
use crate::backend::{Command, CommandOutput, Context, ExecBackend, async_trait};
use crate::model::Result;

/// Sandboxes for tests: the files are in memory, and no process is ever started, so that any
/// policy holds.
#[derive(Clone)]
#[must_use]
pub struct FakeSandboxProvider {
    store: Store,
    exec: Arc<dyn ExecBackend>,
}

impl FakeSandboxProvider {
    /// Every command exits with 0 and prints nothing.
    pub fn new() -> Self {
        let succeed = |_: &Command| CommandOutput { exit_code: Some(0), ..Default::default() };
        Self { store: Store::memory(), exec: Arc::new(Scripted(succeed)) }
    }

    /// Answers every command with what `reply` gives.
    pub fn replying(
        self,
        reply: impl Fn(&Command) -> CommandOutput + Send + Sync + 'static,
    ) -> Self {
        Self { exec: Arc::new(Scripted(reply)), ..self }
    }
}

impl Default for FakeSandboxProvider {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for FakeSandboxProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FakeSandboxProvider").finish_non_exhaustive()
    }
}

struct Scripted<F>(F);

#[async_trait]
impl<F: Fn(&Command) -> CommandOutput + Send + Sync> ExecBackend for Scripted<F> {
    async fn run(&self, command: Command, context: &Context) -> Result<CommandOutput> {
        context.check_cancelled()?;
        Ok(self.0(&command))
    }
}

#[async_trait]
impl SandboxProvider for FakeSandboxProvider {
    fn name(&self) -> &str {
        "fake"
    }

    async fn acquire(
        &self,
        thread_id: &str,
        _policy: &SandboxPolicy,
        context: &Context,
    ) -> Result<SandboxHandle> {
        context.check_cancelled()?;
        let files = Arc::new(files_of(&self.store, thread_id)?);
        Ok(SandboxHandle::new(thread_id, files, self.exec.clone()))
    }

    async fn release(&self, _thread_id: &str) -> Result<()> {
        Ok(())
    }

    async fn destroy(&self, thread_id: &str) -> Result<()> {
        delete_files(&self.store, thread_id).await
    }
}
