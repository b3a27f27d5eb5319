//! Compares two trees without opening the nodes that they share.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use super::Content;
use super::tree::{Key, Node, Tree, Value, child_for};
use crate::model::{Hash, Result};

/// What each differing key holds in the older tree and in the newer.
pub(super) type Changed<V> = BTreeMap<Key, (Option<V>, Option<V>)>;

enum Item<V> {
    Value(V),
    Subtree { hash: Hash, height: u8 },
}

/// What is left to compare of one tree, the next item last.
struct Frontier<V>(Vec<(Key, Item<V>)>);

impl<V: Value> Frontier<V> {
    fn new(root: Option<Hash>) -> Self {
        let top = root.map(|hash| ("".into(), Item::Subtree { hash, height: u8::MAX }));
        Self(top.into_iter().collect())
    }

    /// Smaller keys come first and, at one key, taller subtrees.
    fn rank(&self) -> Option<(&Key, Reverse<Option<u8>>)> {
        self.0.last().map(|(key, item)| match item {
            Item::Value(_) => (key, Reverse(None)),
            Item::Subtree { height, .. } => (key, Reverse(Some(*height))),
        })
    }

    fn next_subtree(&self) -> Option<Hash> {
        match self.0.last()? {
            (_, Item::Subtree { hash, .. }) => Some(*hash),
            (_, Item::Value(_)) => None,
        }
    }

    /// Takes the next value, or opens the next subtree as far as it lies in `prefix`.
    fn advance(&mut self, content: &Content, prefix: &str) -> Result<Option<(Key, V)>> {
        let hash = match self.0.pop() {
            None => return Ok(None),
            Some((key, Item::Value(value))) => return Ok(Some((key, value))),
            Some((_, Item::Subtree { hash, .. })) => hash,
        };
        match &*content.node::<V>(hash)? {
            Node::Leaf(items) => {
                let inside = items.iter().rev().filter(|(key, _)| key.starts_with(prefix));
                self.0.extend(inside.map(|(key, value)| (key.clone(), Item::Value(value.clone()))));
            }
            Node::Branch { height, children } => {
                let height = height.saturating_sub(1);
                let inside = (children.iter().skip(child_for(children, prefix)).rev())
                    .filter(|(first, _)| **first < *prefix || first.starts_with(prefix));
                self.0.extend(
                    inside.map(|(key, hash)| (key.clone(), Item::Subtree { hash: *hash, height })),
                );
            }
        }
        Ok(None)
    }
}

impl<V: Value + PartialEq> Tree<V> {
    /// The keys under `prefix` that were added, changed or removed in `newer`.
    pub(super) fn diff(&self, newer: &Self, content: &Content, prefix: &str) -> Result<Changed<V>> {
        let mut changed = Changed::new();
        let (mut old, mut new) = (Frontier::<V>::new(self.root), Frontier::<V>::new(newer.root));
        loop {
            if old.next_subtree().is_some() && old.next_subtree() == new.next_subtree() {
                old.0.pop();
                new.0.pop();
                continue;
            }
            let order = match (old.rank(), new.rank()) {
                (None, None) => break,
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(old), Some(new)) => old.cmp(&new),
            };
            let before = if order.is_le() { old.advance(content, prefix)? } else { None };
            let after = if order.is_ge() { new.advance(content, prefix)? } else { None };
            if let Some(key) = before.as_ref().or(after.as_ref()).map(|(key, _)| key.clone())
                && before != after
            {
                changed.insert(key, (before.map(|(_, old)| old), after.map(|(_, new)| new)));
            }
        }
        for key in
            self.pending.keys().chain(newer.pending.keys()).filter(|key| key.starts_with(prefix))
        {
            match (self.get(content, key)?, newer.get(content, key)?) {
                (before, after) if before == after => changed.remove(key),
                pair => changed.insert(key.clone(), pair),
            };
        }
        Ok(changed)
    }
}
