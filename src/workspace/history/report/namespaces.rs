//! Where each namespace came from, and whether a fork has been merged.

use std::collections::HashMap;

use serde::Serialize;

use crate::content::Files;
use crate::model::{FilePath, Namespace, Note, Operation, Result, StoredRecord, Timestamp};
use crate::workspace::maintenance::walk::each_log;
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{Store, Usage, blocking};

/// One namespace in [`Store::describe_namespaces`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NamespaceInfo {
    /// Its name.
    pub name: String,
    /// What it holds.
    #[serde(flatten)]
    pub usage: Usage,
    /// When its first step was made, unless that has been pruned.
    pub created: Option<Timestamp>,
    /// When its newest step was made.
    pub modified: Timestamp,
    /// The namespace that it is a fork of. A fork that has been pruned no longer knows.
    pub source: Option<String>,
    /// Whether its source has taken in all its changes. `None` if there is no source any more.
    pub merged: Option<bool>,
}

impl Store {
    /// Every namespace in byte order, with its size, its age and, for a fork, its source.
    pub async fn describe_namespaces(&self) -> Result<Vec<NamespaceInfo>> {
        self.describe_named(self.namespaces().await?).await
    }

    /// A namespace that has just been deleted is left out.
    pub(crate) async fn describe_named(&self, names: Vec<String>) -> Result<Vec<NamespaceInfo>> {
        let store = self.clone();
        blocking(move || {
            let mut names_by_key = None;
            let describe = |name: String| store.describe(name, &mut names_by_key).transpose();
            names.into_iter().filter_map(describe).collect()
        })
        .await
    }

    fn describe(
        &self,
        name: String,
        names_by_key: &mut Option<HashMap<String, String>>,
    ) -> Result<Option<NamespaceInfo>> {
        let now = self.shared.latest(&Namespace::parse(&name)?)?;
        if now.log.head.is_none() {
            return Ok(None);
        }
        let (first, last) = (now.log.get(now.log.first())?, now.log.get(now.seq)?);
        let (mut source, mut merged) = (None, None);
        if let Some(key) = source_key(&first) {
            source = first.details.merged.clone();
            // A fork in format 1 knows its source only by the key of their merge base.
            if source.is_none() {
                if names_by_key.is_none() {
                    *names_by_key = Some(self.names_by_base_key()?);
                }
                source = names_by_key.as_ref().and_then(|names| names.get(key)).cloned();
            }
            if let Some(source) = &source {
                let source = self.shared.latest(&Namespace::parse(source)?)?;
                // Another namespace may have taken the name since.
                let is_same = source.base_key() == key || key == Note::base_key(0);
                if is_same && source.log.head.is_some() {
                    merged = Some(source.has_taken_in(&now)?);
                }
            }
        }
        let created = (first.op != Operation::Prune).then_some(first.time);
        let (usage, modified) = (now.usage(), last.time);
        Ok(Some(NamespaceInfo { name, usage, created, modified, source, merged }))
    }

    fn names_by_base_key(&self) -> Result<HashMap<String, String>> {
        let mut names = HashMap::new();
        each_log(self.shared.content.storage(), |name, head| {
            names.insert(Note::base_key(head.incarnation), name.as_str().to_owned());
            Ok(())
        })?;
        Ok(names)
    }
}

/// If `step` began a fork, the key under which it noted its source's state.
fn source_key(step: &StoredRecord) -> Option<&str> {
    let mut keys = step.notes.iter().map(|note| note.key.as_str());
    keys.find(|key| step.op == Operation::Fork && key.starts_with(Note::BASE_PREFIX))
}

impl Snapshot {
    /// Whether a merge of `fork` would find nothing new.
    fn has_taken_in(&self, fork: &Self) -> Result<bool> {
        let base = Files::open(self.log.content.clone(), self.common_state(fork)?.files);
        Ok(base.differences(&fork.files, &FilePath::root())?.is_empty())
    }
}
