//! Statements on pooled connections, with timeouts and bounded retries.
//!
//! A pooler such as PgBouncer lends a session to other clients between transactions. So settings last
//! for one transaction, and SQL names its schema: `$schema` stands for it. Statements are unnamed,
//! except that calls of functions are prepared in a session that is proved to be ours alone.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use deadpool::managed::{Object, Pool, PoolError, QueueMode};
use tokio::time::{sleep, timeout};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row, Statement};

use super::address::Address;
use super::columns::Values;
use super::connect::{Connector, Pooled};
use super::failure::{Failure, interrupted};
use crate::model::{Result, quoted, random_id};

/// A condition that makes the settings which the functions need, for one transaction. It is false
/// under a stricter isolation level, which cannot be changed once a statement has begun.
const SETTINGS: &str = "current_setting('transaction_isolation') = 'read committed'
    and set_config('search_path', '$schema, pg_temp', true) is not null
    and (current_setting('synchronous_commit') <> 'off'
        or set_config('synchronous_commit', 'on', true) is not null)";

/// How long one attempt may take, and for how long a failed one is followed by another.
#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    pub attempt: Duration,
    pub retries: Duration,
}

impl Timeouts {
    pub const USUAL: Self = Self::seconds(30, 15);
    /// A mistyped address should not take long to show.
    pub const OPENING: Self = Self::seconds(10, 2);
    /// For work that grows with the store.
    pub const LONG: Self = Self::seconds(3600, 15);

    const fn seconds(attempt: u64, retries: u64) -> Self {
        Self { attempt: Duration::from_secs(attempt), retries: Duration::from_secs(retries) }
    }
}

/// A call of one of the functions in `functions.sql`.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    /// Such as `$schema.hold($1, $2, $3)`. It ends in `.*` if the function returns several columns.
    pub sql: &'a str,
    pub values: Values<'a>,
    pub timeouts: Timeouts,
    /// Whether it may be sent again after its answer was lost.
    pub is_repeatable: bool,
}

impl<'a> Call<'a> {
    pub fn new(sql: &'a str, values: Values<'a>) -> Self {
        Self { sql, values, timeouts: Timeouts::USUAL, is_repeatable: true }
    }

    pub fn within(self, timeouts: Timeouts) -> Self {
        Self { timeouts, ..self }
    }

    fn statement(&self) -> String {
        let (function, columns) = match self.sql.strip_suffix(".*") {
            Some(function) => (function, "(result).*"),
            None => (self.sql, "result"),
        };
        format!("select {columns} from (select {function} as result where {SETTINGS}) c")
    }
}

#[derive(Clone, Copy)]
enum Request<'a> {
    Query(&'a str, Values<'a>),
    Call(Call<'a>),
    Script(&'a str),
}

pub(super) struct Database {
    pub address: Arc<Address>,
    pool: Pool<Connector>,
    /// Set once a session turns out to have a stricter isolation level than READ COMMITTED.
    needs_begin: AtomicBool,
}

impl Database {
    pub fn new(address: Address) -> Result<Arc<Self>> {
        let address = Arc::new(address);
        let pool = Pool::builder(Connector::new(address.clone())).max_size(address.connections);
        let pool = pool.queue_mode(QueueMode::Lifo).build().map_err(|_| interrupted())?;
        Ok(Arc::new(Self { address, pool, needs_begin: false.into() }))
    }

    /// Runs a statement that only reads.
    pub async fn query(&self, sql: &str, values: Values<'_>) -> Result<Vec<Row>> {
        self.query_within(Timeouts::USUAL, sql, values).await
    }

    pub async fn query_within(
        &self,
        timeouts: Timeouts,
        sql: &str,
        values: Values<'_>,
    ) -> Result<Vec<Row>> {
        let rows = self.retry(timeouts, Request::Query(sql, values), &mut false).await;
        rows.map_err(|failure| failure.error)
    }

    /// Sets `in_doubt` if an attempt whose answer was lost may have been carried out.
    pub async fn call(&self, call: Call<'_>, in_doubt: &mut bool) -> Result<Row, Failure> {
        let row = self.retry(call.timeouts, Request::Call(call), in_doubt).await?.pop();
        row.ok_or_else(|| Failure::permanent(interrupted()))
    }

    /// Runs statements without parameters, as one transaction. They must be safe to repeat.
    pub async fn script(&self, sql: &str) -> Result<()> {
        let done = self.retry(Timeouts::LONG, Request::Script(sql), &mut false).await;
        done.map(drop).map_err(|failure| failure.error)
    }

    async fn retry(
        &self,
        timeouts: Timeouts,
        request: Request<'_>,
        in_doubt: &mut bool,
    ) -> Result<Vec<Row>, Failure> {
        let is_repeatable = !matches!(request, Request::Call(Call { is_repeatable: false, .. }));
        let (start, mut pause) = (Instant::now(), Duration::from_millis(5));
        loop {
            let failure = match self.attempt(timeouts.attempt, request).await {
                Ok(rows) => return Ok(rows),
                Err(failure) => failure,
            };
            *in_doubt |= failure.is_in_doubt;
            let may_retry = failure.is_transient && (is_repeatable || !failure.is_in_doubt);
            if !may_retry || start.elapsed() >= timeouts.retries {
                let subject =
                    format!("cannot use PostgreSQL at {}: ", quoted(&self.address.servers));
                return Err(Failure { error: failure.error.prefixed(&subject), ..failure });
            }
            // Unevenly, so that servers do not all come back at one moment.
            sleep(pause + pause * (random_id().unwrap_or_default() % 64) as u32 / 64).await;
            pause = Duration::from_millis(250).min(pause * 2);
        }
    }

    async fn attempt(&self, limit: Duration, request: Request<'_>) -> Result<Vec<Row>, Failure> {
        let late = || Failure::transient("no answer in time");
        let mut pooled = match timeout(limit.min(Timeouts::USUAL.attempt), self.pool.get()).await {
            Ok(Ok(pooled)) => pooled,
            Ok(Err(PoolError::Backend(failure))) => return Err(failure),
            Ok(Err(_)) | Err(_) => return Err(late()),
        };
        let outcome = match timeout(limit, self.send(&mut pooled, request)).await {
            Ok(answer) => answer.map_err(Failure::from),
            Err(_) => Err(Failure { is_in_doubt: true, ..late() }),
        };
        if outcome.is_err() {
            // It may still be busy, or lead to a server that is no longer the primary.
            drop(Object::take(pooled));
        }
        outcome
    }

    async fn send(
        &self,
        pooled: &mut Pooled,
        request: Request<'_>,
    ) -> Result<Vec<Row>, tokio_postgres::Error> {
        let call = match request {
            Request::Query(sql, values) => {
                return self.send_query(&pooled.client, sql, values).await;
            }
            Request::Script(sql) => {
                return pooled
                    .client
                    .batch_execute(&self.in_schema(sql))
                    .await
                    .map(|()| Vec::new());
            }
            Request::Call(call) => call,
        };
        let prepared = self.prepare(pooled, call).await?;
        let client = &pooled.client;
        if !self.needs_begin.load(Ordering::Relaxed) {
            let rows = self.send_call(client, call, prepared.as_ref()).await?;
            if !rows.is_empty() {
                return Ok(rows);
            }
            self.needs_begin.store(true, Ordering::Relaxed);
        }
        // All three are sent at once, so no lock is held while an answer crosses the network.
        let (begun, rows, committed) = tokio::join!(
            biased;
            client.batch_execute("begin isolation level read committed"),
            self.send_call(client, call, prepared.as_ref()),
            client.batch_execute("commit"),
        );
        begun.and(rows).and_then(|rows| committed.map(|()| rows))
    }

    /// `None` if the session may be shared.
    async fn prepare(
        &self,
        pooled: &mut Pooled,
        call: Call<'_>,
    ) -> Result<Option<Statement>, tokio_postgres::Error> {
        let Some(statements) = &mut pooled.statements else { return Ok(None) };
        if !statements.contains_key(call.sql) {
            let types: Vec<Type> = call.values.iter().map(|value| value.with_type().1).collect();
            let sql = self.in_schema(&call.statement());
            statements
                .insert(call.sql.to_owned(), pooled.client.prepare_typed(&sql, &types).await?);
        }
        Ok(statements.get(call.sql).cloned())
    }

    async fn send_call(
        &self,
        client: &Client,
        call: Call<'_>,
        prepared: Option<&Statement>,
    ) -> Result<Vec<Row>, tokio_postgres::Error> {
        let Some(prepared) = prepared else {
            return self.send_query(client, &call.statement(), call.values).await;
        };
        let values: Vec<&(dyn ToSql + Sync)> =
            call.values.iter().map(|value| value.with_type().0).collect();
        client.query(prepared, &values).await
    }

    async fn send_query(
        &self,
        client: &Client,
        sql: &str,
        values: Values<'_>,
    ) -> Result<Vec<Row>, tokio_postgres::Error> {
        let values: Vec<_> = values.iter().map(|value| value.with_type()).collect();
        client.query_typed(&self.in_schema(sql), &values).await
    }

    fn in_schema(&self, sql: &str) -> String {
        sql.replace("$schema", &format!("\"{}\"", self.address.schema))
    }
}
