//! Measures a whole scope.

use serde::Serialize;

use crate::model::{Result, Scope};
use crate::workspace::{Store, blocking};

/// How much the namespaces of a scope hold together, before any compression or sharing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ScopeUsage {
    /// How many namespaces there are.
    pub namespaces: u64,
    /// Their files and symlinks.
    pub files: u64,
    /// The sum of those files' sizes.
    pub bytes: u64,
    /// The size of the replaced and deleted versions that their steps keep.
    pub history_bytes: u64,
    /// The records in their logs.
    pub records: u64,
    /// The scope's own `quota.total_bytes`, if it has one.
    pub quota_bytes: Option<u64>,
    /// What counts against that quota: `bytes`, with `history_bytes` if it counts history.
    pub counted_bytes: u64,
}

impl Store {
    /// What `scope`, such as `user/42/*`, holds. The first call reads the scope's history, and later
    /// ones only what is new.
    pub async fn usage(&self, scope: &str) -> Result<ScopeUsage> {
        self.usage_of(scope.parse()?, true).await
    }

    /// The space that the whole store takes.
    pub(crate) async fn stored_bytes(&self) -> Result<u64> {
        let storage = self.shared.content.storage().clone();
        blocking(move || storage.stored_bytes()).await
    }

    /// Without `with_history`, no history is read or counted.
    pub(crate) async fn usage_of(&self, scope: Scope, with_history: bool) -> Result<ScopeUsage> {
        let quota = self.plan_of_scope(&scope).await?.totals.pop_if(|quota| quota.scope == scope);
        let shared = self.shared.clone();
        blocking(move || {
            let mut usage = ScopeUsage::default();
            for (name, head) in shared.heads_in(&scope)? {
                let size = shared.size_at(&name, head, with_history)?;
                usage.namespaces += 1;
                usage.files += size.files;
                usage.bytes += size.bytes;
                usage.history_bytes += size.total(with_history) - size.bytes;
                usage.records += (head.last + 1).saturating_sub(head.first);
            }
            let counts_history = quota.as_ref().is_some_and(|quota| quota.counts_history);
            usage.counted_bytes =
                usage.bytes + if counts_history { usage.history_bytes } else { 0 };
            Ok(ScopeUsage { quota_bytes: quota.map(|quota| quota.bytes), ..usage })
        })
        .await
    }
}
