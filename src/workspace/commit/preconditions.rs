//! What a remote caller attaches to a change: conditions, and a key that makes a repeat harmless.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::content::Follow;
use crate::model::{Error, ErrorKind, FileInfo, FilePath, Record, Result};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::state::stored::{Note, Receipt};
use crate::workspace::{Proposal, Workspace};

type FileCondition = Box<dyn Fn(Option<&FileInfo>) -> bool + Send + Sync>;

/// They bind the first step that is made with them, and are checked atomically with it.
#[derive(Default)]
pub(crate) struct Preconditions {
    key: Option<String>,
    /// Tells a repeat from another request with the same key.
    request: Mutex<blake3::Hasher>,
    if_head: Option<u64>,
    if_file: Option<(FilePath, FileCondition)>,
    outcome: Mutex<Option<CommitOutcome>>,
}

/// The step that some preconditions led to.
#[derive(Clone)]
pub(crate) struct CommitOutcome {
    pub record: Record,
    pub replacements: u64,
    /// An earlier request with the same key made it.
    pub replayed: bool,
    /// Set for a dry run.
    pub proposal: Option<Proposal>,
}

impl Preconditions {
    pub fn new(key: Option<&str>, if_head: Option<u64>) -> Self {
        Self { key: key.map(Note::receipt_key), if_head, ..Self::default() }
    }

    /// Goes ahead only if what `path` leads to passes `condition`.
    pub fn if_file(
        self,
        path: FilePath,
        condition: impl Fn(Option<&FileInfo>) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { if_file: Some((path, Box::new(condition))), ..self }
    }

    fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// Takes in part of the request. All of it must come before the step is made.
    pub fn describe(&self, bytes: &[u8]) {
        if self.has_key() {
            self.request.lock().update(bytes);
        }
    }

    pub fn settled(&self) -> Option<CommitOutcome> {
        self.outcome.lock().clone()
    }

    /// Whether this request has yet to make its step.
    pub(in crate::workspace) fn are_open(&self) -> bool {
        self.outcome.lock().as_ref().is_none_or(|settled| settled.replayed)
    }

    pub(in crate::workspace) fn set_outcome(&self, settled: CommitOutcome) {
        *self.outcome.lock() = Some(settled);
    }

    pub(in crate::workspace) fn receipt(
        &self,
        seq: u64,
        replacements: u64,
    ) -> Option<(String, Note)> {
        let key = self.key.clone()?;
        let (request, extensions) = (self.fingerprint(), Default::default());
        Some((key, Note::Receipt(Receipt { seq, request, replacements, extensions })))
    }

    pub(in crate::workspace) fn check(&self, base: &Snapshot) -> Result<()> {
        if let Some(seq) = self.recall(base)? {
            let message = format!("this request was carried out already, as step {seq}");
            return Err(Error::new(ErrorKind::AlreadyExists, message));
        }
        if let Some(expected) = self.if_head.filter(|expected| *expected != base.seq) {
            let message = format!("the newest record is {}, not {expected}; look again", base.seq);
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        let Some((path, condition)) = &self.if_file else { return Ok(()) };
        let found = match base.files.require(path, Follow::All) {
            Ok((path, entry)) => {
                Some(crate::workspace::files::read::describe(&path, entry.as_deref()))
            }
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
    fn recall(&self, base: &Snapshot) -> Result<Option<u64>> {
        let Some(key) = &self.key else { return Ok(None) };
        let Some(Note::Receipt(receipt)) = base.note(key)? else { return Ok(None) };
        if receipt.request != self.fingerprint() {
            return Err(Error::invalid("this idempotency key was used for another request"));
        }
        let stored = base.log.get(receipt.seq)?;
        let record = stored.public(&base.log.changes(&stored, &FilePath::root())?);
        let replacements = receipt.replacements;
        self.set_outcome(CommitOutcome { record, replacements, replayed: true, proposal: None });
        Ok(Some(receipt.seq))
    }

    fn fingerprint(&self) -> [u8; 8] {
        let mut fingerprint = [0; 8];
        self.request.lock().finalize_xof().fill(&mut fingerprint);
        fingerprint
    }
}

impl std::fmt::Debug for Preconditions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

impl Workspace {
    /// The step that an earlier request made with the key of `preconditions`.
    pub(crate) async fn earlier_step(
        &self,
        preconditions: &Arc<Preconditions>,
    ) -> Result<Option<CommitOutcome>> {
        if preconditions.has_key() && preconditions.outcome().is_none() {
            let preconditions = preconditions.clone();
            self.view(move |snapshot| preconditions.recall(snapshot)).await?;
        }
        Ok(preconditions.outcome().filter(|settled| settled.replayed))
    }

    pub(crate) async fn knows_key(&self, preconditions: &Preconditions) -> Result<bool> {
        let Some(key) = preconditions.key.clone() else { return Ok(false) };
        self.view(move |snapshot| Ok(snapshot.note(&key)?.is_some())).await
    }

    /// Fails if a step would be refused now, to spare the work of preparing it.
    pub(crate) async fn check_preconditions(
        &self,
        preconditions: &Arc<Preconditions>,
    ) -> Result<()> {
        let preconditions = preconditions.clone();
        self.view(move |snapshot| preconditions.check(snapshot)).await
    }
}
