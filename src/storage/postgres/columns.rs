//! Converts between Rust values and the values of columns.

use std::fmt::Display;

use tokio_postgres::Row;
use tokio_postgres::row::RowIndex;
use tokio_postgres::types::{FromSql, ToSql, Type};

use crate::model::{Error, Hash, Namespace, Result};

/// A statement's parameter. An unnamed statement is sent with its parameters' types, which spares
/// the round trip that would ask for them.
pub(super) trait Value: Sync {
    fn with_type(&self) -> (&(dyn ToSql + Sync), Type);
}

pub(super) type Values<'a> = &'a [&'a dyn Value];

impl<T: ToSql + Sync> Value for T {
    fn with_type(&self) -> (&(dyn ToSql + Sync), Type) {
        let scalars = [Type::BYTEA, Type::INT8, Type::INT4, Type::BOOL, Type::FLOAT8, Type::TEXT];
        let arrays = [
            Type::BYTEA_ARRAY,
            Type::INT8_ARRAY,
            Type::INT2_ARRAY,
            Type::BOOL_ARRAY,
            Type::TEXT_ARRAY,
        ];
        (self, scalars.into_iter().chain(arrays).find(T::accepts).unwrap_or(Type::UNKNOWN))
    }
}

/// A column of `row`, by position or by name.
pub(super) fn column<'a, T: FromSql<'a>>(
    row: &'a Row,
    index: impl RowIndex + Display,
) -> Result<T> {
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
