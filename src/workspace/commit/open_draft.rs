//! A draft that stays open over the operations of a transaction.

use std::sync::Arc;

use parking_lot::Mutex;

use super::draft::Draft;
use crate::model::{Entry, Error, ErrorKind, Operation, Record, Result, Timestamp};
use crate::workspace::state::snapshot::Snapshot;

/// A transaction's draft, until it ends.
#[derive(Clone)]
pub(in crate::workspace) struct OpenDraft(Arc<Mutex<Option<Draft>>>);

impl std::fmt::Debug for OpenDraft {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

fn ended() -> Error {
    Error::invalid("this handle belongs to a transaction that has been committed")
}

pub(in crate::workspace) fn refusal(action: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, format!("a transaction cannot {action}; commit it first"))
}

impl OpenDraft {
    pub fn new(draft: Draft) -> Self {
        Self(Arc::new(Mutex::new(Some(draft))))
    }

    /// Ends the transaction, and returns what makes its changes in a draft on a newer state.
    pub fn into_replay(self) -> impl FnMut(&mut Draft) -> Result<()> {
        let mut taken = None;
        move |onto| {
            taken = taken.take().or_else(|| self.0.lock().take());
            taken.as_ref().ok_or_else(ended)?.replay_onto(onto)
        }
    }

    /// The state that the transaction sees.
    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let draft = self.0.lock();
        let draft = draft.as_ref().ok_or_else(ended)?;
        let mut snapshot = Snapshot::clone(&draft.base);
        snapshot.files = draft.files.clone();
        Ok(Arc::new(snapshot))
    }

    /// Runs one operation, and keeps its changes if it succeeds and `keep` is set.
    pub fn stage<T>(
        &self,
        op: Operation,
        now: Timestamp,
        keep: bool,
        compute: impl FnOnce(&mut Draft) -> Result<T>,
    ) -> Result<(T, Option<Record>)> {
        if !op.is_on_files() {
            return Err(refusal(op));
        }
        let mut whole = self.0.lock();
        let whole = whole.as_mut().ok_or_else(ended)?;
        let mut one = Draft::new(whole.base.clone(), op, now);
        (one.files, one.staged) = (whole.files.clone(), std::mem::take(&mut whole.staged));
        one.budget = whole.budget;
        let computed = compute(&mut one).and_then(|value| Ok((value, one.preview()?)));
        (whole.staged, whole.budget) = (one.staged, one.budget);
        if keep && computed.is_ok() {
            whole.files = one.files;
            whole.replacements += one.replacements;
            for (path, touched) in one.touched {
                let after = touched.after.clone();
                whole.touched.entry(path).or_insert(touched).after = after;
            }
        }
        computed
    }
}

impl Draft {
    /// Makes this draft's changes in `onto`, whose base may be newer.
    fn replay_onto(&self, onto: &mut Self) -> Result<()> {
        if self.base.identity() != onto.base.identity() {
            let stale = self.files.stale_reads(&self.base.files, &onto.base.files);
            let stale = stale.map_err(|error| self.base.log.explain(error))?;
            if !stale.is_empty() {
                let reason = "nothing was committed, because these changed during the transaction";
                return Err(Error::conflict(reason, stale));
            }
        }
        *onto.files.content_mut() = self.files.content().clone();
        (onto.staged, onto.replacements) = (self.staged.clone(), self.replacements);
        for (path, touched) in
            self.touched.iter().filter(|(_, touched)| touched.before != touched.after)
        {
            match &touched.after {
                None => onto.remove(path)?,
                Some(entry) => {
                    drop(onto.place(path, Entry { version: onto.seq(), ..Entry::clone(entry) })?)
                }
            }
        }
        Ok(())
    }
}
