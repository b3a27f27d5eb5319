//! An ordered map of content-addressed nodes, plus the changes made since it was last saved.

use std::cmp::Ordering;
use std::iter::Peekable;
use std::ops::Bound;
use std::sync::Arc;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::blob::Domain;
use super::envelope::Envelope;
use super::{Cached, Content};
use crate::format;
use crate::model::{Error, Hash, Result};

pub(crate) type Key = Arc<str>;

pub(crate) trait Value:
    Clone + Serialize + DeserializeOwned + Send + Sync + 'static
{
}
impl<V: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Value for V {}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Node<V> {
    Leaf(Vec<(Key, V)>),
    /// Each child comes with its first key. A leaf's height is 0.
    Branch {
        height: u8,
        children: Vec<(Key, Hash)>,
    },
}

/// Cloning is cheap, and a clone never sees the original's later changes.
#[derive(Clone)]
pub(crate) struct Tree<V> {
    pub(super) root: Option<Hash>,
    /// `None` hides a saved key.
    pub(super) pending: rpds::RedBlackTreeMapSync<Key, Option<V>>,
}

impl<V: Value> Tree<V> {
    pub fn open(root: Option<Hash>) -> Self {
        Self { root, pending: rpds::RedBlackTreeMap::new_sync() }
    }

    pub fn set(&mut self, key: impl Into<Key>, value: Option<V>) {
        self.pending.insert_mut(key.into(), value);
    }

    /// The saved root, and the values set since.
    pub fn parts(&self) -> (Option<Hash>, impl Iterator<Item = &V>) {
        (self.root, self.pending.values().flatten())
    }

    pub fn unsaved_keys(&self) -> usize {
        self.pending.size()
    }

    pub fn get(&self, content: &Content, key: &str) -> Result<Option<V>> {
        self.find(key, |hash| content.node(hash))
    }

    /// The value, if it is there and every node on the way to it is in the cache.
    pub fn get_cached(&self, content: &Content, key: &str) -> Option<V> {
        self.find(key, |hash| content.cached_node(hash).ok_or(())).ok()?
    }

    /// Whether the nodes in the cache show that `key` is absent.
    pub fn lacks_cached(&self, content: &Content, key: &str) -> bool {
        matches!(self.find(key, |hash| content.cached_node(hash).ok_or(())), Ok(None))
    }

    fn find<E>(
        &self,
        key: &str,
        node: impl Fn(Hash) -> Result<Arc<Node<V>>, E>,
    ) -> Result<Option<V>, E> {
        if let Some(pending) = self.pending.get(key) {
            return Ok(pending.clone());
        }
        let mut next = self.root;
        while let Some(hash) = next {
            match &*node(hash)? {
                Node::Branch { children, .. } => {
                    next = children.get(child_for(children, key)).map(|(_, child)| *child);
                }
                Node::Leaf(items) => {
                    let found = items.binary_search_by(|(held, _)| (**held).cmp(key));
                    return Ok(found.ok().map(|at| items[at].1.clone()));
                }
            }
        }
        Ok(None)
    }

    /// The keys that start with `prefix`, from `from` on, in byte order.
    pub fn scan<'a>(
        &'a self,
        content: &'a Content,
        prefix: &str,
        from: &str,
    ) -> impl Iterator<Item = Result<(Key, V)>> + use<'a, V> {
        self.scan_leaves(content, prefix, from, |_| true)
    }

    /// [`scan`](Self::scan), which may leave out the saved keys in a leaf that is not `wanted`.
    pub fn scan_leaves<'a, F: Fn(Hash) -> bool>(
        &'a self,
        content: &'a Content,
        prefix: &str,
        from: &str,
        wanted: F,
    ) -> impl Iterator<Item = Result<(Key, V)>> + use<'a, V, F> {
        let (prefix, from): (Key, Key) = (prefix.into(), prefix.max(from).into());
        let in_prefix = prefix.clone();
        let pending = (self.pending.range((Bound::Included(from.clone()), Bound::Unbounded)))
            .take_while(move |(key, _)| key.starts_with(&*in_prefix));
        let saved =
            SavedScan { content, prefix, from, wanted, descend: self.root, path: Vec::new() };
        merge(saved.peekable(), pending.peekable())
    }
}

/// The child that holds `key` if any does.
pub(super) fn child_for(children: &[(Key, Hash)], key: &str) -> usize {
    children.partition_point(|(first, _)| **first <= *key).saturating_sub(1)
}

fn merge<'a, V: Value>(
    mut saved: Peekable<impl Iterator<Item = Result<(Key, V)>>>,
    mut pending: Peekable<impl Iterator<Item = (&'a Key, &'a Option<V>)>>,
) -> impl Iterator<Item = Result<(Key, V)>> {
    std::iter::from_fn(move || {
        loop {
            let order = match (saved.peek(), pending.peek()) {
                (Some(Ok((saved, _))), Some((pending, _))) => saved.cmp(pending),
                (None, Some(_)) => Ordering::Greater,
                _ => Ordering::Less,
            };
            match order {
                Ordering::Less => return saved.next(),
                Ordering::Equal => drop(saved.next()),
                Ordering::Greater => {}
            }
            if let (key, Some(value)) = pending.next()? {
                return Some(Ok((key.clone(), value.clone())));
            }
        }
    })
}

struct SavedScan<'a, V, F> {
    content: &'a Content,
    prefix: Key,
    from: Key,
    wanted: F,
    descend: Option<Hash>,
    /// Each open node, with the position to visit next in it.
    path: Vec<(Arc<Node<V>>, usize)>,
}

impl<V: Value, F: Fn(Hash) -> bool> Iterator for SavedScan<'_, V, F> {
    type Item = Result<(Key, V)>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(hash) = self.descend.take() {
                let node = match self.content.node::<V>(hash) {
                    Ok(node) => node,
                    Err(error) => return Some(Err(error)),
                };
                let start = match &*node {
                    Node::Leaf(items) => items.partition_point(|(key, _)| *key < self.from),
                    Node::Branch { children, .. } => child_for(children, &self.from),
                };
                self.path.push((node, start));
            }
            let (node, position) = self.path.last_mut()?;
            let at = std::mem::replace(position, *position + 1);
            let is_past = |key: &Key| *key > self.prefix && !key.starts_with(&*self.prefix);
            match &**node {
                Node::Leaf(items) => match items.get(at) {
                    Some((key, _)) if is_past(key) => self.path.clear(),
                    Some(item) => return Some(Ok(item.clone())),
                    None => drop(self.path.pop()),
                },
                Node::Branch { children, height } => match children.get(at) {
                    Some((first, _)) if is_past(first) => self.path.clear(),
                    Some((_, leaf)) if *height == 1 && !(self.wanted)(*leaf) => {}
                    Some((_, child)) => self.descend = Some(*child),
                    None => drop(self.path.pop()),
                },
            }
        }
    }
}

/// The encoding of the node `hash`, from what storage holds under that key.
pub(super) fn verified_node(hash: Hash, stored: Option<Bytes>) -> Result<Bytes> {
    let stored = stored.ok_or_else(|| Error::damaged("part of a file tree is missing"))?;
    let encoded = Envelope::parse(stored)?.plain()?;
    Domain::Node.verify(hash, &encoded)?;
    Ok(encoded)
}

impl Content {
    pub(super) fn node<V: Value>(&self, hash: Hash) -> Result<Arc<Node<V>>> {
        if let Some(node) = self.cached_node(hash) {
            return Ok(node);
        }
        let fetched = self.storage.get_blobs(&[hash])?.pop().transpose()?.flatten();
        let encoded = verified_node(hash, fetched)?;
        let node = Arc::new(format::decode_verified(&encoded, "a tree node")?);
        self.cache_node(hash, Arc::clone(&node), encoded.len());
        Ok(node)
    }

    fn cached_node<V: Value>(&self, hash: Hash) -> Option<Arc<Node<V>>> {
        match self.cache.get(&hash)? {
            Cached::Node { node, .. } => node.downcast().ok(),
            Cached::Whole(_) => None,
        }
    }

    pub(super) fn cache_node<V: Value>(&self, hash: Hash, node: Arc<Node<V>>, encoded: usize) {
        // A decoded node takes about three times its encoded length.
        self.cache.insert(hash, Cached::Node { node, weight: encoded * 3 });
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::content::Staged;
    use crate::model::Namespace;
    use crate::storage::{Head, MemoryStorage};

    /// Saves for real, and returns a handle with an empty cache.
    fn save(tree: &mut Tree<u32>, content: &Content) -> Content {
        let mut staged = Staged::default();
        tree.save(content, &mut staged).unwrap();
        let namespace = Namespace::parse(&fastrand::u64(..).to_string()).unwrap();
        let head = Head { incarnation: 1, rewrites: 0, first: 1, last: 1, checksum: 0 };
        assert!(content.commit(&namespace, (None, Some(head)), Vec::new(), staged, []).unwrap());
        Content::new(content.storage.clone())
    }

    #[test]
    fn a_root_of_the_greatest_height_cannot_grow() {
        let content = Content::new(Arc::new(MemoryStorage::default()));
        let (leaf, root) = (Hash::of(b"leaf"), Hash::of(b"root"));
        let children = vec![("a".into(), leaf); 40];
        content.cache_node::<u32>(leaf, Arc::new(Node::Leaf(Vec::new())), 0);
        content.cache_node::<u32>(root, Arc::new(Node::Branch { height: u8::MAX, children }), 0);
        let mut tree = Tree::open(Some(root));
        tree.set("b", Some(1_u32));
        let error = tree.save(&content, &mut Staged::default()).unwrap_err();
        assert_eq!(error.kind(), crate::ErrorKind::Damaged);
    }

    #[test]
    fn a_key_that_came_and_went_between_saves_rewrites_no_node() {
        let content = Content::new(Arc::new(MemoryStorage::default()));
        let mut tree = Tree::open(None);
        (0..2000).for_each(|n| tree.set(n.to_string(), Some(n)));
        let content = save(&mut tree, &content);
        let (root, mut staged) = (tree.root, Staged::default());
        (0..2000).for_each(|n| tree.set(format!("{n}.tmp"), None));
        assert_eq!(tree.save(&content, &mut staged).unwrap(), root);
        assert_eq!((staged.node_bytes, tree.unsaved_keys()), (0, 0));
    }

    #[test]
    fn a_tree_behaves_like_an_ordered_map() {
        for seed in 0..8 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut content = Content::new(Arc::new(MemoryStorage::default()));
            let (mut tree, mut model) = (Tree::<u32>::open(None), BTreeMap::new());
            for round in 0..24 {
                let (old_tree, old_model) = (tree.clone(), model.clone());
                let (start, emptying) = (rng.u32(..3000), round % 6 == 5);
                for n in 0..[3, 60, 2500][rng.usize(..3)] {
                    let key: Key =
                        if emptying { start + n } else { rng.u32(..4000) }.to_string().into();
                    let value = (!emptying && rng.u8(..5) > 0).then(|| rng.u32(..));
                    tree.set(key.clone(), value);
                    match value {
                        Some(value) => model.insert(key, value),
                        None => model.remove(&key),
                    };
                }
                if rng.bool() {
                    content = save(&mut tree, &content);
                }
                let (prefix, from) = (rng.u32(..12).to_string(), rng.u32(..4000).to_string());
                let prefix = if rng.bool() { "" } else { &prefix };
                let scanned: Vec<_> =
                    tree.scan(&content, prefix, &from).map(Result::unwrap).collect();
                let expected =
                    model.iter().filter(|(key, _)| key.starts_with(prefix) && ***key >= *from);
                let expected: Vec<_> = expected.map(|(key, value)| (key.clone(), *value)).collect();
                assert_eq!(scanned, expected, "seed {seed}");
                assert_eq!(tree.get(&content, &from).unwrap(), model.get(&*from).copied());

                let keys =
                    model.keys().chain(old_model.keys()).filter(|key| key.starts_with(prefix));
                let expected: BTreeMap<_, _> = keys
                    .map(|key| {
                        (key.clone(), (old_model.get(key).copied(), model.get(key).copied()))
                    })
                    .filter(|(_, (old, new))| old != new)
                    .collect();
                assert_eq!(
                    old_tree.diff(&tree, &content, prefix).unwrap(),
                    expected,
                    "seed {seed}"
                );
            }
        }
    }
}
