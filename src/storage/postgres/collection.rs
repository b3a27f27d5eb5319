//! Leases, and a collector's side of the gate. `schema.sql` has the rules.

use super::background::LEASE_SECONDS;
use super::columns::{bytes_of, column, key_from, namespace_from, only};
use super::database::{Timeouts, Values};
use super::tables::Tables;
use crate::model::{Error, ErrorKind, Hash, Result};
use crate::storage::{GcRequest, News, Pin, Reply};

const KINDS: [fn(Hash) -> Pin; 3] = [Pin::Blob, Pin::Files, Pin::Notes];
const DISCARDED: i16 = 4;

impl Tables {
    pub async fn pin(&self, lease: u64, pins: &[Pin]) -> Result<()> {
        let kind =
            |pin: &Pin| KINDS.iter().take_while(|kind| kind(pin.key()) != *pin).count() as i16;
        let (kinds, keys): (Vec<_>, Vec<_>) = pins.iter().map(|pin| (kind(pin), pin.key())).unzip();
        let sql = "select pin($1, make_interval(secs => $2), $3, $4)";
        self.db
            .query(sql, &[&(lease as i64), &LEASE_SECONDS, &kinds, &bytes_of(&keys)])
            .await
            .map(drop)
    }

    pub async fn remove_blobs(&self, keys: &[Hash]) -> Result<()> {
        let sql = "delete from blobs where key = any($1)
            and (select pg_advisory_xact_lock('store'::regclass::oid::int4, 0)) is not null";
        self.db.query_with(Timeouts::LONG, sql, &[&bytes_of(keys)], &mut false).await.map(drop)
    }

    pub async fn collect(&self, lease: u64, ask: &GcRequest) -> Result<Reply> {
        let dead = if let GcRequest::Delete(dead) = ask { Some(bytes_of(dead)) } else { None };
        let sql = "select * from collect($1, make_interval(secs => $2), $3, $4)";
        let values: Values = &[&(lease as i64), &LEASE_SECONDS, &(*ask == GcRequest::Begin), &dead];
        // News is told once, so after a lost answer the collection must not go on.
        let rows = self.db.query_with(Timeouts::LONG.once(), sql, values, &mut false).await?;
        let row = only(&rows)?;
        match column::<&str>(row, 0)? {
            "removed" => return Ok(Reply::Removed),
            "news" => {}
            _ if *ask == GcRequest::Begin => return Ok(Reply::Busy),
            _ => {
                let message =
                    "the collection was out of touch with PostgreSQL for too long; try again";
                return Err(Error::new(ErrorKind::Unavailable, message));
            }
        }
        let mut news = News::default();
        for (kind, key) in
            column::<Vec<i16>>(row, 1)?.into_iter().zip(column::<Vec<&[u8]>>(row, 2)?)
        {
            match KINDS.get(kind as usize) {
                Some(pin) => news.touched.insert(pin(key_from(key)?)),
                None => news.changed.insert(namespace_from(key)?),
            };
            news.discarded |= kind == DISCARDED;
        }
        Ok(Reply::News(news))
    }
}
