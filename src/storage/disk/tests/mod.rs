//! Tests of what only a directory store meets: reopening, crashes, damage and failing file calls.
//! The tests that every kind of storage must pass are in `storage/contract.rs`.

mod compaction;
mod damage;
mod failures;
mod opening;
mod reopening;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::DiskStorage;
use super::index::current::Origin;

/// A temporary store's directory.
struct Fixture(TempDir);

impl Fixture {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn open(&self) -> DiskStorage {
        DiskStorage::open(self.0.path()).unwrap()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn edit(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = self.read(name);
        change(&mut bytes);
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Leaves only the manifest and the packs.
    fn forget_index(&self) {
        fs::remove_dir_all(self.path("index")).unwrap();
        fs::remove_file(self.path("index.state")).unwrap();
    }
}

const FIRST_PACK: &str = "packs/00000001.pack";

fn origin(storage: &DiskStorage) -> Origin {
    storage.index.read().origin
}

/// The offset in the open pack at which the next frame goes.
fn end(storage: &DiskStorage) -> usize {
    storage.tail.lock().end().offset as usize
}
