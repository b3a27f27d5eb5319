//! What each path of a checkout held when it was last written or recorded.

use std::collections::BTreeMap;
use std::fs;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::folder::stamp::Stamp;
use crate::model::{FileKind, FilePath, Hash, Result, codec};

/// One path of the directory, as it was last written or recorded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Item {
    pub kind: FileKind,
    pub hash: Hash,
    pub size: u64,
    /// Whether a file is executable, or a directory empty.
    pub executable_or_empty: bool,
    pub stamp: Stamp,
}

impl Item {
    pub fn directory(is_empty: bool) -> Self {
        Self {
            kind: FileKind::Directory,
            hash: Hash::from_bytes([0; 32]),
            size: 0,
            executable_or_empty: is_empty,
            stamp: Stamp::default(),
        }
    }

    pub fn holds_the_same(&self, other: &Self) -> bool {
        (self.kind, self.hash, self.executable_or_empty)
            == (other.kind, other.hash, other.executable_or_empty)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct List {
    /// The machine's boot id. Files are not synced, so the list cannot be trusted after a restart.
    pub boot: Vec<u8>,
    /// The `Snapshot::identity` of the state that the items were written from.
    pub base: (u64, u64, u64),
    /// Whether the items are exactly that state.
    pub is_exact: bool,
    /// The latest change time of any item.
    pub newest: Option<(i64, i64)>,
    /// The items as they are saved. They are decoded while the command starts.
    pub encoded: Bytes,
    #[serde(skip)]
    pub items: Items,
}

pub(super) type Items = BTreeMap<FilePath, Item>;

/// Building a map from sorted items is several times quicker than inserting each.
pub(super) fn decode_items(encoded: &[u8]) -> Result<Items> {
    codec::decode::<Vec<_>>(encoded, "a working directory's list").map(Items::from_iter)
}

/// Where the system has no boot id, every new process counts as a restart.
pub(super) fn this_boot() -> Vec<u8> {
    fs::read("/proc/sys/kernel/random/boot_id")
        .unwrap_or_else(|_| std::process::id().to_le_bytes().into())
}
