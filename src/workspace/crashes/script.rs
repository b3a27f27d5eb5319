//! Runs a case's steps on a machine, and compares what it finds with a store that never failed.

use std::sync::Arc;

use futures_util::future::join_all;

use super::cases::{Case, Step, further_write};
use crate::storage::disk::simulated::{Failure, Machine};
use crate::{FileKind, Operation, Result, Store, Workspace};

/// Enough for the restarts that can follow one another.
const FURTHER_WRITES: usize = 8;
/// How many of the newest records a state shows.
const RECORDS_SHOWN: usize = 4;

/// What went wrong, if anything.
pub(super) type Verdict = Result<(), String>;

/// A namespace as a user sees it, without its times and random ids.
#[derive(Debug, PartialEq)]
pub(super) struct Observed {
    records: Vec<(u64, Operation)>,
    /// Path, version and a hash of the bytes read: now, and as an undo would bring them back.
    files: Vec<Vec<(String, u64, Option<blake3::Hash>)>>,
}

impl Observed {
    async fn of(files: &Workspace) -> Result<Self> {
        let state = files.view(|now| {
            let mut state = Self { records: Vec::new(), files: Vec::new() };
            for record in now.log.backwards(now.seq()).take(RECORDS_SHOWN) {
                state.records.push(record.map(|record| (record.seq, record.op.clone()))?);
            }
            for snapshot in [now.clone(), now.at(&now.seq().saturating_sub(1).into())?] {
                let found = snapshot.files.scan("/", "/").map(|item| {
                    let (path, entry) = item?;
                    let bytes = (entry.kind != FileKind::Directory)
                        .then(|| snapshot.files.content().read(&entry));
                    let hash = bytes.transpose()?.map(|bytes| blake3::hash(&bytes));
                    Ok((path.to_string(), entry.version, hash))
                });
                state.files.push(found.collect::<Result<_>>()?);
            }
            Ok(state)
        });
        state.await
    }
}

pub(super) struct Script {
    /// The setup, the case's steps, then further writes.
    steps: Vec<Step>,
    /// For each writer, the state after each count of steps.
    expected: Vec<Vec<Observed>>,
}

impl Script {
    pub async fn new(case: &Case) -> Self {
        let steps = [&case.setup[..], &case.steps, &[further_write(); FURTHER_WRITES]].concat();
        let (store, mut expected) = (Store::memory(), Vec::new());
        for writer in 0..case.writers {
            let files = workspace(&store, writer);
            let mut states = vec![Observed::of(&files).await.unwrap()];
            for step in &steps {
                step(&files).await.unwrap();
                states.push(Observed::of(&files).await.unwrap());
            }
            assert!(states.windows(2).all(|pair| pair[0] != pair[1]), "a step changes nothing");
            expected.push(states);
        }
        Self { steps, expected }
    }

    /// One process's life: it opens the store, checks it, takes at least one step and as many as
    /// bring it to `goal`, checks again and closes.
    pub async fn run(&self, machine: &Machine, goal: usize) -> Verdict {
        let store = open(machine).map_err(|e| format!("the store does not open: {e}"))?;
        for writer in self.writers() {
            let found = self.find(&store, machine, writer).await;
            found.map_err(|e| format!("reading fails: {e}"))??;
        }
        self.finish(&store, machine, goal).await
    }

    /// Like `run`, but calls fail. After a single failure the same process must be able to go on;
    /// after a lasting one the next must, on the page cache that this one left.
    pub async fn run_failing(&self, machine: &Machine, goal: usize, failure: Failure) -> Verdict {
        if let Ok(store) = open(machine) {
            let mut is_placed = true;
            for writer in self.writers() {
                match self.find(&store, machine, writer).await {
                    Ok(verdict) => verdict?,
                    Err(_) => is_placed = false,
                }
            }
            if is_placed {
                // The failure may or may not surface here.
                let _ = self.advance(&store, machine, goal).await;
                if let Failure::Once(at) = failure
                    && at < machine.calls()
                {
                    return self.finish(&store, machine, goal).await;
                }
            }
        }
        machine.stop_failing();
        self.run(machine, goal).await
    }

    fn writers(&self) -> std::ops::Range<usize> {
        0..self.expected.len()
    }

    /// Every acknowledged step must be there, and the next one whole or not at all.
    async fn find(&self, store: &Store, machine: &Machine, writer: usize) -> Result<Verdict> {
        let state = Observed::of(&workspace(store, writer)).await?;
        let done = machine.acknowledged(writer);
        // A state can occur twice: a deleted namespace looks like one that was never written.
        let is_there = |count: &usize| self.expected[writer].get(*count) == Some(&state);
        Ok(
            match [done, done + 1].into_iter().chain(0..self.expected[writer].len()).find(is_there)
            {
                Some(found) if found == done || found == done + 1 => {
                    // What has been read must last, too.
                    machine.acknowledge(writer, found);
                    Ok(())
                }
                Some(found) => {
                    Err(format!("{done} steps were acknowledged, and {found} are there"))
                }
                None => Err(format!("no count of whole steps gives {state:?}")),
            },
        )
    }

    async fn advance(&self, store: &Store, machine: &Machine, goal: usize) -> Result<()> {
        let take_steps = async |writer| {
            let (files, done) = (workspace(store, writer), machine.acknowledged(writer));
            for step in done..goal.max(done + 1) {
                self.steps[step](&files).await?;
                machine.acknowledge(writer, step + 1);
            }
            Ok(())
        };
        join_all(self.writers().map(take_steps)).await.into_iter().collect()
    }

    async fn finish(&self, store: &Store, machine: &Machine, goal: usize) -> Verdict {
        self.advance(store, machine, goal).await.map_err(|e| format!("a write fails: {e}"))?;
        for writer in self.writers() {
            let state = Observed::of(&workspace(store, writer)).await;
            let state = state.map_err(|e| format!("reading after a write fails: {e}"))?;
            if state != self.expected[writer][machine.acknowledged(writer)] {
                return Err(format!("a write leads to the wrong state, {state:?}"));
            }
        }
        Ok(())
    }
}

fn open(machine: &Machine) -> Result<Store> {
    let storage = machine.open_store()?;
    storage.check_format_covers_logs()?;
    Ok(Store::on(Arc::new(storage)))
}

fn workspace(store: &Store, writer: usize) -> Workspace {
    store.workspace(&format!("writer-{writer}")).unwrap()
}
