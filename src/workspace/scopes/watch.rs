//! Follows all the namespaces of a scope. A notice only wakes the watch, which then compares the
//! scope's heads with those that it last saw.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{Stream, stream};

use crate::model::{ErrorKind, FilePath, Head, Namespace, Operation, Record, Result, Scope};
use crate::storage::{Subscription, any_in};
use crate::workspace::store::Shared;
use crate::workspace::{Cursor, Store, blocking};

/// A watch reads ahead until it holds this many records or changes.
const READ_AHEAD: usize = 1024;
/// After comparing heads, a watch rests this many times as long as that took. So even a large and
/// busy scope takes only a part of one core.
const REST_FACTOR: u32 = 4;

/// What happened in a watched scope.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScopeEvent {
    /// Where it happened.
    pub namespace: String,
    /// What happened there.
    pub change: ScopeChange,
}

/// What happened to one namespace of a watched scope.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScopeChange {
    /// It has a new record, which may be its first.
    Record(Box<Record>),
    /// It was deleted.
    Deleted,
    /// Its history was rewritten, as by a purge, so read its files again.
    Reset,
}

impl Store {
    /// Follows every namespace in `scope` from now on, new ones included, whichever process writes.
    /// Each namespace's records come in order. The stream ends only after an error.
    pub async fn watch(
        &self,
        scope: &str,
    ) -> Result<impl Stream<Item = Result<ScopeEvent>> + Send + Unpin + use<>> {
        self.watch_scope(scope.parse()?).await
    }

    pub(crate) async fn watch_scope(
        &self,
        scope: Scope,
    ) -> Result<impl Stream<Item = Result<ScopeEvent>> + Send + Unpin + use<>> {
        let shared = self.shared.clone();
        let start = blocking(move || {
            // Subscribing comes first, so each commit is either in the heads or announced.
            let idle = Some(shared.content.storage().subscribe(&any_in(&scope))?);
            let seen = shared.heads_in(&scope)?.into_iter().collect();
            Ok(Follower { shared, scope, seen, ready: VecDeque::new(), idle, rest: Duration::ZERO })
        });
        Ok(Box::pin(stream::try_unfold(start.await?, Follower::next)))
    }
}

struct Follower {
    shared: Arc<Shared>,
    scope: Scope,
    /// Each namespace's head as of the last record read.
    seen: BTreeMap<Namespace, Head>,
    ready: VecDeque<ScopeEvent>,
    /// What to wait for, if the last read reached every log's end.
    idle: Option<Subscription>,
    rest: Duration,
}

impl Follower {
    async fn next(mut self) -> Result<Option<(ScopeEvent, Self)>> {
        loop {
            if let Some(event) = self.ready.pop_front() {
                return Ok(Some((event, self)));
            }
            if let Some(subscription) = self.idle.take() {
                tokio::join!(subscription.notice(), tokio::time::sleep(self.rest));
            }
            self = blocking(move || self.read().map(|()| self)).await?;
        }
    }

    fn read(&mut self) -> Result<()> {
        let subscription = self.shared.content.storage().subscribe(&any_in(&self.scope))?;
        let began = Instant::now();
        let heads: BTreeMap<_, _> = self.shared.heads_in(&self.scope)?.into_iter().collect();
        self.rest = began.elapsed() * REST_FACTOR;
        let gone = self.seen.keys().filter(|name| !heads.contains_key(*name));
        let moved = heads.iter().filter(|(name, head)| self.seen.get(*name) != Some(*head));
        let changed: Vec<_> = gone.chain(moved.map(|(name, _)| name)).cloned().collect();
        let mut room = READ_AHEAD;
        for name in changed {
            match self.catch_up(&name, &mut room) {
                // Its history was discarded meanwhile, which the next notice tells of.
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Conflict) => {
                }
                caught_up => caught_up?,
            }
            if room == 0 {
                return Ok(());
            }
        }
        self.idle = Some(subscription);
        Ok(())
    }

    fn catch_up(&mut self, name: &Namespace, room: &mut usize) -> Result<()> {
        let log = self.shared.latest(name)?.log.clone();
        let mut report = |change| {
            self.ready.push_back(ScopeEvent { namespace: name.as_str().to_owned(), change })
        };
        let mut seen = self.seen.get(name).copied();
        if seen
            .take_if(|old| log.head.is_none_or(|head| head.incarnation != old.incarnation))
            .is_some()
        {
            self.seen.remove(name);
            report(ScopeChange::Deleted);
        }
        let Some(head) = log.head else { return Ok(()) };
        let next = match seen {
            None => Some(head.first).filter(|_| log.pruned_to().is_ok_and(|to| to.is_none())),
            // A prune moves the first record, and changes no file. Any other rewrite may.
            Some(old) if old.rewrites != head.rewrites && old.first == head.first => None,
            Some(old) => Cursor::after(&log, old.last, old.checksum).next_in(&log).ok(),
        };
        let Some(next) = next else {
            self.seen.insert(name.clone(), head);
            report(ScopeChange::Reset);
            return Ok(());
        };
        for stored in log.forwards(next) {
            let stored = stored?;
            let record = stored.public(&log.changes(&stored, &FilePath::root())?);
            *room = room.saturating_sub(record.changes.len().max(1));
            self.seen
                .insert(name.clone(), Head { last: stored.seq, checksum: stored.checksum, ..head });
            let is_pruned = stored.op == Operation::Prune;
            report(if is_pruned {
                ScopeChange::Reset
            } else {
                ScopeChange::Record(Box::new(record))
            });
            if *room == 0 {
                return Ok(());
            }
        }
        self.seen.insert(name.clone(), head);
        Ok(())
    }
}
