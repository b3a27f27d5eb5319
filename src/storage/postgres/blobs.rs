//! Blobs: in their rows, or in objects that are written before their rows and deleted after them.

use std::collections::HashMap;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::columns::{bytes_of, column, count, key_from, only};
use super::database::Timeouts;
use super::objects::Objects;
use super::tables::Tables;
use crate::model::{Error, Hash, Result};
use crate::storage::Blob;

const MIN_OBJECT_BYTES: usize = 32 << 10;
const MAX_PARALLEL_REQUESTS: usize = 16;
const NAMES_PER_PAGE: usize = 1000;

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
        let sql = "select key, bytes, object from blobs where key = any($1)";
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
            let lost =
                || Ok((key, Err(Error::damaged(format_args!("the object {name} is missing")))));
            let Some(objects) = self.find_objects().await? else { return lost() };
            if let Some(bytes) = objects.get(&name).await? {
                return Ok((key, Ok(Some(bytes))));
            }
            // The blob may have been replaced or removed since its row was read.
            location = match self.rows_of(&[key]).await?.pop() {
                None => return Ok((key, Ok(None))),
                Some((_, Location::Object(same))) if same == name => return lost(),
                Some((_, other)) => other,
            };
        }
    }

    /// Puts the large blobs in objects, and returns each one's name. A row in `uploads` keeps them
    /// from a sweep until a commit takes its place.
    pub async fn upload(&self, blobs: &[Blob]) -> Result<Vec<Option<String>>> {
        let is_large = |blob: &Blob| blob.bytes.len() >= MIN_OBJECT_BYTES;
        let objects = if blobs.iter().any(is_large) { self.find_objects().await? } else { None };
        let Some(objects) = objects else { return Ok(vec![None; blobs.len()]) };
        let names = blobs.iter().map(|blob| is_large(blob).then(Objects::new_name).transpose());
        let names = names.collect::<Result<Vec<_>>>()?;
        let sql = "insert into uploads select object, now() + interval '1 hour'
            from unnest($1::text[]) object where object is not null on conflict do nothing";
        self.db.query(sql, &[&names]).await?;
        let named = names
            .iter()
            .zip(blobs)
            .filter_map(|(name, blob)| Some(objects.put(name.as_ref()?, blob.bytes.clone())));
        let puts: Vec<_> = named.collect();
        stream::iter(puts).buffer_unordered(MAX_PARALLEL_REQUESTS).try_collect::<()>().await?;
        Ok(names)
    }

    pub async fn list_blobs(&self, after: Option<Hash>, limit: usize) -> Result<Vec<(Hash, u64)>> {
        let after = after.as_ref().map_or(&[][..], |key| key.as_bytes());
        let sql = "select key, size from blobs where key > $1 order by key limit $2";
        let rows = self.db.query(sql, &[&after, &count(limit)]).await?;
        rows.iter()
            .map(|row| Ok((key_from(column(row, 0)?)?, column::<i64>(row, 1)? as u64)))
            .collect()
    }

    pub async fn stored_bytes(&self) -> Result<u64> {
        let sql = "select ((select coalesce(sum(size), 0) from blobs)
            + (select coalesce(sum(length(bytes)), 0) from records))::int8";
        let rows = self.db.query_with(Timeouts::LONG, sql, &[], &mut false).await?;
        Ok(column::<i64>(only(&rows)?, 0)? as u64)
    }

    pub async fn compact(&self, thorough: bool) -> Result<()> {
        if let Some(objects) = self.find_objects().await? {
            if thorough {
                self.move_to_objects().await?;
            }
            self.sweep(objects).await?;
        }
        if thorough {
            self.db.script("vacuum (skip_locked) blobs, records, heads, news, leases").await
        } else {
            Ok(())
        }
    }

    /// For blobs from before the store had an object store.
    async fn move_to_objects(&self) -> Result<()> {
        let find = "select key, bytes from blobs where key > $1 and object is null and size >= $2 order by key limit 16";
        let replace = "with claimed as (delete from uploads where object = $2 returning object)
            update blobs set (bytes, object) = (null, claimed.object) from claimed where key = $1 and bytes = $3";
        let mut after = Vec::new();
        loop {
            let rows = self
                .db
                .query_with(Timeouts::LONG, find, &[&after, &(MIN_OBJECT_BYTES as i64)], &mut false)
                .await?;
            let blob = |row| {
                let (key, bytes) =
                    (key_from(column(row, 0)?)?, Bytes::copy_from_slice(column(row, 1)?));
                Ok(Blob { key, bytes, overwrite: true, structural: false })
            };
            let blobs = rows.iter().map(blob).collect::<Result<Vec<_>>>()?;
            let Some(last) = blobs.last() else { return Ok(()) };
            after = last.key.as_bytes().to_vec();
            for (name, blob) in self.upload(&blobs).await?.into_iter().zip(&blobs) {
                self.db
                    .query(replace, &[&&blob.key.as_bytes()[..], &name, &&blob.bytes[..]])
                    .await?;
            }
        }
    }

    /// An object exists only after its row in `uploads`, and that row gives way to a blob's in one
    /// transaction. So a listed object that one query finds in neither is dead for good.
    async fn sweep(&self, objects: &Objects) -> Result<()> {
        self.db.query("delete from uploads where expires < now()", &[]).await?;
        let unnamed = "select array(select name from unnest($1::text[]) name
            where not exists (select from blobs where object = name)
                and not exists (select from uploads where object = name))";
        let mut pages = objects.names().chunks(NAMES_PER_PAGE);
        while let Some(page) = pages.next().await {
            let names = page.into_iter().collect::<Result<Vec<_>>>()?;
            let dead: Vec<String> = column(only(&self.db.query(unnamed, &[&names]).await?)?, 0)?;
            objects.delete(&dead).await?;
        }
        Ok(())
    }
}

enum Location {
    Row(Bytes),
    Object(String),
}
