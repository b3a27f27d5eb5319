//! Looks through saved trees, and opens as few of their nodes as it can.

use std::collections::HashMap;

use super::tree::{Node, Tree, Value};
use super::{Content, Files};
use crate::model::{Hash, Result};

/// Remembers for each node whether anything under it matched. So every call on one `TreeSearch`
/// must pass the same predicate.
#[derive(Default)]
pub(crate) struct TreeSearch(HashMap<Hash, bool>);

impl TreeSearch {
    /// Whether `is_wanted` holds for any item under `root`.
    pub fn any<V: Value>(
        &mut self,
        content: &Content,
        root: Hash,
        is_wanted: &mut impl FnMut(&str, &V) -> bool,
    ) -> Result<bool> {
        if let Some(found) = self.0.get(&root) {
            return Ok(*found);
        }
        let mut found = false;
        match &*content.node::<V>(root)? {
            Node::Leaf(items) => found = items.iter().any(|(key, value)| is_wanted(key, value)),
            Node::Branch { children, .. } => {
                for (_, child) in children {
                    found = found || self.any::<V>(content, *child, is_wanted)?;
                }
            }
        }
        self.0.insert(root, found);
        Ok(found)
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
