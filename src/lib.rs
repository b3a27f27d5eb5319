#![doc = include_str!("../README.md")]
// Only the binary uses some of the internals. The build with it finds what is truly dead.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

pub mod backend;
#[cfg(feature = "cli")]
mod cli;
mod content;
mod documents;
mod folder;
mod format;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(feature = "cli")]
mod hooks;
mod model;
mod search;
#[cfg(feature = "mcp")]
pub mod server;
mod storage;
mod text;
pub mod tools;
mod workspace;

#[cfg(feature = "cli")]
pub use cli::run_cli;
#[cfg(feature = "documents")]
pub use folder::{ArchiveFormat, PackOptions, UnpackOptions};
pub use folder::{
    ChangeKind, FolderStatus, SaveReport, TrackOptions, TrackedFolder, UnsavedChange,
};
pub use folder::{
    ExportOptions, ExportReport, ImportOptions, ImportReport, SkipReason, Skipped, TransferProgress,
};
pub use folder::{FreeOptions, WorkdirUsage};
pub use model::{
    Artifact, ArtifactStatus, Change, DirectoryMove, Error, ErrorDetail, ErrorKind, FileInfo,
    FileKind, Hash, Operation, Pinned, Record, Result, Revision, TakenBack, TakenBackBy, Timestamp,
};
pub use model::{Conflict, ConflictKind, ConflictingStep};
pub use model::{Contributor, GitOperation, GitState};
pub use model::{LeftAlone, LeftAloneReason};
pub use search::{Embedder, SearchHit, SearchMode, SearchOptions, SearchResult};
pub use search::{GlobOptions, GrepMatch, GrepOptions, GrepResult};
pub use storage::{ClaimedObjects, Flaw, MovedObjects};
pub use text::{DiffLine, Edit, FileDiff, Hunk, LineKind};
pub use workspace::Proposal;
pub use workspace::{ArtifactOptions, Transaction};
pub use workspace::{
    BackupReport, Damage, DamageKind, Description, DiffOptions, Edited, FileReader, GcOptions,
    GcReport, HeldContent, ListOptions, Listing, LogOptions, MoveOptions, RebuiltRecord,
    RepairReport, Store, SweepOptions, SweepProgress, VerifyReport, Workspace, WriteOptions,
};
pub use workspace::{BlameLine, Changeset, NamespaceInfo, Overlap, TurnSummary};
pub use workspace::{Checkpoint, Selection};
pub use workspace::{Cursor, Watch, WatchEvent, WatchOptions};
pub use workspace::{DiskUsage, NamespaceSpace, SpaceParts};
pub use workspace::{ErasureReport, ScopeChange, ScopeEvent, Unreached, UnreachedKind};
pub use workspace::{FileText, TextOptions};
pub use workspace::{IgnoreRules, RewindOptions, Rewound, ScopeUsage, Settings};
pub use workspace::{MergeOptions, MergeOutcome, OnConflict, UndoOptions};
pub use workspace::{PruneOptions, PruneReport, PurgeReport, Quota, Retention, Usage};
