//! Stores of format 1, for sweeping the upgrade.

use super::Machine;
use crate::model::{Error, ErrorKind, Head, Result, StoredRecord};
use crate::storage::disk::DiskStorage;
use crate::storage::disk::manifest::Manifest;
use crate::storage::{Commit, Storage, contract};

impl Machine {
    /// Rewrites the store's logs and manifest as Cairn 0.1 would have written them.
    pub fn downgrade_to_format_1(&self) {
        let storage = self.open_store().unwrap();
        for namespace in storage.namespaces(None, usize::MAX).unwrap() {
            let expected = storage.head(&namespace).unwrap();
            let records = contract::log(&storage, namespace.as_str()).into_iter().map(|bytes| {
                let record = StoredRecord::decode(&bytes).unwrap();
                (record.seq, record.encode_in_format_1())
            });
            let (records, blobs, needs) = (records.collect(), Vec::new(), Vec::new().into());
            let head = expected.map(|head| Head { checksum: 0, ..head });
            contract::apply(&storage, &Commit { namespace, expected, head, records, blobs, needs });
        }
        let (dir, manifest) = (storage.packs.dir.clone(), storage.tail.lock().manifest().clone());
        drop(storage);
        Manifest { format: 1, ..manifest }.replace(&dir).unwrap();
    }
}

impl DiskStorage {
    /// Fails if Cairn 0.1 would open this store and then meet a commit that it cannot read.
    pub fn check_format_covers_logs(&self) -> Result<()> {
        if self.tail.lock().manifest().format > 1 {
            return Ok(());
        }
        for namespace in self.namespaces(None, usize::MAX)? {
            if self.head(&namespace)?.is_some_and(|head| head.checksum != 0) {
                return Err(Error::new(ErrorKind::Damaged, "a commit came before the upgrade"));
            }
        }
        Ok(())
    }
}
