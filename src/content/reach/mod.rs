//! Follows trees and content down to every blob that they rest on, and verifies each.
//!
//! It reads what storage holds, never what the store has cached.

mod key_flags;
mod prefetch;

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;

pub(crate) use self::key_flags::KeyFlags;
use self::prefetch::{GUESSED_SIZE, Prefetch};
use super::blob::{self, Domain};
use super::chunk_list::{Chunk, ChunkList, Pages};
use super::delta::{DeltaChain, LONGEST_CHAIN};
use super::envelope::Envelope;
use super::tree::{Node, Value};
use super::{Cached, Content, Stored, Whole};
use crate::model::{Error, ErrorKind, Hash, Result};
use crate::storage::{Blob, Storage};

/// The sink has had the blob.
const TAKEN: u8 = 1;
/// A file's content or chunk that is free of damage.
const SOUND_CONTENT: u8 = 2;
/// A node with no damage below it. Others are walked again, so every record that uses one reports it.
const SOUND_TREE: u8 = 4;
/// A structural blob, or one that the caller asked to keep.
const KEPT: u8 = 8;

/// A verified blob, as storage holds it.
pub(crate) struct Reached {
    pub blob: Blob,
    expanded: Option<Expanded>,
}

/// What a blob that rests on others stands for.
enum Expanded {
    /// What a delta decodes to.
    Content(Bytes),
    /// What the pages of a list hold.
    Chunks(Arc<[Chunk]>),
}

impl Reached {
    /// The memory that it holds.
    pub fn weight(&self) -> usize {
        let expanded = match &self.expanded {
            Some(Expanded::Content(bytes)) => bytes.len(),
            Some(Expanded::Chunks(chunks)) => size_of_val(&**chunks),
            None => 0,
        };
        self.blob.bytes.len() + expanded
    }

    /// What a delta builds on.
    pub fn base(&self) -> Option<Hash> {
        Envelope::parse(self.blob.bytes.clone()).ok()?.base()
    }

    /// The same content in a form that rests on no delta base and no page.
    pub fn without_base(self) -> Blob {
        let (bytes, structural) = match self.expanded {
            Some(Expanded::Content(bytes)) => (blob::encode_plain(&bytes), blob::is_page(&bytes)),
            Some(Expanded::Chunks(chunks)) => {
                (ChunkList::encode_flat(self.blob.key, &chunks), true)
            }
            None => return self.blob,
        };
        Blob { bytes, structural, ..self.blob }
    }
}

/// Takes what a walk reaches.
pub(crate) trait Sink {
    /// Gets each sound blob once, after all that it rests on.
    fn take(&mut self, reached: Reached) -> Result<()>;

    /// Whether the tree node `key` and all below it can be passed over.
    fn has_tree(&mut self, _key: Hash) -> Result<bool> {
        Ok(false)
    }
}

impl Sink for () {
    fn take(&mut self, _: Reached) -> Result<()> {
        Ok(())
    }
}

/// What a walk meets in a tree.
pub(crate) enum Met<'a, V> {
    /// All the items of a leaf, before each is met by itself.
    Leaf(&'a [(Arc<str>, V)]),
    Item(&'a str, &'a V),
    /// A node that cannot be read, with its first key unless it is the root.
    Hole(Hash, Option<&'a str>),
}

pub(crate) struct Reach<S> {
    /// Its cache spares a chain of deltas from being decoded for each link.
    content: Content,
    pub sink: S,
    prefetch: Prefetch,
    flags: KeyFlags,
    taken: u64,
    /// The contents that cannot be read.
    damaged: HashSet<Hash>,
    /// The keys that hold a placeholder. An accepted loss does not count as damage.
    lost: HashSet<Hash>,
}

/// `None` for damage; any other failure stays one.
pub(crate) fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::Damaged => Ok(None),
        result => result.map(Some),
    }
}

impl<S: Sink> Reach<S> {
    pub fn new(storage: Arc<dyn Storage>, sink: S) -> Self {
        let (prefetch, flags, damaged, lost) = Default::default();
        Self { content: Content::new(storage), sink, prefetch, flags, taken: 0, damaged, lost }
    }

    /// Says what the walk reads next, so that it is fetched in batches. It is only a hint.
    pub fn expect(&mut self, upcoming: impl IntoIterator<Item = Stored>) {
        let unseen = |stored: &Stored| !self.flags.has_any(&stored.hash, TAKEN);
        self.prefetch.expect(upcoming.into_iter().filter(unseen));
    }

    /// [`expect`](Self::expect) for tree nodes, and for other blobs whose size is unknown.
    pub fn expect_keys(&mut self, upcoming: impl IntoIterator<Item = Hash>) {
        self.expect(upcoming.into_iter().map(|hash| Stored { hash, size: GUESSED_SIZE }));
    }

    /// Drops what was fetched ahead, so that later reads see all that has been stored by now.
    pub fn forget_prefetched(&mut self) {
        self.prefetch = Prefetch::default();
    }

    /// How many sound blobs were reached.
    pub fn count(&self) -> u64 {
        self.taken
    }

    /// Shows `visit` the items and holes in the parts of a tree that are not known to be sound.
    /// It answers whether an item is sound, and this whether the whole tree is.
    pub fn tree<V: Value>(
        &mut self,
        (key, first): (Hash, Option<&str>),
        visit: &mut impl FnMut(&mut Self, Met<V>) -> Result<bool>,
    ) -> Result<bool> {
        if self.flags.has_any(&key, SOUND_TREE) || self.sink.has_tree(key)? {
            return Ok(true);
        }
        let Some((stored, node)) = unless_damaged(self.node::<V>(key))? else {
            if self.take_placeholder(key)? {
                return Ok(true);
            }
            return visit(self, Met::Hole(key, first)).map(|_| false);
        };
        let mut sound = true;
        match &node {
            Node::Leaf(items) => {
                visit(self, Met::Leaf(items))?;
                for (name, value) in items {
                    sound &= visit(self, Met::Item(name, value))?;
                }
            }
            Node::Branch { children, .. } => {
                self.expect_keys(children.iter().map(|(_, child)| *child));
                for (first, child) in children {
                    sound &= self.tree((*child, Some(first)), visit)?;
                }
            }
        }
        self.give(key, stored, true, None)?;
        if sound {
            self.flags.set(&key, SOUND_TREE);
        }
        Ok(sound)
    }

    /// Whether all of some content can be read, or else its loss has been accepted.
    pub fn content(&mut self, stored: Stored) -> Result<bool> {
        if self.has_content(&stored.hash) || self.damaged.contains(&stored.hash) {
            return Ok(self.has_content(&stored.hash));
        }
        let sound = if stored.is_chunked() {
            self.chunked(stored)
        } else {
            self.whole(stored.hash, 0).map(|_| true)
        };
        let sound = unless_damaged(sound)? == Some(true) || self.take_placeholder(stored.hash)?;
        if sound {
            self.flags.set(&stored.hash, SOUND_CONTENT);
        } else {
            self.damaged.insert(stored.hash);
        }
        Ok(sound)
    }

    /// Follows what `key` holds as far as it is content that can be read.
    pub fn unknown(&mut self, key: Hash) -> Result<()> {
        if self.has_content(&key) {
            return Ok(());
        }
        let size = self.fetch(key).and_then(|stored| match Envelope::parse(stored)? {
            Envelope::Chunks(body) => Ok(Some(ChunkList::parse_flat(key, &body)?.size())),
            Envelope::Pages(body) => Ok(Some(Pages::parse(key, &body)?.size)),
            // The real size is not needed: 0 will do for any content that fits in one blob.
            Envelope::Delta(_) => Ok(Some(0)),
            Envelope::Raw(_) | Envelope::Zstd(_) => Ok(None),
        });
        match unless_damaged(size)?.flatten() {
            Some(size) => self.content(Stored { hash: key, size }).map(drop),
            None => Ok(()),
        }
    }

    /// Whether `key` was reached as a file's content or chunk, rather than as a delta's base.
    pub fn has_content(&self, key: &Hash) -> bool {
        self.flags.has_any(key, SOUND_CONTENT)
    }

    /// Makes `key` count as wanted, whatever it holds.
    pub fn keep(&mut self, key: &Hash) {
        self.flags.set(key, KEPT);
    }

    /// Whether `key` is wanted for its own sake, and not only as the base of a delta.
    pub fn is_wanted(&self, key: &Hash) -> bool {
        self.flags.has_any(key, KEPT | SOUND_CONTENT)
    }

    /// Whether `key` was reached, and holds a placeholder.
    pub fn is_lost(&self, key: &Hash) -> bool {
        self.lost.contains(key)
    }

    /// The keys of the content that could not be read, and of the bases that it is known to rest
    /// on. That content is tried again when it is next met.
    pub fn take_damaged(&mut self) -> Result<Vec<Hash>> {
        let mut keys = Vec::new();
        for mut key in std::mem::take(&mut self.damaged) {
            for _ in 0..=LONGEST_CHAIN {
                keys.push(key);
                let envelope = unless_damaged(self.content.fetch(key).and_then(Envelope::parse))?;
                let Some(base) = envelope.and_then(|envelope| envelope.base()) else { break };
                key = base;
            }
        }
        Ok(keys)
    }

    /// Gives the sink the placeholder under `key`. False if there is none.
    fn take_placeholder(&mut self, key: Hash) -> Result<bool> {
        let is_lost = self.content.is_lost(key)?;
        if is_lost {
            self.lost.insert(key);
            self.give(key, blob::placeholder(key), true, None)?;
        }
        Ok(is_lost)
    }

    fn fetch(&mut self, key: Hash) -> Result<Bytes> {
        self.prefetch.fetch(&self.content, key, |key| self.flags.has_any(key, TAKEN))
    }

    fn node<V: Value>(&mut self, key: Hash) -> Result<(Bytes, Node<V>)> {
        let stored = self.fetch(key)?;
        let encoded = Envelope::parse(stored.clone())?.plain()?;
        Domain::Node.verify(key, &encoded)?;
        Ok((stored, crate::format::decode_verified(&encoded, "a tree node")?))
    }

    fn chunked(&mut self, stored: Stored) -> Result<bool> {
        let held = self.fetch(stored.hash)?;
        let (envelope, mut sound) = (Envelope::parse(held.clone())?, true);
        if let Envelope::Pages(body) = &envelope {
            let pages = Pages::parse(stored.hash, body)?.keys;
            self.expect_keys(pages.iter().copied());
            for hash in pages {
                // The real size is not needed: 0 will do for any content that fits in one blob.
                sound &= self.part(Stored { hash, size: 0 })?;
            }
        }
        // The sink gets no list without its pages: a backup may hold a sound one in its place.
        if !sound {
            return Ok(false);
        }
        let (list, mut start) = (self.content.open_chunk_list(stored.hash, envelope)?, 0);
        let size = stored.size / list.chunks.len().max(1) as u64;
        self.expect(list.chunks.iter().map(|chunk| Stored { hash: chunk.hash, size }));
        for chunk in list.chunks.iter() {
            let size = chunk.end - std::mem::replace(&mut start, chunk.end);
            sound &= self.part(Stored { hash: chunk.hash, size })?;
        }
        let expanded = (!list.pages.is_empty()).then_some(Expanded::Chunks(list.chunks));
        self.give(stored.hash, held, true, expanded)?;
        Ok(sound && start == stored.size)
    }

    /// Whether a chunk or a page can be read.
    fn part(&mut self, part: Stored) -> Result<bool> {
        Ok(!part.is_chunked() && self.content(part)? && !self.is_lost(&part.hash))
    }

    fn whole(&mut self, key: Hash, depth: usize) -> Result<Whole> {
        if let Some(Cached::Whole(whole)) = self.content.cache.get(&key) {
            return Ok(whole);
        }
        let stored = self.fetch(key)?;
        let (whole, is_delta) = match Envelope::parse(stored.clone())? {
            Envelope::Delta(delta) => {
                let base = (depth < LONGEST_CHAIN).then(|| self.whole(delta.base, depth + 1));
                // A collection stores a delta whole before it removes the base.
                if matches!(base, Some(Err(_))) && self.content.fetch(key)? != stored {
                    self.prefetch.forget(&key);
                    return self.whole(key, depth);
                }
                let base = (base.transpose()?.filter(|base| base.chain.has_room()))
                    .ok_or_else(|| Error::damaged("a chain of deltas does not end"))?;
                let chain = base.chain.then(key, delta.generation);
                (Whole { bytes: delta.apply(&base.bytes)?, chain }, true)
            }
            plain => (Whole { bytes: plain.plain()?, chain: DeltaChain::start(key) }, false),
        };
        Domain::Content.verify(key, &whole.bytes)?;
        // A collection keeps what is structural, and a page that is only a base must not stay.
        let structural = depth == 0 && blob::is_page(&whole.bytes);
        let expanded = is_delta.then(|| Expanded::Content(whole.bytes.clone()));
        self.give(key, stored, structural, expanded)?;
        if is_delta || depth > 0 {
            self.content.cache.insert(key, Cached::Whole(whole.clone()));
        }
        Ok(whole)
    }

    fn give(
        &mut self,
        key: Hash,
        bytes: Bytes,
        structural: bool,
        expanded: Option<Expanded>,
    ) -> Result<()> {
        if !self.flags.set(&key, TAKEN) {
            return Ok(());
        }
        self.taken += 1;
        if structural {
            self.keep(&key);
        }
        let blob = Blob { key, bytes, overwrite: true, structural };
        // The sink's own trouble must not pass for damage to what is being walked.
        self.sink.take(Reached { blob, expanded }).map_err(|error| match error.kind() {
            ErrorKind::Damaged => Error::new(ErrorKind::Unavailable, error.to_string()),
            _ => error,
        })
    }
}

type Items<V> = Vec<(Arc<str>, V)>;

/// The items that can be read in a tree, and whether they are all of it.
pub(crate) fn salvage<V: Value>(content: &Content, root: Option<Hash>) -> Result<(Items<V>, bool)> {
    let (mut found, mut whole, mut waiting) = (Vec::new(), true, Vec::from_iter(root));
    while let Some(key) = waiting.pop() {
        match unless_damaged(content.node::<V>(key))?.as_deref() {
            Some(Node::Leaf(items)) => found.extend_from_slice(items),
            Some(Node::Branch { children, .. }) => {
                waiting.extend(children.iter().rev().map(|(_, child)| *child));
            }
            None => whole = false,
        }
    }
    Ok((found, whole))
}
