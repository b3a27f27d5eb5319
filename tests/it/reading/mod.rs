//! Reading history: selections, `show`, `blame`, the log's turns and patches, and `du`.

mod blame;
#[cfg(feature = "cli")]
mod commands;
mod diff;
mod disk_usage;
mod git;
mod log;
mod marks;
mod mbox;
mod selection;
mod show;
mod watch;
