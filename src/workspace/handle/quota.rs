//! The limits that a handle keeps to: its own [`Quota`], and the stored plan of its namespace.

use std::sync::Arc;

use parking_lot::MutexGuard;

use super::Workspace;
use crate::model::{ErrorKind, FilePath, Namespace, Result, Scope};
use crate::storage::Head;
use crate::workspace::commit::quota::{DELETE, within};
use crate::workspace::plan::{Plan, ScopeQuota, Size, bytes_added};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::store::Shared;
use crate::workspace::{Draft, Quota, Store};

impl Store {
    /// A handle whose workspaces each keep to `quota`. It is not saved in the store, and a limit
    /// that is [stored](Self::set_setting) takes the place of the same limit here.
    #[must_use]
    pub fn with_quota(&self, quota: Quota) -> Self {
        Self { quota, ..self.clone() }
    }
}

impl Shared {
    pub fn plan(&self, namespace: &Namespace) -> Result<Arc<Plan>> {
        self.plans.of(namespace, |name| self.latest(name))
    }

    /// The users' namespaces in `scope`.
    pub fn heads_in(&self, scope: &Scope) -> Result<Vec<(Namespace, Head)>> {
        let mut heads = self.content.storage().heads_under(scope.prefix())?;
        heads.retain(|(name, _)| !name.is_reserved() && scope.covers(name.as_str()));
        Ok(heads)
    }

    pub fn size_at(&self, name: &Namespace, head: Head, with_history: bool) -> Result<Size> {
        self.sizes.at_head((name, head), with_history, |name| self.latest(name))
    }

    /// What the namespaces of the scope hold, apart from `own`.
    fn total_beside(&self, own: &Namespace, quota: &ScopeQuota) -> Result<u64> {
        let mut total = 0_u64;
        for (name, head) in self.heads_in(&quota.scope)?.iter().filter(|(name, _)| name != own) {
            let size = self.size_at(name, *head, quota.counts_history)?;
            total = total.saturating_add(size.total(quota.counts_history));
        }
        Ok(total)
    }
}

impl Snapshot {
    /// 0 if there is no file at `path`.
    pub(in crate::workspace) fn size_of(&self, path: &FilePath) -> u64 {
        self.files.require_file(path).map_or(0, |(_, entry)| entry.size)
    }
}

impl ScopeQuota {
    fn check(&self, others: u64, before: u64, after: u64) -> Result<()> {
        // Where history counts, a deleted file takes as much room as before.
        let (history, remedy) = if self.counts_history {
            (" and its history", "delete something and then prune the history")
        } else {
            ("", DELETE)
        };
        let unit = format!("bytes in {}{history}", self.scope);
        let (before, after) = (others.saturating_add(before), others.saturating_add(after));
        within(Some(self.bytes), &unit, remedy, before, after)
    }
}

impl Workspace {
    /// Fails if the quota has no room for `size` bytes at `path`. The commit has the last word.
    pub(crate) async fn check_room(&self, path: &str, size: u64) -> Result<()> {
        let (this, path) = (self.clone(), FilePath::parse(path)?);
        // A small write is cheaper to try than to check.
        if size <= crate::content::WHOLE_BLOB_MAX as u64 && self.store.quota == Quota::new() {
            return Ok(());
        }
        self.view(move |snapshot| {
            this.room(snapshot)?.check_file(&path, snapshot.size_of(&path), size)
        })
        .await
    }

    /// A handle that keeps to `quota`, in place of the store's.
    #[must_use]
    pub fn with_quota(&self, quota: Quota) -> Self {
        let mut handle = self.clone();
        handle.store.quota = quota;
        handle
    }

    /// The plan for a step on `base`. It fails if the namespace is in an erased scope.
    pub(in crate::workspace) fn plan_for(&self, base: &Snapshot) -> Result<Arc<Plan>> {
        let shared = &self.store.shared;
        let plan = match shared.plan(&self.namespace) {
            // Damage elsewhere must not stop the namespaces that are sound.
            Err(error) if error.kind() == ErrorKind::Damaged && base.log.head.is_some() => {
                shared.plans.last_known(&self.namespace)
            }
            plan => plan?,
        };
        plan.check_not_erased().map(|()| plan)
    }

    pub(in crate::workspace) fn quota_under(&self, plan: &Plan) -> Quota {
        self.store.quota.overridden_by(&plan.settings)
    }

    /// The limits as they stand, for checking an upload while it arrives.
    pub(crate) fn room(&self, base: &Snapshot) -> Result<Room> {
        let (plan, shared) = (self.plan_for(base)?, &self.store.shared);
        let mut totals = Vec::new();
        for quota in &plan.totals {
            let own = shared.sizes.of(base, quota.counts_history)?.total(quota.counts_history);
            totals.push((quota.clone(), shared.total_beside(&self.namespace, quota)?, own));
        }
        Ok(Room { quota: self.quota_under(&plan), held: base.files.totals(), totals })
    }

    /// Checks the step from `base` against the quotas of its scopes. Until the result is dropped, no
    /// other step of this process takes room in them.
    pub(super) fn take_room(
        &self,
        plan: &Plan,
        base: &Snapshot,
        draft: &Draft,
    ) -> Result<Option<MutexGuard<'_, ()>>> {
        let (shared, mut lock) = (&self.store.shared, None);
        for quota in &plan.totals {
            let size = shared.sizes.of(base, quota.counts_history)?;
            let entries = draft.touched.values();
            let entries = entries.map(|path| (path.before.as_deref(), path.after.as_deref()));
            let written =
                size.written.map(|so_far| so_far.saturating_add(bytes_added(&draft.op, entries)));
            let next = Size { bytes: draft.files.totals().1, written, ..size };
            let [before, after] = [size, next].map(|size| size.total(quota.counts_history));
            if after > before {
                // The widest scope holds the others, so its lock serves for all.
                lock.get_or_insert_with(|| shared.sizes.lock(&plan.totals[0].scope));
                quota.check(shared.total_beside(&self.namespace, quota)?, before, after)?;
            }
        }
        Ok(lock)
    }
}

/// A namespace's limits and what it held, at one moment. The commit has the last word.
pub(crate) struct Room {
    quota: Quota,
    /// Files and bytes.
    held: (u64, u64),
    /// Each with what the scope's other namespaces hold, and what this one does.
    totals: Vec<(ScopeQuota, u64, u64)>,
}

impl Room {
    /// Fails unless `size` bytes fit at `path`, in place of the `old` bytes there.
    pub fn check_file(&self, path: &FilePath, old: u64, size: u64) -> Result<()> {
        self.check_file_size(path, old, size)?;
        self.check_more(0, old, size)
    }

    /// Indexed text must fit in the room that the files and the namespace's other texts leave.
    pub(in crate::workspace) fn check_indexed(
        &self,
        base: &Snapshot,
        path: &FilePath,
        size: u64,
    ) -> Result<()> {
        self.quota.check_indexed(base, path, size)?;
        if self.totals.is_empty() {
            return Ok(());
        }
        let texts = base.indexed_texts()?;
        let indexed: u64 = texts.values().map(|text| text.size).sum();
        let old = texts.get(path).map_or(0, |text| text.size);
        self.totals.iter().try_for_each(|(quota, others, own)| {
            quota.check(*others, own + indexed, own + indexed - old + size)
        })
    }

    /// Checks only the limit for one file.
    pub fn check_file_size(&self, path: &FilePath, old: u64, size: u64) -> Result<()> {
        self.quota.check_file(path, old, size)
    }

    /// Fails unless there is room for `files` more files, and for `added` bytes in place of `freed`.
    pub fn check_more(&self, files: u64, freed: u64, added: u64) -> Result<()> {
        let (count, bytes) = self.held;
        self.quota.check_count(count, count.saturating_add(files))?;
        self.quota.check_bytes(bytes, bytes.saturating_sub(freed).saturating_add(added))?;
        // With history, an append adds only its own bytes, so `freed` is allowed for there too.
        self.totals.iter().try_for_each(|(quota, others, own)| {
            quota.check(*others, *own, own.saturating_sub(freed).saturating_add(added))
        })
    }
}
