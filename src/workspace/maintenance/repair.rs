//! Makes a damaged store usable again.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::damage::Damage;
use super::reconstruct::{self, RebuiltRecord};
use super::verify::{can_list, check_files, check_storage};
use super::walk::{self, Lookahead, Walk};
use crate::content::Reach;
use crate::model::{ErrorKind, Result};
use crate::storage::{Flaw, Storage, disk};
use crate::workspace::{Store, SweepOptions, blocking};

/// What [`Store::repair`] did, and what it could not.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RepairReport {
    /// What was mended in the store's own files. A [loss](Flaw::loss) among them is accepted: any
    /// namespace's newest changes may have been in it.
    pub mended: Vec<Flaw>,
    /// The records that were put together again.
    pub rebuilt: Vec<RebuiltRecord>,
    /// What still cannot be read.
    pub damage: Vec<Damage>,
    /// What [`Store::accept_loss`] gave up.
    pub accepted: Vec<Damage>,
}

impl Store {
    /// [Opens](Self::open) a store even if it has lost its manifest or the pack that it was writing.
    /// Stand-ins are written for them, and the store is damaged until a [repair](Self::repair).
    pub async fn open_for_repair(place: impl AsRef<Path>) -> Result<Self> {
        let dir = place.as_ref().to_owned();
        match Self::open(&dir).await {
            Err(error) if error.kind() == ErrorKind::Damaged && dir.is_dir() => {
                blocking(move || disk::salvage(&dir)).await?;
                Self::open(place).await
            }
            opened => opened,
        }
    }

    /// Restores spare copies, rebuilds the index, and recomputes lost records and trees from the
    /// rest of the log. Nothing readable is discarded. A file whose content is lost stays, and
    /// fails to read until the same bytes are written again.
    pub async fn repair(&self) -> Result<RepairReport> {
        self.repair_with(SweepOptions::new()).await
    }

    /// [`repair`](Self::repair), with progress.
    pub async fn repair_with(&self, options: SweepOptions) -> Result<RepairReport> {
        let storage = self.shared.content.storage().clone();
        blocking(move || {
            super::verify::require_store(&storage)?;
            let mut rebuilt = Vec::new();
            // The old index may be all that knows of a lost record, so it is asked before it goes.
            if can_list(&storage)? {
                rebuilt = mend_logs(&storage, &options)?;
            }
            let mended = check_storage(&storage, true, &options)?;
            rebuilt.extend(mend_logs(&storage, &options)?);
            let damage = check_files(&storage, &options)?.damage;
            Ok(RepairReport { mended, rebuilt, damage, accepted: Vec::new() })
        })
        .await
    }
}

fn mend_logs(storage: &Arc<dyn Storage>, options: &SweepOptions) -> Result<Vec<RebuiltRecord>> {
    let (mut rebuilt, mut reach) = (Vec::new(), Reach::new(storage.clone(), ()));
    let mut advance = options.counting_records("checking history", storage)?;
    walk::each_log(storage, |namespace, head| {
        let mut walk = Walk::without_files();
        // Runs of records between two sound ones that saved their trees.
        let (mut runs, mut start) = (Vec::new(), head.first);
        let all = head.first..=head.last;
        let mut records = Lookahead::new(walk::records(&**storage, &namespace, head, all));
        while let Some(read) = records.next(&walk, &mut reach) {
            let (seq, read) = read?;
            walk.record(&mut reach, seq, &read)?;
            let saved = read.is_some_and(|(record, _)| record.saves_trees());
            if (saved && !walk.broken.contains(&seq)) || seq == head.last {
                runs.extend(walk.broken.range(start..).next().map(|_| start..=seq));
                start = seq + 1;
            }
            advance(1);
        }
        for run in runs {
            let log = walk::uncached(storage, &namespace, head);
            rebuilt.extend(reconstruct::run(log, head, run, &walk.broken)?);
        }
        Ok(())
    })?;
    Ok(rebuilt)
}
