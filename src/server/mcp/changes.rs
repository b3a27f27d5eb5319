//! Which resources have changed, whichever process changed them.
//!
//! The log says when to look. A subscribed resource is then compared with its last state through
//! the tools' own view of the files, so that mounts and symlinks count as they do in a read.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::stream::{self, BoxStream, StreamExt};
use rmcp::model::{
    ResourceListChangedNotification, ResourceUpdatedNotification, ResourceUpdatedNotificationParam,
    ServerNotification,
};
use tokio::sync::Mutex;

use super::resources::{Resources, Stamp};
use crate::model::{Change, Result, limits};
use crate::tools::Context;
use crate::{WatchEvent, WatchOptions};

/// Up to this many waiting records are announced in one go.
const RECORDS_AT_ONCE: usize = 256;

/// For each record, whether it added or removed a listed file.
type Records = BoxStream<'static, Vec<Result<bool>>>;

pub(super) struct Changes {
    resources: Arc<Resources>,
    context: Context,
    records: Mutex<Records>,
    subscribed: Mutex<BTreeMap<String, Option<Stamp>>>,
}

impl Changes {
    /// No change made after this returns is missed.
    pub async fn start(resources: Arc<Resources>, context: Context) -> Result<Arc<Self>> {
        let records = Mutex::new(watch(&resources, &context).await?);
        Ok(Arc::new(Self { resources, context, records, subscribed: Mutex::default() }))
    }

    pub async fn subscribe(&self, uri: &str) -> Result<()> {
        self.resources.check(uri, &self.context)?;
        let mut subscribed = self.subscribed.lock().await;
        if !subscribed.contains_key(uri) {
            limits::SUBSCRIPTIONS.check(subscribed.len() + 1)?;
            subscribed.insert(uri.to_owned(), self.resources.stamp(uri, &self.context).await);
        }
        Ok(())
    }

    pub async fn unsubscribe(&self, uri: &str) {
        self.subscribed.lock().await.remove(uri);
    }

    /// Gives each notification to `send`. It returns only if the files can no longer be watched.
    pub async fn announce<F: Future>(&self, send: impl Fn(ServerNotification) -> F) -> Result<()> {
        let mut records = self.records.lock().await;
        while let Some(batch) = records.next().await {
            let list_changed = match batch.into_iter().collect::<Result<Vec<_>>>() {
                Ok(batch) => batch.contains(&true),
                // History was pruned or the namespace deleted: anything may have changed.
                Err(error) if error.kind() == crate::ErrorKind::NotFound => {
                    *records = watch(&self.resources, &self.context).await?;
                    true
                }
                Err(error) => return Err(error),
            };
            if list_changed {
                send(ResourceListChangedNotification::default().into()).await;
            }
            for uri in self.updated().await {
                let updated = ResourceUpdatedNotificationParam::new(uri);
                send(ResourceUpdatedNotification::new(updated).into()).await;
            }
        }
        // No backend keeps a log.
        std::future::pending().await
    }

    async fn updated(&self) -> Vec<String> {
        let mut updated = Vec::new();
        for (uri, last) in self.subscribed.lock().await.iter_mut() {
            let stamp = self.resources.stamp(uri, &self.context).await;
            if stamp != *last {
                *last = stamp;
                updated.push(uri.clone());
            }
        }
        updated
    }
}

async fn watch(resources: &Resources, context: &Context) -> Result<Records> {
    let mut watches = Vec::new();
    for open in &resources.workspaces {
        for origin in open.toolset.origins(context)? {
            let watch = origin.workspace.watch(WatchOptions::new()).await?;
            let (toolset, names) = (open.toolset.clone(), open.names);
            let is_file = |side: &Option<crate::FileInfo>| side.iter().any(|info| !info.is_dir());
            let changes_list = move |change: &Change| {
                is_file(&change.before) != is_file(&change.after)
                    && toolset.shown_path(&origin, &change.path).is_some()
            };
            watches.push(watch.map(move |event: Result<WatchEvent>| {
                Ok(event?.record.changes.iter().any(&changes_list) && names)
            }));
        }
    }
    Ok(stream::select_all(watches).ready_chunks(RECORDS_AT_ONCE).boxed())
}
