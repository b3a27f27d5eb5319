//! Which stores this Cairn can use, and how it refuses the others.

use std::fmt::Display;

use serde::de::DeserializeOwned;

use crate::model::{Error, ErrorKind, Result, codec, quoted};

/// The format that this Cairn writes. It reads the earlier ones too.
pub(crate) const VERSION: u8 = 2;

/// The required features that this Cairn has. Format 2 began with none.
pub(crate) const FEATURES: [&str; 0] = [];

/// Refuses a format later than [`VERSION`]. `what` names the store or structure.
pub(crate) fn check_version(version: u64, what: &str) -> Result<()> {
    if version <= VERSION.into() {
        return Ok(());
    }
    Err(upgrade(format_args!("{what} has format {version}, and this Cairn reads format {VERSION}")))
}

/// Refuses a store that requires a feature which this Cairn lacks.
pub(crate) fn check_features(required: &[String], store: &str) -> Result<()> {
    let lacking = required.iter().filter(|name| !FEATURES.contains(&name.as_str()));
    let lacking: Vec<_> = lacking.map(|name| quoted(name)).collect();
    if lacking.is_empty() {
        return Ok(());
    }
    Err(upgrade(format_args!(
        "{store} needs features that this Cairn lacks: {}",
        lacking.join(", ")
    )))
}

/// Decodes bytes that have passed their checksum. If that fails they are unknown, not damaged.
pub(crate) fn decode_verified<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T> {
    codec::decode(bytes, what).map_err(|_| too_new(what))
}

/// The error for something that is sound but unknown to this Cairn.
///
/// It is not `Damaged`, so `repair`, `gc` and the like stop at it and do not work around it.
pub(crate) fn too_new(what: &str) -> Error {
    upgrade(format_args!("{what} was written by a later version of Cairn"))
}

fn upgrade(cause: impl Display) -> Error {
    Error::new(ErrorKind::Unavailable, format!("{cause}; upgrade Cairn"))
}
