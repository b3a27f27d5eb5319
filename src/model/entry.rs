//! What a path holds: as it is stored, and as callers see it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Artifact, Attributes, FilePath, Hash, Ignored, Pinned, Timestamp};

/// Tells one file from another across renames.
pub(crate) type FileId = u64;

/// What a path holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FileKind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link. Its content is its target.
    Symlink,
}

/// The permission bits of an entry that stores none.
pub(crate) fn usual_mode(kind: FileKind, executable: bool) -> u32 {
    match kind {
        FileKind::File if !executable => 0o644,
        FileKind::File | FileKind::Directory => 0o755,
        FileKind::Symlink => 0o777,
    }
}

/// The bits of a real `st_mode` that are saved. A file's set-user and set-group bits are not,
/// since writing to a file clears them.
pub(crate) fn permission_bits(kind: FileKind, st_mode: u32) -> u32 {
    match kind {
        FileKind::File => st_mode & 0o777,
        FileKind::Directory => st_mode & 0o3777,
        FileKind::Symlink => 0o777,
    }
}

/// A file's `mode`, made executable for all who can read it, or for nobody. It is left alone if
/// the owner's bit is already right.
pub(crate) fn with_executable(mode: u32, executable: bool) -> u32 {
    match (mode & 0o100 != 0, executable) {
        (false, true) => mode | 0o100 | ((mode & 0o444) >> 2),
        (true, false) => mode & !0o111,
        _ => mode,
    }
}

/// A path's stored state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Entry {
    pub kind: FileKind,
    pub id: FileId,
    pub hash: Hash,
    pub size: u64,
    pub executable: bool,
    pub created: Timestamp,
    pub modified: Timestamp,
    pub version: u64,
    pub edition: u64,
    /// Never the default value: that is `None`.
    pub attributes: Option<Arc<Attributes>>,
}

impl Entry {
    /// Whether the two differ only in their stamps: times, version, edition and id.
    pub fn same_state(&self, other: &Self) -> bool {
        (self.kind, self.hash, self.executable, &self.attributes)
            == (other.kind, other.hash, other.executable, &other.attributes)
    }

    /// This entry with its times, version, edition and id set to zero.
    pub fn without_stamps(&self) -> Self {
        let (created, modified) = Default::default();
        Self { id: 0, created, modified, version: 0, edition: 0, ..self.clone() }
    }

    /// This file, with its identity and attributes, holding what `new` holds.
    pub fn changed_to(&self, new: &Self) -> Self {
        let modified = if self.hash == new.hash { self.modified } else { new.modified };
        let mut changed = Self { hash: new.hash, size: new.size, modified, ..self.clone() };
        changed.set_mode(new.mode());
        changed.set_ignored(new.ignored());
        changed
    }

    /// The permission bits.
    pub fn mode(&self) -> u32 {
        self.stored_mode().unwrap_or(usual_mode(self.kind, self.executable))
    }

    /// The permission bits, unless they are the usual ones.
    pub fn stored_mode(&self) -> Option<u32> {
        let mode = permission_bits(self.kind, self.attributes.as_ref()?.mode?);
        match self.kind {
            FileKind::File => Some(with_executable(mode, self.executable)),
            FileKind::Directory => Some(mode),
            FileKind::Symlink => None,
        }
    }

    /// Takes the permission bits, and with them the executable bit, from a real `st_mode`.
    pub fn set_mode(&mut self, st_mode: u32) {
        let mode = permission_bits(self.kind, st_mode);
        self.executable = self.kind == FileKind::File && mode & 0o100 != 0;
        let unusual = (mode != usual_mode(self.kind, self.executable)).then_some(mode);
        if unusual != self.attributes.as_ref().and_then(|attributes| attributes.mode) {
            self.change_attributes(|attributes| attributes.mode = unusual);
        }
    }

    /// Sets or clears the executable bit, and keeps who may read and write.
    pub fn set_executable(&mut self, executable: bool) {
        self.executable = executable;
        if let Some(mode) = self.stored_mode() {
            self.set_mode(mode);
        }
    }

    pub fn ignored(&self) -> Option<Ignored> {
        self.attributes.as_ref()?.ignored
    }

    pub fn is_ignored(&self) -> bool {
        self.ignored().is_some()
    }

    pub fn set_ignored(&mut self, ignored: Option<Ignored>) {
        if ignored != self.ignored() {
            self.change_attributes(|attributes| attributes.ignored = ignored);
        }
    }

    /// [`same_state`](Self::same_state), whether or not either is ignored. That mark follows the
    /// ignore rules, and is nobody's change to the file.
    pub fn same_but_for_ignored(&self, other: &Self) -> bool {
        let mut other = other.clone();
        other.set_ignored(self.ignored());
        self.same_state(&other)
    }

    /// Whether both are absent, or both present in the same state.
    pub fn same(a: Option<&Self>, b: Option<&Self>) -> bool {
        a.zip(b).map_or(a.is_none() && b.is_none(), |(a, b)| a.same_state(b))
    }

    /// See [`FileInfo::is_tool_output`].
    pub fn is_tool_output(&self, path: &FilePath) -> bool {
        let metadata = self.attributes.as_ref().and_then(|attributes| attributes.metadata.as_ref());
        metadata.is_some() && self.info(path).is_tool_output()
    }

    pub fn artifact(&self) -> Option<&Artifact> {
        self.attributes.as_ref()?.artifact.as_ref()
    }

    /// Content that the entry keeps alive beside its own.
    pub fn pinned(&self) -> Option<&Pinned> {
        self.artifact()?.pinned.as_ref()
    }

    /// The hash and size of each content that fields unknown to this Cairn keep alive.
    pub fn extension_contents(&self) -> impl Iterator<Item = (Hash, u64)> {
        self.attributes.iter().flat_map(|attributes| attributes.extensions.contents())
    }

    pub fn change_attributes(&mut self, change: impl FnOnce(&mut Attributes)) {
        let mut attributes = self.attributes.take().map(Arc::unwrap_or_clone).unwrap_or_default();
        change(&mut attributes);
        self.attributes = (attributes != Attributes::default()).then(|| Arc::new(attributes));
    }

    pub fn info(&self, path: &FilePath) -> FileInfo {
        let mut info = FileInfo::new(path.as_str(), self.kind, self.size);
        info.hash = (self.kind != FileKind::Directory).then_some(self.hash);
        info.executable = self.executable;
        info.mode = self.stored_mode();
        info.ignored = self.is_ignored();
        info.created = self.created;
        info.modified = self.modified;
        info.version = self.version;
        info.edition = self.edition;
        if let Some(attributes) = &self.attributes {
            info.mime_type.clone_from(&attributes.mime_type);
            info.metadata =
                attributes.metadata.as_ref().and_then(|json| serde_json::from_str(json).ok());
            info.artifact.clone_from(&attributes.artifact);
        }
        info
    }
}

/// The facts about one file, directory or symlink.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FileInfo {
    /// The path in its one spelling, such as `/notes/a.txt`.
    pub path: String,
    /// Whether it is a file, a directory or a symlink.
    pub kind: FileKind,
    /// The content's length in bytes.
    pub size: u64,
    /// The blake3 hash of the whole content. A directory has none.
    pub hash: Option<Hash>,
    /// The number of the record that last changed it. It never repeats.
    /// It is 0 for a directory that exists only through its files.
    pub version: u64,
    /// Counts this file's own changes, from 1.
    pub edition: u64,
    /// Whether the executable bit is set.
    pub executable: bool,
    /// The permission bits that it had in a real folder, unless they are the usual ones: 0o644,
    /// or 0o755 for a directory or an executable.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<u32>,
    /// Whether a folder's ignore rules cover it. Listings, searches and diffs leave such a file
    /// out unless they are asked for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignored: bool,
    /// The MIME type that a writer gave it. See [`FileInfo::content_type`].
    pub mime_type: Option<String>,
    /// What the application keeps with the file.
    pub metadata: Option<serde_json::Map<String, serde_json::Value>>,
    /// Set if the file is marked as an artifact.
    pub artifact: Option<Artifact>,
    /// When it was first written.
    pub created: Timestamp,
    /// When it last changed.
    pub modified: Timestamp,
}

impl FileInfo {
    /// With no entry, `path` is a directory that exists only because something is inside it.
    pub(crate) fn of(path: &FilePath, entry: Option<&Entry>) -> Self {
        entry.map_or_else(
            || Self::new(path.as_str(), FileKind::Directory, 0),
            |entry| entry.info(path),
        )
    }

    /// The facts that every backend knows. Set the other fields where they are known.
    pub fn new(path: impl Into<String>, kind: FileKind, size: u64) -> Self {
        Self {
            path: path.into(),
            kind,
            size,
            hash: None,
            version: 0,
            edition: 0,
            executable: false,
            mode: None,
            ignored: false,
            mime_type: None,
            metadata: None,
            artifact: None,
            created: Timestamp::default(),
            modified: Timestamp::default(),
        }
    }

    /// Whether it is a directory.
    pub fn is_dir(&self) -> bool {
        self.kind == FileKind::Directory
    }

    /// The last name in the path; empty for the root.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or("")
    }

    /// The MIME type that a writer gave it, or else the one that its name suggests.
    pub fn content_type(&self) -> Option<&str> {
        self.mime_type.as_deref().or_else(|| self.type_by_name())
    }

    /// Whether it is a tool's long output, stored for a model to read. No real directory gets it.
    pub(crate) fn is_tool_output(&self) -> bool {
        self.metadata.as_ref().zip(self.hash).is_some_and(|(metadata, hash)| {
            let (key, mark) = Self::tool_output_mark(self.name(), hash);
            metadata.get(&key) == Some(&mark)
        })
    }

    /// The metadata of a tool's output. Metadata outlives an edit and follows a copy, so the mark
    /// holds for one name and content only.
    pub(crate) fn tool_output_mark(name: &str, content: Hash) -> (String, serde_json::Value) {
        ("offloaded".to_owned(), format!("{content} {name}").into())
    }

    pub(crate) fn type_by_name(&self) -> Option<&'static str> {
        // By name alone, TypeScript passes for an MPEG transport stream.
        mime_guess::from_path(&self.path)
            .first_raw()
            .filter(|guess| *guess != "video/vnd.dlna.mpeg-tts")
    }
}
