//! Erases a file or a directory from all that a namespace keeps: `survey` finds it, and `scrub`
//! rewrites the records.

mod entries;
mod scrub;
mod survey;

use std::collections::HashSet;

use serde::Serialize;

use crate::content::TreeSearch;
use crate::model::{FileId, FileKind, FilePath, Result};
use crate::workspace::maintenance::walk;
use crate::workspace::{Workspace, blocking};
use survey::Target;

/// What [`Workspace::purge`] erased, and where the file may still be found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PurgeReport {
    /// Every path that the file has had.
    pub paths: Vec<String>,
    /// The records that were rewritten.
    pub records: u64,
    /// The paths at which another file has, or has had, the same content as one of its versions.
    pub copies: Vec<String>,
    /// Those of `paths` at which other files stay in history, such as one that it replaced.
    pub shared_paths: Vec<String>,
    /// The other namespaces that hold the file through a fork or merge, or could not be searched.
    pub namespaces: Vec<String>,
}

impl Workspace {
    /// Erases the file that is, or last was, at `path`: from the present, from history and from
    /// checkpoints, under every name that it has had. Files deleted from `path` earlier go too,
    /// as does text that [`index_text`](Self::index_text) put under any of those names.
    ///
    /// A path that has never been a file is taken as a directory. Then every file that is or last
    /// was inside it is erased, and a file that was moved out stays.
    ///
    /// It cannot be undone. The bytes leave the disk at the next thorough collection. To name the
    /// forks that hold the file, it reads every namespace's history.
    /// A command that runs in the namespace is waited for, and ended after ten seconds.
    pub async fn purge(&self, path: &str) -> Result<PurgeReport> {
        let path = FilePath::parse(path)?;
        let (mut report, ids) = self
            .rewrite_erasing(move |base| {
                let target = Target::find(base, &path)?;
                let (rewrite, records) = scrub::log(&base.log, &target)?;
                let report = PurgeReport { records, ..target.report() };
                Ok(((report, target.ids), Some(rewrite)))
            })
            .await?;
        let this = self.clone();
        report.namespaces = blocking(move || this.other_holders(&ids)).await?;
        Ok(report)
    }

    /// It goes by identity: a match of content would tell one tenant what another holds.
    fn other_holders(&self, ids: &HashSet<FileId>) -> Result<Vec<String>> {
        let (storage, mut holders) = (self.store.shared.content.storage(), Vec::new());
        // Forks share most of their trees.
        let mut search = TreeSearch::new(ids.iter().map(entries::clue))?;
        walk::each_log(storage, |namespace, head| {
            if namespace != self.namespace && !namespace.is_reserved() {
                let log = walk::uncached(storage, &namespace, head);
                let holds = entries::any_entry(&log, &mut search, |_, entry| {
                    entry.kind != FileKind::Directory && ids.contains(&entry.id)
                });
                holders.extend(holds.unwrap_or(true).then(|| namespace.as_str().to_owned()));
            }
            Ok(())
        })?;
        Ok(holders)
    }
}
