//! What a checkout knows of one path.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

use crate::folder::host;
use crate::folder::stamp::Stamp;
use crate::model::{Entry, FileKind, Hash, permission_bits, usual_mode};

/// One path of the directory, as it was last written or saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::folder) struct Item {
    pub kind: FileKind,
    pub hash: Hash,
    pub size: u64,
    /// The permission bits; 0 for a symlink.
    pub mode: u32,
    pub is_ignored: bool,
    /// Whether it is a directory with nothing in it.
    pub is_empty: bool,
    pub stamp: Stamp,
    /// Whether an equal stamp proves that the file is unchanged.
    pub is_settled: bool,
}

impl Item {
    /// A directory that has no entry of its own.
    pub fn directory() -> Self {
        Self {
            kind: FileKind::Directory,
            hash: Hash::from_bytes([0; 32]),
            size: 0,
            mode: usual_mode(FileKind::Directory, false),
            is_ignored: false,
            is_empty: false,
            stamp: Stamp::default(),
            is_settled: false,
        }
    }

    /// It has no stamp, so a survey reads the real file.
    pub fn of_entry(entry: &Entry) -> Self {
        let mode = if entry.kind == FileKind::Symlink { 0 } else { entry.mode() };
        let item = Self { mode, is_ignored: entry.is_ignored(), ..Self::directory() };
        match entry.kind {
            FileKind::Directory => item,
            kind => Self { kind, hash: entry.hash, size: entry.size, ..item },
        }
    }

    /// Its hash is not filled in. `None` for a socket, FIFO or device.
    pub fn of_metadata(metadata: &Metadata) -> Option<Self> {
        let kind = host::kind_of(metadata)?;
        let mode =
            if kind == FileKind::Symlink { 0 } else { permission_bits(kind, metadata.mode()) };
        let item = Self { mode, ..Self::directory() };
        Some(match kind {
            FileKind::Directory => item,
            kind => Self { kind, size: metadata.len(), stamp: Stamp::of(metadata), ..item },
        })
    }

    pub fn is_dir(&self) -> bool {
        self.kind == FileKind::Directory
    }

    /// Whether the real file is the same for both.
    pub fn holds_the_same(&self, other: &Self) -> bool {
        (self.kind, self.hash, self.mode) == (other.kind, other.hash, other.mode)
    }

    /// Whether a save has nothing to record between the two.
    pub fn saves_the_same(&self, other: &Self) -> bool {
        self.holds_the_same(other)
            && (self.is_ignored, self.is_empty) == (other.is_ignored, other.is_empty)
    }
}
