//! Copies one store into another, of any kind.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::damage::Damage;
use super::walk::{self, Lookahead, ReadRecord, Walk};
use crate::content::{Reach, Reached, Sink, placeholder, unless_damaged};
use crate::model::{Error, ErrorKind, Hash, Namespace, Note, Result, codec};
use crate::storage::{Blob, Commit, Head, Outcome, Storage};
use crate::workspace::state::ancestry::{Ancestry, PRUNED_CHECKSUMS_KEPT};
use crate::workspace::state::log::discarded;
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{DELETIONS, Store, SweepOptions, blocking};

const BATCH_BYTES: usize = 4 << 20;
const BATCH_BLOBS: usize = 1024;
const BATCH_RECORDS: usize = 4096;

/// What [`Store::backup`] did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BackupReport {
    /// The namespaces in the source.
    pub namespaces: u64,
    /// The records copied by this run.
    pub records: u64,
    /// The blobs copied by this run.
    pub blobs: u64,
    /// Their size as stored.
    pub bytes: u64,
    /// What could not be read in the source. A namespace is copied only up to a lost record.
    pub damage: Vec<Damage>,
    /// The namespaces that were left alone, because the destination holds changes that the
    /// source lacks.
    pub diverged: Vec<String>,
    /// Those of them whose source has pruned the evidence, so that it may or may not lack changes.
    /// See [`SweepOptions::trust_source`].
    pub unproven: Vec<String>,
    /// The namespaces that a [mirror](Store::mirror) removed from the destination.
    pub removed: u64,
    /// The namespaces that a mirror kept, because the source lacks them and may have lost them.
    pub missing: Vec<String>,
}

impl BackupReport {
    /// Whether the destination holds all that the source did.
    pub fn is_complete(&self) -> bool {
        self.damage.is_empty() && self.diverged.is_empty() && self.missing.is_empty()
    }
}

impl Store {
    /// Copies every namespace, with its history, into `destination`, and verifies what it copies.
    ///
    /// Others may write meanwhile: each namespace is copied as it stood at one moment. A later run
    /// copies only what is new. Check [`BackupReport::is_complete`].
    pub async fn backup(&self, destination: &Store) -> Result<BackupReport> {
        self.backup_with(destination, SweepOptions::new()).await
    }

    /// [`backup`](Self::backup), with progress.
    pub async fn backup_with(
        &self,
        destination: &Store,
        options: SweepOptions,
    ) -> Result<BackupReport> {
        let [from, to] = [self, destination].map(|store| store.shared.content.storage().clone());
        blocking(move || {
            let Some(source_id) = from.id()? else {
                return Err(Error::new(ErrorKind::NotFound, "there is no store to back up yet"));
            };
            if to.id()? == Some(source_id) {
                return Err(Error::invalid(
                    "the destination is this store, or a copy of its files; choose another",
                ));
            }
            let mut advance = options.counting_records("copying", &from)?;
            let reach = Reach::new(from.clone(), Copier::to(to.clone()));
            let (trust_source, report) = (options.trust_source, BackupReport::default());
            let mut run = Backup { from: &from, to: &to, source_id, trust_source, reach, report };
            walk::each_log(&from, |namespace, head| run.copy(&namespace, head, &mut advance))?;
            let Copier { blobs, bytes, .. } = run.reach.sink;
            Ok(BackupReport { blobs, bytes, ..run.report })
        })
        .await
    }
}

/// What the last run left of one namespace. It is kept in the destination, as a blob.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Receipt {
    pub source_id: u64,
    source_rewrites: u64,
    pub head: Head,
    /// All that the records reach was copied.
    whole: bool,
}

impl Receipt {
    pub fn key(namespace: &Namespace) -> Hash {
        Hash::from_bytes(blake3::derive_key("cairn backup receipt", namespace.as_str().as_bytes()))
    }

    fn blob(self, namespace: &Namespace) -> Result<Blob> {
        let (key, bytes) = (Self::key(namespace), codec::encode(&self)?.into());
        Ok(Blob { key, bytes, overwrite: true, structural: true })
    }

    pub fn load(storage: &dyn Storage, namespace: &Namespace) -> Result<Option<Self>> {
        let held = storage.get_blobs(&[Self::key(namespace)])?.pop().unwrap_or(Ok(None));
        let decode = |bytes: Bytes| codec::decode(&bytes, "a backup's receipt");
        Ok(unless_damaged(held.and_then(|held| held.map(decode).transpose()))?.flatten())
    }
}

struct Backup<'a> {
    from: &'a Arc<dyn Storage>,
    to: &'a Arc<dyn Storage>,
    source_id: u64,
    trust_source: bool,
    reach: Reach<Copier>,
    report: BackupReport,
}

impl Backup<'_> {
    fn copy(
        &mut self,
        namespace: &Namespace,
        source: Head,
        advance: &mut impl FnMut(u64),
    ) -> Result<()> {
        // Each store keeps its own, so that deleting a namespace in a backup makes nothing diverge.
        if *namespace == Namespace::reserved(DELETIONS) {
            advance(source.last + 1 - source.first);
            return Ok(());
        }
        let (from, to) = (self.from, self.to);
        self.report.namespaces += 1;
        let mut held = to.head(namespace)?;
        // It counts only while the destination is as this source's last backup left it.
        let mut receipt = Receipt::load(&**to, namespace)?
            .filter(|receipt| Some(receipt.head) == held && receipt.source_id == self.source_id);
        let same_log = held.filter(|held| held.incarnation == source.incarnation);
        let overlap = same_log.filter(|held| held.last >= source.first);
        if let Some(held) = held
            && !self.may_update(namespace, source, held, receipt.is_some())?
        {
            self.report.diverged.push(namespace.as_str().to_owned());
            return Ok(());
        }
        let trusted = receipt.is_some_and(|r| r.whole && r.source_rewrites == source.rewrites);
        let resumed = overlap.filter(|_| trusted).map(|held| held.last);
        self.reach.sink.whole_trees = match overlap.filter(|old| trusted && old.last < source.last)
        {
            Some(old) => unless_damaged(saved_nodes(to, namespace, old))?.unwrap_or_default(),
            None => HashSet::new(),
        };
        let mut walk = Walk::from_version(resumed.map_or(0, |last| last + 1));
        let start = resumed.unwrap_or(source.first);
        advance(start - source.first);

        let mut theirs = overlap
            .map(|held| walk::records(&**to, namespace, held, start.max(held.first)..=held.last))
            .into_iter()
            .flatten()
            .peekable();
        let (mut batch, mut rewritten) = (Vec::new(), false);
        let mut ours =
            Lookahead::new(walk::records(&**from, namespace, source, start..=source.last));
        while let Some((seq, read)) = ours.next(&walk, &mut self.reach).transpose()? {
            let due = |next: &Result<(u64, ReadRecord)>| !matches!(next, Ok((at, _)) if *at > seq);
            let copy = theirs.next_if(due).transpose()?.and_then(|(_, copy)| copy);
            if let (Some((record, _)), Some((copy, _))) = (&read, &copy)
                && record.operation_id != copy.operation_id
            {
                self.report.diverged.push(namespace.as_str().to_owned());
                break;
            }
            // The last run's last record is read only to be compared.
            if Some(seq) != resumed || read.is_none() {
                walk.record(&mut self.reach, seq, &read)?;
            }
            advance(1);
            let Some((record, bytes)) = read else { break };
            if copy.is_none_or(|(_, copy)| copy != bytes) {
                rewritten |= overlap.is_some_and(|held| seq <= held.last);
                batch.push((seq, bytes));
            }
            // Records that replace others go in one commit, so that the log is never half old.
            let may_commit = overlap.is_none_or(|held| seq >= held.last);
            let is_end = !matches!(ours.peek(&walk, &mut self.reach), Some(Ok((_, Some(_)))));
            if may_commit && (is_end || batch.len() >= BATCH_RECORDS) {
                // Content that went with discarded history is no damage, and must not be copied as
                // such: if the namespace is gone, no later run would mend the copy.
                if !walk.is_clean() && walk::uncached(from, namespace, source).is_discarded()? {
                    return Err(discarded(namespace));
                }
                let rewrites = match held {
                    Some(held) if rewritten || held.first != source.first => {
                        held.rewritten()?.rewrites
                    }
                    _ => held.map_or(0, |held| held.rewrites),
                };
                let checksum = if seq == source.last { source.checksum } else { record.checksum };
                let head = Head { rewrites, last: seq, checksum, ..source };
                let (source_id, source_rewrites) = (self.source_id, source.rewrites);
                let next = Receipt { source_id, source_rewrites, head, whole: walk.is_clean() };
                self.reach.sink.flush()?;
                if receipt != Some(next) || !self.reach.sink.unsynced.is_empty() {
                    self.commit(namespace, held, next, std::mem::take(&mut batch))?;
                }
                self.reach.sink.reused.clear();
                (held, receipt, rewritten) = (Some(head), Some(next), false);
            }
        }
        self.report.damage.extend(walk.finish(from, namespace, source)?);
        Ok(())
    }

    /// Whether the destination's log at `held` may follow the source's. `is_own_copy` says that it
    /// is as this source's last backup left it. Records that both still have are compared later.
    fn may_update(
        &mut self,
        namespace: &Namespace,
        source: Head,
        held: Head,
        is_own_copy: bool,
    ) -> Result<bool> {
        // A namespace that was deleted and begun again must not take the place of its only copy.
        if held.incarnation != source.incarnation {
            return Ok(is_own_copy && namespace.is_reserved());
        }
        let overlaps = held.last >= source.first;
        if held.last > source.last || !(overlaps || is_own_copy) {
            return Ok(false);
        }
        match self.pruned_ancestry(namespace, source, held)? {
            Ancestry::Diverged => Ok(false),
            Ancestry::Unknown if !(overlaps || self.trust_source || namespace.is_reserved()) => {
                self.report.unproven.push(namespace.as_str().to_owned());
                Ok(false)
            }
            Ancestry::Ancestor | Ancestry::Unknown => Ok(true),
        }
    }

    /// Whether the records that the destination would drop are the ones that the source pruned.
    /// The newest is not proof enough, because a repair may have replaced one before it.
    fn pruned_ancestry(&self, namespace: &Namespace, source: Head, held: Head) -> Result<Ancestry> {
        let log = walk::uncached(self.from, namespace, source);
        let newest = held.last.min(source.first - 1);
        let oldest = held.first.max(source.first.saturating_sub(PRUNED_CHECKSUMS_KEPT as u64));
        let mut found = Ancestry::Unknown;
        for read in walk::records(&**self.to, namespace, held, oldest..=newest) {
            found = match read? {
                (seq, Some((record, _))) => log.ancestry(seq, record.checksum)?,
                (_, None) => Ancestry::Unknown,
            };
            if found == Ancestry::Diverged {
                break;
            }
        }
        Ok(found)
    }

    fn commit(
        &mut self,
        namespace: &Namespace,
        expected: Option<Head>,
        receipt: Receipt,
        records: Vec<(u64, Bytes)>,
    ) -> Result<()> {
        self.report.records += records.len() as u64;
        let mut needs = std::mem::take(&mut self.reach.sink.unsynced);
        needs.append(&mut self.reach.sink.reused);
        let commit = Commit {
            namespace: namespace.clone(),
            expected,
            head: Some(receipt.head),
            records,
            blobs: vec![receipt.blob(namespace)?],
            needs: needs.into(),
        };
        if self.to.commit(&commit)? == Outcome::Committed {
            return Ok(());
        }
        let message =
            format!("{namespace} changed in the destination during the backup; try again");
        Err(Error::new(ErrorKind::Conflict, message))
    }
}

/// Nodes that the log at `head` reaches: those of its newest trees, and the roots of its checkpoints
/// and merge bases.
fn saved_nodes(to: &Arc<dyn Storage>, namespace: &Namespace, head: Head) -> Result<HashSet<Hash>> {
    let state = Snapshot::load(walk::uncached(to, namespace, head), head.last, None)?;
    let content = &state.log.content;
    let mut nodes = HashSet::new();
    nodes.extend(state.files.saved_nodes()?);
    nodes.extend(state.notes.saved_nodes(content)?);
    for prefix in [&Note::checkpoint_key(""), Note::BASE_PREFIX] {
        for note in state.notes.scan(content, prefix, "") {
            nodes.extend(note?.1.saved_state().and_then(|kept| kept.files.root));
        }
    }
    Ok(nodes)
}

/// Puts the blobs that the destination lacks there, in batches.
struct Copier {
    to: Arc<dyn Storage>,
    /// Nodes that the destination's log reaches, so that all below them is there too. Any other
    /// node may have lost its children to a collection, after a run that was cut off.
    whole_trees: HashSet<Hash>,
    waiting: Vec<Reached>,
    waiting_bytes: usize,
    /// Stored since the last commit.
    unsynced: Vec<Hash>,
    /// Found in the destination since the last commit. A collection there may be removing them.
    reused: Vec<Hash>,
    blobs: u64,
    bytes: u64,
}

impl Copier {
    fn to(to: Arc<dyn Storage>) -> Self {
        let (whole_trees, waiting, unsynced, reused, waiting_bytes, blobs, bytes) =
            Default::default();
        Self { to, whole_trees, waiting, waiting_bytes, unsynced, reused, blobs, bytes }
    }

    fn flush(&mut self) -> Result<()> {
        let keys: Vec<_> = self.waiting.iter().map(|reached| reached.blob.key).collect();
        let mut blobs = Vec::new();
        for (reached, held) in self.waiting.drain(..).zip(self.to.get_blobs(&keys)?) {
            match unless_damaged(held)? {
                Some(None) => blobs.push(reached.blob),
                Some(Some(held)) if held == reached.blob.bytes => {
                    self.reused.push(reached.blob.key)
                }
                // The destination may have the only good copy of what the source has lost.
                Some(Some(_)) if reached.blob.bytes == placeholder(reached.blob.key) => {}
                // Deltas there may rest on it, and their chains must not grow or loop.
                held => {
                    let blob = reached.without_base();
                    if held.flatten().as_ref() == Some(&blob.bytes) {
                        self.reused.push(blob.key);
                    } else {
                        blobs.push(blob);
                    }
                }
            }
        }
        self.waiting_bytes = 0;
        self.unsynced.extend(blobs.iter().map(|blob| blob.key));
        self.blobs += blobs.len() as u64;
        self.bytes += blobs.iter().map(|blob| blob.bytes.len() as u64).sum::<u64>();
        if blobs.is_empty() { Ok(()) } else { self.to.put_blobs(blobs).map(drop) }
    }
}

impl Sink for Copier {
    fn take(&mut self, reached: Reached) -> Result<()> {
        self.waiting_bytes += reached.weight();
        self.waiting.push(reached);
        if self.waiting_bytes >= BATCH_BYTES || self.waiting.len() >= BATCH_BLOBS {
            self.flush()?;
        }
        Ok(())
    }

    fn has_tree(&mut self, key: Hash) -> Result<bool> {
        Ok(self.whole_trees.contains(&key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PruneOptions;
    use crate::model::State;

    /// Writes `count` files in one step, which saves its trees. Returns the root of the files.
    async fn write_many(store: &Store, directory: &str, count: usize) -> Hash {
        let all = store.workspace("a").unwrap().transaction().await.unwrap();
        for n in 0..count {
            all.write(&format!("/{directory}/{n}"), format!("{directory} {n}")).await.unwrap();
        }
        let seq = all.commit().await.unwrap().unwrap().seq;
        let log = &store.shared.latest(&Namespace::unchecked("a")).unwrap().log;
        let State::Saved { files, .. } = log.get(seq).unwrap().state else { panic!() };
        files.root.unwrap()
    }

    #[tokio::test]
    async fn a_node_that_a_killed_run_left_is_not_taken_for_a_whole_tree() {
        let (store, copy) = (Store::memory(), Store::memory());
        write_many(&store, "old", 100).await;
        store.backup(&copy).await.unwrap();
        let key = write_many(&store, "new", 100).await;
        let [from, to] = [&store, &copy].map(|store| store.shared.content.storage());
        let bytes = crate::storage::contract::get(&**from, key).unwrap();
        to.put_blobs(vec![Blob { key, bytes, overwrite: true, structural: true }]).unwrap();

        assert!(store.backup(&copy).await.unwrap().is_complete());
        assert_eq!(copy.verify().await.unwrap().damage, []);
    }

    #[tokio::test]
    async fn a_later_run_passes_over_the_nodes_that_it_copied_before() {
        let (store, copy) = (Store::memory(), Store::memory());
        write_many(&store, "old", 1100).await;
        store.workspace("a").unwrap().checkpoint("kept").await.unwrap();
        store.backup(&copy).await.unwrap();
        let nodes = || {
            let now = store.shared.latest(&Namespace::unchecked("a")).unwrap();
            HashSet::<Hash>::from_iter(now.files.saved_nodes().unwrap())
        };
        let old = nodes();
        write_many(&store, "new", 100).await;
        store.workspace("a").unwrap().checkpoint("later").await.unwrap();
        assert!(old.intersection(&nodes()).count() > 30);
        store.shared.content.storage().remove_blobs(&Vec::from_iter(old)).unwrap();

        assert!(store.backup(&copy).await.unwrap().is_complete());
        assert_eq!(copy.verify().await.unwrap().damage, []);
    }

    #[tokio::test]
    async fn a_later_run_copies_the_files_of_a_new_merge_base() {
        for deletes_fork in [true, false] {
            let (store, copy) = (Store::memory(), Store::memory());
            let files = store.workspace("a").unwrap();
            files.write("/f", "one\n-\ntwo\n").await.unwrap();
            let fork = files.fork("b").await.unwrap();
            for n in 0..5 {
                files.write("/f", format!("{n}\n-\ntwo\n")).await.unwrap();
            }
            store.backup(&copy).await.unwrap();
            // This version is lower than those of the steps that the next run copies.
            fork.write("/f", "one\n-\n2\n").await.unwrap();
            files.merge("b").await.unwrap();
            if deletes_fork {
                fork.delete_namespace().await.unwrap();
            } else {
                fork.prune(PruneOptions::new().keep_last(0)).await.unwrap();
            }
            assert!(store.backup(&copy).await.unwrap().is_complete());
            assert_eq!(copy.verify().await.unwrap().damage, []);
        }
    }
}
