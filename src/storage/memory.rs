//! Storage that lasts as long as the process.

use std::collections::BTreeMap;
use std::ops::{Bound, RangeInclusive};

use bytes::Bytes;
use parking_lot::RwLock;

use super::{
    Blob, Checked, Commit, Coordinator, GcRequest, Head, Holder, Notices, Outcome, Pins, Reply,
    Storage, Subscription,
};
use crate::model::{Hash, Namespace, Result, random_id};

#[derive(Default)]
pub(crate) struct MemoryStorage {
    state: RwLock<Contents>,
    notices: Notices,
    coordinator: Coordinator,
    #[cfg(test)]
    pub records_read: std::sync::atomic::AtomicU64,
}

#[derive(Default)]
struct Contents {
    id: Option<u64>,
    logs: BTreeMap<Namespace, StoredLog>,
    blobs: BTreeMap<Hash, Bytes>,
}

struct StoredLog {
    head: Head,
    records: BTreeMap<u64, Bytes>,
}

impl Storage for MemoryStorage {
    fn head(&self, namespace: &Namespace) -> Result<Option<Head>> {
        Ok(self.state.read().logs.get(namespace).map(|log| log.head))
    }

    fn cached_head(&self, namespace: &Namespace) -> Option<Head> {
        Some(self.state.try_read()?.logs.get(namespace)?.head)
    }

    fn read_log(
        &self,
        namespace: &Namespace,
        incarnation: u64,
        range: RangeInclusive<u64>,
    ) -> Result<Option<Vec<Bytes>>> {
        #[cfg(test)]
        self.records_read
            .fetch_add(range.clone().count() as u64, std::sync::atomic::Ordering::Relaxed);
        let state = self.state.read();
        let log = state.logs.get(namespace).filter(|log| log.head.incarnation == incarnation);
        Ok(log.and_then(|log| range.map(|seq| log.records.get(&seq).cloned()).collect()))
    }

    fn namespaces(&self, after: Option<&Namespace>, limit: usize) -> Result<Vec<Namespace>> {
        let range = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let state = self.state.read();
        let names = state.logs.range::<Namespace, _>(range).map(|(name, _)| name.clone());
        Ok(names.take(limit).collect())
    }

    fn get_blobs(&self, keys: &[Hash]) -> Result<Vec<Result<Option<Bytes>>>> {
        let state = self.state.read();
        Ok(keys.iter().map(|key| Ok(state.blobs.get(key).cloned())).collect())
    }

    fn put_blobs(&self, blobs: Vec<Blob>) -> Result<Vec<Hash>> {
        let _admitted = self.coordinator.admit_blobs(&blobs);
        let mut state = self.state.write();
        let mut taken = Vec::new();
        for blob in blobs {
            if !blob.overwrite && state.blobs.contains_key(&blob.key) {
                taken.push(blob.key);
            } else {
                state.blobs.insert(blob.key, blob.bytes);
            }
        }
        Ok(taken)
    }

    fn list_blobs(&self, after: Option<Hash>, limit: usize) -> Result<Vec<(Hash, u64)>> {
        let range = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let state = self.state.read();
        let sizes = state.blobs.range(range).map(|(key, bytes)| (*key, bytes.len() as u64));
        Ok(sizes.take(limit).collect())
    }

    fn remove_blobs(&self, keys: &[Hash]) -> Result<()> {
        let mut state = self.state.write();
        for key in keys {
            state.blobs.remove(key);
        }
        Ok(())
    }

    fn compact(&self, _: bool) -> Result<()> {
        Ok(())
    }

    fn stored_bytes(&self) -> Result<u64> {
        let state = self.state.read();
        let records = state.logs.values().flat_map(|log| log.records.values());
        Ok(state.blobs.values().chain(records).map(|bytes| bytes.len() as u64).sum())
    }

    fn id(&self) -> Result<Option<u64>> {
        Ok(Some(*self.state.write().id.get_or_insert(random_id()?)))
    }

    fn check(&self, _: u64, _: bool) -> Result<Checked> {
        Ok(Checked::default())
    }

    fn pin(&self, lease: u64, holder: &Holder, pins: &Pins) -> Result<()> {
        self.coordinator.pin(lease, holder, pins);
        Ok(())
    }

    fn release(&self, lease: u64) {
        self.coordinator.release(lease);
    }

    fn collect(&self, lease: u64, request: &GcRequest) -> Result<Reply> {
        self.coordinator.collect(lease, request, |dead| self.remove_blobs(dead))
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn commit(&self, commit: &Commit) -> Result<Outcome> {
        let _admitted = self.coordinator.admit_commit(commit);
        let mut state = self.state.write();
        let current = state.logs.get(&commit.namespace).map(|log| log.head);
        if let Some(refusal) = commit.refusal(current, |key| Ok(state.blobs.contains_key(key)))? {
            return Ok(refusal);
        }
        state.blobs.extend(commit.blobs.iter().map(|blob| (blob.key, blob.bytes.clone())));
        let old = state.logs.remove(&commit.namespace);
        if let Some(head) = commit.head {
            let mut records = old
                .filter(|log| log.head.incarnation == head.incarnation)
                .map_or_else(BTreeMap::new, |log| log.records);
            records.extend(commit.records.iter().cloned());
            while records.first_key_value().is_some_and(|(seq, _)| *seq < head.first) {
                records.pop_first();
            }
            state.logs.insert(commit.namespace.clone(), StoredLog { head, records });
        }
        self.notices.announce(Some(&commit.namespace));
        Ok(Outcome::Committed)
    }

    fn subscribe(&self, namespace: &Namespace) -> Result<Subscription> {
        Ok(self.notices.subscribe(namespace))
    }
}
