#![doc = include_str!("../README.md")]

#[cfg(feature = "cli")]
mod cli;
mod content;
mod model;
mod search;
mod storage;
mod text;
mod transfer;
mod workspace;

#[cfg(feature = "cli")]
pub use cli::run_cli;
pub use model::{
    Change, Error, ErrorKind, FileInfo, FileKind, Hash, Operation, Record, Result, Revision,
    Timestamp,
};
pub use search::{GlobOptions, GrepMatch, GrepOptions, GrepResult};
pub use text::{DiffLine, Edit, FileDiff, Hunk, LineKind};
pub use transfer::{
    ExportOptions, ExportReport, ImportOptions, ImportReport, Progress, SkipReason, Skipped,
};
pub use workspace::{
    DiffOptions, Edited, FileReader, ListOptions, Listing, LogOptions, MoveOptions, Store,
    Workspace, WriteOptions,
};
