//! One git work tree: its directories, its settings and its index.

use std::env::var_os;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gix_config::Source;
use gix_config::file::{Metadata, includes, init};
use gix_config::path::interpolate;
use gix_glob::pattern::Case;

use super::patterns::prefix_length;

/// A plain repository, a submodule or a linked worktree.
pub(super) struct Repository {
    /// The top of the work tree.
    pub top: PathBuf,
    /// Holds this work tree's `HEAD` and index.
    pub git_dir: PathBuf,
    /// Holds what linked worktrees share. Otherwise it is `git_dir`.
    pub common_dir: PathBuf,
    pub case: Case,
    pub hash: gix_hash::Kind,
    global_excludes: Option<PathBuf>,
    tracked: OnceLock<Tracked>,
}

/// The paths in the index.
enum Tracked {
    Exact(Box<gix_index::File>),
    /// In lower case, and sorted again.
    Folded(Vec<Vec<u8>>),
    Nothing,
}

impl Repository {
    /// The repository whose work tree holds `directory`.
    pub fn around(directory: &Path) -> Option<Self> {
        directory.ancestors().find_map(Self::at)
    }

    /// The repository whose work tree starts at `top`.
    pub fn at(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let git_dir = if fs::metadata(&dot_git).ok()?.is_dir() {
            dot_git
        } else {
            gix_discover::path::from_gitdir_file(&dot_git).ok()?
        };
        let common_dir = match gix_discover::path::from_plain_file(&git_dir.join("commondir")) {
            Some(Ok(common)) => git_dir.join(common),
            _ => git_dir.clone(),
        };
        let home = std::env::home_dir();
        let paths = interpolate::Context { home_dir: home.as_deref(), ..Default::default() };
        let config = read_config(&git_dir, &common_dir, paths).unwrap_or_default();
        let ignores_case = matches!(config.boolean("core.ignoreCase"), Ok(Some(true)));
        let is_sha256 = config.string("extensions.objectFormat").is_some_and(|it| it == "sha256");
        let global_excludes = match config.path("core.excludesFile") {
            Some(path) => path.interpolate(paths).ok().map(|path| top.join(path)),
            None => (var_os("XDG_CONFIG_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from))
                .or_else(|| Some(home.as_ref()?.join(".config")))
                .map(|dir| dir.join("git/ignore")),
        };
        Some(Self {
            top: top.to_owned(),
            git_dir,
            common_dir,
            case: if ignores_case { Case::Fold } else { Case::Sensitive },
            hash: if is_sha256 { gix_hash::Kind::Sha256 } else { gix_hash::Kind::Sha1 },
            global_excludes,
            tracked: OnceLock::new(),
        })
    }

    /// The patterns of `core.excludesFile`.
    pub fn global_excludes(&self) -> Vec<u8> {
        self.global_excludes.as_deref().map(read_following_links).unwrap_or_default()
    }

    /// The patterns of `info/exclude`.
    pub fn own_excludes(&self) -> Vec<u8> {
        read_following_links(&self.common_dir.join("info/exclude"))
    }

    pub fn index_path(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    /// Whether the index has exactly `path`: a file, or a submodule's directory.
    pub fn tracks(&self, path: &Path) -> bool {
        let key = self.key(path);
        self.first_tracked_from(&key).is_some_and(|found| found == key)
    }

    pub fn tracks_something_in(&self, directory: &Path) -> bool {
        let mut key = self.key(directory);
        key.push(b'/');
        self.first_tracked_from(&key).is_some_and(|found| found.starts_with(&key))
    }

    fn key(&self, path: &Path) -> Vec<u8> {
        let path = path.as_os_str().as_encoded_bytes();
        let relative = path.get(prefix_length(&self.top)..).unwrap_or_default();
        if self.case == Case::Fold { relative.to_ascii_lowercase() } else { relative.to_vec() }
    }

    /// Only ignored paths are looked up, so most saves never read the index.
    fn first_tracked_from(&self, key: &[u8]) -> Option<&[u8]> {
        match self.tracked.get_or_init(|| self.read_index()) {
            Tracked::Exact(index) => {
                let entries = index.entries();
                let at = entries.partition_point(|entry| path_of(entry, index) < key);
                entries.get(at).map(|entry| path_of(entry, index))
            }
            Tracked::Folded(paths) => {
                paths.get(paths.partition_point(|path| path.as_slice() < key)).map(Vec::as_slice)
            }
            Tracked::Nothing => None,
        }
    }

    fn read_index(&self) -> Tracked {
        // Its checksum would double the time, and git does not check it either.
        let skip_checksum = true;
        let read =
            gix_index::File::at(self.index_path(), self.hash, skip_checksum, Default::default());
        let Ok(index) = read else { return Tracked::Nothing };
        if self.case == Case::Sensitive {
            return Tracked::Exact(Box::new(index));
        }
        let paths = index.entries().iter().map(|entry| path_of(entry, &index));
        let mut paths: Vec<_> = paths.map(<[u8]>::to_ascii_lowercase).collect();
        paths.sort_unstable();
        Tracked::Folded(paths)
    }
}

fn path_of<'a>(entry: &gix_index::Entry, index: &'a gix_index::File) -> &'a [u8] {
    entry.path(index)
}

fn read_following_links(path: &Path) -> Vec<u8> {
    fs::canonicalize(path).map(|real| super::patterns::read(&real)).unwrap_or_default()
}

/// `gix_config::File::from_git_dir` would start a git process, and knows no linked worktrees.
fn read_config(
    git_dir: &Path,
    common_dir: &Path,
    paths: interpolate::Context<'_>,
) -> Option<gix_config::File> {
    let shared = [Source::System, Source::Git, Source::User].into_iter().filter_map(|source| {
        Some((source, source.storage_location(&mut |name: &str| var_os(name))?))
    });
    let own = [
        (Source::Local, common_dir.join("config")),
        (Source::Worktree, git_dir.join("config.worktree")),
    ];
    let files = shared.chain(own).filter(|(_, path)| path.is_file());
    let files = files.map(|(source, path)| Metadata::from(source).at(path));
    let conditions = includes::conditional::Context { git_dir: Some(git_dir), branch_name: None };
    let includes = includes::Options::follow(paths, conditions);
    let options = init::Options { includes, ..Default::default() };
    gix_config::File::from_paths_metadata(files, options).ok().flatten()
}
