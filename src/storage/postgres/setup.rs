//! Finds a store in its schema, or creates it.

use super::columns::{column, only};
use super::database::{Database, Timeouts};
use crate::model::codec::FORMAT_VERSION;
use crate::model::{Error, ErrorKind, Result, codec, random_id};

/// The row of the table `store`.
pub(super) struct Identity {
    pub id: u64,
    pub objects: Option<String>,
}

/// `None` if the schema is missing or empty. Changes nothing.
pub(super) async fn find(
    db: &Database,
    schema: &str,
    timeouts: Timeouts,
) -> Result<Option<Identity>> {
    let look = "select count(*), count(*) filter (where relname in ('store', 'heads'))
        from pg_class join pg_namespace on pg_namespace.oid = relnamespace where nspname = $1::text";
    let counts = db.query_with(timeouts, look, &[&schema], &mut false).await?;
    match (column::<i64>(only(&counts)?, 0)?, column::<i64>(only(&counts)?, 1)?) {
        (0, _) => return Ok(None),
        (_, 2) => {}
        _ => {
            return Err(Error::invalid(format!(
                "the schema {schema} holds other things than a Cairn store; name another with ?schema="
            )));
        }
    }
    let format: i32 = column(only(&db.query("select format from store", &[]).await?)?, 0)?;
    codec::strip_version(&[u8::try_from(format).unwrap_or(u8::MAX)], "the store")?;
    identity(db).await.map(Some)
}

pub(super) async fn identity(db: &Database) -> Result<Identity> {
    let rows = db.query("select id, objects from store", &[]).await?;
    let row = only(&rows)?;
    Ok(Identity { id: column::<i64>(row, 0)? as u64, objects: column(row, 1)? })
}

pub(super) async fn create(db: &Database, schema: &str) -> Result<Identity> {
    let (tables, id) = (include_str!("schema.sql"), random_id()? as i64);
    // `create schema if not exists` would need the right to create one, even where it exists.
    let script = format!(
        "do $$ begin if to_regnamespace('\"{schema}\"') is null then create schema \"{schema}\"; end if; end $$;
        {tables}
        insert into store values ({FORMAT_VERSION}, {id})"
    );
    // Of several that start at once, all but one fail, and find that one's work.
    let created = db.script(&script).await;
    let missing = || Error::new(ErrorKind::Unavailable, "the store's schema was dropped");
    find(db, schema, Timeouts::USUAL).await?.ok_or_else(|| created.err().unwrap_or_else(missing))
}

/// Makes `url` the store's object store, unless it has another.
pub(super) async fn adopt_objects(db: &Database, url: &str) -> Result<()> {
    let sql = "update store set objects = coalesce(objects, $1) returning objects";
    match column::<&str>(only(&db.query(sql, &[&url]).await?)?, 0)? {
        kept if kept == url => Ok(()),
        kept => Err(Error::invalid(format!(
            "this store keeps its objects in {kept}; leave `objects` out, or back up into another store"
        ))),
    }
}
