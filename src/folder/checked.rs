//! Cache files. They are never synced, so each starts with a checksum that shows if it is whole.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::model::codec;
use crate::storage::replace_file;

/// `None` if the file is missing or damaged.
pub(super) fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = fs::read(path).ok()?;
    let (check, body) = bytes.split_first_chunk()?;
    (xxh3_64(body).to_le_bytes() == *check).then(|| codec::decode(body, "a list").ok())?
}

pub(super) fn save(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let mut bytes = codec::encode_after(vec![0; 8], value).map_err(io::Error::other)?;
    let check = xxh3_64(&bytes[8..]);
    bytes[..8].copy_from_slice(&check.to_le_bytes());
    replace_file(path, 0o600, |file| file.write_all(&bytes))
}
