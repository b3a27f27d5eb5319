//! Heads, records and commits.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64;

use super::columns::{Values, bytes_of, column, count, key_from, name_of, namespace_from};
use super::database::{Call, Timeouts};
use super::tables::Tables;
use crate::format::FEATURES;
use crate::model::{Error, ErrorKind, Hash, Namespace, Result};
use crate::storage::{Blob, Commit, Head, LONGEST_HOLD, Outcome};

const HOLD_POLL_INTERVAL: Duration = Duration::from_millis(2);
/// How often blobs are uploaded again because their rows in `uploads` were gone.
const MAX_UPLOAD_ATTEMPTS: usize = 3;

fn numbers_of(head: Option<Head>) -> Vec<i64> {
    let numbers = head
        .iter()
        .flat_map(|head| [head.incarnation, head.rewrites, head.first, head.last, head.checksum]);
    numbers.map(|number| number as i64).collect()
}

/// A record is stored with a checksum, because unlike a blob it has no hash to be checked against.
fn with_checksum(record: &[u8]) -> Vec<u8> {
    [record, &xxh3_64(record).to_le_bytes()].concat()
}

fn checked(stored: &[u8]) -> Option<Bytes> {
    let (record, sum) = stored.split_last_chunk()?;
    (xxh3_64(record).to_le_bytes() == *sum).then(|| Bytes::copy_from_slice(record))
}

/// The blobs sorted by key, each key once; and the keys of the repeats that were left out.
fn distinct(blobs: &[Blob]) -> (Vec<Blob>, Vec<Hash>) {
    let (mut kept, mut repeated) = (BTreeMap::new(), Vec::new());
    for blob in blobs {
        if blob.overwrite || !kept.contains_key(&blob.key) {
            kept.insert(blob.key, blob.clone());
        } else {
            repeated.push(blob.key);
        }
    }
    (kept.into_values().collect(), repeated)
}

impl Tables {
    pub async fn head(&self, namespace: &Namespace) -> Result<Option<Head>> {
        let sql = "select * from $schema.heads where namespace = $1";
        let rows = self.db.query(sql, &[&name_of(namespace)]).await?;
        rows.first().map(head_in).transpose()
    }

    pub async fn heads_under(&self, prefix: &str) -> Result<Vec<(Namespace, Head)>> {
        let sql = "select * from $schema.heads where namespace >= $1 and namespace < $2 order by 1";
        // No UTF-8 text holds the byte 255.
        let end = [prefix.as_bytes(), &[u8::MAX]].concat();
        let rows = self.db.query(sql, &[&prefix.as_bytes(), &end]).await?;
        rows.iter().map(|row| Ok((namespace_from(column(row, 0)?)?, head_in(row)?))).collect()
    }

    pub async fn read_log(
        &self,
        namespace: &Namespace,
        incarnation: u64,
        range: RangeInclusive<u64>,
    ) -> Result<Option<Vec<Bytes>>> {
        let sql = "select array(select bytes from $schema.records
                where records.incarnation = $2 and seq between $3 and $4 order by seq)
            from $schema.heads where namespace = $1 and incarnation = $2
                and ($3 > $4 or (first <= $3 and $4 <= last))";
        let [from, to] = [*range.start(), *range.end()].map(count);
        let rows =
            self.db.query(sql, &[&name_of(namespace), &(incarnation as i64), &from, &to]).await?;
        let Some(row) = rows.first() else { return Ok(None) };
        let records: Vec<_> =
            column::<Vec<&[u8]>>(row, 0)?.into_iter().filter_map(checked).collect();
        if records.len() != range.count() {
            return Err(Error::damaged(format_args!(
                "a record of {namespace} is missing or altered"
            )));
        }
        Ok(Some(records))
    }

    pub async fn namespaces(
        &self,
        after: Option<&Namespace>,
        limit: usize,
    ) -> Result<Vec<Namespace>> {
        let sql = "select namespace from $schema.heads where namespace > $1 order by 1 limit $2";
        let rows = self.db.query(sql, &[&after.map_or(&[][..], name_of), &count(limit)]).await?;
        rows.iter().map(|row| namespace_from(column(row, 0)?)).collect()
    }

    /// Returns the keys that were taken.
    pub async fn put_blobs(&self, blobs: &[Blob]) -> Result<Vec<Hash>> {
        let (blobs, repeated) = distinct(blobs);
        let (_, taken) = self.commit_step(None, &blobs, &mut false).await?;
        Ok([taken, repeated].concat())
    }

    /// Sets `in_doubt` if an attempt whose answer was lost may have been applied.
    pub async fn commit(&self, commit: &Commit, in_doubt: &mut bool) -> Result<Outcome> {
        let (outcome, culprits) =
            self.commit_step(Some(commit), &distinct(&commit.blobs).0, in_doubt).await?;
        Ok(match &*outcome {
            "committed" => Outcome::Committed,
            "taken" => Outcome::Taken(culprits),
            "missing" => Outcome::Missing(culprits),
            _ => Outcome::Moved,
        })
    }

    /// Uploads the large blobs and calls `commit_step`. Returns its outcome, and the keys that
    /// were taken or missing.
    async fn commit_step(
        &self,
        commit: Option<&Commit>,
        blobs: &[Blob],
        in_doubt: &mut bool,
    ) -> Result<(String, Vec<Hash>)> {
        self.adopt_objects().await?;
        let sql = "$schema.commit_step($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15).*";
        let name = commit.map(|commit| name_of(&commit.namespace));
        // Never 0, which is the gate. If two namespaces share a lock, they merely take turns.
        let lock = name.map(|name| xxh3_64(name) as i32 | 1);
        let (expected, head) = commit.map_or((None, None), |commit| (commit.expected, commit.head));
        let discards = commit.is_some_and(|commit| !commit.base_is_kept_in(head));
        let timeouts = if discards { Timeouts::LONG } else { Timeouts::USUAL };
        let (expected, head) = (numbers_of(expected), numbers_of(head));
        let numbered: BTreeMap<_, _> =
            commit.iter().flat_map(|commit| commit.records.clone()).collect();
        let seqs: Vec<_> = numbered.keys().map(|seq| *seq as i64).collect();
        let records: Vec<_> = numbered.values().map(|record| with_checksum(record)).collect();
        let needs = bytes_of(commit.map_or(&[], |commit| commit.needs.as_slice()));
        let keys: Vec<_> = blobs.iter().map(|blob| &blob.key.as_bytes()[..]).collect();
        let sizes: Vec<_> = blobs.iter().map(|blob| blob.bytes.len() as i64).collect();
        let overwrite: Vec<_> = blobs.iter().map(|blob| blob.overwrite).collect();
        for _ in 0..MAX_UPLOAD_ATTEMPTS {
            let objects = self.upload(blobs).await?;
            let contents = blobs
                .iter()
                .zip(&objects)
                .map(|(blob, name)| name.is_none().then_some(&blob.bytes[..]));
            let contents: Vec<_> = contents.collect();
            let values: Values = &[
                &name,
                &lock,
                &self.process,
                &expected,
                &head,
                &discards,
                &seqs,
                &records,
                &needs,
                &keys,
                &sizes,
                &contents,
                &objects,
                &overwrite,
                &&FEATURES[..],
            ];
            loop {
                let call = Call::new(sql, values).within(timeouts);
                let row = self.write_noting_doubt(call, in_doubt).await?;
                let culprits = column::<Option<Vec<&[u8]>>>(&row, 1)?.unwrap_or_default();
                match column::<&str>(&row, 0)? {
                    "held" => tokio::time::sleep(HOLD_POLL_INTERVAL).await,
                    "expired" => break,
                    outcome => {
                        let culprits = culprits.into_iter().map(key_from).collect::<Result<_>>()?;
                        return Ok((outcome.to_owned(), culprits));
                    }
                }
            }
        }
        Err(Error::new(
            ErrorKind::Unavailable,
            "uploads expire before they are committed; try again",
        ))
    }

    pub async fn hold(&self, namespace: &Namespace, held: bool) -> Result<()> {
        let (sql, start) = ("$schema.hold($1, $2, make_interval(secs => $3))", Instant::now());
        let seconds = if held { LONGEST_HOLD.as_secs_f64() } else { 0.0 };
        loop {
            let values: Values = &[&name_of(namespace), &self.process, &seconds];
            let row = self.write(Call::new(sql, values)).await?;
            if !held || column(&row, 0)? || start.elapsed() > LONGEST_HOLD {
                return Ok(());
            }
            tokio::time::sleep(HOLD_POLL_INTERVAL).await;
        }
    }
}

fn head_in(row: &tokio_postgres::Row) -> Result<Head> {
    let number = |name: &str| column::<i64>(row, name).map(|number| number as u64);
    // Format 1 lacks this column.
    let has_checksum = row.columns().iter().any(|column| column.name() == "checksum");
    Ok(Head {
        incarnation: number("incarnation")?,
        rewrites: number("rewrites")?,
        first: number("first")?,
        last: number("last")?,
        checksum: if has_checksum { number("checksum")? } else { 0 },
    })
}
