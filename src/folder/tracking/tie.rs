//! Which real folder belongs to which namespace. The tie lies with the store, not in the folder.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::folder::host::{ignore_missing, shown};
use crate::folder::watcher::Watcher;
use crate::model::{Error, ErrorKind, Hash, Result, quoted};
use crate::storage::replace_file;
use crate::workspace::{Store, Workspace, blocking};

const TIE: &str = "folder.json";
/// How much of a folder's name goes into that of its namespace.
const MAX_NAME_CHARS: usize = 40;

/// A real folder that is kept in step with a namespace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TrackedFolder {
    /// Where it is, with symlinks resolved.
    pub path: PathBuf,
    /// The namespace that holds its history.
    pub namespace: String,
}

/// Tells a directory from another at the same path, and stays the same when it is moved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Identity {
    inode: u64,
    /// An inode is used again as soon as it is free. Not all file systems keep this time.
    created: Option<SystemTime>,
}

impl Identity {
    fn of(dir: &Path) -> io::Result<Self> {
        let metadata = fs::symlink_metadata(dir)?;
        Ok(Self { inode: metadata.ino(), created: metadata.created().ok() })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Tie {
    pub folder: TrackedFolder,
    identity: Identity,
}

impl Tie {
    pub fn new(path: &Path, namespace: &str) -> Result<Self> {
        if path.to_str().is_none() {
            return Err(Error::invalid(format!("the path {} is not UTF-8", shown(path)))
                .with_hint("rename the folder"));
        }
        let identity = Identity::of(path)
            .map_err(|e| Error::io(format_args!("open the folder {}", shown(path)), &e))?;
        let folder = TrackedFolder { path: path.to_owned(), namespace: namespace.to_owned() };
        Ok(Self { folder, identity })
    }

    pub fn exists(state_dir: &Path) -> bool {
        state_dir.join(TIE).exists()
    }

    /// One that cannot be decoded counts as none, so that the folder can be tracked again.
    pub fn read(state_dir: &Path) -> Result<Option<Self>> {
        match fs::read(state_dir.join(TIE)) {
            Ok(bytes) => Ok(serde_json::from_slice(&bytes).ok()),
            Err(e)
                if matches!(e.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            Err(e) => Err(Error::storage("read which folder is tracked", &e)),
        }
    }

    /// Also stops the folder's watcher, which may be watching another place.
    pub fn write(&self, state_dir: &Path) -> Result<()> {
        Watcher::at(state_dir).stop();
        let fill = |file: &mut fs::File| {
            file.write_all(&serde_json::to_vec(self)?)?;
            file.sync_data()
        };
        replace_file(&state_dir.join(TIE), 0o600, fill)
            .and_then(|()| fs::File::open(state_dir)?.sync_all())
            .map_err(|e| Error::storage("note which folder is tracked", &e))
    }

    /// Removes the tie, and then all else that is kept about the folder.
    pub fn remove(state_dir: &Path) -> Result<()> {
        ignore_missing(fs::remove_file(state_dir.join(TIE)))
            .map_err(|e| Error::storage("stop tracking the folder", &e))?;
        Watcher::at(state_dir).stop();
        // A process that waits for the lock may put its file back meanwhile, which does no harm.
        let _ = fs::remove_dir_all(state_dir);
        Ok(())
    }

    /// Fails if the folder is not where it was, as when its disk is not mounted.
    pub fn check_present(&self) -> Result<()> {
        let (path, namespace) = (shown(&self.folder.path), quoted(&self.folder.namespace));
        match Identity::of(&self.folder.path) {
            Ok(identity) if identity == self.identity => Ok(()),
            Ok(_) => {
                let message = format!("another directory has replaced the tracked folder {path}");
                Err(Error::new(ErrorKind::Conflict, message).with_hint(
                    "if its disk is not mounted, mount it; to go on with this directory as it is, \
                     run `cairn track` in it",
                ))
            }
            Err(e) if e.kind() == io::ErrorKind::NotFound => {
                let message = format!("the tracked folder {path} is missing");
                Err(Error::new(ErrorKind::NotFound, message).with_hint(format!(
                    "if it was moved, run `cairn status` in it; `cairn --ns {namespace} checkout \
                     {path}` writes it again, and `cairn untrack {path}` forgets it"
                )))
            }
            Err(e) => Err(Error::io(format_args!("open the tracked folder {path}"), &e)),
        }
    }
}

impl Store {
    /// The folders that are tracked on this machine, sorted by path.
    pub async fn folders(&self) -> Result<Vec<TrackedFolder>> {
        let this = self.clone();
        let ties = blocking(move || this.ties()).await?;
        let mut folders: Vec<_> = ties.into_iter().map(|(_, tie)| tie.folder).collect();
        folders.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(folders)
    }

    /// The innermost tracked folder that holds `dir`. If that folder has been moved or renamed,
    /// its new place is noted.
    pub async fn folder_at(&self, dir: impl AsRef<Path>) -> Result<Option<TrackedFolder>> {
        let (this, dir) = (self.clone(), dir.as_ref().to_owned());
        blocking(move || this.find_folder(&dir)).await
    }

    /// The namespace of the tracked folder `dir`, or the one that it would be given. The name
    /// follows from the path, so a folder that is tracked again finds its history.
    pub(crate) async fn namespace_for_folder(&self, dir: &Path) -> Result<String> {
        let (this, dir) = (self.clone(), dir.to_owned());
        blocking(move || {
            let dir = crate::folder::scan::real_directory(&dir)?;
            if let Some(folder) = this.find_folder(&dir)?.filter(|folder| folder.path == dir) {
                return Ok(folder.namespace);
            }
            let plain = |c: char| if c.is_alphanumeric() || "._".contains(c) { c } else { '-' };
            let name = dir.file_name().unwrap_or_default().to_string_lossy();
            let name: String = name.chars().take(MAX_NAME_CHARS).map(plain).collect();
            let mut hash = Hash::of(dir.as_os_str().as_encoded_bytes()).to_string();
            loop {
                let namespace = format!("folder:{name}-{}", &hash[..6]);
                // A folder that has moved away from this path keeps its name.
                if this.workspace(&namespace)?.folder_state_dir()?.is_none() {
                    return Ok(namespace);
                }
                hash = Hash::of(hash.as_bytes()).to_string();
            }
        })
        .await
    }

    /// Each tie, with the directory that holds it.
    fn ties(&self) -> Result<Vec<(PathBuf, Tie)>> {
        let read = |dir: PathBuf| Tie::read(&dir).map(|tie| Some((dir, tie?))).transpose();
        self.folder_dirs()?.into_iter().filter_map(read).collect()
    }

    pub(super) fn find_folder(&self, dir: &Path) -> Result<Option<TrackedFolder>> {
        let ties = self.ties()?;
        if ties.is_empty() {
            return Ok(None);
        }
        let Ok(dir) = fs::canonicalize(dir).or_else(|_| std::path::absolute(dir)) else {
            return Ok(None);
        };
        for above in dir.ancestors() {
            let identity = Identity::of(above).ok().filter(|identity| identity.created.is_some());
            let same = ties.iter().find(|(_, tie)| Some(tie.identity) == identity);
            // A folder that is still at its own path is only seen here through a second mount.
            if let Some((state_dir, tie)) = same.filter(|(_, tie)| tie.check_present().is_err()) {
                let moved = Tie::new(above, &tie.folder.namespace)?;
                moved.write(state_dir)?;
                return Ok(Some(moved.folder));
            }
            let mut here = same.into_iter().chain(&ties).map(|(_, tie)| &tie.folder);
            if let Some(folder) = here.find(|folder| folder.path == above) {
                return Ok(Some(folder.clone()));
            }
        }
        Ok(None)
    }
}

impl Workspace {
    /// The real folder that this namespace is kept in step with on this machine.
    pub async fn folder(&self) -> Result<Option<TrackedFolder>> {
        let this = self.clone();
        blocking(move || this.folder_blocking()).await
    }

    pub(crate) fn folder_blocking(&self) -> Result<Option<TrackedFolder>> {
        let Some(state_dir) = self.folder_state_dir()? else { return Ok(None) };
        Ok(Tie::read(&state_dir)?.map(|tie| tie.folder))
    }

    /// The private directory for all that is kept about the folder; `None` if none is tracked.
    pub(crate) fn folder_state_dir(&self) -> Result<Option<PathBuf>> {
        Ok(self.folder_dir_if_any()?.filter(|dir| Tie::exists(dir)))
    }

    pub(super) fn not_tracked(&self) -> Error {
        let message = format!("no folder is tracked in the namespace {}", quoted(self.namespace()));
        Error::new(ErrorKind::NotFound, message).with_hint("run `cairn track` in the folder")
    }
}
