//! What a remote caller attaches to a change: conditions, and a key that makes a retry harmless.
//!
//! A step that is made with an idempotency key leaves a receipt in the namespace. A later request
//! with the same key finds the receipt, stops before it changes anything, and its [`Outcome`] is
//! the earlier step.

use std::sync::OnceLock;

use parking_lot::Mutex;

use super::proposal::Proposal;
use crate::content::Follow;
use crate::model::{Error, ErrorKind, FileInfo, FilePath, Note, Receipt, Record, Result};
use crate::workspace::state::snapshot::Snapshot;

type FileCondition = Box<dyn Fn(Option<&FileInfo>) -> bool + Send + Sync>;

/// Conditions on the first step of a request. They are checked atomically with its commit.
#[derive(Default)]
pub(crate) struct Preconditions {
    key: Option<String>,
    /// A hash of the request, which tells a retry from another request with the same key.
    request: Mutex<blake3::Hasher>,
    if_head: Option<u64>,
    if_file: OnceLock<(FilePath, FileCondition)>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
enum Progress {
    #[default]
    Pending,
    Committed(CommitOutcome),
    Replayed(CommitOutcome),
}

/// The step that a request made.
#[derive(Clone)]
pub(crate) struct CommitOutcome {
    pub record: Record,
    pub replacements: u64,
    /// Set for a dry run.
    pub proposal: Option<Proposal>,
}

/// How a request ended, if it did not fail.
pub(crate) enum Outcome<T> {
    /// It was carried out. There is no step if it changed nothing.
    Done(T, Option<CommitOutcome>),
    /// An earlier request with the same key made this step, and nothing was done again.
    Replayed(CommitOutcome),
}

impl Preconditions {
    pub fn new(key: Option<&str>, if_head: Option<u64>) -> Self {
        Self { key: key.map(Note::receipt_key), if_head, ..Self::default() }
    }

    /// Goes ahead only if what `path` leads to passes `condition`. A request has one such path.
    pub fn if_file(
        &self,
        path: FilePath,
        condition: impl Fn(Option<&FileInfo>) -> bool + Send + Sync + 'static,
    ) {
        self.if_file.get_or_init(|| (path, Box::new(condition)));
    }

    /// Adds to the request's hash. All of the request must be added before the step is made.
    pub fn describe(&self, bytes: &[u8]) {
        if self.key.is_some() {
            self.request.lock().update(bytes);
        }
    }

    /// False once the request has made its first step.
    pub(in crate::workspace) fn apply(&self) -> bool {
        !matches!(*self.progress.lock(), Progress::Committed(_))
    }

    /// The key of the receipt's note.
    pub(in crate::workspace) fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    pub fn committed(&self) -> Option<CommitOutcome> {
        if let Progress::Committed(step) = &*self.progress.lock() {
            Some(step.clone())
        } else {
            None
        }
    }

    pub(in crate::workspace) fn replayed(&self) -> Option<CommitOutcome> {
        if let Progress::Replayed(step) = &*self.progress.lock() {
            Some(step.clone())
        } else {
            None
        }
    }

    pub(in crate::workspace) fn set_committed(&self, outcome: CommitOutcome) {
        *self.progress.lock() = Progress::Committed(outcome);
    }

    /// The note to commit with step `seq`, and its key.
    pub(super) fn receipt(&self, seq: u64, replacements: u64) -> Option<(String, Note)> {
        let key = self.key.clone()?;
        let (request, extensions) = (self.fingerprint(), Default::default());
        Some((key, Note::Receipt(Receipt { seq, request, replacements, extensions })))
    }

    /// Fails if no step may be made on `base`. The work of a retry is cancelled here.
    pub(in crate::workspace) fn check(&self, base: &Snapshot) -> Result<()> {
        if let Some(earlier) = self.find_earlier(base)? {
            let message = format!("step {} carried out this request already", earlier.record.seq);
            return Err(Error::new(ErrorKind::Cancelled, message));
        }
        if let Some(expected) = self.if_head.filter(|expected| *expected != base.seq) {
            let message = format!("the newest record is {}, not {expected}; look again", base.seq);
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        let Some((path, condition)) = self.if_file.get() else { return Ok(()) };
        let found = match base.files.require(path, Follow::All) {
            Ok((path, entry)) => Some(FileInfo::of(&path, entry.as_deref())),
            Err(error) if error.is_storage_failure() => return Err(error),
            Err(_) => None,
        };
        if condition(found.as_ref()) {
            return Ok(());
        }
        let message = "it does not meet the request's condition; read it again";
        Err(Error::new(ErrorKind::Conflict, message).in_file(path.as_str()))
    }

    /// The step that an earlier request with this key made.
    pub(in crate::workspace) fn find_earlier(
        &self,
        base: &Snapshot,
    ) -> Result<Option<CommitOutcome>> {
        let Some(key) = &self.key else { return Ok(None) };
        let Some(Note::Receipt(receipt)) = base.note(key)? else { return Ok(None) };
        if receipt.request != self.fingerprint() {
            return Err(Error::invalid("this idempotency key was used for another request"));
        }
        let stored = base.log.get(receipt.seq)?;
        let record = stored.public(&base.log.changes(&stored, &FilePath::root())?);
        let earlier = CommitOutcome { record, replacements: receipt.replacements, proposal: None };
        *self.progress.lock() = Progress::Replayed(earlier.clone());
        Ok(Some(earlier))
    }

    fn fingerprint(&self) -> [u8; 8] {
        let mut fingerprint = [0; 8];
        self.request.lock().finalize_xof().fill(&mut fingerprint);
        fingerprint
    }
}
