//! What this process tells the others beside its commits: notices, and which leases it holds.

use std::collections::HashSet;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_postgres::AsyncMessage;

use super::address::Address;
use super::columns::{name_of, namespace_from};
use super::database::{Database, Timeouts, Values};
use crate::model::Namespace;
use crate::storage::Notices;

pub(super) const LEASE_SECONDS: f64 = 30.0;
/// How often leases are renewed, and watchers look for what a lost notice would have told them.
const RENEW_INTERVAL: Duration = Duration::from_secs(5);
/// Notices gather for this long while commits keep coming.
const BATCH_INTERVAL: Duration = Duration::from_millis(20);

pub(super) struct Background {
    db: Database,
    /// The schema's name. Channels are shared by a whole database.
    channel: String,
    pub notices: Notices,
    state: Mutex<State>,
    has_news: Notify,
    /// Location while a report is on its way.
    reporting: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    moved: HashSet<Namespace>,
    held: HashSet<i64>,
    released: Vec<i64>,
}

impl Background {
    pub fn new(db: Database, channel: String) -> Self {
        let (notices, state, has_news, reporting) = Default::default();
        Self { db, channel, notices, state, has_news, reporting }
    }

    pub fn announce(&self, namespace: &Namespace) {
        self.notices.announce(Some(namespace));
        self.state.lock().moved.insert(namespace.clone());
        self.has_news.notify_one();
    }

    pub fn hold(&self, lease: u64) {
        self.state.lock().held.insert(lease as i64);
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

    /// A report that fails is made up for: watchers look by themselves, and leases run out.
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
        // A payload is text in the database's encoding, of less than 8,000 bytes; these have 700.
        let moved: Vec<_> =
            moved.iter().map(|name| BASE64_STANDARD.encode(name_of(name))).collect();
        let sql = "select report($1, $2, $3, $4, make_interval(secs => $5))";
        let values: Values = &[&self.channel, &moved, &released, &renewed, &LEASE_SECONDS];
        if let Err(error) = self.db.query_with(Timeouts::OPENING, sql, values, &mut false).await {
            tracing::warn!(%error, "other servers hear of changes late");
        }
    }

    /// Passes on the other processes' notices, over a connection of its own.
    pub async fn listen(self: Arc<Self>, address: Arc<Address>) {
        loop {
            if let Ok((client, mut connection)) = address.config.connect(address.tls.clone()).await
            {
                let mut messages = stream::poll_fn(|context| connection.poll_message(context));
                let hear = async {
                    while let Some(Ok(message)) = messages.next().await {
                        let AsyncMessage::Notification(notice) = message else { continue };
                        let name = BASE64_STANDARD.decode(notice.payload()).unwrap_or_default();
                        self.notices.announce(namespace_from(&name).ok().as_ref());
                    }
                };
                let start = async {
                    if client.batch_execute(&format!("listen \"{}\"", self.channel)).await.is_ok() {
                        // What was committed before this moment was announced to nobody here.
                        self.notices.announce(None);
                        std::future::pending::<()>().await;
                    }
                };
                tokio::select! { () = hear => {}, () = start => {} }
            }
            sleep(Duration::from_millis(500)).await;
        }
    }
}
