//! The log, as a whole or for one path.

use std::collections::HashSet;
use std::sync::Arc;

use crate::content::Follow;
use crate::model::{FileKind, FilePath, Hash, Operation, Record, Result, Timestamp};
use crate::workspace::Workspace;
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::state::stored::{StoredChange, StoredRecord};

/// Which records [`Workspace::log`] returns.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct LogOptions {
    path: Option<String>,
    limit: Option<usize>,
    before: Option<u64>,
    actor: Option<String>,
    turn: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    max_changes: Option<usize>,
}

impl LogOptions {
    /// Every record.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only the changes to one file, followed through renames, or inside one directory.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.path = Some(path.into());
        self
    }

    /// At most `limit` records.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = Some(limit);
        self
    }

    /// Only records numbered below `seq`. Give the last number of a page to get the next page.
    pub fn before(mut self, seq: u64) -> Self {
        self.before = Some(seq);
        self
    }

    /// Only the records that `actor` made.
    pub fn actor(mut self, actor: impl Into<String>) -> Self {
        self.actor = Some(actor.into());
        self
    }

    /// Only the records of the turn `turn`.
    pub fn turn(mut self, turn: impl Into<String>) -> Self {
        self.turn = Some(turn.into());
        self
    }

    /// Only records made at or after `time`.
    pub fn since(mut self, time: impl Into<Timestamp>) -> Self {
        self.since = Some(time.into());
        self
    }

    /// Only records made before `time`.
    pub fn until(mut self, time: impl Into<Timestamp>) -> Self {
        self.until = Some(time.into());
        self
    }

    /// List at most `most` changes of each record, and count the rest in
    /// [`Record::changes_omitted`]. Without a [`path`](Self::path), the rest are not even read.
    pub fn max_changes(mut self, most: usize) -> Self {
        self.max_changes = Some(most);
        self
    }

    fn admits(&self, record: &StoredRecord) -> bool {
        self.before.is_none_or(|before| record.seq < before)
            && self.actor.as_deref().is_none_or(|actor| record.actor.as_deref() == Some(actor))
            && self.turn.as_deref().is_none_or(|turn| record.turn.as_deref() == Some(turn))
            && self.since.is_none_or(|since| record.time >= since)
            && self.until.is_none_or(|until| record.time < until)
    }
}

impl Workspace {
    /// The records that changed one file, newest first. It follows the file through renames and
    /// works on a deleted path.
    pub async fn history(&self, path: &str) -> Result<Vec<Record>> {
        self.log(LogOptions::new().path(path)).await
    }

    /// The namespace's records, newest first.
    pub async fn log(&self, options: LogOptions) -> Result<Vec<Record>> {
        let path = FilePath::parse(options.path.as_deref().unwrap_or("/"))?;
        self.view(move |snapshot| {
            snapshot.records(&path, &options)?.take(options.limit.unwrap_or(usize::MAX)).collect()
        })
        .await
    }

    /// The record numbered `seq`.
    pub async fn record(&self, seq: u64) -> Result<Record> {
        self.view(move |snapshot| {
            let record = snapshot.log.get(seq)?;
            Ok(record.public(&snapshot.log.changes(&record, &FilePath::root())?))
        })
        .await
    }
}

type Found = (Arc<StoredRecord>, Vec<StoredChange>);

impl Snapshot {
    /// The newest record that changed a file: any, or one at `path`.
    pub fn last_step(&self, path: Option<&FilePath>) -> Result<Option<u64>> {
        let options = LogOptions::new().max_changes(1);
        for record in self.records(path.unwrap_or(&FilePath::root()), &options)? {
            let record = record?;
            if !record.changes.is_empty() {
                return Ok(Some(record.seq));
            }
        }
        Ok(None)
    }

    /// Whether something was removed from `directory` or from inside it.
    pub fn has_emptied(&self, directory: &FilePath) -> Result<bool> {
        let mut inside = self.notes.scan(&self.log.content, &directory.dir_prefix(), "");
        Ok(self.gone(directory)?.is_some() || inside.next().transpose()?.is_some())
    }

    /// Which of these contents the namespace holds, or has held in the history that it keeps.
    pub fn has_held(&self, contents: &HashSet<Hash>) -> Result<HashSet<Hash>> {
        let (root, mut held) = (FilePath::root(), HashSet::new());
        let mut present = self.files.walk(&root, None);
        while held.len() < contents.len()
            && let Some((_, entry)) = present.next().transpose()?
        {
            held.extend(contents.get(&entry.hash).filter(|_| entry.kind != FileKind::Directory));
        }
        let mut records = self.log.backwards(self.log.last());
        while held.len() < contents.len()
            && let Some(record) = records.next().transpose()?
        {
            for StoredChange { difference, .. } in self.log.changes(&record, &root)? {
                let entries = difference.before.iter().chain(&difference.after);
                let files = entries.filter(|entry| entry.kind != FileKind::Directory);
                held.extend(files.filter_map(|entry| contents.get(&entry.hash)));
            }
        }
        Ok(held)
    }

    /// The records that `options` admits and that bear on `path`, each with the changes that do.
    fn records<'a>(
        &'a self,
        path: &FilePath,
        options: &'a LogOptions,
    ) -> Result<Box<dyn Iterator<Item = Result<Record>> + 'a>> {
        let newest = options.before.map_or(self.seq, |seq| self.seq.min(seq.saturating_sub(1)));
        let most = options.max_changes.unwrap_or(usize::MAX);
        let scope = if path.is_root() { path.clone() } else { self.as_stored(path, Follow::All)? };
        let mut last_inside = self.seq;
        if !scope.is_root() {
            let inside = self.changed_inside(&scope)?;
            if inside.is_empty() {
                let file = self.where_it_went(scope)?;
                if self.last_change(&file)? == 0 {
                    self.files.require(path, Follow::Parents)?;
                }
                let listed = move |(record, changes): Found| {
                    options.admits(&record).then(|| Record {
                        changes_omitted: changes.len().saturating_sub(most) as u64,
                        ..record.public(changes.iter().take(most))
                    })
                };
                let found = self.file_changes(file)?;
                return Ok(Box::new(found.filter_map(move |found| found.map(listed).transpose())));
            }
            last_inside =
                inside.into_iter().map(|(_, seq)| seq).fold(self.last_change(&scope)?, u64::max);
        }
        let listed = move |record: Arc<StoredRecord>| {
            if !options.admits(&record) {
                return Ok(None);
            }
            let (changes, changes_omitted) = self.log.first_changes(&record, &scope, most)?;
            let bears = scope.is_root() || !changes.is_empty() || changes_omitted > 0;
            Ok(bears.then(|| Record { changes_omitted, ..record.public(&changes) }))
        };
        let records = self.log.backwards(newest.min(last_inside));
        Ok(Box::new(records.filter_map(move |record| record.and_then(&listed).transpose())))
    }

    /// Walks one file's changes back through its renames, and on into earlier files of that name.
    fn file_changes(&self, mut path: FilePath) -> Result<impl Iterator<Item = Result<Found>>> {
        let (mut seq, mut followed) = (self.last_change(&path)?, None);
        let mut next = move || -> Result<Option<Found>> {
            let at = std::mem::take(&mut seq);
            if !self.log.holds(at) {
                return Ok(None);
            }
            let record = self.log.get(at)?;
            let Some(change) = self.log.change(&record, &path)? else { return Ok(None) };
            let difference = &change.difference;
            let (before, after) =
                (difference.before.as_ref().map(|e| e.id), difference.after.as_ref().map(|e| e.id));
            let id = followed.or(after).or(before);
            let source = match &difference.moved_from {
                Some(from) if after == id => self.log.change(&record, from)?,
                _ => None,
            };
            let reverses = matches!(record.op, Operation::Undo { .. } | Operation::Redo { .. });
            let created = after == id && before != id && source.is_none() && !reverses;
            followed = id.filter(|_| !created);
            let earlier = source.as_ref().unwrap_or(&change);
            (path, seq) = (earlier.difference.path.clone(), earlier.previous.min(at - 1));
            let mut changes: Vec<_> = source.into_iter().chain([change]).collect();
            changes.sort_by(|a, b| a.difference.path.cmp(&b.difference.path));
            Ok(Some((record, changes)))
        };
        Ok(std::iter::from_fn(move || next().transpose()))
    }

    /// Every path that a user may mean by `asked` when undoing, each with its last change: the
    /// file wherever it went, a symlink's target, and whatever is or was inside a directory.
    pub(super) fn paths_meant_by(&self, asked: &FilePath) -> Result<Vec<(FilePath, u64)>> {
        let (own, target) =
            (self.as_stored(asked, Follow::Parents)?, self.as_stored(asked, Follow::All)?);
        let mut paths = self.changed_inside(&own)?;
        for path in [self.where_it_went(own)?, self.where_it_went(target)?] {
            let last = self.last_change(&path)?;
            paths.extend((last != 0).then_some((path, last)));
        }
        Ok(paths)
    }

    /// `path` resolved, or as it is given where only history knows it.
    pub(in crate::workspace) fn as_stored(
        &self,
        path: &FilePath,
        follow: Follow,
    ) -> Result<FilePath> {
        match self.files.resolve(path, follow) {
            Ok(_) if self.gone(path)?.is_some() => Ok(path.clone()),
            Err(error) if !error.is_storage_failure() => Ok(path.clone()),
            resolved => resolved,
        }
    }

    /// Where the file that was last at `path` is, or was last, if renames took it away.
    fn where_it_went(&self, path: FilePath) -> Result<FilePath> {
        let Some(mut gone) = self.gone(&path)? else { return Ok(path) };
        while let Some(next) = gone.moved_to.take() {
            if self.files.get(&next)?.is_some_and(|entry| entry.id == gone.id) {
                return Ok(next);
            }
            match self.gone(&next)? {
                Some(later) if later.id == gone.id && later.seq > gone.seq => {
                    if later.moved_to.is_none() {
                        return Ok(next);
                    }
                    gone = later;
                }
                _ => break,
            }
        }
        Ok(path)
    }
}
