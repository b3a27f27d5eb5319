//! A tracked folder under its lock, and bringing it together with its namespace.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use super::save::{Save, SaveReport, Saver};
use super::tie::Tie;
use crate::folder::checkout::{Checkout, Purpose, Written};
use crate::folder::host::{is_empty, shown};
use crate::folder::progress::Observer;
use crate::folder::watcher::Watcher;
use crate::model::{Error, ErrorKind, Result};
use crate::workspace::workdirs::CheckoutLock;
use crate::workspace::{Workspace, blocking};

const LOCK_TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// These are nearly always rebuildable, and would use up the system's watches.
const UNWATCHED: [&str; 4] = ["node_modules", "target", ".venv", "venv"];

/// A tracked folder that nobody else saves or writes meanwhile. Its methods block, and need the
/// namespace's write queue to be held too.
pub(crate) struct HeldFolder {
    pub(super) workspace: Workspace,
    pub(super) checkout: Checkout,
    pub(super) tie: Tie,
    pub(super) state_dir: PathBuf,
}

impl HeldFolder {
    /// `None` if the namespace is not tracked.
    pub(super) fn take(workspace: &Workspace) -> Result<Option<Self>> {
        let Some(state_dir) = workspace.folder_state_dir()? else { return Ok(None) };
        let lock = wait_for_lock(workspace, &state_dir)?;
        Ok(Tie::read(&state_dir)?.map(|tie| Self::new(workspace, tie, state_dir, lock)))
    }

    pub(super) fn new(
        workspace: &Workspace,
        tie: Tie,
        state_dir: PathBuf,
        lock: CheckoutLock,
    ) -> Self {
        let root = tie.folder.path.clone();
        let checkout = Checkout::open(root, state_dir.clone(), Purpose::TrackedFolder, lock);
        Self { workspace: workspace.clone(), checkout, tie, state_dir }
    }

    pub fn root(&self) -> &Path {
        &self.tie.folder.path
    }

    /// A private directory that lasts until the folder is untracked.
    pub fn state_dir(&self) -> &Path {
        &self.state_dir
    }

    /// Saves what changed in the folder as the work of whoever made it, and then writes what
    /// changed in the namespace.
    pub fn sync(&mut self) -> Result<SaveReport> {
        self.sync_as(Saver::Whoever)
    }

    pub(super) fn sync_as(&mut self, saver: Saver) -> Result<SaveReport> {
        self.resume()?;
        self.check_not_emptied()?;
        self.save_and_write(saver, &Observer::default())
    }

    pub(super) fn save_and_write(
        &mut self,
        saver: Saver,
        observer: &Observer,
    ) -> Result<SaveReport> {
        let mut report = SaveReport::default();
        self.save(saver, observer, &mut report)?;
        self.write(&mut report)?;
        self.start_watcher();
        Ok(report)
    }

    fn save(&mut self, saver: Saver, observer: &Observer, report: &mut SaveReport) -> Result<()> {
        let Self { workspace, checkout, state_dir, .. } = self;
        Save { workspace, checkout, state_dir }.run(saver, observer, report)
    }

    /// Makes the state fit for use, whatever became of the last process and of the store.
    pub(super) fn resume(&mut self) -> Result<()> {
        self.tie.check_present()?;
        let latest = self.workspace.latest()?;
        let was_interrupted = self.checkout.recover(Some(&latest))?;
        let is_lost = match self.checkout.state.base {
            None => !self.checkout.has_state(),
            // The store has lost steps, so what they saved now exists only in the folder.
            Some(base) if latest.has_lost(base)? => true,
            // A power cut can lose the state's last versions. Only in PostgreSQL can another
            // machine have made the saves that the state does not know.
            Some(base) => {
                !was_interrupted
                    && self.checkout.state.stale.is_empty()
                    && self.workspace.store().is_in_directory()
                    && latest.has_save_after(base.2)?
            }
        };
        if is_lost { self.checkout.start_from(&latest) } else { Ok(()) }
    }

    /// An empty folder is more likely an accident, or a disk that is not mounted, than a wish to
    /// delete every file.
    pub(super) fn check_not_emptied(&self) -> Result<()> {
        if self.checkout.state.index.len == 0 || !is_empty(self.root()) {
            return Ok(());
        }
        let message = format!("the tracked folder {} is empty", shown(self.root()));
        Err(Error::new(ErrorKind::Conflict, message).with_hint(
            "in it, `cairn checkout .` brings the saved files back, and `cairn track --force` saves \
             it as empty",
        ))
    }

    /// Brings the folder up to the namespace. What is found edited on the way is saved and merged.
    pub(super) fn write(&mut self, report: &mut SaveReport) -> Result<()> {
        if !self.write_once(report)?.edited.is_empty() {
            self.save(Saver::Whoever, &Observer::default(), report)?;
            self.write_once(report)?;
        }
        Ok(())
    }

    pub(super) fn write_once(&mut self, report: &mut SaveReport) -> Result<Written> {
        let written = self.checkout.write_differences(&self.workspace.latest()?)?;
        self.checkout.save_state_if_needed()?;
        report.written += written.count;
        report.unwritten = written.unwritten().map(|path| path.as_str().to_owned()).collect();
        report.unwritten.sort_unstable();
        report.failure = written.failed.values().next().cloned();
        Ok(written)
    }

    pub(super) fn start_watcher(&self) {
        if self.checkout.lacks_watcher() {
            Watcher::at(&self.state_dir).start(self.root(), &UNWATCHED);
        }
    }
}

pub(super) fn wait_for_lock(workspace: &Workspace, state_dir: &Path) -> Result<CheckoutLock> {
    let began = Instant::now();
    loop {
        let locking = CheckoutLock::try_take(state_dir, workspace.author().actor.as_deref());
        match locking.map_err(|e| Error::storage("lock the tracked folder", &e))? {
            Ok(lock) => return Ok(lock),
            Err(holder) if began.elapsed() > LOCK_TIMEOUT => {
                let message =
                    format!("{holder} is saving or writing the folder, and does not finish");
                return Err(Error::new(ErrorKind::Unavailable, message)
                    .with_hint("try again, or if it is stopped, resume it or end it"));
            }
            Err(_) => thread::sleep(POLL_INTERVAL),
        }
    }
}

impl Workspace {
    /// Saves what has changed in the tracked folder, and writes to it what has changed in the
    /// namespace. It does nothing if no folder is tracked.
    ///
    /// Every write does this by itself. Call it before a read that must see the folder as it is.
    /// The changes are recorded as those of the actor `outside`, or of the agent that is at work.
    pub async fn sync_folder(&self) -> Result<SaveReport> {
        if !self.shows_the_present() || !self.may_have_folder() {
            return Ok(SaveReport::default());
        }
        let this = self.clone();
        if blocking(move || this.folder_state_dir()).await?.is_none() {
            return Ok(SaveReport::default());
        }
        self.with_write_lock(|this| {
            HeldFolder::take(this)?
                .map_or_else(|| Ok(SaveReport::default()), |mut held| held.sync())
        })
        .await
    }

    /// [`sync_folder`](Self::sync_folder) before a read, which can do without it: history must stay
    /// readable when the folder is gone or the disk is full.
    pub(crate) async fn sync_folder_or_warn(&self) {
        if let Err(error) = self.sync_folder().await {
            tracing::warn!("going on with the folder as it was last saved: {error}");
        }
    }

    /// Saves all that has changed in the tracked folder as one step, with this handle's actor, turn
    /// and message. There is no step if nothing has changed.
    pub async fn save(&self) -> Result<SaveReport> {
        self.check_live("save a folder")?;
        self.with_folder(|held| held.sync_as(Saver::Caller)).await
    }

    /// [`save`](Self::save) after this handle's command has run in the folder itself.
    pub(crate) async fn save_command(&self, exit_code: Option<i32>) -> Result<SaveReport> {
        self.check_live("save a folder")?;
        self.with_folder(move |held| held.sync_as(Saver::Command { exit_code })).await
    }

    /// Runs `job`, which may block, with the tracked folder to itself.
    pub(crate) async fn with_folder<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut HeldFolder) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.with_write_lock(|this| {
            job(&mut HeldFolder::take(this)?.ok_or_else(|| this.not_tracked())?)
        })
        .await
    }
}
