//! Finds a store in its schema, creates it, or upgrades it.

use serde::Deserialize;

use super::columns::{column, only};
use super::database::{Database, Timeouts};
use super::failure::unavailable;
use crate::format;
use crate::model::{Error, ErrorKind, Result, random_id};

/// Starts a script, whose names are then the store's.
const IN_SCHEMA: &str = "set transaction isolation level read committed;
    set local search_path = $schema, pg_temp;";
const FUNCTIONS: &str = include_str!("functions.sql");

/// The row of the table `store`. It is read as JSON, because each format has other columns.
#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct StoreRow {
    pub format: u64,
    features: Vec<String>,
    pub id: i64,
    pub objects: Option<String>,
}

/// `None` if the schema is missing or empty. Changes nothing.
pub(super) async fn find(db: &Database, timeouts: Timeouts) -> Result<Option<StoreRow>> {
    let schema = &db.address.schema;
    let look = "select count(*), count(*) filter (where relname in ('store', 'heads'))
        from pg_class join pg_namespace on pg_namespace.oid = relnamespace where nspname = $1";
    let counts = db.query_within(timeouts, look, &[schema]).await?;
    match (column::<i64>(only(&counts)?, 0)?, column::<i64>(only(&counts)?, 1)?) {
        (0, _) => Ok(None),
        (_, 2) => read(db).await.map(Some),
        _ => Err(Error::invalid(format!(
            "the schema {schema} holds other things than a Cairn store; name another with ?schema="
        ))),
    }
}

/// The row of a store that exists. Fails if this Cairn cannot use the store.
pub(super) async fn read(db: &Database) -> Result<StoreRow> {
    let rows = db.query("select to_jsonb(store)::text from $schema.store", &[]).await?;
    let row: StoreRow = serde_json::from_str(column(only(&rows)?, 0)?)
        .map_err(|_| format::too_new("the table `store`"))?;
    format::check_version(row.format, "the store")?;
    format::check_features(&row.features, "the store")?;
    if row.format == 0 {
        return Err(Error::damaged("the store has no format version"));
    }
    Ok(row)
}

pub(super) async fn create(db: &Database) -> Result<StoreRow> {
    let (tables, version, id) = (include_str!("schema.sql"), format::VERSION, random_id()? as i64);
    // `create schema if not exists` would need the right to create one, even where it exists.
    let script = format!(
        "{IN_SCHEMA}
        do $$ begin if to_regnamespace('$schema') is null then create schema $schema; end if; end $$;
        {tables} {FUNCTIONS}
        insert into store (format, id) values ({version}, {id})"
    );
    // Of several processes that start at once, all but one fail, and then find that one's store.
    let created = db.script(&script).await;
    let dropped = || unavailable("the store's schema was dropped");
    find(db, Timeouts::USUAL).await?.ok_or_else(|| created.err().unwrap_or_else(dropped))
}

/// Raises a store of format 1 to the present format, in one transaction.
pub(super) async fn upgrade(db: &Database) -> Result<()> {
    if read(db).await?.format > 1 {
        return Ok(());
    }
    let script = format!("{IN_SCHEMA} {} {FUNCTIONS}", include_str!("upgrade.sql"));
    match db.script(&script).await {
        // As with `create`, a failure may only mean that another process was first.
        Err(error) if read(db).await?.format == 1 => {
            let error = error.prefixed("cannot upgrade the store from format 1: ");
            if error.kind() == ErrorKind::PermissionDenied {
                return Err(error.with_hint("make one write as the role that owns its tables"));
            }
            Err(error)
        }
        _ => Ok(()),
    }
}
