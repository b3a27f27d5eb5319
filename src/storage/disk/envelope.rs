//! The checksummed wrapping of the store's small files.

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Result, codec};

const MAGIC: &[u8; 8] = b"cairnfs\n";

pub(super) fn wrap(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(wrap_body(&codec::encode(value)?))
}

pub(super) fn wrap_body(body: &[u8]) -> Vec<u8> {
    let (size, sum) = ((body.len() as u64).to_le_bytes(), xxh3_64(body).to_le_bytes());
    [MAGIC, &size, &sum, body].concat()
}

/// The body of the envelope that `bytes` starts with, if it is sound.
pub(super) fn body(bytes: &[u8]) -> Option<&[u8]> {
    split(bytes).map(|(body, _)| body)
}

/// That body, and what follows the envelope.
pub(super) fn split(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (size, rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
    let (sum, rest) = rest.split_first_chunk()?;
    let (body, rest) = rest.split_at_checked(usize::try_from(u64::from_le_bytes(*size)).ok()?)?;
    (xxh3_64(body) == u64::from_le_bytes(*sum)).then_some((body, rest))
}
