//! Gives up damaged content for good, at the user's wish.
//!
//! History is not rewritten. Each unreadable blob is replaced by a placeholder, which checks pass
//! over and reads report. Writing the same bytes again replaces the placeholder in turn.

use std::collections::HashSet;
use std::sync::Arc;

use super::damage::Damage;
use super::gc::{MAX_ROUNDS, WAIT_LIMIT, begin};
use super::repair::RepairReport;
use super::sweep::SweepOptions;
use super::verify::check_files;
use super::walk::{self, Walk};
use crate::content::{Reach, placeholder};
use crate::model::{Error, ErrorKind, FilePath, Hash, Namespace, Note, Operation, Result};
use crate::storage::{Blob, GcRequest, Lease, Reply, Storage};
use crate::workspace::{Draft, Store, Workspace, blocking};

impl Store {
    /// [Repairs](Self::repair) the store, then gives up what still cannot be read, so that
    /// [`verify`](Self::verify) finds no damage.
    ///
    /// A damaged current file is deleted, in a step. A damaged version stays in the log, and reading
    /// it fails until the same bytes are written again.
    pub async fn accept_loss(&self) -> Result<RepairReport> {
        self.accept_loss_with(SweepOptions::new()).await
    }

    pub(crate) async fn accept_loss_with(&self, options: SweepOptions) -> Result<RepairReport> {
        let mut report = self.repair_with(options.clone()).await?;
        if report.damage.is_empty() {
            return Ok(report);
        }
        let storage = self.shared.content.storage().clone();
        let damaged = storage.clone();
        blocking(move || write_placeholders(&damaged)).await?;
        report.accepted = std::mem::take(&mut report.damage);
        for damage in report.accepted.chunk_by(|a, b| a.namespace == b.namespace) {
            let namespace = Namespace::unchecked(&damage[0].namespace);
            let damage = damage.to_vec();
            let delete = move |draft: &mut Draft| delete_lost(draft, &damage);
            Workspace::new(self.clone(), namespace).mutate(Operation::Delete, delete).await?;
        }
        let damage = blocking(move || check_files(&storage, &options)).await?.damage;
        Ok(RepairReport { damage, ..report })
    }
}

/// A writer may heal a blob at any moment, and a placeholder must never replace the good copy. So the
/// damaged blobs are deleted by a collection, which refuses if one was touched since it was read.
fn write_placeholders(storage: &Arc<dyn Storage>) -> Result<()> {
    let collection = Lease::new(storage);
    begin(&collection, WAIT_LIMIT)?;
    for _ in 0..MAX_ROUNDS {
        let mut keys = Vec::from_iter(unreadable(storage)?);
        keys.sort_unstable();
        let reply = collection.collect(&GcRequest::Delete(keys.clone().into()))?;
        if reply == Reply::Lost {
            begin(&collection, WAIT_LIMIT)?;
        } else if reply == Reply::Removed {
            let blob =
                |key| Blob { key, bytes: placeholder(key), overwrite: false, structural: true };
            storage.put_blobs(keys.into_iter().map(blob).collect())?;
            return storage.sync();
        }
    }
    Err(Error::new(ErrorKind::Unavailable, "the damaged files are in constant use; try again"))
}

fn unreadable(storage: &Arc<dyn Storage>) -> Result<HashSet<Hash>> {
    let (mut walk, mut reach) = (Walk::default(), Reach::new(storage.clone(), ()));
    walk::each_log(storage, |namespace, head| {
        for read in walk::records(&**storage, &namespace, head, head.first..=head.last) {
            let (seq, read) = read?;
            walk.record(&mut reach, seq, &read)?;
        }
        Ok(())
    })?;
    Ok(walk.unreadable)
}

/// Deletes the files and indexed texts among `damage` whose present content is lost.
fn delete_lost(draft: &mut Draft, damage: &[Damage]) -> Result<()> {
    for key in damage.iter().filter(|damage| damage.current).filter_map(|d| d.path.as_deref()) {
        if key.starts_with(Note::INDEXED_PREFIX) {
            if let Some(text) = draft.base.note(key)?.as_ref().and_then(Note::indexed)
                && draft.files.content().is_lost(text.hash)?
            {
                draft.set_note(key.to_owned(), None)?;
            }
        } else if let Some(file) = draft.files.leaf(key)?
            && draft.files.content().is_lost(file.hash)?
        {
            draft.delete(&FilePath::from_key(key), false)?;
        }
    }
    Ok(())
}
