//! Many operations that commit as one record.

use std::ops::Deref;

use crate::model::limits::Limit;
use crate::model::{Operation, Record, Result};
use crate::workspace::commit::draft::Budget;
use crate::workspace::commit::open_draft::OpenDraft;
use crate::workspace::{Draft, Tracking, Workspace};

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

impl Workspace {
    /// Begins a [`Transaction`]. It holds no lock, so others go on writing meanwhile.
    pub async fn transaction(&self) -> Result<Transaction> {
        self.transaction_within(None, None).await
    }

    /// A transaction whose operations fail once they would make more than `changes` to paths.
    /// With `base`, it is as if it had begun right after that record.
    pub(crate) async fn transaction_within(
        &self,
        base: Option<u64>,
        changes: Option<Limit>,
    ) -> Result<Transaction> {
        self.check_writable()?;
        self.check_outside_transaction("begin another transaction")?;
        self.notice_folder().await;
        let leased = match base {
            Some(seq) => self.at(seq).await?,
            None => self.snapshot().await?,
        };
        let base = leased.view(|snapshot| Ok(snapshot.clone())).await?;
        let mut draft = Draft::new(base, Operation::Transaction, self.store.now());
        draft.files.track_reads();
        draft.budget = Budget::of(changes);
        let open = OpenDraft::new(draft);
        Ok(Transaction { staging: leased.staging(open.clone()), target: self.clone(), open })
    }
}

impl Transaction {
    /// Commits the changes as one record; `None` if they amount to nothing.
    ///
    /// If anything that the transaction read or wrote has changed since it began, nothing is
    /// committed, and the [`Conflict`](crate::ErrorKind::Conflict) names the paths.
    pub async fn commit(self) -> Result<Option<Record>> {
        Ok(self.target.mutate(Operation::Transaction, self.open.into_replay()).await?.1)
    }
}

impl Deref for Transaction {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.staging
    }
}
