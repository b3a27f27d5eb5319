//! Makes a backup follow its source's deletions.
//!
//! That the source lacks a namespace proves nothing, since it may have lost it. So a namespace is
//! removed only if the source says so: by a note of that very log's deletion, or by the mark of an
//! erasure.

use super::backup::{BackupReport, Receipt};
use super::walk;
use crate::model::{ErrorKind, Namespace, Result};
use crate::storage::Head;
use crate::workspace::commit::rewrite::Rewrite;
use crate::workspace::plan::stored;
use crate::workspace::{DELETIONS, Store, SweepOptions, Workspace, blocking};

impl Store {
    /// [`backup`](Self::backup), which also removes from `destination` what this store has deleted
    /// or erased, and then [collects](Self::gc) there.
    ///
    /// A namespace that this store lacks and has no note of deleting stays, and is reported as
    /// [missing](BackupReport::missing).
    pub async fn mirror(&self, destination: &Store, options: SweepOptions) -> Result<BackupReport> {
        let mut report = self.backup_with(destination, options.clone()).await?;
        let settings = Namespace::reserved(stored::NAMESPACE);
        // A source that went back in time may still mark a scope that has been reopened since.
        let trusts_marks = !report.diverged.iter().any(|name| name == settings.as_str());
        let (source, copy, trust_source) =
            (self.clone(), destination.clone(), options.trust_source);
        let judge = move || {
            let (mut doomed, mut missing) = (Vec::<Namespace>::new(), Vec::new());
            walk::each_log(copy.shared.content.storage(), |name, held| {
                match source.verdict(&copy, &name, held, trusts_marks)? {
                    Verdict::Remove => doomed.push(name),
                    Verdict::Unexplained { is_own_copy: true } if trust_source => doomed.push(name),
                    Verdict::Unexplained { .. } => missing.push(name.as_str().to_owned()),
                    Verdict::Keep => {}
                }
                Ok(())
            })?;
            Ok((doomed, missing))
        };
        let (doomed, missing) = blocking(judge).await?;
        for name in &doomed {
            let files = Workspace::new(destination.clone(), name.clone());
            // Nothing else in the destination may change, or it would no longer be a copy.
            files
                .rewrite_erasing(|base| Ok(((), base.log.head.map(|_| Rewrite::deletion()))))
                .await?;
        }
        // Where a name is in use again, its old log was in the way of the new one.
        if doomed.iter().any(|name| report.diverged.iter().any(|left| left == name.as_str())) {
            let BackupReport { records, blobs, bytes, .. } = report;
            report = self.backup_with(destination, options).await?;
            report.records += records;
            report.blobs += blobs;
            report.bytes += bytes;
        }
        destination.gc().await?;
        let removed = doomed.iter().filter(|name| !name.is_reserved()).count() as u64;
        Ok(BackupReport { removed, missing, ..report })
    }

    /// What becomes of the log that `copy` has at `held`.
    fn verdict(
        &self,
        copy: &Store,
        name: &Namespace,
        held: Head,
        trusts_marks: bool,
    ) -> Result<Verdict> {
        let storage = self.shared.content.storage();
        let own = storage.head(name)?;
        if own.is_some_and(|own| own.incarnation == held.incarnation)
            || *name == Namespace::reserved(DELETIONS)
        {
            return Ok(Verdict::Keep);
        }
        let receipt = Receipt::load(&**copy.shared.content.storage(), name)?;
        let is_untouched = receipt.is_none_or(|receipt| receipt.head == held);
        let source_id = storage.id()?;
        let is_own_copy = is_untouched && receipt.is_some_and(|it| Some(it.source_id) == source_id);
        let is_erased = trusts_marks && self.shared.plan(name)?.erased.is_some();
        let is_deleted = match self.has_deleted(held) {
            Err(error) if error.kind() == ErrorKind::Damaged => false,
            found => found?,
        };
        // Approvals and the like come and go, and their deletions are not noted.
        let is_over = name.owner().is_some() && is_own_copy;
        Ok(match own {
            _ if is_erased || (is_deleted && is_untouched) || is_over => Verdict::Remove,
            // The backup has reported it as diverged.
            Some(_) => Verdict::Keep,
            None if name.is_reserved() => Verdict::Keep,
            None => Verdict::Unexplained { is_own_copy },
        })
    }
}

enum Verdict {
    Keep,
    Remove,
    /// The source lacks it and does not say why.
    Unexplained {
        is_own_copy: bool,
    },
}
