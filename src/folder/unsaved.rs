//! The paths that exist only on disk: in a tracked folder, or where a namespace's commands run.

use std::path::{Path, PathBuf};

use super::checkout::{Checkout, PathFilter};
use super::host::relative;
use super::rules::Rules;
use crate::IgnoreRules;
use crate::model::{FilePath, Result};
use crate::storage::disk::is_store;
use crate::workspace::{Workspace, blocking};

/// Tells which paths of one real directory are never saved. It caches the rules, so make a new one
/// for each piece of work.
pub(crate) struct UnsavedPaths {
    root: PathBuf,
    is_tracked: bool,
    rules: Option<Rules>,
    filter: PathFilter,
}

impl Workspace {
    /// `commands` is the filter of the namespace's commands, if any run. `None` if every path is saved.
    pub(crate) async fn unsaved_paths(
        &self,
        commands: Option<PathFilter>,
        hidden: Vec<FilePath>,
    ) -> Result<Option<UnsavedPaths>> {
        if commands.is_none() && self.folder_state_dir()?.is_none() {
            return Ok(None);
        }
        let this = self.clone();
        blocking(move || {
            if let Some(folder) = this.folder_blocking()? {
                let (rules, filter) =
                    (Some(Rules::of_folder(&folder.path)), commands.unwrap_or_default());
                return Ok(Some(UnsavedPaths {
                    root: folder.path,
                    is_tracked: true,
                    rules,
                    filter,
                }));
            }
            let Some(filter) = commands else { return Ok(None) };
            // The paths that a policy hides help to name the directory, but they are saved as usual.
            let mut shown = filter.clone();
            hidden.iter().try_for_each(|path| shown.unversion(path.as_str()))?;
            let root = Checkout::files_for(&this, &shown)?;
            let has_rules = this.settings_blocking()?.ignore() == IgnoreRules::Git;
            let rules = has_rules.then(|| Rules::of_workdir(&root));
            let has_any = has_rules || filter.has_unversioned();
            Ok(has_any.then_some(UnsavedPaths { root, is_tracked: false, rules, filter }))
        })
        .await
    }
}

impl UnsavedPaths {
    /// The real directory, which may not exist yet.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn is_tracked(&self) -> bool {
        self.is_tracked
    }

    /// Whether commands keep their own `path`, whatever the namespace holds there.
    pub fn is_unversioned(&self, path: &FilePath) -> bool {
        self.filter.is_unversioned(path)
    }

    /// Whether `path`, which need not exist, is never saved. It reads the disk.
    pub fn holds(&self, path: &FilePath) -> bool {
        let (name, real) = (relative(path), self.root.join(relative(path)));
        let is_left_out = |rules: &Rules| !rules.kind_of(name, real.is_dir()).is_saved();
        !path.is_root()
            && (self.is_unversioned(path) || self.rules.as_ref().is_some_and(is_left_out))
    }

    /// Whether `path` lies in a store, whose files hold other namespaces.
    pub fn is_in_store(&self, path: &FilePath) -> bool {
        std::iter::successors(Some(path.clone()), FilePath::parent)
            .any(|above| is_store(&self.root.join(relative(&above))))
    }
}
