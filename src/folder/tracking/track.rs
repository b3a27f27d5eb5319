//! Starts and ends the tracking of a folder.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::held::{HeldFolder, wait_for_lock};
use super::save::{SaveReport, Saver};
use super::tie::{Tie, TrackedFolder};
use crate::folder::host::{is_empty, shown};
use crate::folder::progress::{Observer, TransferProgress};
use crate::folder::scan::real_directory;
use crate::model::{Error, ErrorKind, Result, quoted};
use crate::workspace::{Store, Workspace, blocking};

/// Options for [`Workspace::track`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct TrackOptions {
    force: bool,
    observer: Observer,
}

impl TrackOptions {
    /// Refuses `/`, the home directory, and an empty folder whose namespace has files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Tracks those too. The files that an empty folder lacks are saved as deleted.
    pub fn force(mut self, force: bool) -> Self {
        self.force = force;
        self
    }

    /// Calls `callback` as files are read: often, and from other threads.
    pub fn on_progress(
        mut self,
        callback: impl Fn(TransferProgress) + Send + Sync + 'static,
    ) -> Self {
        self.observer = Observer::new(callback);
        self
    }
}

impl Store {
    /// Tracks the real folder `dir` in a namespace of its own, and returns that namespace. If it
    /// is tracked already, its changes are saved.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
    /// # let project = tempfile::tempdir().unwrap();
    /// let notes = project.path().join("notes.md");
    /// std::fs::write(&notes, "keep me").unwrap();
    /// let files = cairnfs::Store::memory().track(&project).await?;
    ///
    /// std::fs::write(&notes, "oops").unwrap();
    /// files.with_actor("agent").save().await?;
    /// files.undo().await?;
    /// assert_eq!(std::fs::read_to_string(&notes).unwrap(), "keep me");
    /// # Ok(()) }
    /// ```
    pub async fn track(&self, dir: impl AsRef<Path>) -> Result<Workspace> {
        let workspace = self.workspace(&self.namespace_for_folder(dir.as_ref()).await?)?;
        workspace.track(dir, TrackOptions::new()).await?;
        Ok(workspace)
    }
}

impl Workspace {
    /// Ties the real folder `dir` to this namespace, and saves the folder as it is. Nothing is
    /// written into it.
    ///
    /// From then on, every change through any handle on this machine first saves what has changed
    /// in the folder, and has changed the real files when it returns.
    pub async fn track(&self, dir: impl AsRef<Path>, options: TrackOptions) -> Result<SaveReport> {
        self.check_live("track a folder")?;
        let (this, dir, force) = (self.clone(), dir.as_ref().to_owned(), options.force);
        let dir = blocking(move || {
            let dir = real_directory(&dir)?;
            if !force {
                refuse_home(&dir)?;
            }
            this.check_can_tie(&dir).map(|()| dir)
        })
        .await?;
        self.set_setting("ignore", "git").await?;
        self.with_write_lock(move |this| {
            let (mut held, earlier) = this.hold_for(&dir)?;
            let saved = held.begin_tracking(earlier.as_ref(), &options);
            if saved.is_err() && earlier.is_none() {
                Tie::remove(held.state_dir())?;
            }
            saved
        })
        .await
    }

    /// Writes this namespace, ignored files included, into the new or empty directory `dir`, and
    /// tracks that. It may hold a `.git` already.
    ///
    /// It also brings back this namespace's own folder, if that is missing or empty.
    pub async fn checkout(&self, dir: impl AsRef<Path>) -> Result<SaveReport> {
        self.check_live("write a folder")?;
        if self.head().await? == 0 {
            let message =
                format!("there is no namespace {} to check out", quoted(self.namespace()));
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        let (this, dir) = (self.clone(), dir.as_ref().to_owned());
        let dir = blocking(move || this.prepare_destination(&dir)).await?;
        self.set_setting("ignore", "git").await?;
        self.with_write_lock(move |this| {
            let (mut held, earlier) = this.hold_for(&dir)?;
            let mut report = SaveReport::default();
            if earlier.as_ref() == Some(&held.tie) && !has_room(&dir) {
                // The same command was cut off, or has been run before.
                report = held.sync()?;
            } else {
                // The state comes before the tie, so a half-written folder never passes for edited.
                held.checkout.forget()?;
                held.checkout.save_state()?;
                held.tie.write(&held.state_dir)?;
                held.write(&mut report)?;
                held.start_watcher();
            }
            report.check_written().map(|()| report)
        })
        .await
    }

    /// Ends the tracking of this namespace's folder, after a last save if the folder is there. The
    /// history and the real files stay.
    pub async fn untrack(&self) -> Result<TrackedFolder> {
        self.check_live("untrack a folder")?;
        self.with_folder(|held| {
            if let Err(error) = held.sync() {
                tracing::warn!(cause = ?error.kind(), "the folder's last changes were not saved");
            }
            Tie::remove(held.state_dir()).map(|()| held.tie.folder.clone())
        })
        .await
    }

    /// A folder has one namespace, and a namespace one folder. One that is gone gives way.
    fn check_can_tie(&self, dir: &Path) -> Result<()> {
        let tracked = self.store().find_folder(dir)?.filter(|folder| folder.path == dir);
        if let Some(other) = tracked.filter(|folder| folder.namespace != self.namespace()) {
            let message = format!("{} is tracked in {}", shown(dir), quoted(&other.namespace));
            return Err(Error::new(ErrorKind::AlreadyExists, message)
                .with_hint("use that namespace, or run `cairn untrack` there first"));
        }
        let Some(state_dir) = self.folder_state_dir()? else { return Ok(()) };
        match Tie::read(&state_dir)? {
            Some(tie) if tie.folder.path != dir && tie.check_present().is_ok() => {
                let (name, path) = (quoted(self.namespace()), shown(&tie.folder.path));
                let message = format!("the namespace {name} already has the folder {path}");
                Err(Error::new(ErrorKind::AlreadyExists, message).with_hint(
                    "for a second folder, run `cairn fork NAME`, then `cairn --ns NAME checkout DIR`",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Holds this namespace's folder as if it were `dir`. Also returns the tie that it has so far.
    fn hold_for(&self, dir: &Path) -> Result<(HeldFolder, Option<Tie>)> {
        let state_dir = self.folder_dir()?;
        let lock = wait_for_lock(self, &state_dir)?;
        self.check_can_tie(dir)?;
        let (tie, earlier) = (Tie::new(dir, self.namespace())?, Tie::read(&state_dir)?);
        Ok((HeldFolder::new(self, tie, state_dir, lock), earlier))
    }

    /// Creates `dir` if need be, and returns its real path. A refusal leaves nothing behind.
    fn prepare_destination(&self, dir: &Path) -> Result<PathBuf> {
        let failed = |e: io::Error| Error::io(format_args!("create the folder {}", shown(dir)), &e);
        let absolute = std::path::absolute(dir).map_err(failed)?;
        let missing: Vec<_> = absolute.ancestors().take_while(|above| !above.exists()).collect();
        fs::create_dir_all(dir).map_err(failed)?;
        let checked = real_directory(dir).and_then(|dir| {
            self.check_can_tie(&dir)?;
            let is_own = self.folder_state_dir()?.map(|at| Tie::read(&at)).transpose()?.flatten()
                == Some(Tie::new(&dir, self.namespace())?);
            if !is_own && !has_room(&dir) {
                let message = format!("{} is not empty", shown(&dir));
                return Err(Error::new(ErrorKind::DirectoryNotEmpty, message).with_hint(
                    "name a new directory, or use `cairn export` to write into this one",
                ));
            }
            Ok(dir)
        });
        checked.inspect_err(|_| missing.iter().for_each(|made| drop(fs::remove_dir(made))))
    }
}

impl HeldFolder {
    fn begin_tracking(
        &mut self,
        earlier: Option<&Tie>,
        options: &TrackOptions,
    ) -> Result<SaveReport> {
        let author = self.workspace.author();
        let is_signed = author.actor.is_some() || author.turn.is_some() || author.message.is_some();
        let saver = if is_signed { Saver::Caller } else { Saver::Whoever };
        if earlier == Some(&self.tie) {
            self.resume()?;
            if !options.force {
                self.check_not_emptied()?;
            }
            return self.save_and_write(saver, &options.observer);
        }
        let latest = self.workspace.latest()?;
        if !options.force && is_empty(self.root()) && latest.files.totals().0 > 0 {
            let message = format!("{} is empty, and its namespace has files", shown(self.root()));
            return Err(Error::new(ErrorKind::Conflict, message).with_hint(
                "`cairn checkout` writes them into it, and `cairn track --force` saves them as deleted",
            ));
        }
        self.checkout.start_from(&latest)?;
        self.checkout.save_state()?;
        self.tie.write(&self.state_dir)?;
        self.save_and_write(saver, &options.observer)
    }
}

/// Whether `dir` holds nothing, or only git's own data.
fn has_room(dir: &Path) -> bool {
    let is_git = |entry: io::Result<fs::DirEntry>| entry.is_ok_and(|it| it.file_name() == ".git");
    fs::read_dir(dir).is_ok_and(|mut entries| entries.all(is_git))
}

fn refuse_home(dir: &Path) -> Result<()> {
    let home = env::home_dir().and_then(|home| fs::canonicalize(home).ok());
    if dir.parent().is_some() && !home.is_some_and(|home| home.starts_with(dir)) {
        return Ok(());
    }
    let message = format!("tracking {} would copy all your files into the store", shown(dir));
    Err(Error::invalid(message).with_hint("name a project's folder, or add --force"))
}
