//! Real directories: import, export, and the checkouts in which commands run.
//!
//! Start with `import/`, `export/` or `checkout/`. They share `scan.rs`, which lists a directory
//! and applies the ignore rules, and `host.rs`, which holds the calls to the operating system.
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
mod watcher;

#[cfg(feature = "documents")]
pub use archive::{ArchiveFormat, PackOptions, UnpackOptions};
pub(crate) use checkout::{Checkout, PathFilter};
pub use checkout::{FreeOptions, WorkdirUsage};
pub use export::{ExportOptions, ExportReport};
pub(crate) use host::set_mode;
pub use import::{ImportOptions, ImportReport};
pub use progress::TransferProgress;
pub use scan::{SkipReason, Skipped};
#[cfg(feature = "cli")]
pub(crate) use watcher::{WATCHER_COMMAND, Watcher};
