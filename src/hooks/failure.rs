//! A hook cannot fail in the open, so it leaves a note for `cairn status`.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::agents::Agent;
use super::event::short_hash;
use crate::model::{Error, Result, Timestamp};
use crate::storage::replace_file;
use crate::workspace::Workspace;

const FILE: &str = "hook-failure.json";

/// A time when a hook could not do its job.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct HookFailure {
    pub time: Timestamp,
    pub agent: Agent,
    pub message: String,
}

impl HookFailure {
    /// The newest in the folder of `workspace`, whose store is at `store`.
    pub fn last(workspace: &Workspace, store: &Path) -> Result<Option<Self>> {
        let files = [workspace.folder_state_dir()?.map(|dir| dir.join(FILE)), beside(store)];
        let read = |file| serde_json::from_slice::<Self>(&fs::read(file).ok()?).ok();
        Ok(files.into_iter().flatten().filter_map(read).max_by_key(|failure| failure.time))
    }

    pub fn note(workspace: &Workspace, agent: Agent, error: &Error) -> Result<()> {
        let Some(dir) = workspace.folder_state_dir()? else { return Ok(()) };
        let time = workspace.store().now();
        Self { time, agent, message: error.to_string() }.write(&dir.join(FILE))
    }

    /// For a store that cannot be opened, and so can neither name the folder nor tell the time.
    pub fn note_unreachable(store: &Path, agent: Agent, error: &Error) -> Result<()> {
        let Some(file) = beside(store) else { return Ok(()) };
        let _ = file.parent().map(fs::create_dir_all);
        Self { time: Timestamp::now(), agent, message: error.to_string() }.write(&file)
    }

    fn write(&self, path: &Path) -> Result<()> {
        let write = |file: &mut File| file.write_all(&serde_json::to_vec(self)?);
        replace_file(path, 0o600, write).map_err(|e| Error::io("note the failure", &e))
    }
}

fn beside(store: &Path) -> Option<PathBuf> {
    let store = store.canonicalize().unwrap_or_else(|_| store.to_owned());
    let name = format!("{}-{FILE}", short_hash(&store.to_string_lossy()));
    Some(dirs::cache_dir()?.join("cairn").join(name))
}
