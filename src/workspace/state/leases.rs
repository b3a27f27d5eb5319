//! Snapshots that stay readable when their history is discarded and collected.

use super::log::{Log, discarded};
use super::snapshot::Snapshot;
use crate::model::{Error, ErrorKind, Extensions, Note, Result};
use crate::storage::{Lease, Pin};

impl Snapshot {
    /// Pins the saved trees and the few changes on top of them.
    pub(in crate::workspace) fn lease(&self) -> Result<Lease> {
        let (root, notes) = self.notes.parts();
        let kept = notes.filter_map(|note| match note.indexed() {
            Some(text) => Some(Pin::Blob(text.hash)),
            None => note.saved_state()?.files.root.map(Pin::Files),
        });
        let lease = Lease::for_reading(self.log.content.storage(), &self.log.namespace);
        let extensions = self.notes.parts().1.filter_map(Note::extensions);
        let extensions = extensions.flat_map(Extensions::contents).map(|(hash, _)| Pin::Blob(hash));
        lease.pin(self.files.pins().chain(root.map(Pin::Notes)).chain(kept).chain(extensions))?;
        Ok(lease)
    }
}

impl Log {
    /// Whether any of these records have since been dropped or replaced.
    pub(in crate::workspace) fn is_discarded(&self) -> Result<bool> {
        if self.head.is_none() {
            return Ok(false);
        }
        Ok(!self.at_head(self.content.storage().head(&self.namespace)?).continues(self))
    }

    /// Fails if what a read passed over as `damaged` may have gone with discarded history.
    pub(in crate::workspace) fn confirm_damage<T>(&self, damaged: &[T]) -> Result<()> {
        if !damaged.is_empty() && self.is_discarded()? {
            return Err(discarded(&self.namespace));
        }
        Ok(())
    }

    /// Turns `Damaged` into `Conflict` if the blob may have been collected with discarded history.
    pub(in crate::workspace) fn explain(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::Damaged && self.is_discarded() == Ok(true) {
            return discarded(&self.namespace);
        }
        error
    }
}
