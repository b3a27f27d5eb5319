//! The thread that applies retention. It starts with the first rule and ends with the store. It
//! keeps the store open only while it works.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use crate::model::{Namespace, Result};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::store::Shared;
use crate::workspace::{Quota, Retention, Settings, Store, Workspace, blocking};

/// The first sweep waits, so that a program can set its exceptions to the store's rule.
const FIRST_SWEEP: Duration = Duration::from_secs(60);
const SWEEP_EVERY: Duration = Duration::from_secs(600);
/// Beyond this many waiting namespaces, the rest are left to the sweep.
const WAITING_MAX: usize = 1024;

impl Store {
    /// Applies `retention` to every namespace from here on, through all handles on this store.
    /// It is not saved in the store, and a [stored](Self::set_setting) value takes the place of its own.
    #[must_use]
    pub fn with_retention(&self, retention: Retention) -> Self {
        self.set_retention(None, retention);
        self.clone()
    }

    /// Applies all retention once, stored and given, and waits for it. It returns how many
    /// namespaces lost history. The space comes back at the next collection.
    pub async fn apply_retention(&self) -> Result<u64> {
        let mut changed = 0;
        for name in self.namespaces().await? {
            changed += u64::from(self.retain(Namespace::parse(&name)?).await?);
        }
        Ok(changed)
    }

    /// Whether it discarded history.
    async fn retain(&self, namespace: Namespace) -> Result<bool> {
        let (shared, name) = (self.shared.clone(), namespace.clone());
        let plan = blocking(move || shared.plan(&name)).await?;
        let retention = self.shared.retention.of(&namespace, &plan.settings);
        if retention.keeps_all() || plan.erased.is_some() {
            return Ok(false);
        }
        Workspace::new(self.clone(), namespace).retain(retention).await
    }

    fn set_retention(&self, namespace: Option<Namespace>, retention: Retention) {
        self.shared.retention.set(namespace, retention);
        if !retention.keeps_all() {
            self.start_retention();
        }
    }

    /// Makes sure that the worker runs, as it must for rules that are stored later.
    pub(crate) fn start_retention(&self) -> Option<SyncSender<Namespace>> {
        self.shared.retention.worker(|| {
            let started = start(Arc::downgrade(&self.shared));
            started.inspect_err(|error| tracing::error!(%error, "retention cannot start")).ok()
        })
    }

    /// Wakes the worker if a pass is due. It never waits for it.
    pub(in crate::workspace) fn retain_after_write(&self, after: &Snapshot, stored: &Settings) {
        let retention = self.shared.retention.of(&after.log.namespace, stored);
        if !retention.keeps_all()
            && let Some(worker) = self.start_retention()
            && retention.is_due(after)
        {
            let _ = worker.try_send(after.log.namespace.clone());
        }
    }
}

impl Workspace {
    /// Applies `retention` to this namespace in place of the store's, until the store closes.
    /// A dry-run, read-only or transaction handle sets nothing.
    #[must_use]
    pub fn with_retention(&self, retention: Retention) -> Self {
        if self.is_live() {
            self.store.set_retention(Some(self.namespace.clone()), retention);
        }
        self.clone()
    }
}

fn start(shared: Weak<Shared>) -> std::io::Result<SyncSender<Namespace>> {
    let (sender, written) = mpsc::sync_channel(WAITING_MAX);
    std::thread::Builder::new().name("cairn-retention".into()).spawn(move || {
        match tokio::runtime::Builder::new_current_thread().enable_time().build() {
            Ok(runtime) => run(&runtime, Pass { shared, has_garbage: false }, &written),
            Err(error) => tracing::error!(%error, "retention cannot start"),
        }
    })?;
    Ok(sender)
}

fn run(runtime: &tokio::runtime::Runtime, mut pass: Pass, written: &Receiver<Namespace>) {
    let mut next_sweep = Instant::now() + FIRST_SWEEP;
    loop {
        match written.recv_timeout(next_sweep.saturating_duration_since(Instant::now())) {
            Ok(namespace) => runtime.block_on(pass.retain(namespace)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if Instant::now() >= next_sweep {
            if let Err(error) = runtime.block_on(pass.sweep()) {
                tracing::warn!(%error, "the retention sweep failed; the next one tries again");
            }
            next_sweep = Instant::now() + SWEEP_EVERY;
        }
    }
}

pub(super) struct Pass {
    pub shared: Weak<Shared>,
    /// History was discarded since the last collection.
    pub has_garbage: bool,
}

impl Pass {
    /// With no quota, which a deletion cannot pass anyway.
    fn store(&self) -> Option<Store> {
        Some(Store { shared: self.shared.upgrade()?, quota: Quota::new() })
    }

    async fn retain(&mut self, namespace: Namespace) {
        let Some(store) = self.store() else { return };
        match store.retain(namespace.clone()).await {
            Ok(discarded) => self.has_garbage |= discarded,
            Err(error) => tracing::warn!(%error, %namespace, "retention failed"),
        }
    }

    pub async fn sweep(&mut self) -> Result<()> {
        let names = match self.store() {
            Some(store) if store.shared.retention.has_any() => store.namespaces().await?,
            Some(store) if store.settings_files().head().await? > 0 => store.namespaces().await?,
            _ => return Ok(()),
        };
        for name in names {
            self.retain(Namespace::parse(&name)?).await;
        }
        if let Some(store) = self.store().filter(|_| self.has_garbage) {
            store.collect(false).await?;
            self.has_garbage = false;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Operation, Timestamp};

    const HOUR: Duration = Duration::from_secs(3600);

    fn set_hours_on(store: &Store, hours: u32) {
        store.shared.clock.set(Timestamp::now().plus(hours * HOUR));
    }

    async fn sweep(store: &Store, hours_on: u32) {
        set_hours_on(store, hours_on);
        let mut pass = Pass { shared: Arc::downgrade(&store.shared), has_garbage: false };
        pass.sweep().await.unwrap();
    }

    #[tokio::test]
    async fn idle_files_expire_and_an_emptied_namespace_goes() {
        let store = Store::memory().with_retention(Retention::new().time_to_live(2 * HOUR));
        let [idle, busy, exempt] = ["idle", "busy", "exempt"].map(|n| store.workspace(n).unwrap());
        let exempt = exempt.with_retention(Retention::new());
        for files in [&idle, &busy, &exempt] {
            files.write("/old", "text").await.unwrap();
        }
        sweep(&store, 1).await;
        assert!(idle.exists("/old").await.unwrap());
        set_hours_on(&store, 2);
        busy.write("/young", "text").await.unwrap();
        sweep(&store, 3).await;
        assert_eq!(store.namespaces().await.unwrap(), ["busy", "exempt"]);
        assert!(!busy.exists("/old").await.unwrap());
        assert_eq!(busy.undo().await.unwrap().op, Operation::Undo { of: 2 });
        busy.undo_path("/old").await.unwrap();
        assert!(busy.exists("/old").await.unwrap());
    }

    #[tokio::test]
    async fn old_records_go_and_the_store_is_not_kept_open() {
        let retention = serde_json::from_str(r#"{"older_than": "1d"}"#).unwrap();
        assert!(serde_json::from_str::<Retention>(r#"{"aeg": "1d"}"#).is_err());
        let store = Store::memory().with_retention(retention);
        let files = store.workspace("a").unwrap();
        files.write("/a", "1").await.unwrap();
        files.write("/a", "2").await.unwrap();
        for (hours_on, records) in [(23, 2), (25, 1)] {
            sweep(&store, hours_on).await;
            assert_eq!(files.usage().await.unwrap().records, records);
        }
        let shared = Arc::downgrade(&store.shared);
        drop((store, files));
        assert_eq!(shared.strong_count(), 0);
    }

    #[tokio::test]
    async fn writes_alone_set_off_pruning() {
        let store = Store::memory().with_retention(Retention::new().keep_last(3));
        let files = store.workspace("a").unwrap();
        for _ in 0..32 {
            files.append("/a", "x").await.unwrap();
        }
        let pruned = async { while files.usage().await.unwrap().records != 4 {} };
        tokio::time::timeout(FIRST_SWEEP / 2, pruned).await.unwrap();
    }
}
