//! The one place that knows bincode. `docs/format.md` describes the bytes.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Error, ErrorKind, Result};

/// The first byte of every stored structure.
pub(crate) const FORMAT_VERSION: u8 = 1;

/// The most that decoding one structure may allocate.
const DECODE_LIMIT: usize = 1 << 30;

pub(crate) fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>> {
    encode_after(Vec::with_capacity(256), value)
}

/// Adds the encoding of `value` to `bytes`.
pub(crate) fn encode_after<T: Serialize + ?Sized>(
    mut bytes: Vec<u8>,
    value: &T,
) -> Result<Vec<u8>> {
    bytes.push(FORMAT_VERSION);
    bincode::serde::encode_into_std_write(value, &mut bytes, bincode::config::standard())
        .map_err(|e| Error::invalid(format!("cannot encode a value: {e}")))?;
    Ok(bytes)
}

/// Decodes all of `bytes`. `what` names the structure in errors.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T> {
    let body = strip_version(bytes, what)?;
    let config = bincode::config::standard().with_limit::<DECODE_LIMIT>();
    // The borrowing decoder checks a claimed length against the input before it allocates.
    match bincode::serde::borrow_decode_from_slice(body, config) {
        Ok((value, used)) if used == body.len() => Ok(value),
        _ => Err(Error::damaged(format_args!("{what} cannot be decoded"))),
    }
}

/// What follows the format version in `bytes`.
pub(crate) fn strip_version<'a>(bytes: &'a [u8], what: &str) -> Result<&'a [u8]> {
    match bytes.split_first() {
        Some((&FORMAT_VERSION, body)) => Ok(body),
        Some((&version, _)) if version > FORMAT_VERSION => Err(Error::new(
            ErrorKind::Unavailable,
            format!(
                "{what} has format {version}, and this Cairn reads format {FORMAT_VERSION}; \
                 upgrade Cairn"
            ),
        )),
        _ => Err(Error::damaged(format_args!("{what} has no format version"))),
    }
}

/// The name that serde gives an enum's variant, so that JSON and messages agree.
pub(crate) fn variant_name(value: &impl Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(name)) => name,
        Ok(serde_json::Value::Object(map)) => map.keys().next().cloned().unwrap_or_default(),
        _ => String::new(),
    }
}
