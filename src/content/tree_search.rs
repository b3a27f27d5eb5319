//! Looks through many saved trees, and opens the nodes that they share only once.

use std::collections::HashMap;

use super::Content;
use super::tree::{Node, Value};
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
