//! The changes of a large step, stored ahead of its commit so that they need not stay in memory.

use crate::content::{Files, Staged, Tree};
use crate::model::{Changes, Result, StoredChange};
use crate::workspace::state::snapshot::Snapshot;

/// A step with more changes than this stores them in parts of this size.
pub(super) const SENT_AT_ONCE: usize = 4096;

#[derive(Clone)]
pub(in crate::workspace) struct SentChanges {
    /// The step's base with the changes applied.
    state: Snapshot,
    list: Tree<StoredChange>,
    count: u64,
}

impl SentChanges {
    pub fn on(base: &Snapshot) -> Self {
        let mut state = base.clone();
        *state.files.content_mut() = base.files.content().for_one_pass();
        Self { state, list: Tree::open(None), count: 0 }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn files(&self) -> &Files {
        &self.state.files
    }

    /// Stores the tree nodes of `changes`, whose paths must be new to this step.
    pub fn add(&mut self, changes: &[StoredChange], staged: &mut Staged) -> Result<()> {
        let (content, seq) = (self.state.files.content().clone(), self.state.seq + 1);
        for part in changes.chunks(SENT_AT_ONCE) {
            self.state.apply(seq, part, &[]);
            for change in part {
                self.list.set(change.difference.path.shared(), Some(change.clone()));
            }
            self.state.files.save(staged)?;
            self.state.notes.save(&content, staged)?;
            self.list.save(&content, staged)?;
            staged.send_nodes(&content)?;
            self.count += part.len() as u64;
        }
        Ok(())
    }

    /// The state after the changes, and their list for the record.
    pub fn finish(mut self) -> (Snapshot, Changes) {
        *self.state.files.content_mut() = self.state.log.content.clone();
        let root = self.list.parts().0;
        let list = root.map_or(Changes::Listed(Vec::new()), |root| Changes::Tree(root, self.count));
        (self.state, list)
    }
}
