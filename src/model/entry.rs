use serde::{Deserialize, Serialize};

use super::{FilePath, Hash, Timestamp};

/// Tells one file from another across renames.
pub(crate) type FileId = u64;

/// What a path holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

/// A path's stored state. The field order is the stored format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub kind: FileKind,
    pub id: FileId,
    pub hash: Hash,
    pub size: u64,
    pub executable: bool,
    pub created: Timestamp,
    pub modified: Timestamp,
    pub version: u64,
    pub revision: u64,
    /// Set only when a writer chose one; otherwise the name suggests it.
    pub mime_type: Option<String>,
}

impl Entry {
    /// Whether the two differ only in their stamps: times, version, revision and id.
    pub fn same_state(&self, other: &Self) -> bool {
        (self.kind, self.hash, self.executable, &self.mime_type)
            == (other.kind, other.hash, other.executable, &other.mime_type)
    }

    /// Whether both are absent, or both present in the same state.
    pub fn same(a: Option<&Self>, b: Option<&Self>) -> bool {
        a.zip(b).map_or(a.is_none() && b.is_none(), |(a, b)| a.same_state(b))
    }

    pub fn info(&self, path: &FilePath) -> FileInfo {
        let mut info = FileInfo::new(path.as_str(), self.kind, self.size);
        info.hash = (self.kind != FileKind::Directory).then_some(self.hash);
        info.executable = self.executable;
        info.created = self.created;
        info.modified = self.modified;
        info.version = self.version;
        info.revision = self.revision;
        info.mime_type.clone_from(&self.mime_type);
        info
    }
}

/// The facts about one file, directory or symlink.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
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
    pub revision: u64,
    /// Whether the executable bit is set.
    pub executable: bool,
    /// The MIME type that a writer gave it. See [`FileInfo::content_type`].
    pub mime_type: Option<String>,
    /// When it was first written.
    pub created: Timestamp,
    /// When it last changed.
    pub modified: Timestamp,
}

impl FileInfo {
    /// The facts that every backend knows. Set the other fields where they are known.
    pub fn new(path: impl Into<String>, kind: FileKind, size: u64) -> Self {
        Self {
            path: path.into(),
            kind,
            size,
            hash: None,
            version: 0,
            revision: 0,
            executable: false,
            mime_type: None,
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
        self.mime_type.as_deref().or_else(|| mime_guess::from_path(&self.path).first_raw())
    }
}
