//! Sandboxes whose files are namespaces of a store.

use std::sync::Arc;

use super::{SandboxHandle, SandboxKind, SandboxPolicy, SandboxProvider};
use crate::backend::{Context, Shell, async_trait};
use crate::model::{Error, ErrorKind, Result};
use crate::workspace::blocking;
use crate::{Store, Workspace};

/// Sandboxes on [`Bubblewrap`](super::Bubblewrap), in which every command can be undone.
///
/// A thread's files are the namespace `thread:<id>`, so they last as long as the store does. No
/// process runs between commands, which leaves nothing to release or to time out when idle.
#[derive(Debug, Clone)]
pub struct BubblewrapProvider {
    store: Store,
}

impl BubblewrapProvider {
    /// Keeps its sandboxes' files in `store`.
    pub fn new(store: Store) -> Self {
        Self { store }
    }
}

/// As [`BubblewrapProvider`], on [`Landlock`](super::Landlock).
#[derive(Debug, Clone)]
pub struct LandlockProvider {
    store: Store,
}

impl LandlockProvider {
    /// Keeps its sandboxes' files in `store`.
    pub fn new(store: Store) -> Self {
        Self { store }
    }
}

pub(super) fn files_of(store: &Store, thread_id: &str) -> Result<Workspace> {
    if thread_id.is_empty() {
        return Err(Error::invalid("a sandbox needs a thread id"));
    }
    store.workspace(&format!("thread:{thread_id}"))
}

pub(super) async fn delete_files(store: &Store, thread_id: &str) -> Result<()> {
    match files_of(store, thread_id)?.delete_namespace().await {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

async fn acquire(
    kind: SandboxKind,
    store: &Store,
    thread_id: &str,
    policy: &SandboxPolicy,
    context: &Context,
) -> Result<SandboxHandle> {
    context.check_cancelled()?;
    let (files, policy) = (files_of(store, thread_id)?, policy.clone());
    let shell = Shell::new(files.clone(), blocking(move || kind.launcher(policy)).await?);
    Ok(SandboxHandle::new(thread_id, Arc::new(files), Arc::new(shell)))
}

#[async_trait]
impl SandboxProvider for BubblewrapProvider {
    fn name(&self) -> &str {
        "bubblewrap"
    }

    async fn acquire(
        &self,
        thread_id: &str,
        policy: &SandboxPolicy,
        context: &Context,
    ) -> Result<SandboxHandle> {
        acquire(SandboxKind::Bubblewrap, &self.store, thread_id, policy, context).await
    }

    async fn release(&self, _thread_id: &str) -> Result<()> {
        Ok(())
    }

    async fn destroy(&self, thread_id: &str) -> Result<()> {
        delete_files(&self.store, thread_id).await
    }

    async fn preflight(&self) -> Result<()> {
        SandboxKind::Bubblewrap.check(SandboxPolicy::new()).await
    }
}

#[async_trait]
impl SandboxProvider for LandlockProvider {
    fn name(&self) -> &str {
        "landlock"
    }

    async fn acquire(
        &self,
        thread_id: &str,
        policy: &SandboxPolicy,
        context: &Context,
    ) -> Result<SandboxHandle> {
        acquire(SandboxKind::Landlock, &self.store, thread_id, policy, context).await
    }

    async fn release(&self, _thread_id: &str) -> Result<()> {
        Ok(())
    }

    async fn destroy(&self, thread_id: &str) -> Result<()> {
        delete_files(&self.store, thread_id).await
    }

    async fn preflight(&self) -> Result<()> {
        SandboxKind::Landlock.check(SandboxPolicy::new()).await
    }
}
