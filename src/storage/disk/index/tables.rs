//! The part of the index that is on disk. No other file knows sled or its keys.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::Bound;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::excerpt::{self, Excerpt};
use super::fault::Fault;
use super::runs::Runs;
use crate::model::{Hash, Namespace, codec};
use crate::storage::Head;
use crate::storage::disk::pack::frame::{Location, Position};

const CACHE_SIZE: u64 = 8 << 20;
const SEGMENT_SIZE: usize = 64 << 10;
/// This many consecutive records share one value.
const RECORDS_PER_VALUE: u64 = 32;

const HEAD: u8 = b'h';
const RECORDS: u8 = b'r';
const SUMMARY: &[u8] = b"s";

/// A head, and the place of the frame that set it.
pub(super) type PlacedHead = (Head, Position);

/// Changes to the index.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::storage::disk) struct Changes {
    /// `None` is a deletion.
    pub heads: BTreeMap<Namespace, Option<PlacedHead>>,
    /// By incarnation and number.
    pub records: BTreeMap<(u64, u64), Location>,
    pub blobs: BTreeMap<Hash, Location>,
}

impl Changes {
    pub fn count(&self) -> usize {
        self.heads.len() + self.records.len() + self.blobs.len()
    }
}

/// How far a store's packs are synced.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::storage::disk) struct Progress {
    pub store_id: u64,
    pub generation: u64,
    pub position: Position,
}

/// What the tables cover.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::storage::disk) struct Summary {
    pub progress: Progress,
    /// The latest damage that may have swallowed a commit.
    pub lost: Option<Position>,
}

/// Records' locations by their number modulo `RECORDS_PER_VALUE`.
type RecordGroup = BTreeMap<u64, Location>;

pub(in crate::storage::disk) struct Tables {
    /// `None` until sled is opened. It is then held until this is dropped.
    logs: Option<sled::Db>,
    /// Until sled is opened: what is known of it, and the fingerprint of the index's files.
    closed: Option<(Excerpt, u64)>,
    /// The keys for the next excerpt, the most recently used first.
    used: Mutex<VecDeque<Bytes>>,
    pub blobs: Runs,
}

impl Tables {
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let logs = Some(open_sled(path)?);
        Ok(Self { logs, closed: None, used: Mutex::default(), blobs: Runs::open(path)? })
    }

    /// Leaves sled closed. Whatever `excerpt` cannot answer is a fault, until sled is opened.
    pub fn open_lazily(path: &Path, excerpt: Excerpt, fingerprint: u64) -> Result<Self, Fault> {
        let used = Mutex::new(excerpt.entries.keys().cloned().collect());
        Ok(Self {
            logs: None,
            closed: Some((excerpt, fingerprint)),
            used,
            blobs: Runs::open(path)?,
        })
    }

    /// While sled is closed, the fingerprint that the index's files had when they were trusted.
    pub fn fingerprint(&self) -> Option<u64> {
        self.closed.as_ref().map(|(_, fingerprint)| *fingerprint)
    }

    /// Ends the state that [`open_lazily`](Self::open_lazily) began. The marker must be dirty.
    pub fn open_sled(&mut self, path: &Path) -> Result<(), Fault> {
        (self.logs, self.closed) = (Some(open_sled(path)?), None);
        Ok(())
    }

    /// All of sled if it is small, or else what was used last. Nothing may change it meanwhile.
    pub fn excerpt(&self) -> Result<Excerpt, Fault> {
        if let Some((excerpt, _)) = &self.closed {
            return Ok(excerpt.clone());
        }
        let copy = |bytes: sled::IVec| Bytes::copy_from_slice(&bytes);
        self.with(|db| {
            let mut entries = BTreeMap::new();
            for entry in db.iter().take(excerpt::MAX_ENTRIES + 1) {
                let (key, value) = entry?;
                entries.insert(copy(key), Some(copy(value)));
            }
            let is_whole = entries.len() <= excerpt::MAX_ENTRIES;
            if !is_whole {
                entries.clear();
                let used = self.used.lock().clone();
                for key in used.into_iter().chain([Bytes::from_static(SUMMARY)]) {
                    let value = db.get(&key)?.map(copy);
                    // Asking for an erased namespace must not bring its name back to the disk.
                    if value.is_some() || !names_user(&key) {
                        entries.insert(key, value);
                    }
                }
            }
            Ok(Excerpt { entries, is_whole })
        })
    }

    pub fn summary(&self) -> Result<Option<Summary>, Fault> {
        self.get(SUMMARY)
    }

    pub fn head(&self, namespace: &Namespace) -> Result<Option<PlacedHead>, Fault> {
        Ok(self.get::<(Namespace, PlacedHead)>(&head_key(namespace))?.map(|(_, head)| head))
    }

    /// The locations of record `number` and of its neighbours, by number.
    pub fn records_around(
        &self,
        incarnation: u64,
        number: u64,
    ) -> Result<BTreeMap<u64, Location>, Fault> {
        let group: RecordGroup = self.get(&records_key(incarnation, number))?.unwrap_or_default();
        let base = number - number % RECORDS_PER_VALUE;
        Ok(group.into_iter().map(|(slot, at)| (base | slot, at)).collect())
    }

    /// The frames in one pack that hold records, whether or not a head still leads to them.
    pub fn log_frames_in(&self, pack: u32) -> Result<Vec<Location>, Fault> {
        self.with(|db| {
            let mut frames = Vec::new();
            for value in db.scan_prefix([RECORDS]).values() {
                let group: RecordGroup = decode(&value?)?;
                frames.extend(group.into_values().filter(|at| at.start.pack == pack));
            }
            Ok(frames)
        })
    }

    pub fn namespaces(
        &self,
        after: Option<&Namespace>,
        limit: usize,
    ) -> Result<Vec<Namespace>, Fault> {
        let (start, end) = (after.map_or(vec![HEAD], head_key), vec![HEAD + 1]);
        let range = (Bound::Excluded(&start[..]), Bound::Excluded(&end[..]));
        let name_in = |value: &[u8]| decode::<(Namespace, PlacedHead)>(value).map(|(name, _)| name);
        if let Some((excerpt, _)) = self.closed.as_ref().filter(|(excerpt, _)| excerpt.is_whole) {
            let values = excerpt.entries.range::<[u8], _>(range).flat_map(|(_, value)| value);
            return values.take(limit).map(|value| name_in(value)).collect();
        }
        self.with(|db| {
            let values = db.range::<&[u8], _>(range).values().take(limit);
            values.map(|value| name_in(&value?)).collect()
        })
    }

    /// Applies `changes` in key order. It need not be atomic, since the marker is dirty meanwhile,
    /// and a sled batch would stop every reader in the process.
    pub fn apply(
        &self,
        changes: &Changes,
        has_pack: impl Fn(Location) -> bool,
    ) -> Result<(), Fault> {
        self.blobs.add(&changes.blobs, has_pack)?;
        for (namespace, head) in &changes.heads {
            match head {
                Some(head) => self.set(&head_key(namespace), &(namespace, head))?,
                None => drop(self.with(|db| Ok(db.remove(head_key(namespace))?))?),
            }
        }
        let mut groups: BTreeMap<Vec<u8>, RecordGroup> = BTreeMap::new();
        for (&(incarnation, number), at) in &changes.records {
            let group = groups.entry(records_key(incarnation, number)).or_default();
            group.insert(number % RECORDS_PER_VALUE, *at);
        }
        for (key, added) in groups {
            let mut group: RecordGroup = self.get(&key)?.unwrap_or_default();
            group.extend(added);
            self.set(&key, &group)?;
        }
        Ok(())
    }

    /// Records what the tables cover, and hands all writes to the operating system.
    pub fn flush(&self, summary: Summary) -> Result<(), Fault> {
        if self.summary()? != Some(summary) {
            self.set(SUMMARY, &summary)?;
        }
        self.flush_pending().map(drop)
    }

    /// Hands sled's waiting writes to the operating system, and says whether there were any.
    ///
    /// Even a look-up can leave some: sled splits or merges a node when it next passes through it.
    pub fn flush_pending(&self) -> Result<bool, Fault> {
        self.logs.as_ref().map_or(Ok(false), |db| guarded(|| Ok(db.flush()? > 0)))
    }

    fn get<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>, Fault> {
        if let Some(known) = self.closed.as_ref().and_then(|(excerpt, _)| excerpt.get(key)) {
            return known.map(decode).transpose();
        }
        self.note_use(key);
        self.with(|db| db.get(key)?.map(|value| decode(&value)).transpose())
    }

    fn set(&self, key: &[u8], value: &impl Serialize) -> Result<(), Fault> {
        self.note_use(key);
        self.with(|db| Ok(db.insert(key, codec::encode(value)?).map(drop)?))
    }

    fn note_use(&self, key: &[u8]) {
        let mut used = self.used.lock();
        let known = used.iter().position(|known| *known == *key).and_then(|at| used.remove(at));
        used.push_front(known.unwrap_or_else(|| Bytes::copy_from_slice(key)));
        used.truncate(excerpt::MAX_ENTRIES);
    }

    fn with<T>(&self, call: impl FnOnce(&sled::Db) -> Result<T, Fault>) -> Result<T, Fault> {
        guarded(|| call(self.logs.as_ref().ok_or("it is closed")?))
    }
}

impl Drop for Tables {
    fn drop(&mut self) {
        // sled panics if its last sync fails.
        let _ = catch_unwind(AssertUnwindSafe(|| drop(self.logs.take())));
    }
}

fn open_sled(path: &Path) -> Result<sled::Db, Fault> {
    let config = sled::Config::new()
        .path(path)
        .cache_capacity(CACHE_SIZE)
        .segment_size(SEGMENT_SIZE)
        .flush_every_ms(None);
    guarded(|| {
        // sled's threads can hold its file lock for a moment after it is dropped.
        for _ in 0..200 {
            match config.open() {
                // sled reports a held lock with this kind, which no system error has.
                Err(sled::Error::Io(e)) if e.kind() == io::ErrorKind::Other => {
                    std::thread::sleep(Duration::from_millis(2));
                }
                opened => return Ok(opened?),
            }
        }
        Err("its lock is held".into())
    })
}

/// sled answers damage with a panic more often than with an error.
fn guarded<T>(call: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err("sled panicked".into()))
}

fn decode<T: DeserializeOwned>(value: &[u8]) -> Result<T, Fault> {
    Ok(codec::decode(value, "an index entry")?)
}

fn head_key(namespace: &Namespace) -> Vec<u8> {
    [&[HEAD], namespace.as_str().as_bytes()].concat()
}

/// Whether `key` is the head of a namespace whose name a user chose, in whole or in part.
fn names_user(key: &[u8]) -> bool {
    let Some(name) = key.strip_prefix(&[HEAD]) else { return false };
    let name = Namespace::unchecked(&String::from_utf8_lossy(name));
    !name.is_reserved() || name.owner().is_some()
}

fn records_key(incarnation: u64, number: u64) -> Vec<u8> {
    let group = number / RECORDS_PER_VALUE;
    [&[RECORDS][..], &incarnation.to_be_bytes(), &group.to_be_bytes()].concat()
}
