//! The interface through which an application gets a sandbox for each thread.

use std::fmt;
use std::sync::Arc;

use super::SandboxPolicy;
use crate::backend::{Context, ExecBackend, FilesystemBackend, async_trait};
use crate::model::Result;

/// Keeps one sandbox for each conversation thread.
#[async_trait]
pub trait SandboxProvider: Send + Sync {
    /// What to call it in messages.
    fn name(&self) -> &str;

    /// Creates the thread's sandbox, or attaches to the one it has. A policy that cannot be
    /// enforced is refused.
    async fn acquire(
        &self,
        thread_id: &str,
        policy: &SandboxPolicy,
        context: &Context,
    ) -> Result<SandboxHandle>;

    /// Frees what the sandbox needs to run commands, and keeps its files.
    async fn release(&self, thread_id: &str) -> Result<()>;

    /// Deletes the sandbox with its files. A thread that has none is no error.
    async fn destroy(&self, thread_id: &str) -> Result<()>;

    /// Fails, with the cause, if this machine cannot run the provider's sandboxes.
    async fn preflight(&self) -> Result<()> {
        Ok(())
    }
}

/// One thread's sandbox: its files, and commands that run on them.
#[derive(Clone)]
#[non_exhaustive]
pub struct SandboxHandle {
    /// The thread that it belongs to.
    pub thread_id: String,
    /// Its files.
    pub filesystem: Arc<dyn FilesystemBackend>,
    /// Runs commands on its files.
    pub exec: Arc<dyn ExecBackend>,
    /// The path in `filesystem` at which commands start, for [`Context::with_workspace_root`].
    pub workspace_root: String,
}

impl SandboxHandle {
    /// A handle whose workspace root is `/`.
    pub fn new(
        thread_id: impl Into<String>,
        filesystem: Arc<dyn FilesystemBackend>,
        exec: Arc<dyn ExecBackend>,
    ) -> Self {
        Self { thread_id: thread_id.into(), filesystem, exec, workspace_root: "/".to_owned() }
    }
}

impl fmt::Debug for SandboxHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SandboxHandle").field("thread_id", &self.thread_id).finish_non_exhaustive()
    }
}

/// A provider, and the policy for all of its sandboxes.
#[derive(Clone)]
#[non_exhaustive]
#[must_use]
pub struct SandboxConfig {
    /// Where sandboxes come from.
    pub provider: Arc<dyn SandboxProvider>,
    /// What their commands may reach and use.
    pub policy: SandboxPolicy,
}

impl SandboxConfig {
    /// Sandboxes from `provider`, under the default policy.
    pub fn new(provider: Arc<dyn SandboxProvider>) -> Self {
        Self { provider, policy: SandboxPolicy::new() }
    }

    /// Sets the policy.
    pub fn policy(self, policy: SandboxPolicy) -> Self {
        Self { policy, ..self }
    }

    /// The thread's sandbox, under the policy.
    pub async fn acquire(&self, thread_id: &str, context: &Context) -> Result<SandboxHandle> {
        self.provider.acquire(thread_id, &self.policy, context).await
    }
}

impl fmt::Debug for SandboxConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let provider = self.provider.name();
        f.debug_struct("SandboxConfig").field("provider", &provider).finish_non_exhaustive()
    }
}
