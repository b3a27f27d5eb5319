//! Measures working directories, and gives their space back.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use cap_std::fs::Dir;
use serde::Serialize;

use super::directory::{FILES, FREED, HOME, RUNNING, STATE, State};
use super::index::Index;
use crate::folder::checked;
use crate::folder::host::{self, relative};
use crate::folder::rules::is_rule_file;
use crate::folder::system::this_boot;
use crate::model::{Error, FileKind, FilePath, Result};
use crate::workspace::workdirs::{CheckoutLock, children};
use crate::workspace::{Store, Workspace, blocking};

/// What one namespace's working directories for commands take on this machine's disk.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WorkdirUsage {
    /// The namespace; `None` for one in which commands have run and nothing is recorded.
    pub namespace: Option<String>,
    /// The space that they take.
    pub bytes: u64,
    /// The space that this call gave back.
    pub bytes_freed: u64,
    /// Who is running a command in one, such as `process 4242`. That one is never freed.
    pub used_by: Option<String>,
    /// Whether one holds the changes of a command that was cut off, which the next would record.
    pub unrecorded: bool,
}

/// Options for [`Workspace::free_workdirs`] and [`Store::free_workdirs`].
#[derive(Debug, Clone, Copy, Default)]
#[must_use]
pub struct FreeOptions {
    force: bool,
}

impl FreeOptions {
    /// Removes only copies of the namespace's files, which the next command writes again.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also removes unversioned files, and the changes of a command that was cut off. That is final.
    pub fn force(mut self, force: bool) -> Self {
        self.force = force;
        self
    }
}

impl Workspace {
    /// Measures this namespace's working directories.
    pub async fn workdir_usage(&self) -> Result<WorkdirUsage> {
        self.visit_workdirs(None).await
    }

    /// Empties those of this namespace's working directories in which no command runs.
    pub async fn free_workdirs(&self, options: FreeOptions) -> Result<WorkdirUsage> {
        self.check_live("free working directories")?;
        self.visit_workdirs(Some(options)).await
    }

    async fn visit_workdirs(&self, free: Option<FreeOptions>) -> Result<WorkdirUsage> {
        let (dir, namespace) = (self.workdir_path()?, Some(self.namespace().to_owned()));
        blocking(move || visit(&dir, namespace, free)).await
    }
}

impl Store {
    /// [`Workspace::workdir_usage`] for every namespace that has a working directory, by name.
    pub async fn workdir_usage(&self) -> Result<Vec<WorkdirUsage>> {
        self.visit_workdirs(None).await
    }

    /// [`Workspace::free_workdirs`] for every namespace that has a working directory.
    pub async fn free_workdirs(&self, options: FreeOptions) -> Result<Vec<WorkdirUsage>> {
        self.visit_workdirs(Some(options)).await
    }

    async fn visit_workdirs(&self, free: Option<FreeOptions>) -> Result<Vec<WorkdirUsage>> {
        let (this, namespaces) = (self.clone(), self.namespaces().await?);
        blocking(move || {
            let mut names = HashMap::new();
            for name in namespaces {
                names.insert(this.workspace(&name)?.workdir_path()?, name);
            }
            let mut all = Vec::new();
            for dir in this.workdir_paths()?.iter().filter(|dir| dir.is_dir()) {
                all.push(visit(dir, names.remove(dir), free)?);
            }
            all.sort_by(|a, b| a.namespace.cmp(&b.namespace));
            Ok(all)
        })
        .await
    }
}

/// Measures the checkouts in one namespace's `dir`, and frees them if asked.
fn visit(dir: &Path, namespace: Option<String>, free: Option<FreeOptions>) -> Result<WorkdirUsage> {
    let failed = |e| Error::storage(format_args!("use the directory {}", host::shown(dir)), &e);
    let mut usage = WorkdirUsage { namespace, ..WorkdirUsage::default() };
    // The lists that imports keep lie here too.
    let is_checkout = |path: &&PathBuf| path.join(FILES).is_dir();
    for checkout in children(dir).map_err(failed)?.iter().filter(is_checkout) {
        usage.add(checkout, free).map_err(failed)?;
    }
    Ok(usage)
}

impl WorkdirUsage {
    fn add(&mut self, checkout: &Path, free: Option<FreeOptions>) -> io::Result<()> {
        let before = size_of_checkout(checkout);
        let holder = match free {
            None => CheckoutLock::holder(checkout)?,
            Some(options) => match CheckoutLock::try_take(checkout, None)? {
                Ok(lock) => {
                    if options.force {
                        lock.empty_checkout()?;
                    } else if !has_unrecorded_changes(checkout) {
                        remove_listed_files(checkout)?;
                        // A home with anything in it stays, as unversioned files do.
                        let _ = fs::remove_dir(checkout.join(HOME));
                    }
                    None
                }
                Err(holder) => Some(holder),
            },
        };
        let was_freed = free.is_some() && holder.is_none();
        let after = if was_freed { size_of_checkout(checkout) } else { before };
        self.bytes += after;
        self.bytes_freed += before.saturating_sub(after);
        match holder {
            Some(holder) => self.used_by = Some(holder.to_string()),
            None => self.unrecorded |= has_unrecorded_changes(checkout),
        }
        Ok(())
    }
}

pub(super) fn has_unrecorded_changes(checkout: &Path) -> bool {
    checkout.join(RUNNING).exists()
        && State::load(checkout).is_some_and(|state| state.boot == this_boot())
}

/// Whatever the index does not name is unversioned, or at least not known to be stored, and stays.
pub(super) fn remove_listed_files(checkout: &Path) -> io::Result<()> {
    let Some(state) = State::load(checkout) else { return Ok(()) };
    let items = state.index.inside(&FilePath::root())?;
    // Without its rule files, the next command would not know what is rebuildable.
    let has_rules = state.sight.rules.is_some();
    let must_stay = |path: &FilePath| has_rules && is_rule_file(path.name());
    note_saved_files(checkout, &state);
    // Without its state, the checkout is written afresh, however far this gets.
    fs::remove_file(checkout.join(STATE))?;
    Index::remove_files(checkout);
    host::ignore_missing(fs::remove_file(checkout.join(RUNNING)))?;
    let files = Dir::open_ambient_dir(checkout.join(FILES), cap_std::ambient_authority())?;
    let mut stayed = Vec::new();
    for (path, item) in items.into_iter().rev() {
        // What cannot be removed, such as a directory with unversioned files, is counted as kept.
        match item.kind {
            FileKind::Directory => drop(files.remove_dir(relative(&path))),
            _ if must_stay(&path) || files.remove_file(relative(&path)).is_err() => {
                stayed.push(path);
            }
            _ => {}
        }
    }
    if has_rules {
        // A disk that is still full must not stop the other directories from being freed.
        let _ = checked::save(&checkout.join(FREED), &stayed);
    }
    Ok(())
}

/// Lists the saved files before `state` is removed, so that the next update can tell them from the
/// ignored files that were over the budget. A full disk must not stop the removal.
pub(super) fn note_saved_files(checkout: &Path, state: &State) {
    if state.sight.rules.is_some()
        && let Ok(items) = state.index.inside(&FilePath::root())
    {
        let saved: Vec<_> = items.into_iter().map(|(path, _)| path).collect();
        let _ = checked::save(&checkout.join(FREED), &saved);
    }
}

/// The blocks that its files, its state and its home take.
fn size_of_checkout(checkout: &Path) -> u64 {
    let mut waiting = children(&checkout.join(FILES)).unwrap_or_default();
    waiting.extend([STATE, HOME].map(|name| checkout.join(name)));
    waiting.extend(Index::paths(checkout));
    size_of_trees(waiting)
}

/// The blocks that these paths take, with all inside them. What goes away meanwhile counts as nothing.
pub(super) fn size_of_trees(mut waiting: Vec<PathBuf>) -> u64 {
    let mut bytes = 0;
    while let Some(path) = waiting.pop() {
        let Ok(metadata) = fs::symlink_metadata(&path) else { continue };
        bytes += metadata.blocks() * 512;
        if metadata.is_dir() {
            waiting.extend(children(&path).unwrap_or_default());
        }
    }
    bytes
}
