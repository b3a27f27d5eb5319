//! Many operations that commit as one record.

use std::ops::Deref;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::model::limits::Limit;
use crate::model::{Entry, Error, ErrorKind, Operation, Record, Result, Timestamp};
use crate::workspace::commit::draft::Budget;
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{Draft, Workspace};

/// Changes that are committed together or not at all.
///
/// It has all of a [`Workspace`]'s file operations, which see the state in which it began and its
/// own writes. Nobody else sees those until [`commit`](Self::commit), and dropping it discards
/// them. An operation that fails leaves the transaction as it was. Operations on history, such as
/// undo, are refused.
///
/// ```
/// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
/// let files = cairnfs::Store::memory().workspace("thread:1")?;
/// let both = files.transaction().await?;
/// both.write("/a.md", "see b").await?;
/// both.copy("/a.md", "/b.md").await?;
/// both.commit().await?;
///
/// assert_eq!(files.undo().await?.changes.len(), 2);
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use = "a transaction that is not committed changes nothing"]
pub struct Transaction {
    staging: Workspace,
    target: Workspace,
    open: OpenDraft,
}

/// A transaction's draft, until it ends.
#[derive(Clone)]
pub(in crate::workspace) struct OpenDraft(Arc<Mutex<Option<Draft>>>);

impl std::fmt::Debug for OpenDraft {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

impl Workspace {
    /// Begins a [`Transaction`]. It holds no lock, so others go on writing meanwhile.
    pub async fn transaction(&self) -> Result<Transaction> {
        self.transaction_within(None).await
    }

    /// A transaction whose operations fail once they would make more than `changes` to paths.
    pub(crate) async fn transaction_within(&self, changes: Option<Limit>) -> Result<Transaction> {
        self.check_writable()?;
        self.check_outside_transaction("begin another transaction")?;
        let leased = self.snapshot().await?;
        let base = leased.view(|snapshot| Ok(snapshot.clone())).await?;
        let mut draft = Draft::new(base, Operation::Transaction, self.store.now());
        draft.files.track_reads();
        draft.budget = Budget::of(changes);
        let open = OpenDraft(Arc::new(Mutex::new(Some(draft))));
        Ok(Transaction { staging: leased.staging(open.clone()), target: self.clone(), open })
    }
}

impl Transaction {
    /// Commits the changes as one record; `None` if they amount to nothing.
    ///
    /// If anything that the transaction read or wrote has changed since it began, nothing is
    /// committed, and the [`Conflict`](ErrorKind::Conflict) names the paths.
    pub async fn commit(self) -> Result<Option<Record>> {
        let (open, mut taken) = (self.open.clone(), None);
        let commit = move |onto: &mut Draft| {
            taken = taken.take().or_else(|| open.0.lock().take());
            taken.as_ref().ok_or_else(ended)?.replay_onto(onto)
        };
        Ok(self.target.mutate(Operation::Transaction, commit).await?.1)
    }
}

impl Deref for Transaction {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.staging
    }
}

fn ended() -> Error {
    Error::invalid("this handle belongs to a transaction that has been committed")
}

pub(in crate::workspace) fn refusal(action: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, format!("a transaction cannot {action}; commit it first"))
}

impl OpenDraft {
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
