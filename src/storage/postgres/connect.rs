//! Opens a connection to the server that the URL asks for.

use std::sync::Arc;

use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use tokio::task::AbortHandle;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, SimpleQueryMessage, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::{Address, ServerRole};
use super::failure::Failure;
use crate::model::random_id;

type Stream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;
pub(super) type Connection = tokio_postgres::Connection<Socket, Stream>;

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

/// Gives the pool its connections.
pub(super) struct Connector(pub Arc<Address>);

/// An open connection. Dropping it closes the socket, even in the middle of a statement.
pub(super) struct Pooled {
    pub client: Client,
    task: AbortHandle,
}

impl Manager for Connector {
    type Type = Pooled;
    type Error = Failure;

    async fn create(&self) -> Result<Pooled, Failure> {
        let (client, connection) = connect(&self.0, None).await?;
        Ok(Pooled { client, task: tokio::spawn(connection).abort_handle() })
    }

    async fn recycle(&self, pooled: &mut Pooled, _: &Metrics) -> RecycleResult<Failure> {
        if pooled.client.is_closed() { Err(RecycleError::message("closed")) } else { Ok(()) }
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        self.task.abort();
    }
}
