//! Files that only save work. They are never synced, so a checksum tells whether one is whole.

use std::path::Path;
use std::{fs, io};

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::model::codec;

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
    let next = path.with_extension("next");
    fs::write(&next, bytes)?;
    fs::rename(next, path)
}
