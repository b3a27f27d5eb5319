//! What takes the space in a store.
//!
//! Content is shared, so each blob counts once, for the first of these that needs it: the present
//! files, checkpoints, merge bases, history. Each part is thus what giving it up would free, once
//! the parts after it are gone too.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::gc::each_blob;
use super::walk::{self, Lookahead, Walk};
use crate::content::{Met, Reach, Reached, Sink, Stored, unless_damaged};
use crate::model::{Entry, ErrorKind, FileKind, FilePath, Hash, Namespace, Note, Result, State};
use crate::storage::disk::{FILTERS, WORKDIRS};
use crate::storage::{Pin, Storage};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{Store, blocking};

/// What [`Store::disk_usage`] returns. All sizes are bytes as stored, after compression and sharing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DiskUsage {
    /// The sum of all parts.
    pub total: u64,
    /// The parts of all measured namespaces together.
    #[serde(flatten)]
    pub parts: SpaceParts,
    /// The search filters of a directory store. `None` unless the whole store was measured.
    pub caches: Option<u64>,
    /// Content that nothing uses any more. `None` unless the whole store was measured.
    pub unused: Option<u64>,
    /// Indexes, spare copies and tokens. `None` unless the whole store was measured.
    pub overhead: Option<u64>,
    /// Each namespace, the largest first. Shared content counts for the first by name.
    pub namespaces: Vec<NamespaceSpace>,
}

/// The space that namespaces take, by what it is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SpaceParts {
    /// The present files.
    pub files: u64,
    /// The records, and the versions that only they need.
    pub history: u64,
    /// What checkpoints keep beyond the present files.
    pub checkpoints: u64,
    /// What is kept beyond those, so that forks and their sources can be merged.
    pub merge_bases: u64,
    /// The copies on this machine in which commands run.
    pub working_directories: u64,
}

/// One namespace in a [`DiskUsage`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NamespaceSpace {
    /// Its name.
    pub name: String,
    /// What it takes.
    #[serde(flatten)]
    pub parts: SpaceParts,
}

impl SpaceParts {
    /// The sum of the parts.
    pub fn total(&self) -> u64 {
        self.files + self.history + self.checkpoints + self.merge_bases + self.working_directories
    }
}

impl Store {
    /// Removes the search filters, which later searches build again.
    pub async fn clear_caches(&self) -> Result<()> {
        let shared = self.shared.clone();
        blocking(move || shared.index.retain(|| Ok(|_: &Hash| false))).await
    }

    /// All of a [`DiskUsage`] but its working directories and its total. Namespaces come by name.
    pub(crate) async fn stored_space(&self, prefix: &str) -> Result<DiskUsage> {
        if prefix.contains(char::is_control) {
            return Err(crate::Error::invalid("a namespace holds no control character"));
        }
        let (store, is_whole_store) = (self.clone(), prefix.is_empty());
        let names = self.names_under(prefix, None, usize::MAX).await?;
        blocking(move || {
            let mut survey = Survey::of(&store, names)?;
            let mut usage = DiskUsage::default();
            if is_whole_store {
                survey.add_store_parts(&mut usage)?;
            }
            for NamespaceSpace { parts, .. } in &survey.namespaces {
                usage.parts.files += parts.files;
                usage.parts.history += parts.history;
                usage.parts.checkpoints += parts.checkpoints;
                usage.parts.merge_bases += parts.merge_bases;
            }
            Ok(DiskUsage { namespaces: survey.namespaces, ..usage })
        })
        .await
    }
}

/// The blobs that the walks have reached.
#[derive(Default)]
struct ReachedBlobs {
    keys: HashSet<Hash>,
    /// Those that count for no part yet.
    uncounted: Vec<UncountedBlob>,
    /// The index of the namespace that is being walked.
    namespace: usize,
}

struct UncountedBlob {
    key: Hash,
    bytes: u64,
    is_structural: bool,
    namespace: usize,
}

impl Sink for ReachedBlobs {
    fn take(&mut self, Reached { blob, .. }: Reached) -> Result<()> {
        if self.keys.insert(blob.key) {
            self.uncounted.push(UncountedBlob {
                key: blob.key,
                bytes: blob.bytes.len() as u64,
                is_structural: blob.structural,
                namespace: self.namespace,
            });
        }
        Ok(())
    }
}

type BlobWalker = Reach<ReachedBlobs>;

struct Survey<'a> {
    store: &'a Store,
    reach: BlobWalker,
    namespaces: Vec<NamespaceSpace>,
}

impl<'a> Survey<'a> {
    fn of(store: &'a Store, names: Vec<String>) -> Result<Self> {
        let storage = store.shared.content.storage();
        let unmeasured = |name| NamespaceSpace { name, parts: SpaceParts::default() };
        let mut survey = Self {
            store,
            reach: Reach::new(storage.clone(), ReachedBlobs::default()),
            namespaces: names.into_iter().map(unmeasured).collect(),
        };
        survey.count(|parts| &mut parts.files, reach_present_tree)?;
        // That walk passed over the files in the tree, so the next must not take it for done.
        survey.reach = Reach::new(storage.clone(), std::mem::take(&mut survey.reach.sink));
        survey.count(|parts| &mut parts.files, reach_present_files)?;
        let checkpoints = Note::checkpoint_key("");
        survey.count(|parts| &mut parts.checkpoints, |r, now| reach_kept(r, now, &checkpoints))?;
        survey.count(
            |parts| &mut parts.merge_bases,
            |r, now| reach_kept(r, now, Note::BASE_PREFIX),
        )?;
        for (index, NamespaceSpace { name, parts }) in survey.namespaces.iter_mut().enumerate() {
            survey.reach.sink.namespace = index;
            parts.history = reach_log(&mut survey.reach, &**storage, &Namespace::parse(name)?)?;
        }
        for blob in survey.reach.sink.uncounted.drain(..) {
            survey.namespaces[blob.namespace].parts.history += blob.bytes;
        }
        Ok(survey)
    }

    /// Adds to `part` the blobs that `visit` reaches from the present state of each namespace.
    /// A blob that is only the base of a delta waits for a later part.
    fn count(
        &mut self,
        part: fn(&mut SpaceParts) -> &mut u64,
        visit: impl Fn(&mut BlobWalker, &Snapshot) -> Result<()>,
    ) -> Result<()> {
        for (index, NamespaceSpace { name, .. }) in self.namespaces.iter().enumerate() {
            self.reach.sink.namespace = index;
            let now = self.store.shared.latest(&Namespace::parse(name)?);
            unless_damaged(now.and_then(|now| visit(&mut self.reach, &now)))?;
        }
        for blob in std::mem::take(&mut self.reach.sink.uncounted) {
            if blob.is_structural || self.reach.has_content(&blob.key) {
                *part(&mut self.namespaces[blob.namespace].parts) += blob.bytes;
            } else {
                self.reach.sink.uncounted.push(blob);
            }
        }
        Ok(())
    }

    fn add_store_parts(&mut self, usage: &mut DiskUsage) -> Result<()> {
        let storage = self.store.shared.content.storage();
        walk::each_log(storage, |namespace, _| {
            if namespace.is_reserved() {
                reach_log(&mut self.reach, &**storage, &namespace)?;
            }
            Ok(())
        })?;
        let mut unused = 0;
        each_blob(&**storage, |key, bytes| {
            if !self.reach.sink.keys.contains(&key) {
                unused += bytes;
            }
        })?;
        let (stored, caches) = match &self.store.shared.directory {
            Some(dir) => (bytes_in(dir, &[FILTERS, WORKDIRS]), bytes_in(&dir.join(FILTERS), &[])),
            None => (storage.stored_bytes()?, 0),
        };
        let in_use: u64 = self.namespaces.iter().map(|namespace| namespace.parts.total()).sum();
        (usage.caches, usage.unused) = (Some(caches), Some(unused));
        usage.overhead = Some(stored.saturating_sub(in_use + unused));
        Ok(())
    }
}

/// The nodes of the newest saved tree. The files in it may have been replaced since.
fn reach_present_tree(reach: &mut BlobWalker, now: &Snapshot) -> Result<()> {
    if now.log.holds(now.saved_at)
        && let State::Saved { files, .. } = now.log.get(now.saved_at)?.state
        && let Some(root) = files.root
    {
        reach.tree((root, None), &mut |_, _: Met<Arc<Entry>>| Ok(true))?;
    }
    Ok(())
}

fn reach_present_files(reach: &mut BlobWalker, now: &Snapshot) -> Result<()> {
    for found in now.files.walk(&FilePath::root(), None) {
        let (_, entry) = found?;
        if entry.kind != FileKind::Directory {
            reach.content(Stored::from(&*entry))?;
        }
        if let Some(pinned) = entry.pinned() {
            reach.content(pinned.into())?;
        }
    }
    Ok(())
}

/// The states that are kept by the notes whose keys start with `prefix`.
fn reach_kept(reach: &mut BlobWalker, now: &Snapshot, prefix: &str) -> Result<()> {
    for note in now.notes.scan(&now.log.content, prefix, "") {
        if let Some(root) = note?.1.saved_state().and_then(|kept| kept.files.root) {
            Walk::default().pin(reach, Pin::Files(root))?;
        }
    }
    Ok(())
}

/// Reaches all that a log holds, and returns the size of its records.
fn reach_log(reach: &mut BlobWalker, storage: &dyn Storage, namespace: &Namespace) -> Result<u64> {
    let Some(head) = storage.head(namespace)? else { return Ok(0) };
    let (mut walk, mut bytes) = (Walk::default(), 0);
    let mut records =
        Lookahead::new(walk::records(storage, namespace, head, head.first..=head.last));
    while let Some(read) = records.next(&walk, reach) {
        let (seq, read) = match read {
            // The log has just been pruned or deleted.
            Err(error) if error.kind() == ErrorKind::Conflict => break,
            read => read?,
        };
        walk.record(reach, seq, &read)?;
        bytes += read.map_or(0, |(_, stored)| stored.len() as u64);
    }
    Ok(bytes)
}

/// The lengths of the files in `dir`, apart from the children named in `except`. A file that
/// vanishes meanwhile counts for nothing.
fn bytes_in(dir: &Path, except: &'static [&'static str]) -> u64 {
    let mut walk = ignore::WalkBuilder::new(dir);
    walk.standard_filters(false).filter_entry(move |entry| {
        entry.depth() != 1 || except.iter().all(|name| entry.file_name() != *name)
    });
    let found = walk.build().filter_map(|entry| entry.ok()?.metadata().ok());
    found.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len()).sum()
}
