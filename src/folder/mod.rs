//! Import from, and export to, real directories.

mod checked;
mod checkout;
mod export;
mod host;
mod import;
mod import_cache;
mod progress;
mod scan;
mod stamp;

pub(crate) use checkout::{Checkout, Effects, PathFilter};
pub use export::{ExportOptions, ExportReport};
pub(crate) use host::set_mode;
pub use import::{ImportOptions, ImportReport};
pub use progress::TransferProgress;
pub use scan::{SkipReason, Skipped};
