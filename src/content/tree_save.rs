//! Writes a tree's pending changes as new nodes. Untouched nodes are shared with the old tree.

use std::sync::Arc;

use super::blob::Domain;
use super::tree::{Key, Node, Tree, Value};
use super::{Content, Staged};
use crate::model::{Error, Hash, Result, codec};

const FAN_OUT: usize = 32;
/// A node with unusually long keys or values is split further.
const NODE_BYTES: usize = 32 << 10;

type Pending<'a, V> = [(&'a Key, &'a Option<V>)];

impl<V: Value> Tree<V> {
    /// Stages the nodes of this tree as it stands, and returns its root.
    pub fn save(&mut self, content: &Content, staged: &mut Staged) -> Result<Option<Hash>> {
        if self.pending.is_empty() {
            return Ok(self.root);
        }
        let pending: Vec<_> = self.pending.iter().collect();
        let mut saver = Saver { content, staged };
        let Some(mut top) = saver.updated(self.root, &pending)? else {
            *self = Self::open(self.root);
            return Ok(self.root);
        };
        let root = loop {
            let height = top.height();
            let level = match top {
                Node::Branch { children, .. } if children.len() <= 1 => children,
                node => saver.write(node)?,
            };
            if level.len() <= 1 {
                break level.first().map(|(_, hash)| *hash);
            }
            let height =
                height.checked_add(1).ok_or_else(|| Error::damaged("a file tree is too tall"))?;
            top = Node::Branch { height, children: level };
        };
        *self = Self::open(root);
        Ok(root)
    }
}

impl<V> Node<V> {
    pub(super) fn height(&self) -> u8 {
        match self {
            Self::Leaf(_) => 0,
            Self::Branch { height, .. } => *height,
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::Leaf(items) => items.len(),
            Self::Branch { children, .. } => children.len(),
        }
    }

    fn first_key(&self) -> Option<&Key> {
        match self {
            Self::Leaf(items) => items.first().map(|(key, _)| key),
            Self::Branch { children, .. } => children.first().map(|(key, _)| key),
        }
    }

    fn split_off(&mut self, at: usize) -> Self {
        match self {
            Self::Leaf(items) => Self::Leaf(items.split_off(at)),
            Self::Branch { height, children } => {
                Self::Branch { height: *height, children: children.split_off(at) }
            }
        }
    }

    fn append(&mut self, next: Self) -> Result<()> {
        match (self, next) {
            (Self::Leaf(items), Self::Leaf(more)) => items.extend(more),
            (Self::Branch { children, .. }, Self::Branch { children: more, .. }) => {
                children.extend(more);
            }
            _ => return Err(Error::damaged("a file tree has uneven depth")),
        }
        Ok(())
    }
}

struct Saver<'a> {
    content: &'a Content,
    staged: &'a mut Staged,
}

impl Saver<'_> {
    /// The node with `pending` applied. It may be empty or far too large; `write` sees to that.
    /// `None` if it stays as it is, because `pending` only removes keys that were never saved.
    fn updated<V: Value>(
        &mut self,
        hash: Option<Hash>,
        pending: &Pending<V>,
    ) -> Result<Option<Node<V>>> {
        if pending.is_empty() {
            return Ok(None);
        }
        let Some(hash) = hash else { return Ok(updated_leaf(&[], pending)) };
        let node = self.content.node::<V>(hash)?;
        let (height, old) = match &*node {
            Node::Leaf(items) => return Ok(updated_leaf(items, pending)),
            Node::Branch { height, children } => (*height, children),
        };
        let (mut children, mut pending, mut is_changed) = (Vec::new(), pending, false);
        // Neighbours that both changed are joined and split anew, so deletions leave few slivers.
        let mut run: Option<Node<V>> = None;
        for (at, child) in old.iter().enumerate() {
            let count = match old.get(at + 1) {
                Some((next, _)) => pending.partition_point(|(key, _)| *key < next),
                None => pending.len(),
            };
            let (own, rest) = pending.split_at(count);
            pending = rest;
            match (self.updated(Some(child.1), own)?, &mut run) {
                (Some(updated), Some(run)) => run.append(updated)?,
                (Some(updated), None) => (run, is_changed) = (Some(updated), true),
                (None, _) => {
                    if let Some(run) = run.take() {
                        children.extend(self.write(run)?);
                    }
                    children.push(child.clone());
                }
            }
        }
        if let Some(run) = run {
            children.extend(self.write(run)?);
        }
        Ok(is_changed.then_some(Node::Branch { height, children }))
    }

    /// Stages `node` as evenly filled nodes, and returns their first keys and hashes.
    fn write<V: Value>(&mut self, mut node: Node<V>) -> Result<Vec<(Key, Hash)>> {
        let (length, mut written) = (node.len(), Vec::new());
        let parts = length.div_ceil(FAN_OUT);
        let mut waiting: Vec<_> =
            (0..parts).rev().map(|n| node.split_off(length * n / parts)).collect();
        while let Some(mut part) = waiting.pop() {
            let encoded = codec::encode(&part)?;
            if encoded.len() > NODE_BYTES && part.len() >= 4 {
                let second_half = part.split_off(part.len() / 2);
                waiting.extend([second_half, part]);
            } else if let Some(first) = part.first_key().cloned() {
                let hash = Domain::Node.hash(&encoded);
                self.staged.add_node(self.content, hash, &encoded)?;
                self.content.cache_node(hash, Arc::new(part), encoded.len());
                written.push((first, hash));
            }
        }
        Ok(written)
    }
}

fn updated_leaf<V: Value>(items: &[(Key, V)], pending: &Pending<V>) -> Option<Node<V>> {
    let is_saved = |key: &Key| items.binary_search_by(|(held, _)| held.cmp(key)).is_ok();
    let changes = pending.iter().any(|(key, value)| value.is_some() || is_saved(key));
    changes.then(|| Node::Leaf(merged(items, pending)))
}

fn merged<V: Value>(items: &[(Key, V)], pending: &Pending<V>) -> Vec<(Key, V)> {
    let mut out = Vec::with_capacity(items.len() + pending.len());
    let mut items = items.iter().peekable();
    for &(key, value) in pending {
        out.extend(std::iter::from_fn(|| items.next_if(|(held, _)| held < key).cloned()));
        items.next_if(|(held, _)| held == key);
        out.extend(value.clone().map(|value| (key.clone(), value)));
    }
    out.extend(items.cloned());
    out
}
