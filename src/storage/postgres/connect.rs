//! Opens a connection to the server that the URL asks for.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use tokio::task::AbortHandle;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, SimpleQueryMessage, Socket, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::{Address, ServerRole};
use super::failure::Failure;
use crate::model::random_id;

type Stream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;
pub(super) type Connection = tokio_postgres::Connection<Socket, Stream>;

/// What stays in a server's session must not be sent through a pooler. A pooler refuses or drops a
/// start-up setting that it does not know, so a session that has this one is ours alone.
pub(super) const OWN_SESSION_OPTION: &str = "-c cairn.own_session=on";
pub(super) const IS_OWN_SESSION: &str = "current_setting('cairn.own_session', true) = 'on'";
/// A short command would gain nothing by asking for its own session, and a pooler would log each refusal.
const USES_BEFORE_ASKING: u64 = 64;
const MAX_USES_BETWEEN_ASKING: u64 = 100_000;

/// Connects to the first of the URL's hosts that has the wanted role. `options` are added to the
/// URL's own.
pub(super) async fn connect(
    address: &Address,
    options: Option<&str>,
) -> Result<(Client, Connection), Failure> {
    let mut hosts: Vec<Config> = address.hosts.clone();
    if address.shuffles_hosts {
        hosts.sort_by_cached_key(|_| random_id().unwrap_or_default());
    }
    let (mut failure, mut second_best) = (None, None);
    for mut host in hosts {
        if let Some(options) = options {
            host.options(format!("{} {options}", host.get_options().unwrap_or_default()));
        }
        let (client, mut connection) = match host.connect(address.tls.clone()).await {
            Ok(connected) => connected,
            Err(error) => {
                failure = Some(Failure { is_in_doubt: false, ..error.into() });
                continue;
            }
        };
        let wants_standby = address.role != ServerRole::Primary;
        if address.role == ServerRole::Any
            || is_standby(&client, &mut connection).await == Some(wants_standby)
        {
            return Ok((client, connection));
        }
        if address.role == ServerRole::PreferStandby {
            second_best.get_or_insert((client, connection));
        }
    }
    let no_such_role = || Failure::transient("no server has the role in `target_session_attrs`");
    second_best.ok_or_else(|| failure.unwrap_or_else(no_such_role))
}

async fn is_standby(client: &Client, connection: &mut Connection) -> Option<bool> {
    let answer = tokio::select! {
        answer = client.simple_query("select pg_is_in_recovery()") => answer.ok()?,
        _ = connection => return None,
    };
    answer.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => Some(row.try_get(0).ok()?? == "t"),
        _ => None,
    })
}

/// Gives the pool its connections. Those of a busy process ask for a session of their own.
pub(super) struct Connector {
    address: Arc<Address>,
    /// How often the pool has lent a connection again.
    uses: AtomicU64,
    asks_from: AtomicU64,
}

/// An open connection. Dropping it closes the socket, even in the middle of a statement.
pub(super) struct Pooled {
    pub client: Client,
    /// The prepared statements by their text. `None` unless the session is ours alone.
    pub statements: Option<HashMap<String, Statement>>,
    task: AbortHandle,
}

impl Connector {
    pub fn new(address: Arc<Address>) -> Self {
        Self { address, uses: 0.into(), asks_from: USES_BEFORE_ASKING.into() }
    }

    fn should_ask(&self) -> bool {
        self.uses.load(Ordering::Relaxed) >= self.asks_from.load(Ordering::Relaxed)
    }

    /// An outage looks like a refusal, so it asks again, ever more seldom.
    fn note_refusal(&self) {
        let uses = self.uses.load(Ordering::Relaxed);
        let pause = MAX_USES_BETWEEN_ASKING.min(uses.saturating_mul(16));
        self.asks_from.store(uses + pause, Ordering::Relaxed);
    }

    async fn open(&self, options: Option<&str>) -> Result<Pooled, Failure> {
        let (client, connection) = connect(&self.address, options).await?;
        Ok(Pooled { client, statements: None, task: tokio::spawn(connection).abort_handle() })
    }
}

impl Manager for Connector {
    type Type = Pooled;
    type Error = Failure;

    async fn create(&self) -> Result<Pooled, Failure> {
        if !self.should_ask() {
            return self.open(None).await;
        }
        let mut pooled = self.open(Some(OWN_SESSION_OPTION)).await.map_err(|failure| {
            // The next attempt goes without the option.
            self.note_refusal();
            Failure { is_transient: true, ..failure }
        })?;
        let answer = pooled.client.query_typed_one(&format!("select {IS_OWN_SESSION}"), &[]).await;
        if answer.is_ok_and(|row| matches!(row.try_get(0), Ok(true))) {
            pooled.statements = Some(HashMap::new());
        } else {
            self.note_refusal();
        }
        Ok(pooled)
    }

    async fn recycle(&self, pooled: &mut Pooled, _: &Metrics) -> RecycleResult<Failure> {
        self.uses.fetch_add(1, Ordering::Relaxed);
        if pooled.client.is_closed() || (pooled.statements.is_none() && self.should_ask()) {
            return Err(RecycleError::message("it is to be replaced"));
        }
        Ok(())
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        self.task.abort();
    }
}
