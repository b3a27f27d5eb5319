//! A machine whose file calls can fail and whose power can be cut, for tests.
//!
//! Real files in a scratch directory play the page cache. Beside them a [`Medium`] follows what is
//! durable, and a copy of it is kept at each [`Moment`], so one run yields all its crash points.

mod format_1;
mod image;
mod medium;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use bytes::Bytes;
use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};
use tempfile::TempDir;

use self::image::SledFiles;
pub(crate) use self::image::{Image, Moment, Sled};
pub(crate) use self::medium::Cut;
use self::medium::{Change, Medium};
use super::DiskStorage;
use super::directory::{Directory, INDEX};
use super::vfs::{OsVfs, Vfs, VfsFile};
use crate::model::Result;

/// The store's name in the scratch directory.
const STORE: &str = "store";

/// Which calls fail, counted from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Failure {
    Once(usize),
    /// This call and all later ones. What the process leaves is also what a kill would leave.
    From(usize),
}

/// Syncs that report success and do nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lie {
    FileSyncs,
    DirectorySyncs,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Behaviour {
    pub failure: Option<Failure>,
    pub lie: Option<Lie>,
    /// How long a file's sync takes. Writers queue up meanwhile.
    pub sync_time: Duration,
    pub keeps_moments: bool,
}

#[derive(Clone)]
pub(crate) struct Machine(Arc<Parts>);

struct Parts {
    scratch: TempDir,
    allows_sled: bool,
    state: Mutex<State>,
}

struct State {
    behaviour: Behaviour,
    rng: Rng,
    medium: Medium,
    calls: usize,
    pack_syncs: usize,
    acknowledged: Vec<usize>,
    first_sled: SledFiles,
    moments: Vec<Moment>,
}

/// A temporary directory, in memory where the system has a place for that.
pub(crate) fn scratch() -> TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

impl Machine {
    pub fn start(image: &Image, behaviour: Behaviour, rng: Rng) -> Self {
        let scratch = scratch();
        image.write_to(scratch.path());
        let state = Mutex::new(State {
            behaviour,
            rng,
            medium: Medium::holding(&image.files),
            calls: 0,
            pack_syncs: 0,
            acknowledged: image.acknowledged.clone(),
            first_sled: image.sled_files.clone(),
            moments: Vec::new(),
        });
        Self(Arc::new(Parts { scratch, allows_sled: image.sled != Sled::Unwritable, state }))
    }

    pub fn open_store(&self) -> Result<DiskStorage> {
        let dir = Directory::new(Arc::new(self.clone()), &self.0.scratch.path().join(STORE))?;
        Ok(DiskStorage::try_open_in(dir)?.expect("the last holder has closed the store"))
    }

    pub fn acknowledged(&self, writer: usize) -> usize {
        self.0.state.lock().acknowledged[writer]
    }

    pub fn acknowledge(&self, writer: usize, steps: usize) {
        self.0.state.lock().acknowledged[writer] = steps;
    }

    pub fn stop_failing(&self) {
        self.0.state.lock().behaviour.failure = None;
    }

    pub fn calls(&self) -> usize {
        self.0.state.lock().calls
    }

    pub fn pack_syncs(&self) -> usize {
        self.0.state.lock().pack_syncs
    }

    /// The moments so far, and then the present one.
    pub fn take_moments(&self) -> Vec<Moment> {
        let mut state = self.0.state.lock();
        self.keep_moment(&mut state);
        std::mem::take(&mut state.moments)
    }

    fn keep_moment(&self, state: &mut State) {
        let earlier = state.moments.get(state.rng.usize(..=state.moments.len() * 2));
        let moment = Moment {
            call: state.calls,
            acknowledged: state.acknowledged.clone(),
            medium: state.medium.clone(),
            sled: SledFiles::read(self.0.scratch.path()),
            earlier_sled: earlier.map_or(&state.first_sled, |moment| &moment.sled).clone(),
        };
        state.moments.push(moment);
    }

    /// Counts a call that only looks.
    fn look(&self) -> io::Result<()> {
        self.0.state.lock().count()
    }

    /// Counts a call that changes the disk, and says how it is to end.
    fn change(&self) -> (MutexGuard<'_, State>, io::Result<()>) {
        let mut state = self.0.state.lock();
        if state.behaviour.keeps_moments {
            self.keep_moment(&mut state);
        }
        let outcome = state.count();
        (state, outcome)
    }

    fn name(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.0.scratch.path()).unwrap_or(path).into()
    }

    fn follow(&self, real: Arc<dyn VfsFile>, path: &Path, state: &mut State) -> Arc<dyn VfsFile> {
        let number = state.medium.file(&self.name(path));
        let is_pack = path.extension().is_some_and(|extension| extension == "pack");
        Arc::new(SimulatedFile { machine: self.clone(), real, number, is_pack })
    }
}

impl State {
    fn count(&mut self) -> io::Result<()> {
        let call = self.calls;
        self.calls += 1;
        match self.behaviour.failure {
            Some(Failure::Once(at)) if call == at => Err(io::Error::other("a simulated failure")),
            Some(Failure::From(at)) if call >= at => Err(io::ErrorKind::StorageFull.into()),
            _ => Ok(()),
        }
    }
}

impl Vfs for Machine {
    fn open(&self, path: &Path) -> io::Result<Arc<dyn VfsFile>> {
        self.look()?;
        Ok(self.follow(OsVfs.open(path)?, path, &mut self.0.state.lock()))
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn VfsFile>> {
        let (mut state, outcome) = self.change();
        outcome?;
        Ok(self.follow(OsVfs.create(path)?, path, &mut state))
    }

    fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        self.look()?;
        OsVfs.read(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (mut state, outcome) = self.change();
        // A rename that reports failure may have happened.
        if outcome.is_ok() || state.rng.bool() {
            OsVfs.rename(from, to)?;
            state.medium.rename(&self.name(from), &self.name(to));
        }
        outcome
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let (mut state, outcome) = self.change();
        if outcome.is_ok() || state.rng.bool() {
            OsVfs.remove(path)?;
            state.medium.remove(&self.name(path));
        }
        outcome
    }

    /// Two calls, as in `OsVfs`: a process can end between them.
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        let is_sleds = path.ends_with(INDEX);
        if is_sleds && !self.0.allows_sled {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let (mut state, outcome) = self.change();
        if outcome.is_err() || path.exists() {
            return outcome;
        }
        fs::create_dir(path)?;
        if !is_sleds {
            state.medium.make_dir(&self.name(path));
        }
        drop(state);
        self.sync_dir(path.parent().unwrap())
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        let (mut state, outcome) = self.change();
        if outcome.is_ok() && state.behaviour.lie != Some(Lie::DirectorySyncs) {
            state.medium.sync_dir(&self.name(path));
        }
        outcome
    }
}

struct SimulatedFile {
    machine: Machine,
    real: Arc<dyn VfsFile>,
    number: usize,
    is_pack: bool,
}

impl VfsFile for SimulatedFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.machine.look()?;
        self.real.read_at(buffer, offset)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let (mut state, outcome) = self.machine.change();
        let written = match outcome {
            Ok(()) => bytes.len(),
            Err(_) => [0, state.rng.usize(..=bytes.len()), bytes.len()][state.rng.usize(..3)],
        };
        if written > 0 {
            let bytes = Bytes::copy_from_slice(&bytes[..written]);
            self.real.write_at(&bytes, offset)?;
            state.medium.change(self.number, Change::Write(offset as usize, bytes));
        }
        outcome
    }

    fn size(&self) -> io::Result<u64> {
        self.machine.look()?;
        self.real.size()
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        let (mut state, outcome) = self.machine.change();
        outcome?;
        state.medium.change(self.number, Change::Resize(size as usize));
        self.real.resize(size)
    }

    fn sync(&self) -> io::Result<()> {
        let sync_time = self.machine.0.state.lock().behaviour.sync_time;
        std::thread::sleep(sync_time);
        let (mut state, outcome) = self.machine.change();
        let State { medium, rng, behaviour, pack_syncs, .. } = &mut *state;
        *pack_syncs += usize::from(self.is_pack);
        if behaviour.lie != Some(Lie::FileSyncs) {
            let saved = if outcome.is_ok() { Cut::KeepAll } else { Cut::Scramble };
            medium.sync(self.number, saved, rng);
        }
        outcome
    }
}
