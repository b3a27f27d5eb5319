//! The one walk from a namespace's records to every blob that they reach.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;

use bytes::Bytes;

use super::damage::{Damage, DamageKind};
use crate::content::{Content, Met, Reach, Sink, Stored, unless_damaged};
use crate::model::{
    Changes, Entry, FileKind, FilePath, Hash, Namespace, Note, Result, State, StoredChange,
    StoredRecord,
};
use crate::storage::{Head, Pin, Storage};
use crate::workspace::state::log::{Log, discarded};
use crate::workspace::state::snapshot::Snapshot;

const PAGE: u64 = 256;

/// Calls `each` with every namespace and its head.
pub(in crate::workspace) fn each_log(
    storage: &Arc<dyn Storage>,
    mut each: impl FnMut(Namespace, Head) -> Result<()>,
) -> Result<()> {
    let mut after = None;
    loop {
        let page = storage.namespaces(after.as_ref(), PAGE as usize)?;
        let Some(last) = page.last().cloned() else { return Ok(()) };
        after = Some(last);
        for namespace in page {
            if let Some(head) = storage.head(&namespace)? {
                each(namespace, head)?;
            }
        }
    }
}

/// A log that shares no cache with the store.
pub(in crate::workspace) fn uncached(
    storage: &Arc<dyn Storage>,
    namespace: &Namespace,
    head: Head,
) -> Log {
    Log::new(Content::new(storage.clone()), Arc::default(), namespace.clone(), Some(head))
}

/// A record with the bytes that it is stored as; `None` if it is damaged.
pub(super) type ReadRecord = Option<(StoredRecord, Bytes)>;

/// The records numbered `range`, oldest first. Damage to one spares the others.
pub(in crate::workspace) fn records<'a>(
    storage: &'a dyn Storage,
    namespace: &'a Namespace,
    head: Head,
    range: RangeInclusive<u64>,
) -> impl Iterator<Item = Result<(u64, ReadRecord)>> + 'a {
    let read = move |range| {
        let read = storage.read_log(namespace, head.incarnation, range);
        unless_damaged(read.and_then(|records| records.ok_or_else(|| discarded(namespace))))
    };
    let (mut page, last) = (Vec::new().into_iter(), *range.end());
    let mut singly_until = 0;
    range.map(move |seq| {
        if page.len() == 0 && seq > singly_until {
            let end = last.min(seq.saturating_add(PAGE - 1));
            match read(seq..=end)? {
                Some(records) => page = records.into_iter(),
                None => singly_until = end,
            }
        }
        let bytes = match page.next() {
            None => read(seq..=seq)?.and_then(|mut one| one.pop()),
            bytes => bytes,
        };
        let Some(bytes) = bytes else { return Ok((seq, None)) };
        let record = unless_damaged(StoredRecord::decode(&bytes))?;
        Ok((seq, record.filter(|record| record.seq == seq).map(|record| (record, bytes))))
    })
}

/// Hands [`records`] to a [`Walk`], and tells its `Reach` beforehand what each page of them needs.
pub(super) struct Lookahead<I: Iterator> {
    records: I,
    page: VecDeque<I::Item>,
}

impl<I: Iterator<Item = Result<(u64, ReadRecord)>>> Lookahead<I> {
    pub fn new(records: I) -> Self {
        Self { records, page: VecDeque::new() }
    }

    pub fn next<S: Sink>(&mut self, walk: &Walk, reach: &mut Reach<S>) -> Option<I::Item> {
        self.peek(walk, reach);
        self.page.pop_front()
    }

    pub fn peek<S: Sink>(&mut self, walk: &Walk, reach: &mut Reach<S>) -> Option<&I::Item> {
        if self.page.is_empty() {
            while self.page.len() < PAGE as usize
                && self.page.back().is_none_or(Result::is_ok)
                && let Some(read) = self.records.next()
            {
                self.page.push_back(read);
            }
            // What is expected last is fetched first.
            for (record, _) in self.page.iter().rev().flatten().flat_map(|(_, read)| read) {
                walk.expect_record(reach, record);
            }
        }
        self.page.front()
    }
}

/// Walks the records of one namespace, and gathers the damage that it meets.
#[derive(Default)]
pub(super) struct Walk {
    /// The namespace's own files are followed from this version on.
    from_version: u64,
    /// Whether only records and trees are read, and no file at all.
    skips_files: bool,
    found: BTreeSet<(DamageKind, Option<String>, u64)>,
    /// The paths and versions whose loss was accepted. They are damage only if they are current.
    lost: BTreeSet<(String, u64)>,
    /// The keys of the contents and tree nodes that cannot be read.
    pub unreadable: HashSet<Hash>,
    /// The records that are lost, or whose trees have holes.
    pub broken: BTreeSet<u64>,
}

impl Walk {
    pub fn from_version(from_version: u64) -> Self {
        Self { from_version, ..Self::default() }
    }

    pub fn without_files() -> Self {
        Self { skips_files: true, ..Self::default() }
    }

    pub fn is_clean(&self) -> bool {
        self.found.is_empty()
    }

    pub fn record<S: Sink>(
        &mut self,
        reach: &mut Reach<S>,
        seq: u64,
        read: &ReadRecord,
    ) -> Result<()> {
        let Some((record, _)) = read else {
            self.found.insert((DamageKind::Record, None, seq));
            self.broken.insert(seq);
            return Ok(());
        };
        self.extensions(reach, DamageKind::Changes, seq, record.details.extensions.contents())?;
        match &record.changes {
            Changes::Listed(changes) => {
                changes.iter().try_for_each(|change| self.change(reach, change).map(drop))?;
            }
            Changes::Tree(root, _) => {
                reach.tree((*root, None), &mut |reach, met| match met {
                    Met::Leaf(items) => {
                        self.expect(reach, items.iter().flat_map(|(_, change)| entries_of(change)));
                        Ok(true)
                    }
                    Met::Item(_, change) => self.change(reach, change),
                    Met::Hole(key, first) => self.hole(DamageKind::Changes, seq, key, first),
                })?;
            }
        }
        for change in &record.notes {
            for note in change.before.iter().chain(&change.after) {
                self.note(reach, seq, &change.key, note)?;
            }
        }
        let State::Saved { files, notes } = record.state else { return Ok(()) };
        self.files(reach, seq, files.root)?;
        self.notes(reach, seq, notes)
    }

    fn expect_record<S: Sink>(&self, reach: &mut Reach<S>, record: &StoredRecord) {
        if let State::Saved { files, notes } = record.state {
            reach.expect_keys(files.root.into_iter().chain(notes));
        }
        match &record.changes {
            Changes::Listed(changes) => self.expect(reach, changes.iter().flat_map(entries_of)),
            Changes::Tree(root, _) => reach.expect_keys([*root]),
        }
    }

    fn expect<'a, S: Sink>(&self, reach: &mut Reach<S>, entries: impl Iterator<Item = &'a Entry>) {
        reach.expect(entries.filter(|entry| self.follows(entry)).flat_map(contents_of));
    }

    fn follows(&self, entry: &Entry) -> bool {
        !self.skips_files && entry.kind != FileKind::Directory && entry.version >= self.from_version
    }

    /// Follows what a lease pins.
    pub fn pin<S: Sink>(&mut self, reach: &mut Reach<S>, pin: Pin) -> Result<()> {
        match pin {
            Pin::Blob(key) => reach.unknown(key),
            Pin::Files(root) => self.files(reach, 0, Some(root)).map(drop),
            Pin::Notes(root) => self.notes(reach, 0, Some(root)),
        }
    }

    fn notes<S: Sink>(
        &mut self,
        reach: &mut Reach<S>,
        seq: u64,
        notes: Option<Hash>,
    ) -> Result<()> {
        if let Some(root) = notes {
            reach.tree((root, None), &mut |reach, met| match met {
                Met::Leaf(items) => {
                    self.expect(reach, items.iter().filter_map(|(_, note)| Note::indexed(note)));
                    Ok(true)
                }
                Met::Item(key, note) => self.note(reach, seq, key, note),
                Met::Hole(key, first) => self.hole(DamageKind::Tree, seq, key, first),
            })?;
        }
        Ok(())
    }

    fn note<S: Sink>(
        &mut self,
        reach: &mut Reach<S>,
        seq: u64,
        key: &str,
        note: &Note,
    ) -> Result<bool> {
        if let Some(text) = note.indexed() {
            return self.entry(reach, key, text);
        }
        let contents = note.extensions().into_iter().flat_map(|fields| fields.contents());
        let sound = self.extensions(reach, DamageKind::Tree, seq, contents)?;
        let from_version = self.from_version;
        // A merge base's versions are numbers in another log, so a low one may still be new here.
        if matches!(note, Note::Base(_)) {
            self.from_version = 0;
        }
        let files = self.files(reach, seq, note.saved_state().and_then(|kept| kept.files.root));
        self.from_version = from_version;
        Ok(sound & files?)
    }

    /// Follows the contents that fields unknown to this Cairn refer to.
    fn extensions<S: Sink>(
        &mut self,
        reach: &mut Reach<S>,
        kind: DamageKind,
        seq: u64,
        contents: impl Iterator<Item = (Hash, u64)>,
    ) -> Result<bool> {
        let mut sound = true;
        for (hash, size) in contents {
            sound &= reach.content(Stored { hash, size })?;
        }
        self.found.extend((!sound).then_some((kind, None, seq)));
        Ok(sound)
    }

    fn files<S: Sink>(
        &mut self,
        reach: &mut Reach<S>,
        seq: u64,
        root: Option<Hash>,
    ) -> Result<bool> {
        let Some(root) = root else { return Ok(true) };
        reach.tree((root, None), &mut |reach, met: Met<Arc<Entry>>| match met {
            Met::Leaf(items) => {
                self.expect(reach, items.iter().map(|(_, entry)| &**entry));
                Ok(true)
            }
            // Any other key is a second name for an entry that is met under its own.
            Met::Item(key, entry) if key.starts_with('/') => self.entry(reach, key, entry),
            Met::Item(..) => Ok(true),
            Met::Hole(key, first) => self.hole(DamageKind::Tree, seq, key, first),
        })
    }

    fn change<S: Sink>(&mut self, reach: &mut Reach<S>, change: &StoredChange) -> Result<bool> {
        let mut sound = true;
        for entry in entries_of(change) {
            sound &= self.entry(reach, change.difference.path.as_str(), entry)?;
        }
        Ok(sound)
    }

    fn entry<S: Sink>(&mut self, reach: &mut Reach<S>, path: &str, entry: &Entry) -> Result<bool> {
        if !self.follows(entry) {
            return Ok(true);
        }
        let mut sound = true;
        for content in contents_of(entry) {
            if !reach.content(content)? {
                self.unreadable.insert(content.hash);
                self.found.insert((DamageKind::File, Some(path.to_owned()), entry.version));
                sound = false;
            }
        }
        if reach.is_lost(&entry.hash) {
            self.lost.insert((path.to_owned(), entry.version));
            sound = false;
        }
        let contents = entry.extension_contents();
        Ok(sound & self.extensions(reach, DamageKind::Changes, entry.version, contents)?)
    }

    fn hole(&mut self, kind: DamageKind, seq: u64, key: Hash, first: Option<&str>) -> Result<bool> {
        self.broken.insert(seq);
        if self.unreadable.insert(key) {
            self.found.insert((kind, first.map(str::to_owned), seq));
        }
        Ok(false)
    }

    /// The damage, and whether each is in the state at `head`. Where that is unknown, it is.
    pub fn finish(
        self,
        storage: &Arc<dyn Storage>,
        namespace: &Namespace,
        head: Head,
    ) -> Result<Vec<Damage>> {
        if self.is_clean() && self.lost.is_empty() {
            return Ok(Vec::new());
        }
        if uncached(storage, namespace, head).is_discarded()? {
            return Err(discarded(namespace));
        }
        let now = Snapshot::load(uncached(storage, namespace, head), head.last, None);
        let now = unless_damaged(now)?;
        let describe = |(kind, path, version): (_, Option<String>, _)| {
            let current = match (&now, kind) {
                (None, _) => true,
                (Some(now), DamageKind::File)
                    if let Some(key) = &path
                        && key.starts_with(Note::INDEXED_PREFIX) =>
                {
                    unless_damaged(now.note(key))?.is_none_or(|note| {
                        note.as_ref()
                            .and_then(Note::indexed)
                            .is_some_and(|text| text.version == version)
                    })
                }
                (Some(now), DamageKind::File) => {
                    let path = FilePath::from_key(path.as_deref().unwrap_or("/"));
                    unless_damaged(now.files.get(&path))?
                        .is_none_or(|entry| entry.is_some_and(|entry| entry.version == version))
                }
                (Some(now), DamageKind::Tree) => self.broken.contains(&now.saved_at),
                (Some(_), _) => false,
            };
            Ok(Damage { namespace: namespace.as_str().to_owned(), kind, path, version, current })
        };
        let mut damage = self.found.into_iter().map(describe).collect::<Result<Vec<_>>>()?;
        for (path, version) in self.lost {
            let lost = describe((DamageKind::File, Some(path), version))?;
            if lost.current {
                damage.push(lost);
            }
        }
        Ok(damage)
    }
}

fn entries_of(change: &StoredChange) -> impl Iterator<Item = &Entry> {
    change.difference.before.iter().chain(&change.difference.after).map(|entry| &**entry)
}

fn contents_of(entry: &Entry) -> impl Iterator<Item = Stored> {
    entry.pinned().map(Stored::from).into_iter().chain([entry.into()])
}
