//! What a save would record, and what it never will.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde::Serialize;

use super::held::HeldFolder;
use super::save::SaveReport;
use crate::folder::checkout::Changes;
use crate::folder::progress::Observer;
use crate::folder::scan::Skipped;
use crate::folder::watcher::Watcher;
use crate::model::{FilePath, Result};
use crate::workspace::Workspace;

/// With more changes than this, the next survey starts afresh rather than from a list of them.
const MAX_REVISITS: usize = 1000;

/// How a tracked folder stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FolderStatus {
    /// The namespace that holds its history.
    pub namespace: String,
    /// Where it is.
    pub folder: PathBuf,
    /// What has changed since the last save, sorted by path.
    pub changes: Vec<UnsavedChange>,
    /// What is not saved, and so cannot be brought back. At most 1,000 paths are named.
    pub unprotected: Vec<Skipped>,
    /// The paths at which the folder is behind its namespace, because they could not be written.
    pub unwritten: Vec<String>,
    /// Whether a watcher is running for it.
    pub watcher: bool,
}

/// A change in a tracked folder that no step holds yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct UnsavedChange {
    /// Its path in the namespace. A directory is named only if it is empty or its mode changed.
    pub path: String,
    /// What happened to it.
    pub change: ChangeKind,
    /// The path that it was renamed from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Whether the ignore rules cover it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignored: bool,
}

/// What happened to a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// It is new.
    Added,
    /// Its content, mode or kind differs.
    Changed,
    /// It is gone.
    Deleted,
    /// It has the very content of a file that is gone. A save also finds renames with edits.
    Renamed,
}

impl Workspace {
    /// Looks at the tracked folder, and saves nothing. If the folder is behind its namespace, as
    /// after a crash, it is first brought up to it as far as that needs no save.
    pub async fn status(&self) -> Result<FolderStatus> {
        self.with_folder(HeldFolder::status).await
    }

    /// Call it after [`status`](Self::status), which starts a watcher that is missing.
    #[cfg(feature = "cli")]
    pub(crate) async fn check_watcher(&self) -> Result<crate::folder::WatcherHealth> {
        let find = |held: &mut HeldFolder| Ok((held.checkout.watcher(), held.root().to_owned()));
        let (watcher, root) = self.with_folder(find).await?;
        // The folder is not held meanwhile, since the answer may take seconds.
        let check = move || Ok(crate::folder::WatcherHealth::of(watcher.as_ref(), &root));
        crate::workspace::blocking(check).await
    }
}

impl HeldFolder {
    fn status(&mut self) -> Result<FolderStatus> {
        self.resume()?;
        self.check_not_emptied()?;
        let mut report = SaveReport::default();
        self.write_once(&mut report)?;
        let reading = self.checkout.read_changes(None, &Observer::default())?;
        let skipped = reading.sight.skipped.iter();
        let status = FolderStatus {
            namespace: self.tie.folder.namespace.clone(),
            folder: self.root().to_owned(),
            changes: describe(&reading.changes),
            unprotected: skipped
                .map(|(path, &reason)| Skipped { path: path.clone(), reason })
                .collect(),
            unwritten: report.unwritten,
            watcher: Watcher::at(self.state_dir()).is_running(),
        };
        if reading.changes.len() <= MAX_REVISITS {
            self.checkout.state.sight = reading.sight;
            self.checkout.state.sight.revisit.extend(reading.changes.into_keys());
        }
        self.checkout.save_state_if_needed()?;
        self.start_watcher();
        Ok(status)
    }
}

fn describe(changes: &Changes) -> Vec<UnsavedChange> {
    let mut gone = HashMap::<_, Vec<&FilePath>>::new();
    for (path, change) in changes.iter().rev().filter(|(_, change)| !change.is_left_out) {
        if let (Some(before), None) = (change.before.filter(|item| item.size > 0), change.after) {
            gone.entry((before.kind, before.hash)).or_default().push(path);
        }
    }
    let mut described = Vec::new();
    for (path, change) in changes.iter().filter(|(_, change)| !change.is_left_out) {
        let (change, item, from) = match (change.before, change.after) {
            (Some(before), Some(after)) if before.holds_the_same(&after) => continue,
            (Some(_), Some(after)) => (ChangeKind::Changed, after, None),
            (None, Some(item)) | (Some(item), None) if item.is_dir() && !item.is_empty => continue,
            (None, Some(after)) => match gone.get_mut(&(after.kind, after.hash)).and_then(Vec::pop)
            {
                Some(from) => (ChangeKind::Renamed, after, Some(from.as_str().to_owned())),
                None => (ChangeKind::Added, after, None),
            },
            (Some(before), None) => (ChangeKind::Deleted, before, None),
            (None, None) => continue,
        };
        let (path, ignored) = (path.as_str().to_owned(), item.is_ignored);
        described.push(UnsavedChange { path, change, from, ignored });
    }
    let moved: HashSet<_> = described.iter().filter_map(|it| it.from.clone()).collect();
    described.retain(|change| !moved.contains(&change.path));
    described
}
