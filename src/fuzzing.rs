//! What the targets in `fuzz/` need of private code. It exists only under `--cfg fuzzing`.
//!
//! A check panics when its property does not hold.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use crate::content::fuzzing::{
    check_chunk_list, check_delta, check_map, check_nodes, check_pages,
};
pub use crate::documents::fuzzing::check_document;
pub use crate::folder::fuzzing::{check_checkout_files, check_checkout_index};
pub use crate::format::fuzzing::check_structures;
#[cfg(feature = "cli")]
pub use crate::hooks::fuzzing::{check_agent_settings, check_event};
use crate::model::{FilePath, Result, codec};
pub use crate::search::fuzzing::check_segment;
pub use crate::storage::disk::fuzzing::{
    check_manifest, check_marker, check_pack, check_payload, check_run,
};
pub use crate::storage::shared::fuzzing::check_messages;
use crate::text::{Charset, Edit, FilePatch, apply_edits, parse_patch};
pub use crate::tools::fuzzing::check_script;
pub use crate::workspace::fuzzing::{OpenLog, check_stored_settings};

/// `relative` as seen from `base`, in its one spelling.
pub fn join_path(base: &str, relative: &str) -> Result<String> {
    Ok(FilePath::parse(base)?.join(relative)?.as_str().to_owned())
}

/// The edited content, and the number of replacements.
pub fn edit(content: &[u8], edit: Edit) -> Result<(Vec<u8>, usize)> {
    apply_edits(content, &[edit]).map(|(edited, summary)| (edited, summary.replacements))
}

/// What each file that `patch` updates would make of `content`.
pub fn patch(content: &[u8], patch: &str) -> Result<Vec<Result<Vec<u8>>>> {
    let updates = parse_patch(patch)?.into_iter().filter_map(|file| match file {
        FilePatch::Update { hunks, .. } => Some(Edit::of_patch(hunks)),
        _ => None,
    });
    Ok(updates.map(|update| Ok(edit(content, update)?.0)).collect())
}

/// `content` read in the encoding of `original`; `None` if that is binary.
pub fn decode_like(original: &[u8], content: &[u8]) -> Option<String> {
    Some(Charset::of(original)?.decode(content).into_owned())
}

/// Whatever decodes has an encoding that is no longer, and that reads back the same.
pub(crate) fn round_trip<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let value: T = codec::decode(bytes, "the input").ok()?;
    let encoded = codec::encode(&value).unwrap();
    assert!(encoded.len() <= bytes.len());
    let again: T = codec::decode(&encoded, "the output").unwrap();
    assert_eq!(codec::encode(&again).unwrap(), encoded);
    Some(value)
}

/// Lets `damage` change a file in place, and says whether it did.
pub(crate) fn damage_file(path: &Path, damage: impl FnOnce(&mut Vec<u8>)) -> bool {
    let Ok(sound) = std::fs::read(path) else { return false };
    let mut damaged = sound.clone();
    damage(&mut damaged);
    std::fs::write(path, &damaged).unwrap();
    damaged != sound
}
