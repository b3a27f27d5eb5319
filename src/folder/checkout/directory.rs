//! Opens a checkout, and keeps its state.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::filter::PathFilter;
use super::index::Index;
use super::item::Item;
use crate::folder::checked;
use crate::folder::host::{self, relative, shown};
use crate::folder::rules::{Fingerprint, GitPosition, Rules, is_git};
use crate::folder::scan::SkipReason;
use crate::folder::system::this_boot;
use crate::folder::watcher::{WatchToken, Watcher};
use crate::model::{Entry, Error, FilePath, Hash, Ignored, Record, Result, codec};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::workdirs::CheckoutLock;

/// In the state directory of commands: their files.
pub(super) const FILES: &str = "files";
/// The home directory of sandboxed commands, which lies beside the files.
pub(super) const HOME: &str = "home";
/// Exists from the start of a command until its changes are recorded, and names its author.
pub(super) const RUNNING: &str = "running";
/// Lists the saved files that may remain in a directory without a state, until it is refilled.
pub(super) const FREED: &str = "freed";
pub(super) const STATE: &str = "state";
pub(super) const JOURNAL: &str = "journal";

/// Whose directory a checkout is, which decides what counts in it and what may be overwritten.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::folder) enum Purpose {
    /// A person's own folder. Nothing that is not saved is ever replaced or removed.
    TrackedFolder,
    /// For commands, with every file saved.
    Commands,
    /// For commands, with the ignore rules that lie among the files.
    CommandsWithRules,
    /// For commands in a tracked namespace. Only the real folder knows what git tracks, so the
    /// rules here sort new files, and never change the kind of a saved one.
    CommandsBesideFolder,
}

impl Purpose {
    pub(super) fn is_tracked(self) -> bool {
        self == Self::TrackedFolder
    }

    pub(super) fn has_rules(self) -> bool {
        self != Self::Commands
    }

    /// Whether `entry` is not written out. It may be a tool's stored output, or only keep the last
    /// saved state of a file that the rules now leave out.
    pub(super) fn leaves_out(self, path: &FilePath, entry: &Entry) -> bool {
        entry.is_tool_output(path)
            || (self.has_rules() && entry.ignored() == Some(Ignored::NoLongerSaved))
    }
}

/// What a checkout remembers between uses.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::folder) struct State {
    /// The machine's boot id. A working directory is not synced, so a restart ends trust in it.
    pub(super) boot: Vec<u8>,
    /// The `Snapshot::identity` of the step that the items match; `None` before any is written.
    pub base: Option<(u64, u64, u64)>,
    /// The paths whose items may differ from the base, which the next update looks at.
    pub stale: BTreeSet<FilePath>,
    pub index: Index,
    pub sight: Sight,
    /// Where git stood at the last save.
    pub git: Option<GitPosition>,
    /// Whether the next save is the first of this directory, which no undo reverses.
    pub awaits_first_save: bool,
}

/// How far the directory has been looked at. The next survey goes on from here.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::folder) struct Sight {
    pub(super) token: Option<WatchToken>,
    pub(super) rules: Option<Fingerprint>,
    /// What to look at afresh, whatever the watcher says.
    pub revisit: BTreeSet<FilePath>,
    /// What is in the directory and is not saved.
    pub skipped: BTreeMap<String, SkipReason>,
}

impl State {
    /// `None` if it is missing or damaged.
    pub(super) fn load(state_dir: &Path) -> Option<Self> {
        let mut state: Self = checked::load(&state_dir.join(STATE))?;
        state.index.open(state_dir).ok()?;
        Some(state)
    }

    fn digest(&self) -> Option<Hash> {
        codec::encode(self).ok().map(|bytes| Hash::of(&bytes))
    }
}

/// A namespace's files as a real directory, held by one user at a time.
pub(crate) struct Checkout {
    pub(super) root: PathBuf,
    pub(super) state_dir: PathBuf,
    pub(super) purpose: Purpose,
    pub(super) filter: PathFilter,
    pub(in crate::folder) state: State,
    /// A digest of the state on disk; `None` if there is none.
    stored: Option<Hash>,
    /// The paths whose changes were taken into the index, and are not yet known to be committed.
    pub(super) unconfirmed: Vec<FilePath>,
    /// The base, while this process keeps it from collection.
    pub(super) base: Option<Arc<Snapshot>>,
    pub lock: CheckoutLock,
}

impl Checkout {
    pub(in crate::folder) fn open(
        root: PathBuf,
        state_dir: PathBuf,
        purpose: Purpose,
        lock: CheckoutLock,
    ) -> Self {
        let state = State::load(&state_dir);
        let state = state.filter(|state| purpose.is_tracked() || state.boot == this_boot());
        Self {
            root,
            state_dir,
            purpose,
            filter: PathFilter::default(),
            stored: state.as_ref().and_then(State::digest),
            state: state.unwrap_or_default(),
            unconfirmed: Vec::new(),
            base: None,
            lock,
        }
    }

    pub fn directory(&self) -> PathBuf {
        self.root.clone()
    }

    pub(super) fn real(&self, path: &FilePath) -> PathBuf {
        self.root.join(relative(path))
    }

    pub(in crate::folder) fn rules(&self) -> Option<Rules> {
        match self.purpose {
            Purpose::TrackedFolder => Some(Rules::of_folder(&self.root)),
            Purpose::Commands => None,
            _ => Some(Rules::of_workdir(&self.root)),
        }
    }

    /// False for a new checkout, and for one whose state was lost.
    pub(in crate::folder) fn has_state(&self) -> bool {
        self.stored.is_some()
    }

    /// Forgets all that is known of the directory. It needs no free space.
    pub(in crate::folder) fn forget(&mut self) -> Result<()> {
        for name in [STATE, JOURNAL] {
            host::ignore_missing(fs::remove_file(self.state_dir.join(name)))
                .map_err(|e| self.failure(&e))?;
        }
        Index::remove_files(&self.state_dir);
        (self.state, self.stored, self.base) = (State::default(), None, None);
        self.unconfirmed.clear();
        Ok(())
    }

    /// Takes the directory for an edited copy of `snapshot`, so that the next save reads every
    /// file and records whatever differs. No real file is written.
    pub(in crate::folder) fn start_from(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.forget()?;
        let mut last_parent = None;
        for found in snapshot.files.walk(&FilePath::root(), None) {
            let (path, entry) = found?;
            if !self.shows(&path) || self.purpose.leaves_out(&path, &entry) {
                continue;
            }
            let parent = path.parent();
            if parent != last_parent {
                for above in std::iter::successors(parent.clone(), FilePath::parent) {
                    let known = self.item(&above)?;
                    self.set_item(&above, known.or(Some(Item::directory())))?;
                }
                last_parent = parent;
            }
            self.set_item(&path, Some(Item::of_entry(&entry)))?;
        }
        (self.state.base, self.state.awaits_first_save) = (Some(snapshot.identity()), true);
        Ok(())
    }

    /// Whether the namespace's `path` belongs in the directory.
    pub(super) fn shows(&self, path: &FilePath) -> bool {
        self.filter.shows(path)
            && host::is_reachable(&self.root, relative(path))
            && !(self.purpose.has_rules() && path.names().any(is_git))
    }

    pub(super) fn item(&mut self, path: &FilePath) -> Result<Option<Item>> {
        self.state.index.get(path).map_err(|e| self.failure(&e))
    }

    pub(super) fn set_item(&mut self, path: &FilePath, item: Option<Item>) -> Result<()> {
        self.state.index.set(path, item).map_err(|e| self.failure(&e))
    }

    /// Notes that the effects were dealt with. The files match the namespace exactly only if
    /// `record` holds all of them and directly follows the state that they were written from.
    pub fn committed(&mut self, record: Option<&Record>) {
        let paths = std::mem::take(&mut self.unconfirmed);
        match record.zip(self.state.base) {
            Some((record, (log, checksum, _)))
                if self.state.stale.is_empty() && record.follows(checksum) =>
            {
                (self.state.base, self.base) = (Some((log, record.checksum, record.seq)), None);
            }
            _ => self.state.stale.extend(paths),
        }
    }

    /// Writes the state if it has changed, and drops the journal that it makes needless.
    pub(in crate::folder) fn save_state(&mut self) -> Result<()> {
        self.committed(None);
        self.write_state().map_err(|e| self.failure(&e))
    }

    /// Unless a journal awaits it, a state that cannot be written only makes the next survey longer.
    pub(in crate::folder) fn save_state_if_needed(&mut self) -> Result<()> {
        self.save_state()
            .or_else(|e| if self.state_dir.join(JOURNAL).exists() { Err(e) } else { Ok(()) })
    }

    /// The folder's watcher, if it is large enough to want one.
    pub(in crate::folder) fn watcher(&self) -> Option<Watcher> {
        let files = usize::try_from(self.state.index.len).unwrap_or(usize::MAX);
        (self.purpose.is_tracked() && Watcher::is_wanted(files))
            .then(|| Watcher::at(&self.state_dir))
    }

    /// Whether it wants a watcher, and none answered the last survey.
    pub(in crate::folder) fn lacks_watcher(&self) -> bool {
        self.state.sight.token.is_none() && self.watcher().is_some()
    }

    fn write_state(&mut self) -> io::Result<()> {
        if self.state.boot.is_empty() {
            self.state.boot = this_boot();
        }
        let outdated = self.state.index.compact(&self.state_dir, self.purpose.is_tracked())?;
        let digest = self.state.digest();
        if digest != self.stored {
            checked::save(&self.state_dir.join(STATE), &self.state)?;
            self.stored = digest;
        }
        let mut leftovers = outdated.into_iter().chain([self.state_dir.join(JOURNAL)]);
        leftovers.try_for_each(|path| host::ignore_missing(fs::remove_file(path)))
    }

    pub(in crate::folder) fn failure(&self, cause: &io::Error) -> Error {
        if cause.kind() == io::ErrorKind::InvalidData {
            // The index is damaged. Without a state, the next use builds both again.
            let _ = fs::remove_file(self.state_dir.join(STATE));
        }
        let what = if self.purpose.is_tracked() { "folder" } else { "working directory" };
        Error::storage(format_args!("use the {what} {}", shown(&self.root)), cause)
    }
}
