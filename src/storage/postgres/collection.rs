//! Leases, and the steps of a collection. `functions.sql` has the rules.

use xxhash_rust::xxh3::Xxh3;

use super::background::LEASE_SECONDS;
use super::columns::{Values, bytes_of, column, key_from, namespace_from};
use super::database::{Call, Timeouts};
use super::setup;
use super::tables::{CondemnedRange, Tables};
use crate::format::FEATURES;
use crate::model::{Hash, Result, codec};
use crate::storage::{GcRequest, Holder, News, Pin, Reply};

/// By the number that the tables give each kind.
const KINDS: [fn(Hash) -> Pin; 3] = [Pin::Blob, Pin::Files, Pin::Notes];
const DISCARDED: i16 = 4;
/// The last item in a row of `leases` is not a key, but the encoded holder.
const HOLDER: i16 = 5;
/// How many keys one call condemns or sweeps.
const BATCH: usize = 1024;
/// It sorts after every key.
const PAST_ALL_KEYS: [u8; 33] = [u8::MAX; 33];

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
        let lease = lease as i64;
        match request {
            GcRequest::Leases => self.leases().await.map(Reply::Leases),
            GcRequest::Begin => self.news(lease, true).await,
            GcRequest::News => self.news(lease, false).await,
            GcRequest::Delete(dead) => self.delete(lease, dead).await,
        }
    }

    async fn delete(&self, lease: i64, dead: &[Hash]) -> Result<Reply> {
        let sent = self.condemned.lock().take_if(|(owner, _)| *owner == lease);
        // Writers wait while the news is checked, so what piles up during a long listing goes first.
        let is_long = sent.is_none() && dead.len() > BATCH;
        let mut ranges = sent.map_or_else(|| ranges_for(dead), |(_, ranges)| ranges);
        if !self.condemn(lease, dead, &mut ranges).await? {
            return Ok(Reply::Lost);
        }
        if !is_long {
            let values: Values = &[&lease, &(dead.len() as i64), &&FEATURES[..]];
            let call = Call::new("$schema.begin_sweep($1, $2, $3)", values).within(Timeouts::LONG);
            let row = self.write(call).await?;
            match column::<&str>(&row, 0)? {
                "news" => {}
                "sweeping" if self.sweep_condemned(lease).await? => return Ok(Reply::Removed),
                _ => return Ok(Reply::Lost),
            }
        }
        *self.condemned.lock() = Some((lease, ranges));
        self.news(lease, false).await
    }

    /// Makes the table `condemned` list `dead`, by sending the ranges that differ from last time.
    /// False if the collection is no longer open.
    async fn condemn(
        &self,
        lease: i64,
        dead: &[Hash],
        ranges: &mut [CondemnedRange],
    ) -> Result<bool> {
        let (mut from, mut rest) = (Vec::new(), dead);
        for range in ranges {
            let inside = rest.partition_point(|key| key.as_bytes()[..] < range.below[..]);
            let (keys, mut digest) = (bytes_of(&rest[..inside]), Xxh3::new());
            keys.iter().for_each(|key| digest.update(key));
            let digest = Some(digest.digest128());
            if range.digest != digest {
                let values: Values = &[&lease, &from, &range.below, &keys, &&FEATURES[..]];
                let row =
                    self.write(Call::new("$schema.condemn($1, $2, $3, $4, $5)", values)).await?;
                if !column::<bool>(&row, 0)? {
                    return Ok(false);
                }
            }
            (range.digest, from, rest) = (digest, range.below.clone(), &rest[inside..]);
        }
        Ok(true)
    }

    /// Empties the table `condemned`. False if the collection is no longer open.
    async fn sweep_condemned(&self, lease: i64) -> Result<bool> {
        let mut after = Vec::<u8>::new();
        loop {
            let values: Values = &[&lease, &after, &(BATCH as i64), &&FEATURES[..]];
            let call = Call::new("$schema.sweep($1, $2, $3, $4).*", values).within(Timeouts::LONG);
            let row = self.write(call).await?;
            match column::<&str>(&row, 0)? {
                "more" => after = column(&row, 1)?,
                outcome => return Ok(outcome == "done"),
            }
        }
    }

    async fn news(&self, lease: i64, begins: bool) -> Result<Reply> {
        // A dry run must not upgrade the store.
        let is_format_1 = setup::read(&self.db).await?.format == 1;
        let values: Values = &[&lease, &LEASE_SECONDS, &begins, &&FEATURES[..]];
        let call = if is_format_1 {
            Call::new("$schema.collect($1, make_interval(secs => $2), $3, null).*", &values[..3])
        } else {
            Call::new("$schema.gather_news($1, make_interval(secs => $2), $3, $4).*", values)
        };
        // Each piece of news is sent only once, so after a lost answer the collection must not go on.
        let row = &self.write(Call { is_repeatable: false, ..call.within(Timeouts::LONG) }).await?;
        match column::<&str>(row, 0)? {
            "news" => {}
            _ if begins => return Ok(Reply::Busy),
            _ => return Ok(Reply::Lost),
        }
        if begins {
            *self.condemned.lock() = None;
            // An earlier collection may have been cut off.
            if !is_format_1 && !self.sweep_condemned(lease).await? {
                return Ok(Reply::Lost);
            }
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

/// Ranges that cover all keys, each with a batch of `dead`.
fn ranges_for(dead: &[Hash]) -> Vec<CondemnedRange> {
    let ends = dead.iter().step_by(BATCH).skip(1).map(|key| key.as_bytes().to_vec());
    ends.chain([PAST_ALL_KEYS.to_vec()])
        .map(|below| CondemnedRange { below, digest: None })
        .collect()
}
