//! Finds a namespace's working directories, and gets them out of use so that they can be erased.

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io};

use super::Workspace;
use crate::model::{Error, ErrorKind, Namespace, Result};
use crate::workspace::workdirs::{EraserLock, LockHolder, Workdirs};
use crate::workspace::{Store, blocking};

/// How long a running command may go on before it is asked to end.
const GRACE_PERIOD: Duration = Duration::from_secs(10);
/// How long it then has to record its changes. One whose process is stopped never does.
const END_TIMEOUT: Duration = Duration::from_secs(30);
/// Names the namespace of a working directory that another process or a missing log hides.
const NAME_FILE: &str = "namespace";
const POLL_INTERVAL: Duration = Duration::from_millis(10);

impl Store {
    /// Removes the working directories that erased namespaces have left on this machine.
    pub(crate) async fn remove_erased_workdirs(&self) -> Result<()> {
        let shared = self.shared.clone();
        let find = move || {
            let mut erased = Vec::new();
            for dir in shared.workdirs.all()? {
                let name = fs::read_to_string(dir.join(NAME_FILE)).unwrap_or_default();
                if let Ok(name) = Namespace::parse(&name)
                    && shared.plan(&name)?.erased.is_some()
                {
                    erased.push(name);
                }
            }
            Ok(erased)
        };
        for name in blocking(find).await? {
            let lock =
                Workspace::new(self.clone(), name).wait_for_commands(async { Ok(()) }).await?;
            blocking(move || lock.remove_checkouts()).await?;
        }
        Ok(())
    }

    /// The [`Workspace::workdir_path`] of every namespace that has one.
    pub(crate) fn workdir_paths(&self) -> Result<Vec<PathBuf>> {
        self.shared.workdirs.all()
    }
}

impl Workspace {
    /// The directory that holds this namespace's checkouts. It may not exist yet.
    pub(crate) fn workdir_path(&self) -> Result<PathBuf> {
        self.store.shared.workdirs.of(&self.namespace)
    }

    /// [`workdir_path`](Self::workdir_path), if what this handle leaves there outlasts the process.
    pub(crate) fn lasting_workdir_path(&self) -> Option<PathBuf> {
        let lasts = self.is_live() && matches!(self.store.shared.workdirs, Workdirs::InStore(_));
        self.workdir_path().ok().filter(|_| lasts)
    }

    pub(crate) fn create_workdir(&self) -> Result<PathBuf> {
        self.store.shared.workdirs.create(&self.namespace)
    }

    /// Makes sure that an erasure finds the directory in which a command is about to run, and fails
    /// if one has begun. The caller holds a checkout's lock, so the directory stays.
    pub(crate) fn register_workdir(&self) -> Result<()> {
        let (shared, name_file) = (&self.store.shared, self.workdir_path()?.join(NAME_FILE));
        // The others are found through their namespaces.
        let is_unlisted = !matches!(shared.workdirs, Workdirs::InStore(_))
            || self.content().storage().head(&self.namespace)?.is_none();
        if is_unlisted && !name_file.exists() {
            match fs::write(name_file, self.namespace()) {
                // Then the command can leave nothing there either.
                Err(error) if error.kind() == io::ErrorKind::StorageFull => {}
                written => written.map_err(failed)?,
            }
        }
        self.plan_for(&*shared.latest(&self.namespace)?).map(drop)
    }

    /// Lets no new command start, and waits until those that run have ended and are recorded.
    ///
    /// `rehearsal` is a dry run of the erasure. If that fails, so does this, and no command is ended.
    pub(in crate::workspace) async fn wait_for_commands(
        &self,
        rehearsal: impl Future<Output = Result<()>>,
    ) -> Result<EraserLock> {
        let dir = self.workdir_path()?;
        // The lock would create the directory, and the store's too, for a name that is mistyped.
        if !dir.exists() && self.head().await? == 0 {
            rehearsal.await?;
            return self.close_gate().await;
        }
        let (lock, holder) =
            wait_until_unused(self.close_gate().await?, false, GRACE_PERIOD).await?;
        let Some(holder) = holder else { return Ok(lock) };
        rehearsal.await?;
        tracing::warn!("ending the command of {holder}, which is in the way");
        match wait_until_unused(lock, true, END_TIMEOUT).await? {
            (lock, None) => Ok(lock),
            (_, Some(holder)) => Err(still_held(&holder)),
        }
    }

    /// `None` if a command is running.
    pub(in crate::workspace) async fn lock_if_no_command_runs(&self) -> Result<Option<EraserLock>> {
        let dir = self.workdir_path()?;
        blocking(move || match EraserLock::try_take(&dir).map_err(failed)? {
            Ok(lock) if lock.holder(false).map_err(failed)?.is_none() => Ok(Some(lock)),
            _ => Ok(None),
        })
        .await
    }

    async fn close_gate(&self) -> Result<EraserLock> {
        let began = Instant::now();
        loop {
            let dir = self.workdir_path()?;
            match blocking(move || EraserLock::try_take(&dir).map_err(failed)).await? {
                Ok(lock) => return Ok(lock),
                Err(holder) if began.elapsed() > GRACE_PERIOD + END_TIMEOUT => {
                    return Err(still_held(&holder));
                }
                Err(_) => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
    }
}

/// Gives the lock back, with a holder if there still is one after `timeout`.
async fn wait_until_unused(
    mut lock: EraserLock,
    ask_to_end: bool,
    timeout: Duration,
) -> Result<(EraserLock, Option<LockHolder>)> {
    let began = Instant::now();
    loop {
        let holder;
        (holder, lock) =
            blocking(move || Ok((lock.holder(ask_to_end).map_err(failed)?, lock))).await?;
        if holder.is_none() || began.elapsed() > timeout {
            return Ok((lock, holder));
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

fn still_held(holder: &LockHolder) -> Error {
    let message = format!(
        "nothing was erased: {holder} is using the namespace's working directory and does not \
         finish; if it is stopped, resume it or end it"
    );
    Error::new(ErrorKind::Conflict, message)
}

fn failed(cause: io::Error) -> Error {
    Error::storage("lock the working directory", &cause)
}
