//! Leases, and the steps of a collection. `functions.sql` has the rules.

use super::background::LEASE_SECONDS;
use super::columns::{Values, bytes_of, column, key_from, namespace_from};
use super::database::{Call, Timeouts};
use super::setup;
use super::tables::Tables;
use crate::format::FEATURES;
use crate::model::{Hash, Result, codec};
use crate::storage::{GcRequest, Holder, News, Pin, Reply};

/// By the number that the tables give each kind.
const KINDS: [fn(Hash) -> Pin; 3] = [Pin::Blob, Pin::Files, Pin::Notes];
const DISCARDED: i16 = 4;
/// The last item in a row of `leases` is not a key, but the encoded holder.
const HOLDER: i16 = 5;

impl Tables {
    /// False if this session may not write, and so has to read without a lease.
    pub async fn pin(&self, lease: u64, holder: &Holder, pins: &[Pin]) -> Result<bool> {
        let kind = |pin: &Pin| match pin {
            Pin::Blob(_) => 0_i16,
            Pin::Files(_) => 1,
            Pin::Notes(_) => 2,
        };
        let (mut kinds, keys): (Vec<_>, Vec<_>) =
            pins.iter().map(|pin| (kind(pin), pin.key())).unzip();
        let (holder, mut keys) = (codec::encode(holder)?, bytes_of(&keys));
        kinds.push(HOLDER);
        keys.push(&holder);
        let sql = "case when current_setting('transaction_read_only') = 'off'
                and has_table_privilege('$schema.leases', 'insert')
            then $schema.pin($1, make_interval(secs => $2), $3, $4)::text end is not null";
        let values: Values = &[&(lease as i64), &LEASE_SECONDS, &kinds, &keys];
        column(&self.write(Call::new(sql, values)).await?, 0)
    }

    async fn leases(&self) -> Result<Vec<(Holder, Vec<Pin>)>> {
        let mut leases = Vec::new();
        for row in self.db.query("select kinds, keys from $schema.leases", &[]).await? {
            let (kinds, keys) = (column::<Vec<i16>>(&row, 0)?, column::<Vec<&[u8]>>(&row, 1)?);
            let mut pins = Vec::new();
            for (kind, key) in kinds.into_iter().zip(keys) {
                if let Some(pin) = KINDS.get(kind as usize) {
                    pins.push(pin(key_from(key)?));
                } else {
                    leases.push((codec::decode(key, "a lease")?, std::mem::take(&mut pins)));
                }
            }
        }
        Ok(leases)
    }

    pub async fn remove_blobs(&self, keys: &[Hash]) -> Result<()> {
        let values: Values = &[&bytes_of(keys)];
        let call = Call::new("$schema.remove_blobs($1)", values).within(Timeouts::LONG);
        self.write(call).await.map(drop)
    }

    pub async fn collect(&self, lease: u64, request: &GcRequest) -> Result<Reply> {
        if *request == GcRequest::Leases {
            return self.leases().await.map(Reply::Leases);
        }
        let begins = *request == GcRequest::Begin;
        let dead = if let GcRequest::Delete(dead) = request { Some(bytes_of(dead)) } else { None };
        let values: Values = &[&(lease as i64), &LEASE_SECONDS, &begins, &dead, &&FEATURES[..]];
        // A dry run must not upgrade the store.
        let call = if dead.is_none() && setup::read(&self.db).await?.format == 1 {
            Call::new("$schema.collect($1, make_interval(secs => $2), $3, $4).*", &values[..4])
        } else {
            Call::new("$schema.collect($1, make_interval(secs => $2), $3, $4, $5).*", values)
        };
        // Each piece of news is sent only once, so after a lost answer the collection must not go on.
        let row = &self.write(Call { is_repeatable: false, ..call.within(Timeouts::LONG) }).await?;
        match column::<&str>(row, 0)? {
            "removed" => return Ok(Reply::Removed),
            "news" => {}
            _ if begins => return Ok(Reply::Busy),
            _ => return Ok(Reply::Lost),
        }
        let mut news = News::default();
        for (kind, key) in
            column::<Vec<i16>>(row, 1)?.into_iter().zip(column::<Vec<&[u8]>>(row, 2)?)
        {
            match KINDS.get(kind as usize) {
                Some(pin) => news.touched.insert(pin(key_from(key)?)),
                None if kind == HOLDER => continue,
                None => news.changed.insert(namespace_from(key)?),
            };
            news.discarded |= kind == DISCARDED;
        }
        Ok(Reply::News(news))
    }
}
