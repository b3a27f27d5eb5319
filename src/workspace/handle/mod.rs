//! [`Workspace`], the handle on one namespace, and the two ways in which it changes a log.
//!
//! This file has the kinds of handle and how they read. Every change goes through `mutate`, which
//! adds a step, or `rewrite`, which discards history. The operations themselves are in the sibling
//! folders `files`, `history` and `retention`.

mod folder;
mod mutate;
mod quota;
mod requests;
mod rewrite;
mod workdirs;

use std::fmt;
use std::sync::Arc;

pub(crate) use self::folder::{FolderSync, Tracking};
#[cfg(feature = "documents")]
pub(crate) use self::quota::Room;
use super::commit::open_draft::{self, OpenDraft};
use super::commit::options::{Author, CommitOptions};
use super::state::snapshot::Snapshot;
use super::{Guard, Store, blocking};
use crate::model::{Error, ErrorKind, Hash, Namespace, Result, Revision};
use crate::storage::Lease;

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
    options: CommitOptions,
    mode: Mode,
    /// Keeps the files of a fixed handle or a transaction from collection.
    _lease: Option<Lease>,
}

#[derive(Clone)]
enum Mode {
    Live,
    DryRun,
    /// Its forks are dry runs if it came from a dry run.
    Fixed {
        snapshot: Arc<Snapshot>,
        dry_run: bool,
    },
    Transaction {
        open: OpenDraft,
        dry_run: bool,
    },
}

impl Store {
    /// The handle for one namespace, such as `thread:123`. A namespace exists from its first write.
    pub fn workspace(&self, namespace: &str) -> Result<Workspace> {
        Ok(Workspace::new(self.clone(), Namespace::parse(namespace)?))
    }
}

impl Workspace {
    pub(super) fn new(store: Store, namespace: Namespace) -> Self {
        Self { store, namespace, options: CommitOptions::default(), mode: Mode::Live, _lease: None }
    }

    /// The namespace's name.
    pub fn namespace(&self) -> &str {
        self.namespace.as_str()
    }

    /// A handle whose changes are recorded as made by `actor`.
    #[must_use]
    pub fn with_actor(&self, actor: impl Into<String>) -> Self {
        let mut handle = self.clone();
        handle.options.author.actor = Some(actor.into().into());
        handle
    }

    /// A handle whose changes are recorded as part of the conversation turn `turn`.
    #[must_use]
    pub fn with_turn(&self, turn: impl Into<String>) -> Self {
        let mut handle = self.clone();
        handle.options.author.turn = Some(turn.into().into());
        handle
    }

    /// A handle whose steps each carry `message`, which says why they were made. On
    /// [`begin_turn`](Self::begin_turn) it is the turn's prompt.
    #[must_use]
    pub fn with_message(&self, message: impl Into<String>) -> Self {
        let mut handle = self.clone();
        handle.options.author.message = Some(message.into().into());
        handle
    }

    /// A handle whose steps note that they were made from the namespace `origin`. Give it to a
    /// mount that several threads share, so that [a rewind](Self::rewind_with) can tell their steps apart.
    #[must_use]
    pub fn with_origin(&self, origin: &Self) -> Self {
        let mut handle = self.clone();
        handle.options.origin = Some(origin.namespace().into());
        handle
    }

    pub(crate) fn author(&self) -> &Author {
        &self.options.author
    }

    /// A handle that commits with `options`, and with this one's where those are not set.
    pub(crate) fn with_options(&self, options: CommitOptions) -> Self {
        let mut handle = self.clone();
        handle.options = options.or(handle.options);
        handle
    }

    /// A handle for recording someone else's work, to which this one's preconditions do not apply.
    pub(crate) fn on_behalf_of(&self, author: Author) -> Self {
        let mut handle = self.clone();
        (handle.options.author, handle.options.preconditions) = (author, None);
        handle
    }

    /// A handle whose changes must pass `guard`.
    pub(crate) fn guarded(&self, guard: Guard) -> Self {
        self.with_options(CommitOptions { guard: Some(guard), ..CommitOptions::default() })
    }

    /// A handle whose changes return what they would do, and commit nothing.
    #[must_use]
    pub fn dry_run(&self) -> Self {
        let mode = match self.mode.clone() {
            Mode::Live | Mode::DryRun => Mode::DryRun,
            Mode::Transaction { open, .. } => Mode::Transaction { open, dry_run: true },
            Mode::Fixed { snapshot, .. } => Mode::Fixed { snapshot, dry_run: true },
        };
        Self { mode, ..self.clone() }
    }

    /// A handle that makes only the change whose [dry run](Self::dry_run) had this
    /// [`change_id`](crate::Record::change_id), whatever else has been written since. It refuses any other
    /// step with [`Conflict`](ErrorKind::Conflict).
    #[must_use]
    pub fn if_change(&self, change_id: Hash) -> Self {
        self.with_options(CommitOptions { if_change: Some(change_id), ..CommitOptions::default() })
    }

    /// With `true`, a handle whose undo, redo, revert, restore and rewind go ahead in a tracked
    /// folder even if they take back its first save, or cross a change of git branch.
    #[must_use]
    pub fn force(&self, force: bool) -> Self {
        let mut handle = self.clone();
        handle.options.force = force;
        handle
    }

    pub(super) fn is_forced(&self) -> bool {
        self.options.force
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        match self.mode {
            Mode::Live => false,
            Mode::DryRun => true,
            Mode::Fixed { dry_run, .. } | Mode::Transaction { dry_run, .. } => dry_run,
        }
    }

    /// The handle on another namespace, with this one's author and settings.
    pub(crate) fn in_namespace(&self, namespace: Namespace) -> Self {
        let mode = if self.is_dry_run() { Mode::DryRun } else { Mode::Live };
        Self { namespace, mode, _lease: None, ..self.clone() }
    }

    pub(super) fn staging(&self, open: OpenDraft) -> Self {
        Self { mode: Mode::Transaction { open, dry_run: false }, ..self.clone() }
    }

    /// A transaction's operations are only staged, so no guard sees them.
    pub(crate) fn applies_guards(&self) -> bool {
        !matches!(self.mode, Mode::Transaction { .. })
    }

    pub(super) fn check_outside_transaction(&self, action: &str) -> Result<()> {
        match self.mode {
            Mode::Transaction { .. } => Err(open_draft::refusal(action)),
            _ => Ok(()),
        }
    }

    /// A read-only handle on the files as they were at `revision`.
    pub async fn at(&self, revision: impl Into<Revision>) -> Result<Self> {
        let revision = revision.into();
        self.fixed(move |snapshot| snapshot.at(&revision)).await
    }

    /// A read-only handle on the files as they are now. Later changes do not show in it.
    pub async fn snapshot(&self) -> Result<Self> {
        self.fixed(|snapshot| Ok(snapshot.clone())).await
    }

    async fn fixed(
        &self,
        choose: impl Fn(&Arc<Snapshot>) -> Result<Arc<Snapshot>> + Send + 'static,
    ) -> Result<Self> {
        let this = self.clone();
        blocking(move || {
            let hold = |from: &Arc<Snapshot>| {
                let chosen = choose(from).map_err(|e| from.log.explain(e))?;
                chosen.lease().map(|lease| (chosen, lease))
            };
            let (snapshot, lease) = match &this.mode {
                Mode::Fixed { snapshot: from, .. } => hold(from)?,
                Mode::Transaction { open, .. } => hold(&open.snapshot()?)?,
                Mode::Live | Mode::DryRun => this.store.shared.leased(&this.namespace, &choose)?,
            };
            Ok(Self {
                mode: Mode::Fixed { snapshot, dry_run: this.is_dry_run() },
                _lease: Some(lease),
                ..this
            })
        })
        .await
    }

    /// The number of the newest record; 0 before the first.
    pub async fn head(&self) -> Result<u64> {
        self.view(|snapshot| Ok(snapshot.seq())).await
    }

    /// Runs `look` on one consistent state of the namespace.
    pub(crate) async fn view<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Arc<Snapshot>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        let look = |snapshot: &Arc<Snapshot>| look(snapshot).map_err(|e| snapshot.log.explain(e));
        blocking(move || match &this.mode {
            Mode::Fixed { snapshot, .. } => look(snapshot),
            Mode::Transaction { open, .. } => look(&open.snapshot()?),
            Mode::Live | Mode::DryRun => look(&this.store.shared.latest(&this.namespace)?),
        })
        .await
    }

    pub(super) fn cached_snapshot(&self) -> Option<Arc<Snapshot>> {
        match &self.mode {
            Mode::Fixed { snapshot, .. } => Some(snapshot.clone()),
            Mode::Transaction { .. } => None,
            Mode::Live | Mode::DryRun => self.store.shared.cached_latest(&self.namespace),
        }
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    pub(crate) fn content(&self) -> &crate::content::Content {
        &self.store.shared.content
    }

    /// For what has effects outside the namespace, which no other kind of handle could hold back.
    pub(crate) fn check_live(&self, action: &str) -> Result<()> {
        self.check_writable()?;
        self.check_outside_transaction(action)?;
        if self.is_live() {
            Ok(())
        } else {
            Err(Error::new(ErrorKind::Unsupported, format!("a dry run cannot {action}")))
        }
    }

    pub(super) fn is_live(&self) -> bool {
        matches!(self.mode, Mode::Live)
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        if let Mode::Fixed { snapshot, .. } = &self.mode {
            let message = format!(
                "this handle shows the files at record {} and is read-only",
                snapshot.seq()
            );
            return Err(Error::new(ErrorKind::PermissionDenied, message));
        }
        self.options.author.check()
    }
}

impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workspace").field("namespace", &self.namespace()).finish_non_exhaustive()
    }
}
