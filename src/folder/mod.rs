//! Import from, and export to, real directories.

mod checked;
mod export;
mod host;
mod import;
mod progress;
mod scan;
mod seen;
mod stamp;
mod workdir;

pub use export::{ExportOptions, ExportReport};
pub(crate) use host::set_mode;
pub use import::{ImportOptions, ImportReport};
pub use progress::TransferProgress;
pub use scan::{SkipReason, Skipped};
pub(crate) use workdir::{Checkout, Effects, Scope};
