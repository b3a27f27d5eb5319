//! Blobs: in their rows, or in objects that are written before their rows and deleted after them.

use std::collections::HashMap;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::columns::{Values, bytes_of, column, count, key_from, only};
use super::database::{Call, Timeouts};
use super::objects::{MAX_PARALLEL_REQUESTS, new_suffix};
use super::setup;
use super::tables::Tables;
use crate::model::{Error, Hash, Result};
use crate::storage::Blob;

const MIN_OBJECT_BYTES: usize = 32 << 10;

enum Location {
    Row(Bytes),
    Object(String),
}

impl Tables {
    pub async fn get_blobs(&self, keys: &[Hash]) -> Result<Vec<Result<Option<Bytes>>>> {
        let (rows, mut found) = (self.rows_of(keys).await?, HashMap::new());
        let mut reads = stream::iter(rows)
            .map(|(key, location)| self.content(key, location))
            .buffer_unordered(MAX_PARALLEL_REQUESTS);
        while let Some((key, content)) = reads.try_next().await? {
            found.insert(key, content);
        }
        Ok(keys.iter().map(|key| found.get(key).cloned().unwrap_or(Ok(None))).collect())
    }

    async fn rows_of(&self, keys: &[Hash]) -> Result<Vec<(Hash, Location)>> {
        let sql = "select key, bytes, object from $schema.blobs where key = any($1)";
        let rows = self.db.query(sql, &[&bytes_of(keys)]).await?;
        let parse = |row| {
            let location = match column::<Option<&[u8]>>(row, 1)? {
                Some(bytes) => Location::Row(Bytes::copy_from_slice(bytes)),
                None => Location::Object(column(row, 2)?),
            };
            Ok((key_from(column(row, 0)?)?, location))
        };
        rows.iter().map(parse).collect()
    }

    async fn content(
        &self,
        key: Hash,
        mut location: Location,
    ) -> Result<(Hash, Result<Option<Bytes>>)> {
        loop {
            let name = match location {
                Location::Row(bytes) => return Ok((key, Ok(Some(bytes)))),
                Location::Object(name) => name,
            };
            if let Some(bytes) = self.get_object(&name).await? {
                return Ok((key, Ok(Some(bytes))));
            }
            // The blob may have been replaced or removed since its row was read.
            location = match self.rows_of(&[key]).await?.pop() {
                None => return Ok((key, Ok(None))),
                Some((_, Location::Object(same))) if same == name => {
                    let lost = Error::damaged(format_args!("the object {name} is missing"));
                    return Ok((key, Err(lost)));
                }
                Some((_, other)) => other,
            };
        }
    }

    /// `None` only if the object is missing from what is proved to be the right object store.
    async fn get_object(&self, name: &str) -> Result<Option<Bytes>> {
        let last = self.last_objects();
        let found = if let Some(last) = &last { last.get(name).await } else { Ok(None) };
        if let Ok(Some(_)) = found {
            return found;
        }
        // The store may have moved its objects, or been restored.
        let Some(current) = self.current_objects().await? else { return Ok(None) };
        if last.is_some_and(|last| last.url == current.url) {
            found?;
        }
        if let Some(bytes) = current.get(name).await? {
            return Ok(Some(bytes));
        }
        self.check_objects(&current).await?;
        // A share may have been mounted between the two.
        current.get(name).await
    }

    /// Puts the large blobs in objects, if there is an object store, and returns each one's name.
    pub async fn upload(&self, blobs: &[Blob]) -> Result<Vec<Option<String>>> {
        let is_large = |blob: &Blob| blob.bytes.len() >= MIN_OBJECT_BYTES;
        if !blobs.iter().any(is_large) {
            return Ok(vec![None; blobs.len()]);
        }
        let suffixes = blobs.iter().map(|blob| is_large(blob).then(new_suffix).transpose());
        let values: Values = &[&self.db.address.servers, &suffixes.collect::<Result<Vec<_>>>()?];
        let begun = self.write(Call::new("$schema.begin_uploads($1, $2).*", values)).await?;
        let Some(url) = column(&begun, 1)? else { return Ok(vec![None; blobs.len()]) };
        let objects = self.open_objects(url, column(&begun, 0)?).await?;
        self.check_objects_to_write(&objects).await?;
        let names: Vec<Option<String>> = column(&begun, 2)?;
        let named = names
            .iter()
            .zip(blobs)
            .filter_map(|(name, blob)| Some(objects.put(name.as_ref()?, blob.bytes.clone())));
        let puts: Vec<_> = named.collect();
        stream::iter(puts).buffer_unordered(MAX_PARALLEL_REQUESTS).try_collect::<()>().await?;
        if objects.is_directory() {
            // The share may have gone away meanwhile, and the writes to its mount point.
            self.check_objects(&objects).await?;
        }
        Ok(names)
    }

    pub async fn list_blobs(&self, after: Option<Hash>, limit: usize) -> Result<Vec<(Hash, u64)>> {
        let after = after.as_ref().map_or(&[][..], |key| key.as_bytes());
        let sql = "select key, size from $schema.blobs where key > $1 order by key limit $2";
        let rows = self.db.query(sql, &[&after, &count(limit)]).await?;
        rows.iter()
            .map(|row| Ok((key_from(column(row, 0)?)?, column::<i64>(row, 1)? as u64)))
            .collect()
    }

    pub async fn stored_bytes(&self) -> Result<u64> {
        let sql = "select ((select coalesce(sum(size), 0) from $schema.blobs)
            + (select coalesce(sum(length(bytes)), 0) from $schema.records))::int8";
        let rows = self.db.query_within(Timeouts::LONG, sql, &[]).await?;
        Ok(column::<i64>(only(&rows)?, 0)? as u64)
    }

    pub async fn compact(&self, thorough: bool) -> Result<()> {
        self.adopt_objects().await?;
        if let Some(objects) = self.current_objects().await? {
            if thorough {
                self.move_to_objects().await?;
            }
            let kept = self.sweep(&objects).await?;
            // Retention collects every minute, and a warning that often would drown the log.
            if thorough && kept > 0 {
                tracing::warn!(
                    objects = kept,
                    "unused objects were kept, because they may belong to another copy of this \
                    database; if no other copy uses them, run `cairn objects claim --yes`"
                );
            }
        }
        if thorough {
            let mut sql = "vacuum (skip_locked)
                $schema.blobs, $schema.records, $schema.heads, $schema.news, $schema.leases"
                .to_owned();
            if setup::read(&self.db).await?.format > 1 {
                sql += ", $schema.condemned";
            }
            self.db.script(&sql).await?;
        }
        Ok(())
    }

    /// For blobs from before the store had an object store.
    async fn move_to_objects(&self) -> Result<()> {
        let find = "select key, bytes from $schema.blobs
            where key > $1 and object is null and size >= $2 order by key limit 16";
        let mut after = Vec::new();
        loop {
            let values: Values = &[&after, &(MIN_OBJECT_BYTES as i64)];
            let rows = self.db.query_within(Timeouts::LONG, find, values).await?;
            let blob = |row| {
                let (key, bytes) =
                    (key_from(column(row, 0)?)?, Bytes::copy_from_slice(column(row, 1)?));
                Ok(Blob { key, bytes, overwrite: true, structural: false })
            };
            let blobs = rows.iter().map(blob).collect::<Result<Vec<_>>>()?;
            let Some(last) = blobs.last() else { return Ok(()) };
            after = last.key.as_bytes().to_vec();
            for (name, blob) in self.upload(&blobs).await?.into_iter().zip(&blobs) {
                let values: Values = &[&&blob.key.as_bytes()[..], &&blob.bytes[..], &name];
                self.write(Call::new("$schema.move_to_object($1, $2, $3)", values)).await?;
            }
        }
    }
}
