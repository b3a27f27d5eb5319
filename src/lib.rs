//! A durable, versioned file workspace for AI agents.

mod content;
mod model;
mod search;
mod storage;
mod text;
mod workspace;

pub use model::{
    Change, Error, ErrorKind, FileInfo, FileKind, Hash, Operation, Record, Result, Revision,
    Timestamp,
};
pub use search::{GlobOptions, GrepMatch, GrepOptions, GrepResult};
pub use text::{DiffLine, Edit, FileDiff, Hunk, LineKind};
pub use workspace::{
    DiffOptions, Edited, FileReader, ListOptions, Listing, LogOptions, MoveOptions, Store,
    Workspace, WriteOptions,
};
