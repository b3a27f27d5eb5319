//! Changes the packs and the index in step. There is one writer at a time.

use std::collections::{HashMap, HashSet};

use parking_lot::{MutexGuard, RwLock};

use super::index::current::{Index, Lookup, Origin};
use super::index::fault::Fault;
use super::index::marker::Marker;
use super::index::replay::{progress, rebuild, unusable};
use super::pack::frame::Location;
use super::pack::packs::Packs;
use super::pack::payload::{Entry, LogStep, Payload};
use super::pack::tail::Tail;
use crate::model::{ErrorKind, Hash, Namespace, Result};
use crate::storage::{Blob, Commit, Head, Outcome};

/// A commit with its payloads, which its own thread encodes before it queues.
pub(super) struct Prepared {
    commit: Commit,
    step: LogStep,
    /// The blobs, then the log step.
    payloads: Vec<Payload>,
}

impl Prepared {
    pub fn new(commit: &Commit) -> Result<Self> {
        let step = LogStep::of(commit);
        let payloads = commit.blobs.iter().map(Payload::blob).chain([Payload::log(&step)]);
        Ok(Self { commit: commit.clone(), payloads: payloads.collect::<Result<_>>()?, step })
    }
}

/// What the commits accepted so far in a group will have done.
#[derive(Default)]
struct Pending<'a> {
    heads: HashMap<&'a Namespace, Option<Head>>,
    keys: HashSet<Hash>,
    commits: Vec<&'a Prepared>,
}

pub(super) struct Writer<'a> {
    pub tail: MutexGuard<'a, Tail>,
    pub packs: &'a Packs,
    pub index: &'a RwLock<Index>,
}

impl Writer<'_> {
    /// Asks the index, opening sled if the answer is there, and rebuilding it if it is at fault.
    pub fn lookup<T>(&self, ask: impl Fn(&Index) -> Lookup<T>) -> Result<T> {
        let mut answer = ask(&self.index.read());
        if answer.is_err() && self.index.read().is_sled_closed() {
            self.save_index(true);
            answer = ask(&self.index.read());
        }
        answer.or_else(|Fault(cause)| {
            tracing::warn!(cause, "rebuilding the index");
            self.rebuild_index()?;
            ask(&self.index.read()).map_err(unusable)
        })?
    }

    pub fn rebuild_index(&self) -> Result<()> {
        let mut index = self.index.write();
        index.replace(Index::new(None, Origin::Broken));
        index.replace(rebuild(self.packs, &self.tail)?);
        Ok(())
    }

    pub fn put_blobs(&mut self, blobs: &[Blob]) -> Result<Vec<Hash>> {
        self.make_room()?;
        let (mut taken, mut keys, mut payloads) = (Vec::new(), Vec::new(), Vec::new());
        let mut seen = HashSet::new();
        for blob in blobs {
            let is_repeat = !seen.insert(blob.key);
            if !blob.overwrite && (is_repeat || self.holds(&blob.key)?) {
                taken.push(blob.key);
            } else {
                keys.push(blob.key);
                payloads.push(Payload::blob(blob)?);
            }
        }
        if !payloads.is_empty() {
            let locations = self.on_tail(|tail| tail.append(&payloads))?;
            self.index.write().stage(keys.into_iter().zip(locations));
            self.tail.fit_reserve();
        }
        Ok(taken)
    }

    pub fn sync(&mut self) -> Result<()> {
        self.sync_and_publish(Vec::new())
    }

    /// Applies the commits that can be, in order, with one sync for all.
    pub fn commit(&mut self, group: &[Prepared]) -> Vec<Result<Outcome>> {
        if let Err(e) = self.make_room() {
            return vec![Err(e); group.len()];
        }
        let mut pending = Pending::default();
        let outcomes = group.iter().map(|prepared| self.admit(prepared, &mut pending)).collect();
        match self.write(&pending.commits) {
            Ok(()) => {
                self.tail.fit_reserve();
                outcomes
            }
            // Refusals fail too: they may rest on a commit that did not happen.
            Err(e) => vec![Err(e); group.len()],
        }
    }

    /// Runs a step towards freeing space, and again without the reserve if the disk is full.
    pub fn with_reserve<T>(&mut self, mut step: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        match step(self) {
            Err(e) if e.kind() == ErrorKind::StorageFull && self.tail.reserve.release() => {
                step(self)
            }
            done => done,
        }
    }

    /// Leaves the packs synced and the index ready for the next process.
    pub fn close(&mut self) -> Result<()> {
        let synced = self.sync();
        self.tail.trim();
        let progress = progress(&self.tail);
        let marker = Marker::load(&self.packs.dir, progress.store_id);
        let current = marker.filter(|marker| marker.progress == progress);
        match current.map(|marker| (marker, self.index.read().excerpt_if_unchanged())) {
            // Without it, the next process merely has to open sled.
            Some((marker, Ok(Some(excerpt)))) => {
                let _ = marker.replace_excerpt(&self.packs.dir, excerpt);
            }
            Some((_, Err(_))) => {}
            Some((_, Ok(None))) | None => self.save_index(false),
        }
        synced
    }

    fn admit<'a>(&self, prepared: &'a Prepared, pending: &mut Pending<'a>) -> Result<Outcome> {
        let commit = &prepared.commit;
        let current = match pending.heads.get(&commit.namespace) {
            Some(head) => *head,
            None => self.lookup(|index| index.head(&commit.namespace))?,
        };
        let is_taken = |key: &Hash| Ok(pending.keys.contains(key) || self.holds(key)?);
        if let Some(refusal) = commit.refusal(current, is_taken)? {
            return Ok(refusal);
        }
        pending.heads.insert(&commit.namespace, commit.head);
        pending.keys.extend(commit.blobs.iter().map(|blob| blob.key));
        pending.commits.push(prepared);
        Ok(Outcome::Committed)
    }

    fn write(&mut self, commits: &[&Prepared]) -> Result<()> {
        if commits.is_empty() {
            return Ok(());
        }
        self.tail.upgrade()?;
        let payloads: Vec<_> = commits.iter().flat_map(|c| &c.payloads).cloned().collect();
        let mut locations = self.on_tail(|tail| tail.append(&payloads))?.into_iter();
        let mut entries = Vec::with_capacity(payloads.len());
        for Prepared { commit, step, .. } in commits {
            let entry = |(blob, at): (&Blob, Location)| Entry::Blob { at, key: blob.key };
            entries.extend(commit.blobs.iter().zip(&mut locations).map(entry));
            entries.extend(locations.next().map(|at| step.entry(at)));
        }
        self.sync_and_publish(entries)
    }

    pub fn sync_and_publish(&mut self, entries: Vec<Entry>) -> Result<()> {
        self.on_tail(Tail::sync)?;
        let mut index = self.index.write();
        index.confirm_staged();
        entries.into_iter().for_each(|entry| index.apply(entry));
        Ok(())
    }

    /// Keeps the open pack and the index's memory within their bounds.
    pub fn make_room(&mut self) -> Result<()> {
        if self.tail.is_full() {
            self.sync()?;
            self.on_tail(Tail::roll)?;
        } else if self.index.read().has_many_staged() {
            self.sync()?;
        }
        if self.index.read().has_many_changes() {
            self.save_index(false);
        }
        Ok(())
    }

    /// Hands the overlay to the marker or, if it is too large for that, to sled.
    /// The packs hold it all, so a failure costs only a rebuild.
    ///
    /// sled writes to its files as it opens, so that too happens here, under a dirty marker.
    fn save_index(&self, needs_sled: bool) {
        let (dir, progress) = (&self.packs.dir, progress(&self.tail));
        let save = || {
            Marker::set_dirty(dir, progress)?;
            let must_copy = !self.index.read().has_few_changes();
            if needs_sled || must_copy {
                self.index.write().open_sled(dir)?;
            }
            if must_copy {
                self.index.read().copy_changes()?;
                self.index.write().forget_changes();
            }
            self.index.read().mark_clean(dir, progress)
        };
        if let Err(Fault(cause)) = save() {
            tracing::warn!(cause, "the index was not saved");
            self.index.write().replace(Index::new(None, Origin::Broken));
        }
    }

    fn holds(&self, key: &Hash) -> Result<bool> {
        self.lookup(|index| Ok(Ok(index.blob(key)?.is_some())))
    }

    /// Runs a step that may cut the pack back, and forgets the staged blobs that go with it.
    pub fn on_tail<T>(&mut self, step: impl FnOnce(&mut Tail) -> Result<T>) -> Result<T> {
        step(&mut self.tail).inspect_err(|_| self.index.write().drop_staged_from(self.tail.end()))
    }
}
