//! [`Store`] and [`Workspace`]: files and their history.
//!
//! The public methods are async. Each hands one synchronous job to tokio's blocking threads.
//!
//! From the bottom up: `state` reads a log, `plan` the stored settings, `commit` has the parts of a
//! step, `store` holds what handles share, and `handle` runs every read and change. The
//! operations are built on that, in `files`, `history`, `maintenance`, `retention` and `scopes`.
//! Start with `handle`.

mod commit;
#[cfg(test)]
mod crashes;
mod file_diffs;
mod files;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod handle;
mod history;
mod maintenance;
mod namespaces;
mod plan;
mod reserved;
mod retention;
mod retention_rules;
mod scopes;
pub(crate) mod state;
mod store;
pub(crate) mod workdirs;

use std::any::Any;

use tokio::task::{JoinError, JoinHandle};

pub(crate) use commit::draft::Draft;
pub(crate) use commit::options::{Author, CommitOptions};
#[cfg(feature = "cli")]
pub(crate) use commit::preconditions::Outcome;
pub(crate) use commit::preconditions::Preconditions;
pub(crate) use commit::proposal::Guard;
pub use commit::proposal::Proposal;
pub use commit::quota::Quota;
pub use files::artifact::ArtifactOptions;
pub use files::list::{ListOptions, Listing};
pub use files::read::FileReader;
pub use files::relocate::MoveOptions;
pub use files::text::{FileText, TextOptions};
pub use files::transaction::Transaction;
pub use files::write::{Edited, WriteOptions};
#[cfg(feature = "documents")]
pub(crate) use handle::Room;
pub use handle::Workspace;
pub(crate) use handle::{FolderSync, Tracking};
pub use history::checkpoint::Checkpoint;
pub use history::diff::DiffOptions;
pub use history::merge::{MergeOptions, MergeOutcome, OnConflict};
pub use history::query::LogOptions;
#[cfg(feature = "cli")]
pub(crate) use history::report::lookup::{Activity, KnownPath, NamePart};
pub use history::report::{BlameLine, Changeset, NamespaceInfo, Overlap, TurnSummary};
#[cfg(feature = "cli")]
pub(crate) use history::revert_hunk::HunkPlace;
pub use history::rewind::{RewindOptions, Rewound};
pub use history::selection::Selection;
pub use history::undo::UndoOptions;
pub use history::watch::{Watch, WatchEvent, WatchOptions};
pub use maintenance::backup::BackupReport;
pub use maintenance::damage::{Damage, DamageKind};
pub use maintenance::gc::{GcOptions, GcReport};
pub use maintenance::held::HeldContent;
pub use maintenance::reconstruct::RebuiltRecord;
pub use maintenance::repair::RepairReport;
pub use maintenance::space::{DiskUsage, NamespaceSpace, SpaceParts};
pub use maintenance::sweep::{SweepOptions, SweepProgress};
pub use maintenance::verify::VerifyReport;
pub use namespaces::Usage;
#[cfg(feature = "cli")]
pub(crate) use plan::stored::parse_own_json;
pub(crate) use plan::stored::read_own_json;
pub use plan::{IgnoreRules, Settings};
pub use retention::describe::Description;
pub use retention::prune::PruneReport;
pub use retention::purge::PurgeReport;
pub use retention_rules::{PruneOptions, Retention};
pub use scopes::erase::ErasureReport;
pub use scopes::unreached::{Unreached, UnreachedKind};
pub use scopes::usage::ScopeUsage;
pub use scopes::watch::{ScopeChange, ScopeEvent};
pub use state::cursor::Cursor;
pub use store::Store;

use crate::model::{Error, ErrorKind, Result};

/// The reserved namespace of the server's tokens.
pub(crate) const TOKENS: &str = "tokens";
/// The reserved namespace that notes which logs were deleted on purpose.
const DELETIONS: &str = "deletions";

/// Runs `job` where it may block. It runs to its end even if the caller is cancelled.
pub(crate) async fn blocking<T: Send + 'static>(
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let task = spawn_erased(Box::new(move || Box::new(job())));
    match task.await.map_err(JoinError::try_into_panic) {
        Ok(result) => *result.downcast().expect("a job's result has the job's type"),
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_)) => Err(Error::new(ErrorKind::Cancelled, "the runtime is shutting down")),
    }
}

type Erased = Box<dyn Any + Send>;

/// It is not generic, so tokio's code for a task is compiled once instead of for hundreds of jobs.
fn spawn_erased(job: Box<dyn FnOnce() -> Erased + Send>) -> JoinHandle<Erased> {
    tokio::task::spawn_blocking(job)
}
