//! Finds the git repository of a tracked folder.
//!
//! A command may have written the folder's `.git`, so nothing in it is enough to show a path of
//! the host. That is why git's own discovery, which follows any link, is not used.

use std::fs;
use std::path::{Path, PathBuf};

use crate::backend::exec::Site;

/// Parts of a repository that name programs for git to run outside the sandbox later.
const PROGRAMS: [&str; 3] = ["config", "config.worktree", "hooks"];

pub(super) struct Repository {
    /// The folder's `.git`, which in a linked worktree is a file.
    dot_git: PathBuf,
    /// Where the objects and references are.
    pub common_dir: PathBuf,
}

impl Repository {
    /// The repository whose work tree is `root`, a canonical path, if that is a real folder.
    pub fn of(root: &Path, site: &Site) -> Option<Self> {
        let dot_git = root.join(".git");
        let metadata = fs::symlink_metadata(&dot_git)
            .ok()
            .filter(|_| site.is_real_folder && !site.git_is_unsettled)?;
        let common_dir = if metadata.is_dir() {
            dot_git.clone()
        } else if metadata.is_file() {
            let main = (metadata.len() < 8192).then(|| main_repository(root, &dot_git));
            main.flatten().unwrap_or_else(|| dot_git.clone())
        } else {
            return None;
        };
        Some(Self { dot_git, common_dir })
    }

    /// Each path to show, and whether it is writable. Later ones lie over earlier ones.
    pub fn paths(&self, writable: bool) -> Vec<(PathBuf, bool)> {
        let mut paths = vec![(self.common_dir.clone(), writable && self.common_dir.is_dir())];
        if self.dot_git != self.common_dir {
            paths.push((self.dot_git.clone(), false));
        }
        let programs = PROGRAMS.iter().map(|name| self.common_dir.join(name));
        let is_plain = |path: &PathBuf| fs::symlink_metadata(path).is_ok_and(|it| !it.is_symlink());
        paths.extend(programs.filter(|_| writable).filter(is_plain).map(|path| (path, false)));
        paths
    }
}

/// The repository that `dot_git` points to, if that lists `root` as one of its worktrees.
fn main_repository(root: &Path, dot_git: &Path) -> Option<PathBuf> {
    let pointer = fs::read_to_string(dot_git).ok()?;
    let own = root.join(pointer.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
    let worktrees =
        own.parent().filter(|dir| dir.ends_with("worktrees") && !own.starts_with(root))?;
    let back_link = Some(own.join("gitdir")).filter(|file| file.is_file())?;
    let listed = own.join(fs::read_to_string(back_link).ok()?.trim()).canonicalize().ok()?;
    worktrees.parent().filter(|_| listed == dot_git).map(Path::to_owned)
}
