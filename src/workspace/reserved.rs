//! Namespaces that hold Cairn's own files, such as tokens. No user's name reaches them.

use super::commit::rewrite::Rewrite;
use super::{Draft, Quota, Store, Workspace, blocking};
use crate::model::{Error, FileKind, FilePath, Namespace, Result};
use crate::storage::Subscription;

impl Store {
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
    /// Word of the next commit, which may be the namespace's deletion.
    pub(crate) async fn subscribe(&self) -> Result<Subscription> {
        let this = self.clone();
        blocking(move || this.content().storage().subscribe(&this.namespace)).await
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
