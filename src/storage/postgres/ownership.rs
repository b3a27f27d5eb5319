//! Which object store is the right one, and which of its objects this database may delete.
//!
//! A copy of the database names the same objects as the original, and each sees the other's as
//! unused. So an object's name starts with the tag of the database that wrote it, and a database
//! deletes only objects with its own tags. `own_tags` in `functions.sql` says how a copy is noticed.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::columns::{Values, column, key_from, only};
use super::database::{Call, Timeouts};
use super::failure::unavailable;
use super::objects::{MAX_PARALLEL_REQUESTS, Objects, tag_of};
use super::setup;
use super::tables::Tables;
use crate::model::{Error, ErrorKind, Hash, Result, quoted};
use crate::storage::{ClaimedObjects, MovedObjects};

const NAMES_PER_PAGE: usize = 1000;
/// How often a move catches up with writers before it gives up.
const MAX_MOVE_PASSES: usize = 20;

impl Tables {
    /// Fails unless `objects` leads to the place that holds this store's objects. The same URL can
    /// lead elsewhere: to a bare mount point, or to another endpoint's bucket.
    pub async fn check_objects(&self, objects: &Objects) -> Result<()> {
        if objects.marker().await?.is_some() || self.is_right_without_marker(objects).await? {
            return Ok(());
        }
        Err(not_the_object_store(objects))
    }

    /// [`check_objects`](Self::check_objects), and adds the marker if it is missing.
    pub async fn check_objects_to_write(&self, objects: &Objects) -> Result<()> {
        if objects.marker().await?.is_some() {
            return Ok(());
        }
        if !self.is_right_without_marker(objects).await? {
            return Err(not_the_object_store(objects));
        }
        objects.mark("").await
    }

    /// Format 1 wrote no marker. One object that a blob names is as good a proof.
    async fn is_right_without_marker(&self, objects: &Objects) -> Result<bool> {
        let sql = "select object from $schema.blobs where object is not null order by 1 limit 16";
        let sample = self.db.query(sql, &[]).await?;
        for row in &sample {
            if objects.has(column(row, 0)?).await? {
                return Ok(true);
            }
        }
        Ok(sample.is_empty() && !objects.is_missing_directory())
    }

    /// Deletes the unused objects that this database owns, and returns how many others are unused.
    pub async fn sweep(&self, objects: &Objects) -> Result<u64> {
        self.check_objects_to_write(objects).await?;
        let (sql, servers) = ("$schema.unused_objects($1, $2, $3).*", &self.db.address.servers);
        let (mut pages, mut others) = (objects.list().chunks(NAMES_PER_PAGE), 0);
        while let Some(page) = pages.next().await {
            let names = page.into_iter().map(|listed| Ok(listed?.0));
            let names = names.collect::<Result<Vec<_>>>()?;
            let unused = self.write(Call::new(sql, &[servers, &objects.url, &names])).await?;
            objects.delete(&column::<Vec<String>>(&unused, 0)?).await?;
            others += column::<i64>(&unused, 1)? as u64;
        }
        Ok(others)
    }

    pub async fn foreign_objects(&self) -> Result<Vec<(Hash, String)>> {
        let own =
            self.write(Call::new("$schema.own_tags($1)", &[&self.db.address.servers])).await?;
        let own: Vec<String> = column(&own, 0)?;
        let sql = "select key, object from $schema.blobs
            where object is not null and $schema.tag_of(object) <> all($1)";
        let rows = self.db.query_within(Timeouts::LONG, sql, &[&own]).await?;
        rows.iter().map(|row| Ok((key_from(column(row, 0)?)?, column(row, 1)?))).collect()
    }

    pub async fn delete_unused(&self, names: &[String]) -> Result<u64> {
        let Some(objects) = self.current_objects().await? else { return Ok(0) };
        self.check_objects_to_write(&objects).await?;
        let sql = "select array(select name from unnest($1) name
            where not exists (select from $schema.blobs where object = name))";
        for page in names.chunks(NAMES_PER_PAGE) {
            let rows = self.db.query(sql, &[&page]).await?;
            let unused: Vec<String> = column(only(&rows)?, 0)?;
            objects.delete(&unused).await?;
        }
        self.sweep(&objects).await
    }

    pub async fn claim_objects(&self) -> Result<ClaimedObjects> {
        let none = || Error::new(ErrorKind::NotFound, "this store has no object store");
        let objects = self.current_objects().await?.ok_or_else(none)?;
        self.check_objects_to_write(&objects).await?;
        let (mut listing, mut tags, mut count) = (objects.list(), BTreeSet::new(), 0);
        while let Some((name, _)) = listing.try_next().await? {
            tags.insert(tag_of(&name).to_owned());
            count += 1;
        }
        let (servers, tags) = (&self.db.address.servers, Vec::from_iter(tags));
        let sql = "$schema.claim_objects($1, $2, $3)";
        self.write(Call::new(sql, &[servers, &objects.url, &tags])).await?;
        Ok(ClaimedObjects { url: objects.url.clone(), objects: count })
    }

    pub async fn move_objects(&self, url: &str, accept_loss: bool) -> Result<MovedObjects> {
        let servers = &self.db.address.servers;
        let target = self.open_objects(url, setup::read(&self.db).await?.id).await?;
        let marker = target.marker().await?;
        let is_empty = marker.is_none() && target.list().try_next().await?.is_none();
        let tag = self.write(Call::new("($schema.own_tags($1))[1]", &[servers])).await?;
        // The marker says who found the place empty, so that an interrupted move can be repeated.
        let creator = marker.unwrap_or_default();
        let creator = if is_empty { column::<String>(&tag, 0)? } else { creator };
        let mut moved = MovedObjects { url: url.to_owned(), copied: 0, missing: 0 };
        for _ in 0..MAX_MOVE_PASSES {
            let digest = Call::new("$schema.objects_digest()", &[]).within(Timeouts::LONG);
            let digest: String = column(&self.write(digest).await?, 0)?;
            let source = self.source_of_move().await;
            let wanted = self.objects_lacking_in(&target).await?;
            if let (Err(error), false) = (&source, wanted.is_empty() || accept_loss) {
                return Err(error.clone().prefixed(&format!(
                    "{} lacks {} of the store's objects, and they cannot be copied. \
                    Copy them yourself, or go on without them with --accept-loss: ",
                    quoted(url),
                    wanted.len()
                )));
            }
            target.mark(&creator).await?;
            let copied = match source {
                Ok(source) => copy(&source, &target, &wanted).await?,
                Err(_) => 0,
            };
            moved.copied += copied;
            moved.missing = wanted.len() as u64 - copied;
            let sql = "$schema.move_objects($1, $2, $3, $4)";
            let values: Values = &[servers, &url, &digest, &creator];
            if column(&self.write(Call::new(sql, values).within(Timeouts::LONG)).await?, 0)? {
                return Ok(moved);
            }
        }
        Err(unavailable("large files are written faster than they move; pause that and try again"))
    }

    async fn source_of_move(&self) -> Result<Arc<Objects>> {
        let none = || unavailable("this store has no object store");
        let source = self.current_objects().await?.ok_or_else(none)?;
        self.check_objects(&source).await?;
        Ok(source)
    }

    /// The names of the objects in use that `target` does not hold at their full size.
    async fn objects_lacking_in(&self, target: &Objects) -> Result<Vec<String>> {
        let sizes: HashMap<String, u64> = target.list().try_collect().await?;
        let sql = "select array_agg(object), array_agg(size), max(object) from (
            select object, size from $schema.blobs where object > $1 order by 1 limit 10000) page";
        let (mut lacking, mut after) = (Vec::new(), String::new());
        loop {
            let rows = self.db.query(sql, &[&after]).await?;
            let page = only(&rows)?;
            let Some(last) = column(page, 2)? else { return Ok(lacking) };
            let used = column::<Vec<String>>(page, 0)?.into_iter();
            for (name, size) in used.zip(column::<Vec<i64>>(page, 1)?) {
                if sizes.get(&name) != Some(&(size as u64)) {
                    lacking.push(name);
                }
            }
            after = last;
        }
    }
}

/// Returns how many of `names` the source had.
async fn copy(source: &Objects, target: &Objects, names: &[String]) -> Result<u64> {
    let copy_one = |name: String| async move {
        let Some(bytes) = source.get(&name).await? else { return Ok(0) };
        target.put(&name, bytes).await.map(|()| 1)
    };
    let copies = stream::iter(names.to_vec()).map(copy_one).buffer_unordered(MAX_PARALLEL_REQUESTS);
    Ok(copies.try_collect::<Vec<u64>>().await?.iter().sum())
}

fn not_the_object_store(objects: &Objects) -> Error {
    unavailable(&format!(
        "the object store at {} does not hold this store's objects; check that the share is \
        mounted or the bucket and endpoint are right, or name their place with `cairn objects move`",
        quoted(&objects.url)
    ))
}
