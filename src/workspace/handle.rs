use std::fmt;
use std::sync::Arc;

use super::commit::Author;
use super::snapshot::Snapshot;
use super::store::Shared;
use super::transaction::{self, OpenDraft};
use super::{Draft, Store, blocking};
use crate::model::{Error, ErrorKind, Namespace, Operation, Record, Result, Revision};

/// The handle through which a program uses one namespace. It is cheap to clone.
///
/// Each change is one atomic record: on disk when the call returns, and open to
/// [`undo`](Self::undo). A change that would alter nothing adds no record.
///
/// Paths are `/`-separated and case-sensitive, and `a/b`, `/a/b` and `./a//b` are one path.
/// Parent directories come into being as needed.
///
/// ```
/// use cairnfs::{Edit, Store};
///
/// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
/// let files = Store::memory().workspace("thread:123")?;
/// files.write("/plan.md", "ship on Friday\n").await?;
/// files.edit("/plan.md", Edit::new("Friday", "Monday")).await?;
/// files.undo().await?;
/// assert_eq!(files.read_text("/plan.md").await?, "ship on Friday\n");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Workspace {
    pub(super) store: Store,
    pub(super) namespace: Namespace,
    author: Author,
    scope: Scope,
}

#[derive(Clone)]
enum Scope {
    Live,
    DryRun,
    Fixed(Arc<Snapshot>),
    Transaction { open: OpenDraft, dry_run: bool },
}

impl Workspace {
    pub(super) fn new(store: Store, namespace: Namespace) -> Self {
        Self { store, namespace, author: Author::default(), scope: Scope::Live }
    }

    /// The namespace's name.
    pub fn namespace(&self) -> &str {
        self.namespace.as_str()
    }

    /// A handle whose changes are recorded as made by `actor`.
    #[must_use]
    pub fn with_actor(&self, actor: impl Into<String>) -> Self {
        let mut handle = self.clone();
        handle.author.actor = Some(actor.into().into());
        handle
    }

    /// A handle whose changes are recorded as part of the conversation turn `turn`.
    #[must_use]
    pub fn with_turn(&self, turn: impl Into<String>) -> Self {
        let mut handle = self.clone();
        handle.author.turn = Some(turn.into().into());
        handle
    }

    /// A handle whose changes return what they would do, and commit nothing.
    #[must_use]
    pub fn dry_run(&self) -> Self {
        let scope = match self.scope.clone() {
            Scope::Live => Scope::DryRun,
            Scope::Transaction { open, .. } => Scope::Transaction { open, dry_run: true },
            unchanging => unchanging,
        };
        Self { scope, ..self.clone() }
    }

    pub(super) fn staging(&self, open: OpenDraft) -> Self {
        Self { scope: Scope::Transaction { open, dry_run: false }, ..self.clone() }
    }

    pub(super) fn check_outside_transaction(&self, action: &str) -> Result<()> {
        match self.scope {
            Scope::Transaction { .. } => Err(transaction::refusal(action)),
            _ => Ok(()),
        }
    }

    /// A read-only handle on the files as they were at `revision`.
    pub async fn at(&self, revision: impl Into<Revision>) -> Result<Self> {
        let revision = revision.into();
        let snapshot = self.view(move |snapshot| snapshot.at(&revision)).await?;
        Ok(Self { scope: Scope::Fixed(snapshot), ..self.clone() })
    }

    /// A read-only handle on the files as they are now. Later changes do not show in it.
    pub async fn snapshot(&self) -> Result<Self> {
        let snapshot = self.view(|snapshot| Ok(snapshot.clone())).await?;
        Ok(Self { scope: Scope::Fixed(snapshot), ..self.clone() })
    }

    /// The number of the newest record; 0 before the first.
    pub async fn version(&self) -> Result<u64> {
        self.view(|snapshot| Ok(snapshot.seq())).await
    }

    /// Runs `look` on one consistent state of the namespace.
    pub(crate) async fn view<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Arc<Snapshot>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        blocking(move || match &this.scope {
            Scope::Fixed(snapshot) => look(snapshot),
            Scope::Transaction { open, .. } => look(&open.snapshot()?),
            Scope::Live | Scope::DryRun => look(&this.store.shared.latest(&this.namespace)?),
        })
        .await
    }

    pub(super) fn check_writable(&self) -> Result<()> {
        if let Scope::Fixed(snapshot) = &self.scope {
            let message = format!("this handle shows version {} and is read-only", snapshot.seq());
            return Err(Error::new(ErrorKind::PermissionDenied, message));
        }
        self.author.check()
    }

    /// The one road of every change: `compute` fills a draft, which is committed as one record.
    ///
    /// `compute` runs again if another process commits first. No record means that nothing changed.
    pub(crate) async fn mutate<T: Send + 'static>(
        &self,
        op: Operation,
        mut compute: impl FnMut(&mut Draft) -> Result<T> + Send + 'static,
    ) -> Result<(T, Option<Record>)> {
        self.check_writable()?;
        if let Scope::Transaction { open, dry_run } = self.scope.clone() {
            return blocking(move || open.stage(op, !dry_run, compute)).await;
        }
        let turn = self.store.shared.writer_queue(&self.namespace).lock_owned().await;
        let this = self.clone();
        blocking(move || {
            let _turn = turn;
            let shared = &this.store.shared;
            let mut hold = Hold { shared, namespace: &this.namespace, races_lost: 0 };
            loop {
                let mut draft = Draft::new(shared.latest(&this.namespace)?, op.clone());
                let value = compute(&mut draft)?;
                let Some(step) = draft.seal(&this.author)? else { return Ok((value, None)) };
                let record = step.record();
                if matches!(this.scope, Scope::DryRun) {
                    return Ok((value, Some(record)));
                }
                if let Some(snapshot) = step.commit()? {
                    shared.remember(snapshot);
                    return Ok((value, Some(record)));
                }
                hold.lost_a_race()?;
            }
        })
        .await
    }

    /// [`mutate`](Self::mutate) for a step that fails unless it changes something.
    pub(super) async fn step(
        &self,
        op: Operation,
        compute: impl FnMut(&mut Draft) -> Result<()> + Send + 'static,
    ) -> Result<Record> {
        let ((), record) = self.mutate(op, compute).await?;
        record.ok_or_else(|| Error::new(ErrorKind::NothingToUndo, "there is nothing to change"))
    }
}

/// Makes other processes wait once they have beaten this step several times.
struct Hold<'a> {
    shared: &'a Shared,
    namespace: &'a Namespace,
    races_lost: u32,
}

impl Hold<'_> {
    const AFTER_RACES: u32 = 2;

    fn lost_a_race(&mut self) -> Result<()> {
        self.races_lost = self.races_lost.saturating_add(1);
        if self.races_lost < Self::AFTER_RACES {
            return Ok(());
        }
        self.shared.content.storage().hold(self.namespace, true)
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        if self.races_lost >= Self::AFTER_RACES {
            // A hold that is not released runs out by itself.
            let _ = self.shared.content.storage().hold(self.namespace, false);
        }
    }
}

impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workspace").field("namespace", &self.namespace()).finish_non_exhaustive()
    }
}
