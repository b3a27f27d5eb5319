//! Converts between Rust values and the values of columns.

use tokio_postgres::Row;
use tokio_postgres::types::FromSql;

use crate::model::{Error, Hash, Namespace, Result};

/// Column `index` of `row`.
pub(super) fn column<'a, T: FromSql<'a>>(row: &'a Row, index: usize) -> Result<T> {
    row.try_get(index).map_err(|_| Error::damaged("a table has been altered"))
}

pub(super) fn only(rows: &[Row]) -> Result<&Row> {
    rows.first().ok_or_else(|| Error::damaged("a table has lost its row"))
}

/// A limit as SQL takes it.
pub(super) fn count(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub(super) fn bytes_of(keys: &[Hash]) -> Vec<&[u8]> {
    keys.iter().map(|key| &key.as_bytes()[..]).collect()
}

pub(super) fn key_from(bytes: &[u8]) -> Result<Hash> {
    bytes.try_into().map(Hash::from_bytes).map_err(|_| Error::damaged("a blob's key is no hash"))
}

pub(super) fn name_of(namespace: &Namespace) -> &[u8] {
    namespace.as_str().as_bytes()
}

pub(super) fn namespace_from(bytes: &[u8]) -> Result<Namespace> {
    str::from_utf8(bytes)
        .map(Namespace::unchecked)
        .map_err(|_| Error::damaged("a namespace's name is not text"))
}
