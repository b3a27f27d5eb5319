//! Lets go of the merge bases that were kept for namespaces which have been deleted.
//!
//! A merge base holds a whole state of the other namespace, and survives pruning so that the two can
//! merge again. Once the other is deleted, the base would keep those files for nothing.

use std::collections::{BTreeMap, HashSet};

use crate::content::Tree;
use crate::model::{Namespace, Note, Result, SavedFiles, SavedState, State, StoredRecord};
use crate::workspace::commit::rewrite::Rewrite;
use crate::workspace::state::log::Log;
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{Workspace, maintenance::walk};

/// What to do about a base from format 1, which does not name the other namespace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unnamed {
    /// Look for the other among all namespaces. That costs too much for a retention rule.
    Search,
    Keep,
}

impl Workspace {
    /// Drops each base whose merge has been pruned and whose other namespace is gone.
    pub(super) async fn release_merge_bases(&self, unnamed: Unnamed) -> Result<()> {
        self.rewrite(move |base| Ok(((), plan(&base.log, unnamed)?))).await
    }

    /// Runs `deletion` of this namespace, then releases the bases that its source and its merged
    /// forks kept for it. Whatever fails there is left to their next prune.
    pub(in crate::workspace) async fn releasing_merge_bases<T>(
        &self,
        deletion: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let bases = self.view(|now| merge_bases(now)).await.unwrap_or_default();
        let deleted = deletion.await?;
        let names = bases.into_values().filter_map(|base| Namespace::parse(&base.namespace?).ok());
        for name in names {
            let _ = self.in_namespace(name).release_merge_bases(Unnamed::Keep).await;
        }
        Ok(deleted)
    }
}

fn merge_bases(state: &Snapshot) -> Result<BTreeMap<String, SavedState>> {
    let mut bases = BTreeMap::new();
    for note in state.notes.scan(&state.log.content, Note::BASE_PREFIX, "") {
        if let (key, Note::Base(base)) = note? {
            bases.insert(key.to_string(), base);
        }
    }
    Ok(bases)
}

fn plan(log: &Log, unnamed: Unnamed) -> Result<Option<Rewrite>> {
    let Some(first) = log.pruned_to()? else { return Ok(None) };
    let mut dead = merge_bases(&Snapshot::load(log.clone(), first, None)?)?;
    keep_only_dead(&mut dead, log, unnamed)?;
    if holds_no_files(&dead) {
        return Ok(None);
    }
    // A step that moved a base needs it in order to be undone.
    for record in log.forwards(first) {
        for note in &record?.notes {
            dead.remove(&note.key);
        }
    }
    if holds_no_files(&dead) {
        return Ok(None);
    }
    // Expiry needs the time of the last fork or merge, so the newest base stays, without its files.
    let newest = dead.iter().max_by_key(|(_, base)| base.time).map(|(key, _)| key);
    let mut rewrite = Rewrite::keeping_from(first);
    for record in log.forwards(first) {
        let record = record?;
        let State::Saved { files, notes } = record.state else { continue };
        let mut tree = Tree::<Note>::open(notes);
        for (key, base) in &dead {
            let emptied = Note::Base(SavedState { files: SavedFiles::default(), ..base.clone() });
            tree.set(key.as_str(), (Some(key) == newest).then_some(emptied));
        }
        let state = State::Saved { files, notes: tree.save(&log.content, &mut rewrite.staged)? };
        rewrite.replace(&StoredRecord { state, ..StoredRecord::clone(&record) })?;
    }
    Ok(Some(rewrite))
}

fn holds_no_files(bases: &BTreeMap<String, SavedState>) -> bool {
    bases.values().all(|base| base.files.root.is_none())
}

/// A base's key holds the other namespace's incarnation, so a new namespace of that name is not it.
fn keep_only_dead(
    bases: &mut BTreeMap<String, SavedState>,
    log: &Log,
    unnamed: Unnamed,
) -> Result<()> {
    let storage = log.content.storage();
    // This key is that of a source which did not exist yet when it was forked.
    let mut alive = HashSet::from([Note::base_key(0)]);
    for name in bases.values().filter_map(|base| base.namespace.as_deref()) {
        let head = storage.head(&Namespace::parse(name)?)?;
        alive.extend(head.map(|head| Note::base_key(head.incarnation)));
    }
    if unnamed == Unnamed::Keep {
        bases.retain(|_, base| base.namespace.is_some());
    } else if bases.values().any(|base| base.namespace.is_none()) {
        walk::each_log(storage, |_, head| {
            alive.insert(Note::base_key(head.incarnation));
            Ok(())
        })?;
    }
    bases.retain(|key, _| !alive.contains(key));
    Ok(())
}
