//! Tells other processes of this one's commits, and renews and ends its leases.

use std::collections::HashSet;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::columns::{Values, name_of};
use super::database::{Call, Database, Timeouts};
use crate::model::Namespace;
use crate::storage::Notices;

pub(super) const LEASE_SECONDS: f64 = 30.0;
/// How often leases are renewed, and all watchers are woken in case a notice was lost.
const RENEW_INTERVAL: Duration = Duration::from_secs(5);
/// While commits keep coming, their notices are sent in batches this far apart.
const BATCH_INTERVAL: Duration = Duration::from_millis(20);

pub(super) struct Background {
    db: Arc<Database>,
    pub notices: Notices,
    state: Mutex<State>,
    has_news: Notify,
    /// Locked while a report is on its way.
    reporting: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    moved: HashSet<Namespace>,
    held: HashSet<i64>,
    released: Vec<i64>,
}

impl Background {
    pub fn new(db: Arc<Database>) -> Self {
        let (notices, state, has_news, reporting) = Default::default();
        Self { db, notices, state, has_news, reporting }
    }

    pub fn announce(&self, namespace: &Namespace) {
        self.notices.announce(Some(namespace));
        self.state.lock().moved.insert(namespace.clone());
        self.has_news.notify_one();
    }

    pub fn hold(&self, lease: u64) {
        self.state.lock().held.insert(lease as i64);
    }

    /// For a lease that has no rows, so that nothing is sent about it.
    pub fn forget(&self, lease: u64) {
        self.state.lock().held.remove(&(lease as i64));
    }

    pub fn release(&self, lease: u64) {
        let mut state = self.state.lock();
        if state.held.remove(&(lease as i64)) {
            state.released.push(lease as i64);
            self.has_news.notify_one();
        }
    }

    /// Reports for as long as the runtime lasts.
    pub async fn run(self: Arc<Self>) {
        let news = async {
            loop {
                self.has_news.notified().await;
                self.report(false).await;
                sleep(BATCH_INTERVAL).await;
            }
        };
        let beat = async {
            loop {
                sleep(RENEW_INTERVAL).await;
                self.notices.announce(None);
                self.report(true).await;
            }
        };
        tokio::join!(news, beat);
    }

    /// A failure does no harm: watchers also read the log by themselves, and leases expire.
    pub async fn report(&self, renew: bool) {
        let _alone = self.reporting.lock().await;
        let (moved, released, renewed) = {
            let mut state = self.state.lock();
            let renewed: Vec<_> = state.held.iter().copied().filter(|_| renew).collect();
            (take(&mut state.moved), take(&mut state.released), renewed)
        };
        if moved.is_empty() && released.is_empty() && renewed.is_empty() {
            return;
        }
        // A payload must be text in the database's encoding, hence Base64. The longest name takes
        // 700 of the 8,000 bytes allowed.
        let moved: Vec<_> =
            moved.iter().map(|name| BASE64_STANDARD.encode(name_of(name))).collect();
        let sql = "$schema.report($1, $2, $3, $4, make_interval(secs => $5))";
        // Channels are shared by a whole database, so each store's is named after its schema.
        let channel = &self.db.address.schema;
        let values: Values = &[channel, &moved, &released, &renewed, &LEASE_SECONDS];
        let call = Call::new(sql, values).within(Timeouts::OPENING);
        if let Err(failure) = self.db.call(call, &mut false).await {
            tracing::warn!(error = %failure.error, "other servers hear of changes late");
        }
    }
}
