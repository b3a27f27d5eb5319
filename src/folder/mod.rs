//! Real directories: import, export, tracked folders, and the directories in which commands run.
//!
//! Start with `import/`, `export/`, `tracking/` or `checkout/`. `scan.rs` lists a directory to copy
//! from or to, `rules/` says which files count, and `host.rs` holds the calls to the system.
//! Those that differ between systems are in `system.rs`.
//! `renames/` finds which files an import or a command has moved, and `disk_usage.rs` adds the
//! checkouts to a store's measured space.

pub(crate) mod activity;
#[cfg(feature = "documents")]
mod archive;
mod checked;
mod checkout;
mod disk_usage;
mod equal_names;
mod export;
mod host;
mod import;
mod progress;
mod renames;
mod replace;
pub(crate) mod rules;
mod scan;
mod stamp;
mod system;
mod tracking;
mod unsaved;
mod watcher;

#[cfg(feature = "documents")]
pub use archive::{ArchiveFormat, PackOptions, UnpackOptions};
#[cfg(fuzzing)]
pub(crate) use checkout::fuzzing;
pub(crate) use checkout::{Checkout, PathFilter};
pub use checkout::{FreeOptions, WorkdirUsage};
pub use export::{ExportOptions, ExportReport};
pub use import::{ImportOptions, ImportReport};
pub use progress::TransferProgress;
pub(crate) use replace::inherit;
pub use scan::{SkipReason, Skipped};
pub use tracking::{
    ChangeKind, FolderStatus, SaveReport, TrackOptions, TrackedFolder, UnsavedChange,
};
pub(crate) use unsaved::UnsavedPaths;
#[cfg(feature = "cli")]
pub(crate) use watcher::{WATCHER_COMMAND, Watcher, WatcherHealth};
