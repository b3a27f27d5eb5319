//! Looks through saved trees, and opens as few of their nodes as it can.

use std::collections::HashMap;

use memchr::memmem::Finder;
use rayon::prelude::*;

use super::tree::{Key, Node, Tree, Value, verified_node};
use super::{Content, Files};
use crate::model::{Hash, Result};

/// Looking for more clues than this takes about as long as decoding the leaf.
const MAX_CLUES: usize = 128;
/// How many leaves one thread fetches at a time.
const LEAVES_AT_ONCE: usize = 8;

/// Remembers for each node whether anything under it matched. So every call on one `TreeSearch`
/// must pass the same predicate.
pub(crate) struct TreeSearch {
    known: HashMap<Hash, bool>,
    /// `None` if there are too many to help.
    clues: Option<Vec<Finder<'static>>>,
}

impl TreeSearch {
    /// The encoded key or value of every wanted item must contain one of `clues`. A leaf that has
    /// none of them is verified, but need not be decoded.
    pub fn new(clues: impl Iterator<Item = Result<Vec<u8>>>) -> Result<Self> {
        let clues = clues.take(MAX_CLUES + 1).map(|clue| Ok(Finder::new(&clue?).into_owned()));
        let clues: Vec<_> = clues.collect::<Result<_>>()?;
        Ok(Self { known: HashMap::new(), clues: (clues.len() <= MAX_CLUES).then_some(clues) })
    }

    /// Whether `is_wanted` holds for any item under `root`.
    pub fn any<V: Value>(
        &mut self,
        content: &Content,
        root: Hash,
        is_wanted: &mut impl FnMut(&str, &V) -> bool,
    ) -> Result<bool> {
        if let Some(found) = self.known.get(&root) {
            return Ok(*found);
        }
        let mut found = false;
        match &*content.node::<V>(root)? {
            Node::Leaf(items) => found = items.iter().any(|(key, value)| is_wanted(key, value)),
            Node::Branch { height, children } => {
                if *height == 1 {
                    self.rule_out(content, children)?;
                }
                for (_, child) in children {
                    found = found || self.any::<V>(content, *child, is_wanted)?;
                }
            }
        }
        self.known.insert(root, found);
        Ok(found)
    }

    /// Notes those of `leaves` that hold no clue as having no match. It reads on all cores.
    fn rule_out(&mut self, content: &Content, leaves: &[(Key, Hash)]) -> Result<()> {
        let Some(clues) = &self.clues else { return Ok(()) };
        let leaves = leaves.iter().map(|(_, leaf)| *leaf);
        let unknown: Vec<_> = leaves.filter(|leaf| !self.known.contains_key(leaf)).collect();
        let without_clue = |leaves: &[Hash]| {
            let mut found = Vec::new();
            for (leaf, stored) in leaves.iter().zip(content.storage.get_blobs(leaves)?) {
                let encoded = verified_node(*leaf, stored?)?;
                if clues.iter().all(|clue| clue.find(&encoded).is_none()) {
                    found.push(*leaf);
                }
            }
            Ok(found)
        };
        let ruled_out = unknown.par_chunks(LEAVES_AT_ONCE).map(without_clue);
        let ruled_out: Vec<_> = ruled_out.collect::<Result<_>>()?;
        self.known.extend(ruled_out.into_iter().flatten().map(|leaf| (leaf, false)));
        Ok(())
    }
}

impl<V: Value> Tree<V> {
    /// The keys of all its saved nodes. It opens only the branches, which name the leaves.
    pub fn saved_nodes(&self, content: &Content) -> Result<Vec<Hash>> {
        let (mut nodes, mut unopened) = (Vec::from_iter(self.root), Vec::from_iter(self.root));
        while let Some(key) = unopened.pop() {
            if let Node::Branch { height, children } = &*content.node::<V>(key)? {
                let children = children.iter().map(|(_, child)| *child);
                unopened.extend(children.clone().filter(|_| *height > 1));
                nodes.extend(children);
            }
        }
        Ok(nodes)
    }
}

impl Files {
    /// See [`Tree::saved_nodes`].
    pub fn saved_nodes(&self) -> Result<Vec<Hash>> {
        self.tree.saved_nodes(&self.content)
    }
}
