//! An entry, as the files tree and each change hold it.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::fields;
use crate::model::{
    Artifact, ArtifactStatus, Attributes, Entry, Extensions, FileKind, Hash, Pinned, SavedFiles,
    Timestamp,
};

#[derive(Serialize, Deserialize)]
#[serde(remote = "SavedFiles")]
struct SavedFilesLayout {
    root: Option<Hash>,
    count: u64,
    bytes: u64,
}
stored_as!(SavedFiles, SavedFilesLayout);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Entry")]
struct EntryLayout {
    #[serde(with = "FileKindLayout")]
    kind: FileKind,
    id: u64,
    hash: Hash,
    size: u64,
    executable: bool,
    created: Timestamp,
    modified: Timestamp,
    version: u64,
    edition: u64,
    #[serde(serialize_with = "write_attributes", deserialize_with = "read_attributes")]
    attributes: Option<Arc<Attributes>>,
}
stored_as!(Entry, EntryLayout);

#[derive(Serialize, Deserialize)]
#[serde(remote = "FileKind")]
enum FileKindLayout {
    File,
    Directory,
    Symlink,
}

/// Format 1 has an option here, whose bytes are those of the first two variants.
#[derive(Serialize, Deserialize)]
enum OptionalAttributes {
    None,
    Plain(AttributesLayout),
    Extended(AttributesLayout, Extensions),
}

#[derive(Serialize, Deserialize)]
struct AttributesLayout {
    mime_type: Option<String>,
    metadata: Option<String>,
    artifact: Option<ArtifactLayout>,
}

#[derive(Serialize, Deserialize)]
struct ArtifactLayout {
    #[serde(with = "ArtifactStatusLayout")]
    status: ArtifactStatus,
    kind: Option<String>,
    /// The edition, hash and size.
    pinned: Option<(u64, Hash, u64)>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ArtifactStatus")]
enum ArtifactStatusLayout {
    Draft,
    Final,
}

fn write_attributes<S: Serializer>(
    attributes: &Option<Arc<Attributes>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let Some(attributes) = attributes else {
        return OptionalAttributes::None.serialize(serializer);
    };
    let extensions = fields::of_attributes(attributes).map_err(serde::ser::Error::custom)?;
    let Attributes { mime_type, metadata, artifact, .. } = Attributes::clone(attributes);
    let artifact = artifact.map(|Artifact { status, kind, pinned }| ArtifactLayout {
        status,
        kind,
        pinned: pinned.map(|pin| (pin.edition, pin.hash, pin.size)),
    });
    let plain = AttributesLayout { mime_type, metadata, artifact };
    if extensions.is_empty() {
        OptionalAttributes::Plain(plain).serialize(serializer)
    } else {
        OptionalAttributes::Extended(plain, extensions).serialize(serializer)
    }
}

fn read_attributes<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Arc<Attributes>>, D::Error> {
    let (plain, extensions) = match OptionalAttributes::deserialize(deserializer)? {
        OptionalAttributes::None => return Ok(None),
        OptionalAttributes::Plain(plain) => (plain, Extensions::default()),
        OptionalAttributes::Extended(plain, extensions) => (plain, extensions),
    };
    let AttributesLayout { mime_type, metadata, artifact } = plain;
    let artifact = artifact.map(|ArtifactLayout { status, kind, pinned }| {
        let pinned = pinned.map(|(edition, hash, size)| Pinned { edition, hash, size });
        Artifact { status, kind, pinned }
    });
    let optional = fields::to_attributes(extensions).map_err(serde::de::Error::custom)?;
    Ok(Some(Arc::new(Attributes { mime_type, metadata, artifact, ..optional })))
}
