//! Namespaces that hold Cairn's own files, such as tokens. No user's name reaches them.

use super::commit::rewrite::Rewrite;
use super::{DELETIONS, Draft, PruneOptions, Quota, Store, Workspace, blocking};
use crate::content::Stored;
use crate::model::{Error, FileKind, FilePath, Head, Namespace, Operation, Result};
use crate::storage::Subscription;

/// How many records a reserved namespace gathers before they are discarded.
const MAX_RECORDS: u64 = 512;

fn deletion_path(head: Head) -> FilePath {
    FilePath::from_key(&format!("/{:016x}", head.incarnation))
}

impl Store {
    /// Notes that a log was deleted on purpose, by its random id alone. If that fails, as on a full
    /// disk, a mirror keeps its copy and reports it.
    pub(super) async fn note_deletion(&self, head: Head) {
        let notes = self.reserved(DELETIONS);
        let note = move |draft: &mut Draft| {
            draft.put(&deletion_path(head), draft.new_entry(FileKind::Directory, Stored::of(b""))?)
        };
        if notes.mutate(Operation::Mkdir, note).await.is_ok() {
            notes.trim_history().await;
        }
    }

    pub(super) fn has_deleted(&self, head: Head) -> Result<bool> {
        self.shared.latest(&Namespace::reserved(DELETIONS))?.files.is_dir(&deletion_path(head))
    }

    pub(crate) fn reserved(&self, name: &str) -> Workspace {
        Workspace::new(self.with_quota(Quota::new()), Namespace::reserved(name))
    }

    /// What follows `kind` in the names of reserved namespaces, where that starts with `prefix`.
    pub(crate) async fn reserved_names(&self, kind: &str, prefix: &str) -> Result<Vec<String>> {
        let start = Namespace::reserved(kind).as_str().to_owned();
        let names = self.names_under(&format!("{start}{prefix}"), None, usize::MAX).await?;
        Ok(names.into_iter().map(|mut name| name.split_off(start.len())).collect())
    }

    /// A page of the names that start with `prefix`. Users' names come only from a user's prefix.
    pub(crate) async fn names_under(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<String>> {
        const PAGE: usize = 256;
        let (storage, prefix) = (self.shared.content.storage().clone(), prefix.to_owned());
        let after = after.filter(|after| **after >= *prefix).map(Namespace::unchecked);
        blocking(move || {
            let (first, mut names) = (Namespace::unchecked(&prefix), Vec::new());
            if after.is_none() && !prefix.is_empty() && storage.head(&first)?.is_some() {
                names.push(prefix.clone());
            }
            let mut after = after.unwrap_or_else(|| first.clone());
            while names.len() < limit {
                let page = storage.namespaces(Some(&after), PAGE)?;
                let within = page.iter().filter(|name| name.as_str().starts_with(&prefix));
                let alike = within.filter(|name| name.is_reserved() == first.is_reserved());
                names.extend(alike.map(|name| name.as_str().to_owned()));
                match page.get(PAGE - 1).filter(|last| last.as_str().starts_with(&prefix)) {
                    Some(last) => after = last.clone(),
                    None => break,
                }
            }
            names.truncate(limit);
            Ok(names)
        })
        .await
    }
}

impl Workspace {
    /// Subscribes to the next commit, which may be the namespace's deletion.
    pub(crate) async fn subscribe(&self) -> Result<Subscription> {
        let this = self.clone();
        blocking(move || this.content().storage().subscribe(&this.namespace)).await
    }

    /// Discards a long history, which Cairn's own files have no use for. After a failure, the next
    /// call tries again.
    pub(crate) async fn trim_history(&self) {
        if self.usage().await.is_ok_and(|usage| usage.records > MAX_RECORDS) {
            let _ = self.prune(PruneOptions::new().keep_last(0)).await;
        }
    }

    /// Deletes the namespace, and so its history, unless it holds a file.
    pub(crate) async fn delete_if_empty(&self) -> Result<()> {
        self.rewrite(|base| {
            let is_empty = base.log.head.is_some() && base.files.totals().0 == 0;
            Ok(((), is_empty.then(Rewrite::deletion)))
        })
        .await
    }
}

impl Draft {
    /// Puts one of Cairn's own files at `path`.
    pub(crate) fn write_json(&mut self, path: &str, value: &impl serde::Serialize) -> Result<()> {
        let json = serde_json::to_vec(value)
            .map_err(|e| Error::invalid(format!("cannot encode a value: {e}")))?;
        let stored = self.store(json.into(), None)?;
        self.put(&FilePath::parse(path)?, self.new_entry(FileKind::File, stored)?)
    }
}
