//! [`Store`] and [`Workspace`]: files and their history.
//!
//! The public methods are async. Each hands one synchronous job to tokio's blocking threads.

mod artifact;
mod at_hand;
mod backup;
mod checkpoint;
mod commit;
#[cfg(test)]
mod crashes;
mod cursor;
mod diff;
mod draft;
mod fork;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod gc;
mod handle;
mod history;
mod keep_both;
mod leased;
mod list;
mod log;
mod mark;
mod namespaces;
mod proposal;
mod prune;
mod purge;
mod quota;
mod ranked;
mod read;
mod reconstruct;
mod relocate;
mod repair;
mod reserved;
mod retention;
mod revert;
mod rewrite;
mod search;
pub(crate) mod snapshot;
mod store;
mod stored;
mod sweep;
mod sweeper;
mod terms;
mod three_way;
mod transaction;
mod turn;
mod undo;
mod verify;
mod walk;
mod watch;
mod workdirs;
mod write;

pub use artifact::ArtifactOptions;
pub use backup::BackupReport;
pub use checkpoint::Checkpoint;
pub(crate) use commit::Author;
pub use cursor::Cursor;
pub use diff::DiffOptions;
pub(crate) use draft::Draft;
pub use gc::{GcOptions, GcReport};
pub use handle::Workspace;
pub use history::LogOptions;
pub use list::{ListOptions, Listing};
pub use namespaces::Usage;
pub(crate) use proposal::Guard;
pub use proposal::Proposal;
pub use prune::{PruneOptions, PruneReport};
pub use purge::PurgeReport;
pub use quota::Quota;
pub use read::FileReader;
pub use reconstruct::RebuiltRecord;
pub use relocate::MoveOptions;
pub use repair::RepairReport;
pub use retention::Retention;
pub use revert::Selection;
pub use store::Store;
pub use sweep::{SweepOptions, SweepProgress};
pub(crate) use terms::Terms;
pub use transaction::Transaction;
pub use verify::VerifyReport;
pub use walk::{Damage, DamageKind};
pub use watch::{Watch, WatchEvent, WatchOptions};
pub use write::{Edited, WriteOptions};

use crate::model::{Error, ErrorKind, Result};

/// Runs `job` where it may block. It runs to its end even if the caller is cancelled.
pub(crate) async fn blocking<T: Send + 'static>(
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    match tokio::task::spawn_blocking(job).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_)) => Err(Error::new(ErrorKind::Cancelled, "the runtime is shutting down")),
    }
}
