//! The blobs that are stored as part of one commit.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;

use super::delta::{self, Base, Delta, DeltaChain};
use super::envelope::Envelope;
use super::{Cached, Content, Stored, Unsaved, WHOLE_BLOB_MAX, Whole, blob};
use crate::model::{Error, ErrorKind, Hash, Namespace, Result};
use crate::storage::{Blob, Commit, Head, Lease, Outcome, Pin};

/// A draft keeps this much content in memory; the rest is stored as it comes.
const UNSAVED_MAX: usize = 8 << 20;
/// Tree nodes beyond this go ahead of the commit.
const CARRIED_MAX: usize = 4 << 20;

#[derive(Clone, Default)]
pub(crate) struct Staged {
    /// Keys that the commit relies on storage to hold. Clones share each list, which may be long.
    needs: Vec<Arc<[Hash]>>,
    /// These leases keep those keys from collection until the commit.
    leases: Vec<Lease>,
    nodes: Vec<Blob>,
    pub(super) node_bytes: usize,
    unsaved_bytes: usize,
}

/// Unsaved content, encoded for its commit.
struct Encoded {
    blob: Blob,
    base: Option<Hash>,
    whole: Whole,
}

impl Staged {
    pub(super) fn needing(needs: Vec<Arc<[Hash]>>, lease: Lease) -> Self {
        Self { needs, leases: vec![lease], ..Self::default() }
    }

    pub fn include(&mut self, uploaded: &Self) {
        self.needs.extend_from_slice(&uploaded.needs);
        self.leases.extend_from_slice(&uploaded.leases);
    }

    /// Makes the commit fail if the files of another namespace have been collected, as they may be
    /// once a lease has run out.
    pub fn borrow(&mut self, pins: impl Iterator<Item = Pin>) {
        self.needs.push(pins.map(Pin::key).collect());
    }

    /// Whether anything was stored, or mended, ahead of the commit.
    pub fn has_uploads(&self) -> bool {
        self.needs.iter().any(|keys| !keys.is_empty())
    }

    pub(super) fn add_node(&mut self, content: &Content, key: Hash, encoded: &[u8]) -> Result<()> {
        let bytes = blob::encode_plain(encoded);
        self.node_bytes += bytes.len();
        self.nodes.push(Blob { key, bytes, overwrite: true, structural: true });
        if self.node_bytes > CARRIED_MAX { self.send_nodes(content) } else { Ok(()) }
    }

    /// Stores the nodes so far ahead of the commit, so that a later save can read them.
    pub fn send_nodes(&mut self, content: &Content) -> Result<()> {
        if self.nodes.is_empty() {
            return Ok(());
        }
        self.needs.push(self.nodes.iter().map(|node| node.key).collect());
        self.node_bytes = 0;
        let lease = Lease::new(&content.storage);
        lease.pin(self.nodes.iter().map(|node| Pin::Blob(node.key)))?;
        self.leases.push(lease);
        content.storage.put_blobs(std::mem::take(&mut self.nodes)).map(drop)
    }
}

impl Content {
    /// Takes `bytes`, which replace `earlier`, for the commit that `staged` is gathering.
    pub fn stage(
        &mut self,
        staged: &mut Staged,
        bytes: Bytes,
        earlier: Option<Stored>,
    ) -> Result<Stored> {
        if bytes.len() <= WHOLE_BLOB_MAX && staged.unsaved_bytes < UNSAVED_MAX {
            let stored = Stored::of(&bytes);
            // Unchanged content makes no commit, so the upload below is what mends a damaged copy.
            if earlier != Some(stored) {
                staged.unsaved_bytes += bytes.len();
                self.hold(stored.hash, bytes, earlier);
                return Ok(stored);
            }
        }
        let upload = self.upload();
        let stored = upload.writer(earlier).read_from(&*bytes, bytes.len() as u64)?;
        staged.include(&upload.finish()?);
        Ok(stored)
    }

    /// Whether a draft has written `hash`, and it waits for the commit.
    pub fn is_unsaved(&self, hash: &Hash) -> bool {
        self.unsaved.contains_key(hash)
    }

    /// Whether any content waits for the commit.
    pub fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    /// Commits `records` with the unsaved content that `wanted` names. False if the head moved.
    pub fn commit(
        &self,
        namespace: &Namespace,
        (expected, head): (Option<Head>, Option<Head>),
        records: Vec<(u64, Bytes)>,
        mut staged: Staged,
        wanted: impl IntoIterator<Item = Hash>,
    ) -> Result<bool> {
        let wanted: HashSet<_> = wanted.into_iter().collect();
        let mut encoded: Vec<_> = (self.unsaved.iter())
            .filter(|(hash, _)| wanted.contains(hash))
            .map(|(hash, unsaved)| self.encode(*hash, unsaved))
            .collect();
        let namespace = namespace.clone();
        let mut commit =
            Commit { namespace, expected, head, records, blobs: Vec::new(), needs: Arc::default() };
        loop {
            let content = encoded.iter().map(|encoded| &encoded.blob);
            commit.blobs = staged.nodes.iter().chain(content).cloned().collect();
            let bases = encoded.iter().filter_map(|encoded| encoded.base);
            let needs = staged.needs.iter().flat_map(|keys| keys.iter()).copied();
            commit.needs = Arc::new(needs.chain(bases).collect());
            let keys: HashSet<_> = match self.storage.commit(&commit)? {
                Outcome::Committed => break,
                Outcome::Moved => return Ok(false),
                Outcome::Taken(keys) | Outcome::Missing(keys) => keys.into_iter().collect(),
            };
            // Content that is there already, or whose base is gone, goes through an upload, which checks it.
            let (doubtful, rest): (Vec<_>, _) = encoded.into_iter().partition(|encoded| {
                keys.contains(&encoded.blob.key)
                    || encoded.base.is_some_and(|base| keys.contains(&base))
            });
            if doubtful.is_empty() {
                let message =
                    "the store lost content before its commit; nothing changed, try again";
                return Err(Error::new(ErrorKind::Unavailable, message));
            }
            encoded = rest;
            let upload = self.upload();
            for Encoded { blob, whole, .. } in doubtful {
                upload.add_whole(blob.key, whole.bytes, None)?;
            }
            staged.include(&upload.finish()?);
        }
        for Encoded { blob, whole, .. } in encoded {
            self.cache.insert(blob.key, Cached::Whole(whole));
        }
        Ok(true)
    }

    fn encode(&self, key: Hash, unsaved: &Unsaved) -> Encoded {
        let earlier = unsaved.earlier.filter(|earlier| !earlier.is_chunked());
        let base = earlier.and_then(|earlier| self.base_after(earlier.hash, &unsaved.bytes));
        let (bytes, base, chain) =
            match base.and_then(|base| self.as_delta(key, &unsaved.bytes, base)) {
                Some((bytes, chain)) => (bytes, base.map(|base| base.key), chain),
                None => (blob::encode_plain(&unsaved.bytes), None, DeltaChain::start(key)),
            };
        let blob = Blob { key, bytes, overwrite: false, structural: false };
        // A copy, because the caller's buffer may be a small view of something huge.
        Encoded {
            blob,
            base,
            whole: Whole { bytes: Bytes::copy_from_slice(&unsaved.bytes), chain },
        }
    }

    /// What `bytes` may be a delta of, as the version after `earlier`. An earlier version that
    /// cannot be read is simply not built on.
    pub(super) fn base_after(&self, earlier: Hash, bytes: &[u8]) -> Option<Base> {
        if bytes.len() < delta::SHORTEST_CONTENT {
            return None;
        }
        let (key, generation) = self.whole(earlier).ok()?.chain.next()?;
        Some(Base { key, generation })
    }

    /// The delta that gives `bytes`, and the chain that it ends. `None` unless it saves enough and
    /// storage holds all that it would rest on.
    pub(super) fn as_delta(
        &self,
        key: Hash,
        bytes: &[u8],
        base: Base,
    ) -> Option<(Bytes, DeltaChain)> {
        let old = self.whole(base.key).ok()?;
        if !old.chain.has_room() || old.chain.keys().any(|older| older == key) {
            return None;
        }
        let delta = Delta::encode(base.key, base.generation, &old.bytes, bytes)?;
        // The cache may outlive what storage holds, and the new version must not share that damage.
        let chain = self.storage.get_blobs(&old.chain.keys().collect::<Vec<_>>()).ok()?;
        chain.iter().all(|blob| matches!(blob, Ok(Some(_)))).then_some(())?;
        let is_stored = self.is_stored_as(&old.chain, chain);
        is_stored.then(|| (delta, old.chain.then(key, base.generation)))
    }

    /// Whether storage holds this very chain. A collection may have cut it since it was cached, and
    /// the same content may have come back at the end of a longer one.
    fn is_stored_as(&self, chain: &DeltaChain, held: Vec<Result<Option<Bytes>>>) -> bool {
        let keys: Vec<_> = chain.keys().collect();
        let base_of = |held: Result<Option<Bytes>>| Some(Envelope::parse(held.ok()??).ok()?.base());
        let expected = [None].into_iter().chain(keys.iter().copied().map(Some)).take(keys.len());
        let is_same = held.into_iter().map(base_of).eq(expected.map(Some));
        if !is_same {
            keys.iter().for_each(|key| drop(self.cache.remove(key)));
        }
        is_same
    }
}
