//! Checks all that a store holds.

use std::sync::Arc;

use serde::Serialize;

use super::damage::Damage;
use super::walk::{self, Lookahead, Walk};
use crate::content::{Reach, unless_damaged};
use crate::model::{ErrorKind, Namespace, Result};
use crate::storage::{Flaw, Head, Storage};
use crate::workspace::{Store, SweepOptions, blocking};

/// What [`Store::verify`] found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct VerifyReport {
    /// The namespaces checked. None can be while the store refuses them for a [loss](Flaw::loss).
    pub namespaces: u64,
    /// The records checked.
    pub records: u64,
    /// The sound blobs that those records reach.
    pub blobs: u64,
    /// Damage to the store's own files.
    pub flaws: Vec<Flaw>,
    /// What cannot be read.
    pub damage: Vec<Damage>,
}

impl VerifyReport {
    /// Whether nothing is wrong.
    pub fn is_sound(&self) -> bool {
        self.flaws.is_empty() && self.damage.is_empty()
    }
}

impl Store {
    /// Reads every version of every file in every namespace, and the spare copies that the store
    /// keeps. It changes nothing, and others may write meanwhile. Damage is in the report, and
    /// is not an error.
    pub async fn verify(&self) -> Result<VerifyReport> {
        self.verify_with(SweepOptions::new()).await
    }

    /// [`verify`](Self::verify), with progress.
    pub async fn verify_with(&self, options: SweepOptions) -> Result<VerifyReport> {
        let storage = self.shared.content.storage().clone();
        blocking(move || {
            require_store(&storage)?;
            let flaws = check_storage(&storage, false, &options)?;
            if flaws.iter().any(|flaw| flaw.loss) && !can_list(&storage)? {
                return Ok(VerifyReport { flaws, ..VerifyReport::default() });
            }
            Ok(VerifyReport { flaws, ..check_files(&storage, &options)? })
        })
        .await
    }
}

/// A mistyped path or an unmounted disk must not pass for a sound store.
pub(super) fn require_store(storage: &Arc<dyn Storage>) -> Result<()> {
    let missing =
        || crate::Error::new(crate::ErrorKind::NotFound, "there is no store there; check its path");
    storage.id()?.map(drop).ok_or_else(missing)
}

pub(super) fn can_list(storage: &Arc<dyn Storage>) -> Result<bool> {
    Ok(unless_damaged(storage.namespaces(None, 1))?.is_some())
}

pub(super) fn check_storage(
    storage: &Arc<dyn Storage>,
    mend: bool,
    options: &SweepOptions,
) -> Result<Vec<Flaw>> {
    let (mut flaws, mut next) = (Vec::new(), Some(0));
    while let Some(part) = next {
        let checked = storage.check(part, mend)?;
        options.report("checking storage", checked.done, checked.total);
        flaws.extend(checked.flaws);
        next = checked.next;
    }
    Ok(flaws)
}

pub(super) fn check_files(
    storage: &Arc<dyn Storage>,
    options: &SweepOptions,
) -> Result<VerifyReport> {
    let (mut report, mut reach) = (VerifyReport::default(), Reach::new(storage.clone(), ()));
    let mut advance = options.counting_records("checking files", storage)?;
    let mut check = |namespace: &Namespace, head: Head| {
        let mut walk = Walk::default();
        let all = head.first..=head.last;
        let mut records = Lookahead::new(walk::records(&**storage, namespace, head, all));
        while let Some(read) = records.next(&walk, &mut reach) {
            let (seq, read) = read?;
            walk.record(&mut reach, seq, &read)?;
            advance(1);
        }
        walk.finish(storage, namespace, head)
    };
    walk::each_log(storage, |namespace, mut head| {
        let damage = loop {
            match check(&namespace, head) {
                // History was discarded meanwhile, so what is left of it is checked.
                Err(error) if error.kind() == ErrorKind::Conflict => {
                    match storage.head(&namespace)? {
                        None => return Ok(()),
                        Some(now) if now != head => head = now,
                        Some(_) => return Err(error),
                    }
                }
                checked => break checked?,
            }
        };
        report.namespaces += 1;
        report.records += head.last - head.first + 1;
        report.damage.extend(damage);
        Ok(())
    })?;
    Ok(VerifyReport { blobs: reach.count(), ..report })
}
