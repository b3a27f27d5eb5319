//! Follows a namespace as it changes. A notice from storage only wakes the watch, which then reads
//! the new records from the log.

use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::stream::{self, BoxStream, Stream, StreamExt};

use super::selection::AuthorFilter;
use crate::content::Follow;
use crate::model::{FilePath, Operation, Record, Result};
use crate::storage::Subscription;
use crate::workspace::{Cursor, Workspace, blocking};

/// A watch reads ahead by this many records, and stops sooner once it holds this many changes.
const RECORDS_AHEAD: u64 = 128;
const CHANGES_AHEAD: usize = 1024;

/// What [`Workspace::watch`] reports.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct WatchOptions {
    path: Option<String>,
    author: AuthorFilter,
    cursor: Option<Cursor>,
}

impl WatchOptions {
    /// Every record from now on.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only the changes at or inside `path`, which need not exist.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.path = Some(path.into());
        self
    }

    /// Only the records that `actor` makes.
    pub fn actor(mut self, actor: impl Into<String>) -> Self {
        self.author.actor = Some(actor.into());
        self
    }

    /// Only the records of the turn `turn`.
    pub fn turn(mut self, turn: impl Into<String>) -> Self {
        self.author.turn = Some(turn.into());
        self
    }

    /// Resume after `cursor`.
    pub fn cursor(mut self, cursor: Cursor) -> Self {
        self.cursor = Some(cursor);
        self
    }
}

/// One item of a [`Watch`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct WatchEvent {
    /// The record, with its changes at or inside the watched path.
    pub record: Record,
    /// Where to resume once this record is dealt with.
    pub cursor: Cursor,
}

/// A stream of records, oldest first, each once. It ends only after an error, and keeps the store
/// open until it is dropped.
pub struct Watch {
    events: BoxStream<'static, Result<WatchEvent>>,
    cursor: Cursor,
}

impl Workspace {
    /// Follows the log, whichever process writes. A slow reader misses nothing and delays nobody.
    ///
    /// Without a cursor it starts after the version that this handle shows, so watching a
    /// [`snapshot`](Self::snapshot) gives exactly what the snapshot lacks. It creates a missing
    /// store, to have a place to listen. The call or the stream fails with
    /// [`NotFound`](crate::ErrorKind::NotFound) if the namespace is deleted, or if records that
    /// were still to come are pruned.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
    /// let files = cairnfs::Store::memory().workspace("thread:123")?;
    /// let mut watch = files.watch(cairnfs::WatchOptions::new().path("/src")).await?;
    /// files.write("/src/main.rs", "fn main() {}").await?;
    /// let event = watch.next().await.unwrap()?;
    /// assert_eq!(event.record.changes[0].path, "/src/main.rs");
    /// # Ok(()) }
    /// ```
    pub async fn watch(&self, options: WatchOptions) -> Result<Watch> {
        let path = FilePath::parse(options.path.as_deref().unwrap_or("/"))?;
        let (path, author, now) = (self.view(move |snapshot| {
            let (path, author) = (snapshot.as_stored(&path, Follow::All)?, &options.author);
            Ok((
                path,
                snapshot.resolved(author)?,
                Cursor::after(&snapshot.log, snapshot.seq(), snapshot.checksum),
            ))
        }))
        .await?;
        let cursor = options.cursor.unwrap_or(now);
        let workspace = self.store.workspace(self.namespace())?;
        let ready = VecDeque::new();
        let follower = Follower { workspace, path, author, cursor, ready, idle: None };
        let events = stream::try_unfold(follower.read().await?, Follower::next);
        Ok(Watch { events: events.fuse().boxed(), cursor })
    }
}

impl Watch {
    /// Waits for the next record. Cancelling the call loses none.
    pub async fn next(&mut self) -> Option<Result<WatchEvent>> {
        StreamExt::next(self).await
    }

    /// Where to resume: after the last record given, or else where the watch began.
    pub fn cursor(&self) -> Cursor {
        self.cursor
    }
}

impl Stream for Watch {
    type Item = Result<WatchEvent>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let item = ready!(self.events.poll_next_unpin(cx));
        if let Some(Ok(event)) = &item {
            self.cursor = event.cursor;
        }
        Poll::Ready(item)
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").field("cursor", &self.cursor).finish_non_exhaustive()
    }
}

struct Follower {
    workspace: Workspace,
    path: FilePath,
    author: AuthorFilter,
    /// After the last record read, whether it was wanted or not.
    cursor: Cursor,
    ready: VecDeque<WatchEvent>,
    /// What to wait for, if the last read reached the log's end.
    idle: Option<Subscription>,
}

impl Follower {
    async fn next(mut self) -> Result<Option<(WatchEvent, Self)>> {
        loop {
            if let Some(event) = self.ready.pop_front() {
                return Ok(Some((event, self)));
            }
            if let Some(subscription) = self.idle.take() {
                subscription.notice().await;
            }
            self = self.read().await?;
        }
    }

    async fn read(mut self) -> Result<Self> {
        blocking(move || self.read_ahead().map(|()| self)).await
    }

    fn read_ahead(&mut self) -> Result<()> {
        let Workspace { store, namespace, .. } = &self.workspace;
        // Subscribing comes first, so each commit is either read below or announced.
        let subscription = store.shared.content.storage().subscribe(namespace)?;
        let log = &store.shared.latest(namespace)?.log;
        let next = self.cursor.next_in(log)?;
        let mut changes_held = 0;
        for stored in log.read(next..=log.last().min(next.saturating_add(RECORDS_AHEAD - 1)))? {
            // A prune may have put this in place of records that the watch has yet to give.
            if matches!(stored.op, Operation::Prune) {
                self.cursor.next_in(&store.shared.latest(namespace)?.log)?;
            }
            let record = stored.public(&log.changes(&stored, &self.path)?);
            self.cursor = Cursor::after(log, record.seq, record.checksum);
            changes_held += record.changes.len();
            if self.author.admits(&stored) && (self.path.is_root() || !record.changes.is_empty()) {
                self.ready.push_back(WatchEvent { record, cursor: self.cursor });
            }
            if changes_held >= CHANGES_AHEAD {
                break;
            }
        }
        self.idle = self.cursor.is_at_end_of(log).then_some(subscription);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::storage::{Commit, Head};
    use crate::{ErrorKind, Store};

    #[tokio::test]
    async fn a_watch_ends_with_an_error_when_what_it_needs_is_gone() {
        let delete: fn(Head) -> Option<Head> = |_| None;
        let prune: fn(Head) -> Option<Head> = |head| Some(Head { first: 3, rewrites: 1, ..head });
        for (change, cause) in [(delete, "deleted"), (prune, "pruned")] {
            let files = Store::memory().workspace("n").unwrap();
            files.write("/a", "").await.unwrap();
            let mut watch = files.watch(WatchOptions::new()).await.unwrap();
            files.write("/b", "").await.unwrap();
            // A step this large saves its trees, so the log can start at it.
            let dir = tempfile::tempdir().unwrap();
            (0..20).for_each(|n| std::fs::write(dir.path().join(n.to_string()), "").unwrap());
            files.import(dir.path(), "/").await.unwrap();

            let (storage, namespace) = (files.store.shared.content.storage(), &files.namespace);
            let expected = storage.head(namespace).unwrap();
            let commit = Commit {
                namespace: namespace.clone(),
                expected,
                head: expected.and_then(change),
                records: Vec::new(),
                blobs: Vec::new(),
                needs: Vec::new().into(),
            };
            storage.commit(&commit).unwrap();
            let error = watch.next().await.unwrap().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::NotFound);
            assert!(error.to_string().contains(cause), "{error}");
            assert_eq!(watch.next().now_or_never(), Some(None));
        }
    }
}
