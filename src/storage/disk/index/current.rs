//! Where everything is: recent changes in memory, in front of the tables on disk.
//!
//! The recent changes are the *overlay*. When there are many, they are copied into the tables. A
//! process that ends with only a few leaves them in the marker file, for the next one to load.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::take;
use std::ops::{Bound, RangeInclusive};

use quick_cache::sync::Cache;

use super::excerpt::Excerpt;
use super::fault::Fault;
use super::marker::{self, Marker};
use super::tables::{Changes, PlacedHead, Progress, Summary, Tables};
use crate::model::{Error, Hash, Namespace, Result};
use crate::storage::Head;
use crate::storage::disk::directory::{Directory, INDEX};
use crate::storage::disk::manifest::Manifest;
use crate::storage::disk::pack::frame::{Kind, Location, Position};
use crate::storage::disk::pack::packs::damaged;
use crate::storage::disk::pack::payload::Entry;

/// How many entries gather in memory before they are moved out of it.
const BATCH: usize = 4096;
/// An overlay with fewer entries than this is saved in the marker file, and not in the tables.
const CARRIED: usize = 256;
const CACHED_HEADS: usize = 4096;

/// The outer error says that the index must be rebuilt. The inner result is for the caller.
pub(in crate::storage::disk) type Lookup<T> = Result<Result<T>, Fault>;

pub(in crate::storage::disk) struct Index {
    /// Blobs that are written but not synced. They never reach the tables.
    staged: HashMap<Hash, Location>,
    /// Blobs that are removed but still in a pack. Only this process knows.
    removed: HashMap<Hash, Location>,
    overlay: Changes,
    /// Without tables, the overlay holds everything.
    tables: Option<Tables>,
    /// What the tables answered, for namespaces that are not in the overlay.
    heads: Cache<Namespace, Option<PlacedHead>>,
    /// The latest damage that may have swallowed a commit.
    lost: Option<Position>,
    pub origin: Origin,
    /// The manifest as of the last removal of a pack. Entries in removed packs are ignored.
    manifest: Option<Manifest>,
    /// Counts the times that another index took this one's place.
    pub replacements: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::storage::disk) enum Origin {
    /// Taken over from an earlier process.
    Inherited,
    /// Built from the packs by this one.
    Rebuilt,
    /// It answers nothing until it is rebuilt.
    Broken,
}

impl Index {
    pub fn new(tables: Option<Tables>, origin: Origin) -> Self {
        let (staged, removed, overlay) = Default::default();
        Self {
            staged,
            removed,
            overlay,
            tables,
            heads: Cache::new(CACHED_HEADS),
            lost: None,
            manifest: None,
            replacements: 0,
            origin,
        }
    }

    pub fn inherited(tables: Tables, recent: Changes, lost: Option<Position>) -> Self {
        Self { overlay: recent, lost, ..Self::new(Some(tables), Origin::Inherited) }
    }

    /// Puts `other` in this index's place, keeping the staged and removed blobs.
    pub fn replace(&mut self, other: Self) {
        let (staged, removed) = (take(&mut self.staged), take(&mut self.removed));
        *self = Self { staged, removed, replacements: self.replacements + 1, ..other };
    }

    pub fn blob(&self, key: &Hash) -> Result<Option<Location>, Fault> {
        let tables = self.tables()?;
        let found = match self.recent_blob(key) {
            None => tables.map_or(Ok(None), |tables| tables.blobs.get(key))?,
            recent => recent,
        };
        Ok(found.filter(|at| self.is_kept(key, *at)))
    }

    /// Up to `limit` keys after `after`, with their blobs' sizes.
    pub fn blobs(&self, after: Option<Hash>, limit: usize) -> Result<Vec<(Hash, u64)>, Fault> {
        let mut found = BTreeMap::new();
        if let Some(tables) = self.tables()? {
            let holds = |key: &Hash, at| self.recent_blob(key).is_none() && self.is_kept(key, at);
            found.extend(tables.blobs.list(after, limit, holds)?);
        }
        let range = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let synced = (self.overlay.blobs.range(range))
            .filter(|(key, at)| self.is_kept(key, **at))
            .take(limit);
        let staged = self.staged.iter().filter(|(key, _)| Some(**key) > after);
        found.extend(synced.chain(staged).map(|(key, at)| (*key, *at)));
        let sized = |(key, at): (Hash, Location)| {
            (key, u64::from(at.size).saturating_sub(key.as_bytes().len() as u64))
        };
        Ok(found.into_iter().take(limit).map(sized).collect())
    }

    /// The synced blobs in one pack. It reads the whole index, so it is only for meeting damage.
    pub fn blobs_in(&self, pack: u32) -> Result<Vec<(Hash, Location)>, Fault> {
        let is_inside = |key: &Hash, at: Location| at.start.pack == pack && self.is_kept(key, at);
        let recent = self.overlay.blobs.iter().map(|(key, at)| (*key, *at));
        let mut found: Vec<_> = recent.filter(|(key, at)| is_inside(key, *at)).collect();
        if let Some(tables) = self.tables()? {
            let holds =
                |key: &Hash, at| is_inside(key, at) && !self.overlay.blobs.contains_key(key);
            found.extend(tables.blobs.list(None, usize::MAX, holds)?);
        }
        Ok(found)
    }

    /// The blobs and log frames in one pack, in order. It reads the whole index too.
    pub fn frames_in(&self, pack: u32) -> Result<Vec<(Kind, Location)>, Fault> {
        let mut logs =
            self.tables()?.map_or(Ok(Vec::new()), |tables| tables.log_frames_in(pack))?;
        logs.extend(self.overlay.records.values().filter(|at| at.start.pack == pack));
        let blobs = self.blobs_in(pack)?.into_iter().map(|(_, at)| (Kind::Blob, at));
        let mut frames: Vec<_> = blobs.chain(logs.into_iter().map(|at| (Kind::Log, at))).collect();
        frames.sort_by_key(|(_, at)| at.start);
        frames.dedup();
        Ok(frames)
    }

    /// Takes a time that follows the smaller of `blobs` and the earlier removals.
    pub fn remove_blobs(&mut self, mut blobs: HashMap<Hash, Location>) {
        if blobs.len() > self.removed.len() {
            std::mem::swap(&mut blobs, &mut self.removed);
        }
        for (key, at) in blobs {
            let known = self.removed.entry(key).or_insert(at);
            if known.start < at.start {
                *known = at;
            }
        }
    }

    /// Whether `key` holds a blob, or one that is removed and still in a pack.
    pub fn knows(&self, key: &Hash) -> Result<bool, Fault> {
        Ok(self.removed.contains_key(key) || self.blob(key)?.is_some())
    }

    /// From now on, ignores entries in packs that `manifest` no longer lists.
    pub fn follow(&mut self, manifest: &Manifest) {
        self.manifest = Some(manifest.clone());
    }

    /// `pack` has left the manifest.
    pub fn retire(&mut self, pack: u32, manifest: &Manifest) {
        self.follow(manifest);
        self.removed.retain(|_, at| at.start.pack != pack);
    }

    fn recent_blob(&self, key: &Hash) -> Option<Location> {
        self.staged.get(key).or_else(|| self.overlay.blobs.get(key)).copied()
    }

    fn is_kept(&self, key: &Hash, at: Location) -> bool {
        self.has_pack(at) && self.removed.get(key).is_none_or(|removed| removed.start < at.start)
    }

    fn has_pack(&self, at: Location) -> bool {
        let is_listed = |manifest: &Manifest| {
            at.start.pack >= manifest.open || manifest.sealed_pack(at.start.pack).is_some()
        };
        self.manifest.as_ref().is_none_or(is_listed)
    }

    pub fn head(&self, namespace: &Namespace) -> Lookup<Option<Head>> {
        Ok(self.placed_head(namespace)?.map(|placed| placed.map(|(head, _)| head)))
    }

    pub fn placed_head(&self, namespace: &Namespace) -> Lookup<Option<PlacedHead>> {
        let tables = self.tables()?;
        let placed = match (self.overlay.heads.get(namespace), tables) {
            (Some(placed), _) => *placed,
            (None, None) => None,
            (None, Some(tables)) => {
                self.heads.get_or_insert_with(namespace, || tables.head(namespace))?
            }
        };
        // Only a head that was set after the loss is certain to be the newest.
        Ok(match self.lost {
            Some(lost) if placed.is_none_or(|(_, at)| at < lost) => Err(loss(lost)),
            _ => Ok(placed),
        })
    }

    /// The head, if it is in memory and no loss can have hidden a newer one.
    pub fn cached_head(&self, namespace: &Namespace) -> Option<Head> {
        let placed = self.overlay.heads.get(namespace).copied();
        let (head, _) = placed.or_else(|| self.heads.get(namespace))??;
        (self.lost.is_none() && self.origin != Origin::Broken).then_some(head)
    }

    /// The frames that hold a range of records; `None` if the log does not span it.
    pub fn records(
        &self,
        namespace: &Namespace,
        incarnation: u64,
        range: RangeInclusive<u64>,
    ) -> Lookup<Option<Vec<Location>>> {
        let spans = |head: Head| {
            let within = head.first <= *range.start() && *range.end() <= head.last;
            head.incarnation == incarnation && (within || range.is_empty())
        };
        match self.head(namespace)? {
            Ok(Some(head)) if spans(head) => {}
            other => return Ok(other.map(|_| None)),
        }
        let (mut locations, mut nearby) = (Vec::new(), BTreeMap::new());
        for number in range {
            let recent = self.overlay.records.get(&(incarnation, number));
            if let (None, None, Some(tables)) = (recent, nearby.get(&number), &self.tables) {
                nearby = tables.records_around(incarnation, number)?;
            }
            let Some(at) = recent.or(nearby.get(&number)) else {
                let missing = format!("record {number} of the namespace {namespace} is missing");
                let is_certain = self.origin == Origin::Rebuilt;
                return if is_certain {
                    Ok(Err(Error::damaged(missing)))
                } else {
                    Err(Fault(missing))
                };
            };
            locations.push(*at);
        }
        Ok(Ok(Some(locations)))
    }

    pub fn namespaces(&self, after: Option<&Namespace>, limit: usize) -> Lookup<Vec<Namespace>> {
        let tables = self.tables()?;
        if let Some(lost) = self.lost {
            return Ok(Err(loss(lost)));
        }
        let range = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let recent = self.overlay.heads.range::<Namespace, _>(range);
        let mut names = BTreeSet::new();
        if let Some(tables) = tables {
            let deleted = recent.clone().filter(|(_, head)| head.is_none()).count();
            names.extend(tables.namespaces(after, limit.saturating_add(deleted))?);
            names.retain(|name| !self.overlay.heads.contains_key(name));
        }
        let live = recent.filter(|(_, head)| head.is_some());
        names.extend(live.map(|(name, _)| name.clone()).take(limit));
        Ok(Ok(names.into_iter().take(limit).collect()))
    }

    /// Takes in a synced entry. Entries come in the order of their positions.
    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Blob { at, key } => drop(self.overlay.blobs.insert(key, at)),
            Entry::Log { at, namespace, head, numbers } => {
                if let Some(Head { incarnation, .. }) = head {
                    let records = numbers.into_iter().map(|number| ((incarnation, number), at));
                    self.overlay.records.extend(records);
                }
                self.heads.remove(&namespace);
                self.overlay.heads.insert(namespace, head.map(|head| (head, at.start)));
            }
            Entry::Lost(at) => self.lost = Some(at),
        }
    }

    pub fn stage(&mut self, blobs: impl IntoIterator<Item = (Hash, Location)>) {
        self.staged.extend(blobs);
    }

    pub fn has_many_staged(&self) -> bool {
        self.staged.len() >= BATCH
    }

    /// The staged blobs are synced.
    pub fn confirm_staged(&mut self) {
        self.overlay.blobs.extend(self.staged.drain());
    }

    /// The packs were cut back to `end`.
    pub fn drop_staged_from(&mut self, end: Position) {
        self.staged.retain(|_, at| at.start < end);
    }

    /// Whether the overlay is small enough to be saved in the marker file.
    pub fn has_few_changes(&self) -> bool {
        self.overlay.count() < CARRIED
    }

    pub fn changes(&self) -> usize {
        self.overlay.count()
    }

    pub fn has_many_changes(&self) -> bool {
        self.tables.is_some() && self.overlay.count() >= BATCH
    }

    /// Copies the overlay into the tables, while lookups go on. The marker must be dirty.
    pub fn copy_changes(&self) -> Result<(), Fault> {
        self.tables
            .as_ref()
            .map_or(Ok(()), |tables| tables.apply(&self.overlay, |at| self.has_pack(at)))
    }

    /// Empties the overlay after `copy_changes`.
    pub fn forget_changes(&mut self) {
        if self.tables.is_some() {
            for (namespace, head) in take(&mut self.overlay).heads {
                self.heads.insert(namespace, head);
            }
        }
    }

    pub fn has_tables(&self) -> bool {
        self.tables.is_some()
    }

    /// Whether a fault may only mean that the answer is in sled.
    pub fn is_sled_closed(&self) -> bool {
        self.tables.as_ref().is_some_and(|tables| tables.fingerprint().is_some())
    }

    /// Opens sled, unless it is open. The marker must be dirty.
    pub fn open_sled(&mut self, dir: &Directory) -> Result<(), Fault> {
        let Some(tables) = &mut self.tables else { return Ok(()) };
        match tables.fingerprint() {
            None => Ok(()),
            Some(known) if marker::has_fingerprint(dir, known) => {
                tables.open_sled(&dir.path(INDEX))
            }
            // sled would take a damaged file for one that a crash cut short, and forget the rest.
            Some(_) => Err("its files have changed since the store was opened".into()),
        }
    }

    /// The tables' excerpt, unless sled has written since the index was marked clean.
    pub fn excerpt_if_unchanged(&self) -> Result<Option<Excerpt>, Fault> {
        let Some(tables) = self.tables()? else { return Ok(None) };
        let excerpt = tables.excerpt()?;
        Ok((!tables.flush_pending()?).then_some(excerpt))
    }

    /// Notes in the tables what they cover, given that the index covers the packs up to `progress`.
    pub fn flush(&self, progress: Progress) -> Result<(), Fault> {
        let Some(tables) = &self.tables else { return Ok(()) };
        tables.flush(match tables.summary()? {
            // The overlay goes into the marker, so the tables cover no more than before.
            Some(kept) if self.overlay.count() > 0 => Summary { lost: self.lost, ..kept },
            None if self.overlay.count() > 0 => {
                let position = Position::default();
                Summary { progress: Progress { position, ..progress }, lost: self.lost }
            }
            _ => Summary { progress, lost: self.lost },
        })
    }

    /// Makes the index durable and trusted, as covering the packs up to `progress`.
    pub fn mark_clean(&self, dir: &Directory, progress: Progress) -> Result<(), Fault> {
        let Some(tables) = &self.tables else { return Ok(()) };
        let unchanged = tables.fingerprint();
        if unchanged.is_none() {
            self.flush(progress)?;
        }
        let excerpt = Some(tables.excerpt()?);
        tables.flush_pending()?;
        let fingerprint = Some(unchanged.map_or_else(|| marker::sync_index(dir), Ok)?);
        Ok(Marker { progress, fingerprint, recent: self.overlay.clone(), excerpt }.write(dir)?)
    }

    fn tables(&self) -> Result<Option<&Tables>, Fault> {
        match self.origin {
            Origin::Broken => Err("an earlier failure left it incomplete".into()),
            _ => Ok(self.tables.as_ref()),
        }
    }
}

pub(in crate::storage::disk) fn loss(at: Position) -> Error {
    damaged("what may be a later change", at)
}
