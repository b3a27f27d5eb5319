//! Lists, measures and deletes namespaces.

use serde::Serialize;

use super::commit::rewrite::Rewrite;
use super::state::snapshot::Snapshot;
use super::{Store, Tracking, Workspace};
use crate::model::{Error, ErrorKind, Result, quoted};

/// How much a namespace holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Usage {
    /// Its files and symlinks.
    pub files: u64,
    /// The sum of their sizes, before any compression or sharing.
    pub bytes: u64,
    /// The records in its log.
    pub records: u64,
}

impl Snapshot {
    pub fn usage(&self) -> Usage {
        let (files, bytes) = self.files.totals();
        Usage { files, bytes, records: (self.seq + 1).saturating_sub(self.log.first()) }
    }
}

impl Workspace {
    /// What the namespace holds, as a [`Quota`](crate::Quota) counts it. It takes constant time.
    pub async fn usage(&self) -> Result<Usage> {
        self.view(|snapshot| Ok(snapshot.usage())).await
    }

    /// [`Store::delete_namespace`] for this handle's namespace, which allows a dry run.
    pub async fn delete_namespace(&self) -> Result<Usage> {
        let head = self.view(|now| Ok(now.log.head)).await?;
        let usage = self.releasing_merge_bases(self.delete_log()).await?;
        if let Some(head) = head.filter(|_| self.is_live()) {
            self.store.note_deletion(head).await;
        }
        Ok(usage)
    }

    async fn delete_log(&self) -> Result<Usage> {
        // A folder that stayed tracked would be saved into the namespace again.
        if self.is_live() && self.may_have_folder() {
            self.with_write_lock(Self::forget_folder).await?;
        }
        self.rewrite_erasing(|base| {
            if base.log.head.is_none() {
                let name = quoted(base.log.namespace.as_str());
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format!("there is no namespace {name}"),
                ));
            }
            Ok((base.usage(), Some(Rewrite::deletion())))
        })
        .await
    }
}

impl Store {
    /// The name of every namespace, in byte order.
    pub async fn namespaces(&self) -> Result<Vec<String>> {
        self.names_under("", None, usize::MAX).await
    }

    /// Deletes a namespace with its history and checkpoints for good, and returns what it held.
    ///
    /// A command that runs in it is waited for, and ended after ten seconds.
    /// Its tracked folder is untracked, and keeps its files. Its forks stay whole. The space
    /// comes back at the next collection.
    pub async fn delete_namespace(&self, namespace: &str) -> Result<Usage> {
        self.workspace(namespace)?.delete_namespace().await
    }
}
