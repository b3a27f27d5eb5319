//! Commands: what they record, their sandbox and their working directories.

mod sandbox;
mod shell;
#[cfg(feature = "cli")]
mod workdirs;
