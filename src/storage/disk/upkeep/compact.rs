//! Returns space: moves what is live out of a pack, then removes the pack.
//!
//! A move only appends a second copy, so a crash in it loses nothing.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::survey::{Life, Survey};
use crate::model::{Error, ErrorKind, Hash, Namespace, Result};
use crate::storage::disk::DiskStorage;
use crate::storage::disk::directory::NEXT_INDEX;
use crate::storage::disk::index::current::{Index, Origin};
use crate::storage::disk::index::marker::Marker;
use crate::storage::disk::index::replay::{self, progress};
use crate::storage::disk::pack::frame::{Kind, Location};
use crate::storage::disk::pack::packs::damaged;
use crate::storage::disk::pack::payload::{Entry, LogStep, Payload};
use crate::storage::disk::writer::Writer;
use crate::storage::{Blob, Head};

/// Writers wait for at most about this many bytes, or entries, to be moved.
#[derive(Clone, Copy)]
struct BatchLimit {
    size: u64,
    entries: usize,
}

const ALONE: BatchLimit = BatchLimit { size: 1 << 20, entries: 2048 };
/// While commits are coming, a batch takes about as long as one.
const BESIDE_WRITERS: BatchLimit = BatchLimit { size: 16 << 10, entries: 64 };
/// Writers count as gone once no commit has come for this long.
const QUIET_TIME: Duration = Duration::from_secs(1);
/// Records are joined into frames of about this size, since reading one reads all of its frame.
const JOINED_SIZE: usize = 32 << 10;

/// What moving frames came across.
#[derive(Default)]
struct Findings {
    carried_deletion: bool,
    /// A live log frame that cannot be read. Its pack stays.
    damage: Option<Error>,
}

impl DiskStorage {
    pub(in crate::storage::disk) fn compact_packs(&self, thorough: bool) -> Result<()> {
        let _alone = self.upkeep.lock();
        let commits = || self.commits_received.load(Ordering::Relaxed);
        let (seen, last_seen_at) = (Cell::new(commits()), Cell::new(None::<Instant>));
        let has_writers = || {
            let now = commits();
            if seen.replace(now) != now {
                last_seen_at.set(Some(Instant::now()));
            }
            last_seen_at.get().is_some_and(|at| at.elapsed() < QUIET_TIME)
        };
        let compact = || {
            self.remove_unlisted_packs()?;
            let mut found = self.compact_once(thorough, &has_writers)?;
            // A deletion that was carried forward still holds its namespace's name.
            if thorough && found.carried_deletion {
                found = self.compact_once(thorough, &has_writers)?;
            }
            if thorough {
                self.renew_index()?;
            }
            found.damage.map_or(Ok(()), Err)
        };
        let compacted = compact();
        self.writer().tail.fit_reserve();
        compacted
    }

    fn compact_once(&self, thorough: bool, has_writers: &dyn Fn() -> bool) -> Result<Findings> {
        let mut packs = self.survey(thorough)?;
        let worthwhile = packs.iter().filter(|pack| pack.is_worth_rewriting(thorough));
        let mut chosen: Vec<_> = worthwhile.map(|pack| (pack.live(), pack.pack)).collect();
        // The emptiest goes first, to make room for the others.
        chosen.sort_unstable();
        let mut all = Findings::default();
        for (_, number) in chosen {
            let place = packs.partition_point(|pack| pack.pack < number);
            let found = self.empty_pack(number, &packs[..place], has_writers)?;
            if found.damage.is_none() {
                packs.remove(place);
            }
            all.carried_deletion |= found.carried_deletion;
            all.damage = all.damage.or(found.damage);
        }
        Ok(all)
    }

    /// Surveys the sealed packs, oldest first. The open one is sealed if it is worth rewriting.
    fn survey(&self, thorough: bool) -> Result<Vec<Survey>> {
        let (manifest, synced) = {
            let mut writer = self.writer();
            writer.with_reserve(Writer::sync)?;
            (writer.tail.manifest().clone(), writer.tail.synced())
        };
        let survey = |number, size, entries: Vec<Entry>, older: &[Survey]| {
            let life = |entry: &Entry| self.lookup(|index| Life::of(entry, index));
            Survey::take(number, size, &entries, older, thorough, life)
        };
        let mut packs = Vec::new();
        for pack in manifest.sealed {
            let entries = self.packs.sealed_entries(pack)?;
            packs.push(survey(pack.number, pack.footer_offset, entries, &packs)?);
        }
        let entries = self.packs.scan(synced.pack, 0..synced.offset)?;
        let open = survey(synced.pack, synced.offset, entries, &packs)?;
        if open.is_worth_rewriting(thorough) {
            self.writer().with_reserve(|writer| writer.seal(synced.pack))?;
            packs.push(open);
        }
        Ok(packs)
    }

    /// Moves all that is live out of a sealed pack and, unless some is damaged, removes it.
    fn empty_pack(
        &self,
        number: u32,
        older: &[Survey],
        has_writers: &dyn Fn() -> bool,
    ) -> Result<Findings> {
        let listed = self.tail.lock().manifest().sealed_pack(number);
        let mut found = Findings::default();
        let Some(pack) = listed else { return Ok(found) };
        let mut entries = self.packs.sealed_entries(pack)?;
        entries.sort_by(|a, b| a.namespace().cmp(&b.namespace()));
        loop {
            let replacements = self.index.read().replacements;
            let mut rest = &entries[..];
            while !rest.is_empty() {
                let limit = if has_writers() { BESIDE_WRITERS } else { ALONE };
                let (mut writer, start) = (self.writer(), Instant::now());
                let done = writer
                    .with_reserve(|writer| writer.move_some(rest, limit, older, &mut found))?;
                rest = &rest[done..];
                parking_lot::MutexGuard::unlock_fair(writer.tail);
                if has_writers() {
                    // Writers get at least half of the time.
                    std::thread::sleep(start.elapsed());
                }
            }
            if found.damage.is_some() {
                return Ok(found);
            }
            let mut writer = self.writer();
            // A rebuilt index may have brought back a blob that was passed over as dead.
            if self.index.read().replacements == replacements {
                writer.with_reserve(|writer| writer.tail.drop_pack(number))?;
                self.index.write().retire(number, writer.tail.manifest());
                drop(writer);
                self.remove_unlisted_packs()?;
                return Ok(found);
            }
        }
    }

    /// Deletes the packs that the manifest has dropped.
    fn remove_unlisted_packs(&self) -> Result<()> {
        let manifest = self.tail.lock().manifest().clone();
        let remove = || {
            let mut unlisted = self.packs.dir.pack_numbers()?;
            unlisted.retain(|pack| *pack < manifest.open && manifest.sealed_pack(*pack).is_none());
            unlisted.into_iter().try_for_each(|pack| self.packs.remove(pack))
        };
        remove().map_err(|e| self.packs.dir.error("remove a pack from", &e))
    }

    /// Replaces sled's files and the marker, which keep what was deleted from them.
    ///
    /// Writers wait only while the new index takes the old one's place, unless the store is small
    /// or the disk has no room for both.
    fn renew_index(&self) -> Result<()> {
        let (dir, next) = (&self.packs.dir, self.packs.dir.path(NEXT_INDEX));
        let discard_next = || replay::remove_dir(&next).map_err(|e| dir.error("write to", &e));
        discard_next()?;
        let now = || {
            let tail = self.tail.lock();
            (tail.manifest().clone(), progress(&tail))
        };
        let is_large = !now().0.sealed.is_empty() && self.index.read().has_tables();
        if is_large && replay::build_next(&self.packs, now).is_ok() {
            let writer = self.writer();
            if writer.erase_marker().is_ok() {
                let mut index = self.index.write();
                index.replace(Index::new(None, Origin::Broken));
                if let Ok(renewed) = replay::adopt_next(&self.packs, &writer.tail) {
                    index.replace(renewed);
                    return Ok(());
                }
            }
        }
        discard_next()?;
        self.writer()
            .with_reserve(|writer| writer.erase_marker().and_then(|()| writer.rebuild_index()))
    }
}

impl Writer<'_> {
    /// Durably moves what is live among the first of `entries`, and says how many it dealt with.
    fn move_some(
        &mut self,
        entries: &[Entry],
        limit: BatchLimit,
        older: &[Survey],
        found: &mut Findings,
    ) -> Result<usize> {
        // Nothing may count as replaced by a blob that a failed sync could still take away.
        self.sync()?;
        let (mut batch, mut done) = (Batch::default(), 0);
        for entry in entries.iter().take(limit.entries) {
            let life = self.lookup(|index| Life::of(entry, index))?;
            match self.gather(entry, life, older, &mut batch) {
                Err(e) if e.kind() == ErrorKind::Damaged => found.damage = Some(e),
                gathered => gathered?,
            }
            done += 1;
            if batch.size >= limit.size {
                break;
            }
        }
        found.carried_deletion |= batch.logs.values().any(|(head, _)| head.is_none());
        self.write_batch(batch)?;
        Ok(done)
    }

    fn gather(&self, entry: &Entry, life: Life, older: &[Survey], batch: &mut Batch) -> Result<()> {
        match (entry, life) {
            (Entry::Blob { at, key }, Life::Blob) => self.gather_blob(*key, *at, batch)?,
            // A key that the index has never seen may be a live blob's key, damaged.
            (Entry::Blob { at, key }, _)
                if !self.lookup(|index| index.knows(key).map(Ok))?
                    && self.packs.payload(Kind::Blob, *at)?.is_none() =>
            {
                let indexed = self.lookup(|index| index.blobs_in(at.start.pack).map(Ok))?;
                if let Some((key, _)) = indexed.into_iter().find(|(_, other)| other == at) {
                    self.gather_blob(key, *at, batch)?;
                }
            }
            (Entry::Log { at, namespace, .. }, Life::Log(head, numbers)) => {
                let mut held = BTreeMap::new();
                if !numbers.is_empty() {
                    held.extend(self.packs.log_step(*at)?.records);
                }
                let (_, records) =
                    batch.logs.entry(namespace.clone()).or_insert((Some(head), BTreeMap::new()));
                for number in numbers {
                    let record = held.get(&number).ok_or_else(|| damaged("a record", at.start))?;
                    batch.size += record.len() as u64;
                    records.insert(number, record.clone());
                }
            }
            (Entry::Log { namespace, .. }, Life::Deletion)
                if Survey::any_names(older, namespace) =>
            {
                batch.logs.insert(namespace.clone(), (None, BTreeMap::new()));
            }
            _ => {}
        }
        Ok(())
    }

    /// A damaged blob moves too, or it would keep all that is dead in its pack on the disk.
    fn gather_blob(&self, key: Hash, at: Location, batch: &mut Batch) -> Result<()> {
        let bytes = match self.packs.blob(&key, at) {
            Err(e) if e.kind() == ErrorKind::Damaged => self.packs.blob_remains(at)?,
            bytes => bytes?,
        };
        batch.size += at.frame_size();
        batch.blobs.push(Blob { key, bytes, overwrite: true, structural: at.twinned });
        Ok(())
    }

    fn write_batch(&mut self, Batch { blobs, logs, .. }: Batch) -> Result<()> {
        let mut steps = Vec::new();
        for (namespace, (head, records)) in logs {
            let empty = || LogStep { namespace: namespace.clone(), head, records: Vec::new() };
            let (mut step, mut size) = (empty(), 0);
            for (number, record) in records {
                if size > 0 && size + record.len() > JOINED_SIZE {
                    steps.push(std::mem::replace(&mut step, empty()));
                    size = 0;
                }
                size += record.len();
                step.records.push((number, record));
            }
            steps.push(step);
        }
        let payloads = blobs.iter().map(Payload::blob).chain(steps.iter().map(Payload::log));
        let payloads = payloads.collect::<Result<Vec<_>>>()?;
        if payloads.is_empty() {
            return Ok(());
        }
        self.make_room()?;
        let mut locations = self.on_tail(|tail| tail.append(&payloads))?.into_iter();
        let moved = blobs.iter().zip(&mut locations);
        let mut entries: Vec<_> =
            moved.map(|(blob, at)| Entry::Blob { at, key: blob.key }).collect();
        entries.extend(steps.iter().zip(locations).map(|(step, at)| step.entry(at)));
        self.sync_and_publish(entries)
    }

    /// Seals pack `number`, unless another write has.
    fn seal(&mut self, number: u32) -> Result<()> {
        if self.tail.manifest().open != number {
            return Ok(());
        }
        self.sync()?;
        self.on_tail(|tail| tail.roll())
    }

    fn erase_marker(&self) -> Result<()> {
        let dir = &self.packs.dir;
        Marker::erase(dir, progress(&self.tail)).map_err(|e| dir.error("write to", &e))
    }
}

/// What one hold of the writer's lock moves.
#[derive(Default)]
struct Batch {
    blobs: Vec<Blob>,
    /// Each namespace's current head, and records by number.
    logs: BTreeMap<Namespace, (Option<Head>, BTreeMap<u64, Bytes>)>,
    size: u64,
}
