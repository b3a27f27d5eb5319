//! Statements on pooled connections, with timeouts and bounded retries.

use std::sync::Arc;
use std::time::{Duration, Instant};

use deadpool_postgres::{Hook, HookError, Manager, Object, Pool, PoolError};
use tokio::time::{sleep, timeout};
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::address::Address;
use super::failure::{Failure, causes, unavailable};
use crate::model::{Result, quoted, random_id};

pub(super) type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Plans are made once, so they must suit tables of any size: hence no sequential scans.
const SESSION: &str = "set default_transaction_isolation = 'read committed';
    set plan_cache_mode = force_generic_plan; set enable_seqscan = off; set jit = off;
    select set_config('synchronous_commit', 'on', false)
    where current_setting('synchronous_commit') = 'off'";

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

    /// For what must not be done twice, or is not worth waiting for.
    pub const fn once(self) -> Self {
        Self { retries: Duration::ZERO, ..self }
    }
}

#[derive(Clone)]
pub(super) struct Database {
    pool: Pool,
    /// Starts each message.
    subject: Arc<str>,
}

impl Database {
    pub fn new(address: &Address) -> Result<Self> {
        let settings = format!("set search_path = \"{}\"; {SESSION}", address.schema);
        let set_up = Hook::async_fn(move |client: &mut deadpool_postgres::ClientWrapper, _| {
            let settings = settings.clone();
            Box::pin(
                async move { client.batch_execute(&settings).await.map_err(HookError::Backend) },
            )
        });
        let manager = Manager::new(address.config.clone(), address.tls.clone());
        let pool = Pool::builder(manager).max_size(address.connections).post_create(set_up);
        let pool = pool.queue_mode(deadpool_postgres::QueueMode::Lifo);
        let subject = format!("cannot use PostgreSQL at {}: ", quoted(&address.servers)).into();
        Ok(Self { pool: pool.build().map_err(|e| unavailable(&causes(&e)))?, subject })
    }

    pub async fn query(&self, sql: &str, values: Values<'_>) -> Result<Vec<Row>> {
        self.query_with(Timeouts::USUAL, sql, values, &mut false).await
    }

    /// Sets `in_doubt` if an attempt whose answer was lost may have been carried out.
    pub async fn query_with(
        &self,
        timeouts: Timeouts,
        sql: &str,
        values: Values<'_>,
        in_doubt: &mut bool,
    ) -> Result<Vec<Row>> {
        let (start, mut pause) = (Instant::now(), Duration::from_millis(5));
        loop {
            let failure = match self.attempt(timeouts.attempt, sql, Some(values)).await {
                Ok(rows) => return Ok(rows),
                Err(failure) => failure,
            };
            *in_doubt |= failure.is_in_doubt;
            if !failure.is_transient || start.elapsed() >= timeouts.retries {
                return Err(failure.error.prefixed(&self.subject));
            }
            // Unevenly, so that servers do not all come back at one moment.
            sleep(pause + pause * (random_id()? % 64) as u32 / 64).await;
            pause = Duration::from_millis(250).min(pause * 2);
        }
    }

    /// Runs several statements as one transaction, once.
    pub async fn script(&self, sql: &str) -> Result<()> {
        self.attempt(Timeouts::LONG.attempt, sql, None)
            .await
            .map(drop)
            .map_err(|failure| failure.error.prefixed(&self.subject))
    }

    async fn attempt(
        &self,
        limit: Duration,
        sql: &str,
        values: Option<Values<'_>>,
    ) -> Result<Vec<Row>, Failure> {
        let late = |is_in_doubt| Failure {
            error: unavailable("no answer in time"),
            is_transient: true,
            is_in_doubt,
        };
        let client = timeout(limit.min(Timeouts::USUAL.attempt), self.pool.get()).await;
        let client = client.map_err(|_| late(false))?.map_err(|error| match error {
            PoolError::Backend(error) | PoolError::PostCreateHook(HookError::Backend(error)) => {
                Failure { is_in_doubt: false, ..Failure::from(error) }
            }
            other => Failure {
                error: unavailable(&causes(&other)),
                is_transient: false,
                is_in_doubt: false,
            },
        })?;
        let run = async {
            match values {
                Some(values) => client.query(&client.prepare_cached(sql).await?, values).await,
                None => client.batch_execute(sql).await.map(|()| Vec::new()),
            }
        };
        let outcome = timeout(limit, run).await.map_or_else(|_| Err(late(true)), |ran| Ok(ran?));
        if outcome.is_err() {
            // It may still be busy, or lead to a server that is no longer the primary.
            drop(Object::take(client));
        }
        outcome
    }
}
