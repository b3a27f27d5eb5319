//! The log, as a whole or for one path.

use std::sync::Arc;

use super::selection::AuthorFilter;
use super::taken_back::TakenBackMarks;
use crate::content::Follow;
use crate::model::{FilePath, Operation, Record, Result, StoredChange, StoredRecord, Timestamp};
use crate::text::FileDiff;
use crate::workspace::Workspace;
use crate::workspace::file_diffs::{self, DiffPage};
use crate::workspace::state::links::Chain;
use crate::workspace::state::snapshot::Snapshot;

/// Which records [`Workspace::log`] returns.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct LogOptions {
    path: Option<String>,
    pub(super) limit: Option<usize>,
    pub(super) before: Option<u64>,
    author: AuthorFilter,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    max_changes: Option<usize>,
    marks: bool,
    ignored: bool,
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
        self.author.actor = Some(actor.into());
        self
    }

    /// Only the records of the turn `turn`. `last` is the newest turn, unless one has that name.
    pub fn turn(mut self, turn: impl Into<String>) -> Self {
        self.author.turn = Some(turn.into());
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

    /// Fills in [`Record::taken_back_by`].
    pub fn mark_taken_back(mut self) -> Self {
        self.marks = true;
        self
    }

    /// Counts the files that a folder's ignore rules cover in the patches of
    /// [`mbox`](Workspace::mbox) and the totals of [`turns`](Workspace::turns). A record lists
    /// its changes to them in any case.
    pub fn ignored(mut self, ignored: bool) -> Self {
        self.ignored = ignored;
        self
    }

    /// What the diffs of the records show.
    pub(super) fn diff_page(&self) -> DiffPage {
        let named = self.path.iter().flat_map(|path| FilePath::parse(path)).collect();
        DiffPage { ignored: self.ignored, named, ..DiffPage::default() }
    }

    /// [`turn`](Self::turn) and [`actor`](Self::actor), for those that are given.
    #[cfg(feature = "cli")]
    pub(crate) fn by(mut self, turn: Option<String>, actor: Option<String>) -> Self {
        (self.author.turn, self.author.actor) = (turn, actor);
        self
    }

    pub(super) fn only_in_turns(mut self) -> Self {
        self.author.only_in_turns = true;
        self
    }

    fn admits(&self, record: &StoredRecord) -> bool {
        self.before.is_none_or(|before| record.seq < before)
            && self.author.admits(record)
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
        self.read_log(options, false, |entries| entries.map(|entry| Ok(entry?.0)).collect()).await
    }

    /// Lets `read` take the records one at a time, on a thread that may block. With `diffs`, each
    /// comes with its diff.
    pub(crate) async fn read_log<T: Send + 'static>(
        &self,
        options: LogOptions,
        diffs: bool,
        read: impl FnOnce(&mut dyn Iterator<Item = Result<(Record, Vec<FileDiff>)>>) -> Result<T>
        + Send
        + 'static,
    ) -> Result<T> {
        self.view(move |snapshot| {
            let subject = snapshot.subject_of(&options)?;
            let mut marks = options.marks.then(|| snapshot.marks_for(&subject)).transpose()?;
            let found = snapshot.steps_on(subject.clone(), &options)?;
            let mut entries = found.take(options.limit.unwrap_or(usize::MAX)).map(|found| {
                let FoundStep { step, changes, omitted } = found?;
                let most = options.max_changes.unwrap_or(usize::MAX);
                let mut record = step.public(changes.iter().take(most));
                record.changes_omitted = omitted + (changes.len() - record.changes.len()) as u64;
                let all_changes = || match &subject {
                    Subject::Tree { path, .. } if omitted > 0 => snapshot.log.changes(&step, path),
                    _ => Ok(changes.clone()),
                };
                if let Some(marks) = &mut marks {
                    record.taken_back_by = marks.of(step.seq, all_changes)?;
                }
                if !diffs {
                    return Ok((record, Vec::new()));
                }
                let differences = Vec::from_iter(all_changes()?.into_iter().map(|c| c.difference));
                Ok((
                    record,
                    file_diffs::of(&snapshot.log.content, [differences], &options.diff_page())?,
                ))
            });
            read(&mut entries)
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

    /// [`record`](Self::record), at the same cost however many files it changed.
    #[cfg(feature = "cli")]
    pub(crate) async fn record_without_changes(&self, seq: u64) -> Result<Record> {
        self.view(move |snapshot| Ok(snapshot.log.get(seq)?.public([]))).await
    }
}

/// What a log is about.
#[derive(Clone)]
enum Subject {
    /// One file, by the name that it has or had last.
    File(FilePath),
    /// The root or a directory, with the newest step that changed anything in it.
    Tree { path: FilePath, newest: u64 },
}

/// A step, with its changes to the log's subject.
pub(super) struct FoundStep {
    pub step: Arc<StoredRecord>,
    pub changes: Vec<StoredChange>,
    /// How many more changes were not read.
    pub omitted: u64,
}

type FoundSteps<'a> = Box<dyn Iterator<Item = Result<FoundStep>> + 'a>;

impl Snapshot {
    /// The newest record that changed something at or inside `path`.
    pub(super) fn last_step(&self, path: &FilePath) -> Result<Option<u64>> {
        for found in self.steps_on(self.subject(path)?, &LogOptions::new().max_changes(1))? {
            let found = found?;
            if !found.changes.is_empty() {
                return Ok(Some(found.step.seq));
            }
        }
        Ok(None)
    }

    /// The steps that `options` admits, newest first.
    pub(super) fn find_steps(
        &self,
        options: &LogOptions,
    ) -> Result<impl Iterator<Item = Result<FoundStep>> + use<'_>> {
        let found = self.steps_on(self.subject_of(options)?, options)?;
        Ok(found.take(options.limit.unwrap_or(usize::MAX)))
    }

    fn subject_of(&self, options: &LogOptions) -> Result<Subject> {
        self.subject(&FilePath::parse(options.path.as_deref().unwrap_or("/"))?)
    }

    fn subject(&self, asked: &FilePath) -> Result<Subject> {
        let path =
            if asked.is_root() { asked.clone() } else { self.as_stored(asked, Follow::All)? };
        if path.is_root() {
            return Ok(Subject::Tree { path, newest: self.seq });
        }
        if let Some(inside) = self.changed_inside(&path)?.into_iter().map(|(_, seq)| seq).max() {
            return Ok(Subject::Tree { newest: inside.max(self.last_change(&path)?), path });
        }
        let file = self.where_it_went(path)?;
        if self.last_change(&file)? == 0 {
            self.files.require(asked, Follow::Parents)?;
        }
        Ok(Subject::File(file))
    }

    fn steps_on(&self, subject: Subject, options: &LogOptions) -> Result<FoundSteps<'_>> {
        let options = LogOptions { author: self.resolved(&options.author)?, ..options.clone() };
        let (path, newest) = match subject {
            Subject::Tree { path, newest } => (path, newest),
            Subject::File(path) => {
                let is_refused = move |found: &FoundStep| !options.admits(&found.step);
                let found = self.file_changes(path)?;
                return Ok(Box::new(found.filter(move |f| !f.as_ref().is_ok_and(&is_refused))));
            }
        };
        let newest = options.before.map_or(newest, |seq| newest.min(seq.saturating_sub(1)));
        let steps = self.candidates(&options.author, newest)?;
        let read = move |step: Arc<StoredRecord>| {
            if !options.admits(&step) {
                return Ok(None);
            }
            let most = options.max_changes.unwrap_or(usize::MAX);
            let (changes, omitted) = self.log.first_changes(&step, &path, most)?;
            let is_relevant = path.is_root() || !changes.is_empty() || omitted > 0;
            Ok(is_relevant.then_some(FoundStep { step, changes, omitted }))
        };
        Ok(Box::new(steps.filter_map(move |step| step.and_then(&read).transpose())))
    }

    /// Whatever took back a change to the subject is a change to it too.
    fn marks_for(&self, subject: &Subject) -> Result<TakenBackMarks<'_>> {
        let steps = match subject {
            Subject::File(path) => {
                Box::new(self.file_changes(path.clone())?.map(|found| Ok(found?.step)))
            }
            Subject::Tree { newest, .. } => self.follow(Chain::TakingBack, *newest)?,
        };
        Ok(TakenBackMarks::new(self, steps))
    }

    /// Walks one file's changes back through its renames, and on into earlier files of that name.
    fn file_changes(&self, mut path: FilePath) -> Result<impl Iterator<Item = Result<FoundStep>>> {
        let (mut seq, mut followed) = (self.last_change(&path)?, None);
        let mut next = move || -> Result<Option<FoundStep>> {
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
            Ok(Some(FoundStep { step: record, changes, omitted: 0 }))
        };
        Ok(std::iter::from_fn(move || next().transpose()))
    }
}
