//! Works out lost records and tree nodes from the records and trees around them.
//!
//! Each change states what its path held before, and each saved tree what every path held. Where
//! a replay disagrees with either, a lost change made the difference.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Serialize;

use super::walk;
use crate::content::{Content, Difference, Staged, salvage};
use crate::model::{
    Changes, Entry, FilePath, Hash, Note, Operation, Result, State, StoredChange, StoredRecord,
    Timestamp, chain, random_id,
};
use crate::storage::Head;
use crate::workspace::commit::step::list_or_tree;
use crate::workspace::state::log::{Log, discarded};
use crate::workspace::state::snapshot::Snapshot;

/// A record that a repair put together again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RebuiltRecord {
    /// The namespace that it is in.
    pub namespace: String,
    /// Its number.
    pub seq: u64,
    /// Whether all its changes are known. Otherwise, any but those recovered are lost.
    pub complete: bool,
    /// The paths whose changes were worked out from other records.
    pub recovered: Vec<String>,
}

type Entries = BTreeMap<FilePath, Arc<Entry>>;

/// What can be read of one record.
struct Remains {
    record: Option<StoredRecord>,
    changes: BTreeMap<FilePath, StoredChange>,
    /// What its lost changes left at each path.
    recovered: BTreeMap<FilePath, Option<Arc<Entry>>>,
    complete: bool,
}

/// Rebuilds the `broken` records in `run`. The record before it, if any, has sound saved trees.
pub(in crate::workspace) fn run(
    log: Log,
    head: Head,
    run: RangeInclusive<u64>,
    broken: &BTreeSet<u64>,
) -> Result<Vec<RebuiltRecord>> {
    let content = log.content.clone();
    let before = run.start() - 1;
    let mut snapshot = if log.holds(before) {
        Snapshot::load(log.clone(), before, None)?
    } else {
        Snapshot::saved(log.clone(), before, Default::default(), None)
    };
    let mut time = if log.holds(before) { log.get(before)?.time } else { Timestamp::default() };
    let mut rebuilt = Vec::new();
    for (seq, mut remains) in recover(&snapshot, head, run)? {
        let recovered = remains.recovered.keys().map(|path| path.as_str().to_owned()).collect();
        let changes = remains.all_changes(&snapshot)?;
        let mut record = match &remains.record {
            Some(record) => record.clone(),
            None => stand_in(&snapshot, seq, time)?,
        };
        time = record.time;
        snapshot.apply(seq, &changes, &record.notes);
        if broken.contains(&seq) {
            let mut staged = Staged::default();
            if !remains.complete {
                record.changes = list_or_tree(changes, &content, &mut staged)?;
            }
            if !has_sound_trees(&content, &record)? {
                let files = snapshot.files.save(&mut staged)?;
                let notes = snapshot.notes.save(&content, &mut staged)?;
                record.state = State::Saved { files, notes };
            }
            let differs = remains.record.as_ref() != Some(&record);
            replace(&log, head, differs.then_some(&record), &staged)?;
            let namespace = log.namespace.as_str().to_owned();
            rebuilt.push(RebuiltRecord { namespace, seq, complete: remains.complete, recovered });
        }
        if record.saves_trees() {
            snapshot.advance(&record)?;
        }
        snapshot.move_to(&record);
    }
    Ok(rebuilt)
}

/// Replays `run` after `start`, and assigns each disagreement to a record whose changes were lost.
fn recover(
    start: &Snapshot,
    head: Head,
    run: RangeInclusive<u64>,
) -> Result<BTreeMap<u64, Remains>> {
    let (log, mut all) = (&start.log, BTreeMap::new());
    let mut held: Entries = start.files.walk(&FilePath::root(), None).collect::<Result<_>>()?;
    let mut incomplete = BTreeSet::new();
    for read in walk::records(&**log.content.storage(), &log.namespace, head, run) {
        let (seq, read) = read?;
        let mut remains = Remains::of(&log.content, read.map(|(record, _)| record))?;
        // The oldest record of a pruned log stands for all that came before it.
        let is_prune = remains.record.as_ref().is_some_and(|record| record.op == Operation::Prune);
        remains.complete &= !is_prune && (seq == 1 || seq > head.first);
        // Each is a path, what it really held, and the record that is said to have left it so.
        let mut surprises = Vec::new();
        for (path, StoredChange { difference, previous, .. }) in &remains.changes {
            let replayed = match &difference.after {
                Some(after) => held.insert(path.clone(), after.clone()),
                None => held.remove(path),
            };
            if replayed != difference.before {
                let culprit = culprit(&incomplete, *previous);
                surprises.push((path.clone(), difference.before.clone(), culprit));
            }
        }
        incomplete.extend((!remains.complete).then_some(seq));
        if let Some(State::Saved { files, .. }) = remains.record.as_ref().map(|r| r.state)
            && !incomplete.is_empty()
        {
            let (saved, whole) = saved_files(&log.content, files.root)?;
            let gone = held.extract_if(.., |path, _| whole && !saved.contains_key(path));
            surprises.extend(gone.map(|(path, _)| (path, None, culprit(&incomplete, 0))));
            for (path, entry) in saved {
                if held.insert(path.clone(), entry.clone()).as_ref() != Some(&entry) {
                    let culprit = culprit(&incomplete, entry.version);
                    surprises.push((path, Some(entry), culprit));
                }
            }
        }
        all.insert(seq, remains);
        for (path, entry, culprit) in surprises {
            if let Some(remains) = culprit.and_then(|seq| all.get_mut(&seq)) {
                remains.recovered.insert(path, entry);
            }
        }
    }
    Ok(all)
}

fn culprit(incomplete: &BTreeSet<u64>, named: u64) -> Option<u64> {
    incomplete.get(&named).or(incomplete.last()).copied()
}

fn saved_files(content: &Content, root: Option<Hash>) -> Result<(Entries, bool)> {
    let (items, whole) = salvage::<Arc<Entry>>(content, root)?;
    let paths = items.into_iter().filter(|(key, _)| key.starts_with('/'));
    Ok((paths.map(|(key, entry)| (FilePath::from_key(&key), entry)).collect(), whole))
}

fn has_sound_trees(content: &Content, record: &StoredRecord) -> Result<bool> {
    let State::Saved { files, notes } = record.state else { return Ok(false) };
    // Past the cache, which holds nodes that are recomputed but not stored.
    let content = Content::new(content.storage().clone());
    Ok(salvage::<Arc<Entry>>(&content, files.root)?.1 && salvage::<Note>(&content, notes)?.1)
}

impl Remains {
    fn of(content: &Content, record: Option<StoredRecord>) -> Result<Self> {
        let (changes, complete) = match record.as_ref().map(|record| &record.changes) {
            None => (Vec::new(), false),
            Some(Changes::Listed(changes)) => (changes.clone(), true),
            Some(Changes::Tree(root, _)) => {
                let (items, whole) = salvage(content, Some(*root))?;
                (items.into_iter().map(|(_, change)| change).collect(), whole)
            }
        };
        let changes = changes.into_iter().map(|c| (c.difference.path.clone(), c)).collect();
        Ok(Self { record, changes, recovered: BTreeMap::new(), complete })
    }

    /// The changes that were read and those that were recovered, which follow `before`.
    fn all_changes(&mut self, before: &Snapshot) -> Result<Vec<StoredChange>> {
        let mut differences = Vec::new();
        for (path, after) in std::mem::take(&mut self.recovered) {
            differences.push(Difference::new(path.clone(), before.files.get(&path)?, after));
        }
        Difference::link_moves(&mut differences);
        let mut changes = std::mem::take(&mut self.changes);
        for difference in differences {
            let (path, previous) = (difference.path.clone(), before.last_change(&difference.path)?);
            changes.insert(path, StoredChange { difference, previous, resume: 0 });
        }
        Ok(changes.into_values().collect())
    }
}

/// Takes the place of a lost record, so that no version is used twice.
fn stand_in(before: &Snapshot, seq: u64, time: Timestamp) -> Result<StoredRecord> {
    let operation_id = random_id()?.to_le_bytes();
    Ok(StoredRecord {
        seq,
        time,
        op: Operation::Repair,
        actor: None,
        turn: None,
        operation_id,
        checksum: chain(before.checksum, operation_id),
        details: Default::default(),
        changes: Changes::Listed(Vec::new()),
        notes: Vec::new(),
        undo_below: before.undo_top,
        redo_below: before.redo_top,
        state: State::Since(before.saved_at),
    })
}

/// Stores nodes, and `record` in place of the one with its number, whatever was appended meanwhile.
fn replace(log: &Log, read: Head, record: Option<&StoredRecord>, staged: &Staged) -> Result<()> {
    let encoded = record.map(|record| Ok((record.seq, record.encode()?)));
    let records = Vec::from_iter(encoded.transpose()?);
    loop {
        let head = log.content.storage().head(&log.namespace)?;
        let head =
            head.filter(|head| (head.incarnation, head.first) == (read.incarnation, read.first));
        let head = head.ok_or_else(|| discarded(&log.namespace))?;
        let next = match record {
            Some(last) if last.seq == head.last => {
                Head { checksum: last.checksum, ..head }.rewritten()?
            }
            Some(_) => head.rewritten()?,
            None => head,
        };
        let heads = (Some(head), Some(next));
        if log.content.commit(&log.namespace, heads, records.clone(), staged.clone(), [])? {
            return Ok(());
        }
    }
}
