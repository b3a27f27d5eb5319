//! Where git stands in a work tree, and what it has done since an earlier look.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use gix_ref::Target;
use gix_ref::file::Store;
use gix_ref::file::log::LineRef;
use serde::{Deserialize, Serialize};

use super::repository::Repository;
use crate::model::{GitOperation, GitState};

/// At most this much of the end of `HEAD`'s log is read.
const MAX_LOG_BYTES: u64 = 256 << 10;

/// What a folder remembers of git from one save to the next.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct GitPosition {
    pub commit: Option<String>,
    pub branch: Option<String>,
    stash: Option<String>,
    /// The length of `HEAD`'s log, to which git adds a line whenever it moves `HEAD`.
    log_length: u64,
    /// Only a position that was just read needs it.
    #[serde(skip)]
    log: LogPath,
}

/// It takes no part in comparisons, since a remembered position has none.
#[derive(Debug, Clone, Default, Eq)]
struct LogPath(PathBuf);

impl PartialEq for LogPath {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl GitPosition {
    /// `None` outside a work tree.
    pub fn read(directory: &Path) -> Option<Self> {
        let Repository { git_dir, common_dir, hash, .. } = Repository::around(directory)?;
        let log = git_dir.join("logs/HEAD");
        let refs = if git_dir == common_dir {
            Store::at(git_dir, hash)
        } else {
            Store::for_linked_worktree(git_dir, common_dir, hash)
        };
        let commit_at = |name: &str| match refs.try_find(name).ok()??.target {
            Target::Object(id) => Some(id.to_string()),
            Target::Symbolic(_) => None,
        };
        let (commit, branch) = match refs.find_loose("HEAD").ok()?.target {
            Target::Object(id) => (Some(id.to_string()), None),
            Target::Symbolic(name) => {
                (commit_at(&name.as_bstr().to_string()), Some(name.shorten().to_string()))
            }
        };
        let log_length = fs::metadata(&log).map_or(0, |log| log.len());
        let stash = commit_at("refs/stash");
        Some(Self { commit, branch, stash, log_length, log: LogPath(log) })
    }

    /// What a step says about git, if the save before it found git at `earlier`.
    pub fn state_since(&self, earlier: Option<&Self>) -> GitState {
        let left = earlier.filter(|earlier| earlier.branch != self.branch);
        GitState {
            commit: self.commit.clone(),
            branch: self.branch.clone(),
            previous_branch: left.and_then(|earlier| earlier.branch.clone()),
            operation: earlier.and_then(|earlier| self.operation_since(earlier)),
        }
    }

    fn operation_since(&self, earlier: &Self) -> Option<GitOperation> {
        let logged = self.logged_since(earlier.log_length).unwrap_or_default();
        let newest = logged.iter().rfind(|op| **op != GitOperation::Commit).or(logged.last());
        let has_moved = (&self.commit, &self.branch) != (&earlier.commit, &earlier.branch);
        match newest.copied() {
            // Git logs a stash as a reset to where `HEAD` already is.
            None | Some(GitOperation::Reset) if self.stash != earlier.stash && !has_moved => {
                Some(GitOperation::Stash)
            }
            Some(GitOperation::Commit) if self.stash != earlier.stash => Some(GitOperation::Stash),
            None => has_moved.then_some(GitOperation::Other),
            newest => newest,
        }
    }

    /// The operations in the log from the offset `start` on, oldest first.
    fn logged_since(&self, start: u64) -> Option<Vec<GitOperation>> {
        let start = start.max(self.log_length.saturating_sub(MAX_LOG_BYTES));
        let length = self.log_length.checked_sub(start).filter(|length| *length > 0)?;
        let (mut log, mut added) = (File::open(&self.log.0).ok()?, Vec::new());
        log.seek(SeekFrom::Start(start)).ok()?;
        log.take(length).read_to_end(&mut added).ok()?;
        let lines = added.split(|byte| *byte == b'\n').flat_map(LineRef::from_bytes);
        Some(lines.map(|line| operation_named_in(line.message)).collect())
    }
}

/// A line's message starts with the command, as in `rebase (finish): returning to main`.
fn operation_named_in(message: &[u8]) -> GitOperation {
    match message.split(|byte| matches!(byte, b' ' | b':')).next().unwrap_or_default() {
        b"commit" => GitOperation::Commit,
        b"checkout" => GitOperation::Checkout,
        b"merge" => GitOperation::Merge,
        b"pull" => GitOperation::Pull,
        b"rebase" => GitOperation::Rebase,
        b"reset" => GitOperation::Reset,
        b"cherry-pick" => GitOperation::CherryPick,
        b"revert" => GitOperation::Revert,
        _ => GitOperation::Other,
    }
}
