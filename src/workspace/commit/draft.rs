//! The changes of one step while they are being computed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::sent_changes::SentChanges;
use crate::content::{Difference, Files, Staged, Stored};
use crate::model::limits::Limit;
use crate::model::{
    Details, Entry, FileKind, FilePath, Note, NoteChange, Operation, Result, Timestamp, limits,
    random_id,
};
use crate::workspace::state::snapshot::Snapshot;

/// A snapshot with uncommitted changes on top. It sees its own writes.
#[derive(Clone)]
pub(crate) struct Draft {
    pub(in crate::workspace) base: Arc<Snapshot>,
    pub(in crate::workspace) files: Files,
    pub(in crate::workspace) touched: BTreeMap<FilePath, Touched>,
    /// The changes that have left `touched`. See [`send_ahead`](Self::send_ahead).
    pub(in crate::workspace) sent: Option<Box<SentChanges>>,
    /// Whether the step will be committed without anything having to look at all its changes.
    pub(in crate::workspace) may_send_ahead: bool,
    pub(in crate::workspace) notes: Vec<NoteChange>,
    pub(in crate::workspace) staged: Staged,
    pub(in crate::workspace) op: Operation,
    pub(in crate::workspace) time: Timestamp,
    /// What the step will say about itself, such as its message.
    pub details: Details,
    /// Whether the record that the caller gets must list the changes.
    pub returns_changes: bool,
    /// What an undo or redo leaves on top of its stack, in place of the base's top.
    pub(in crate::workspace) undo_below: Option<u64>,
    pub(in crate::workspace) redo_below: Option<u64>,
    /// How many places its edits replaced.
    pub(in crate::workspace) replacements: u64,
    pub(in crate::workspace) budget: Budget,
}

/// Bounds a draft's work. A path counts each time that it changes.
#[derive(Clone, Copy, Default)]
pub(in crate::workspace) struct Budget {
    limit: Option<Limit>,
    spent: u64,
}

impl Budget {
    pub fn of(limit: Option<Limit>) -> Self {
        Self { limit, spent: 0 }
    }

    pub fn check_room_for(self, changes: usize) -> Result<()> {
        self.limit.map_or(Ok(()), |limit| limit.check(self.spent + changes as u64))
    }
}

#[derive(Clone)]
pub(in crate::workspace) struct Touched {
    pub before: Option<Arc<Entry>>,
    pub after: Option<Arc<Entry>>,
    /// See `StoredChange::resume`.
    pub resume: u64,
}

impl Draft {
    pub(in crate::workspace) fn new(base: Arc<Snapshot>, op: Operation, time: Timestamp) -> Self {
        Self {
            files: base.files.clone(),
            base,
            touched: BTreeMap::new(),
            sent: None,
            may_send_ahead: false,
            notes: Vec::new(),
            staged: Staged::default(),
            op,
            time,
            details: Details::default(),
            returns_changes: true,
            undo_below: None,
            redo_below: None,
            replacements: 0,
            budget: Budget::default(),
        }
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    /// The state that the draft started from.
    pub fn base_state(&self) -> &Arc<Snapshot> {
        &self.base
    }

    pub fn time(&self) -> Timestamp {
        self.time
    }

    /// Whether its caller chose what each file is to hold, rather than history or a command.
    pub fn writes_named_files(&self) -> bool {
        self.op.is_on_files() || self.op == Operation::Transaction
    }

    /// What it has done to each path so far. Renames are not linked.
    pub fn touched_entries(&self) -> Vec<Difference> {
        let difference = |(path, touched): (&FilePath, &Touched)| {
            Difference::new(path.clone(), touched.before.clone(), touched.after.clone())
        };
        self.touched.iter().map(difference).collect()
    }

    /// The number that this step's record will have.
    pub fn seq(&self) -> u64 {
        self.base.seq + 1
    }

    /// Whether the namespace has been deleted since it was in the state `earlier`.
    pub fn was_deleted_since(&self, earlier: &Snapshot) -> bool {
        let incarnation = |state: &Snapshot| state.log.head.map(|head| head.incarnation);
        incarnation(earlier).is_some() && incarnation(earlier) != incarnation(&self.base)
    }

    /// Makes the commit depend on content that was uploaded for it.
    pub fn stage(&mut self, uploaded: &Staged) {
        self.staged.include(uploaded);
    }

    /// Takes content that will replace that of `earlier`.
    pub fn store(&mut self, bytes: Bytes, earlier: Option<&Entry>) -> Result<Stored> {
        limits::FILE.check(bytes.len())?;
        let earlier = earlier.filter(|entry| entry.kind != FileKind::Directory).map(Stored::from);
        self.files.content_mut().stage(&mut self.staged, bytes, earlier)
    }

    pub fn new_entry(&self, kind: FileKind, content: Stored) -> Result<Entry> {
        Ok(Entry {
            kind,
            id: random_id()?,
            hash: content.hash,
            size: content.size,
            executable: false,
            created: self.time,
            modified: self.time,
            version: self.seq(),
            edition: 0,
            attributes: None,
        })
    }

    /// Gives `path` the state of `entry`. A file that is there keeps its identity.
    pub fn put(&mut self, path: &FilePath, mut entry: Entry) -> Result<()> {
        let old = self.files.get(path)?;
        entry.modified = self.time_after(old.as_deref());
        match old {
            Some(old) if old.same_state(&entry) => return Ok(()),
            Some(old) if old.kind == entry.kind => {
                (entry.id, entry.created) = (old.id, old.created);
                (entry.version, entry.edition) = (old.version, old.edition);
            }
            _ => {}
        }
        self.place(path, entry).map(drop)
    }

    /// The modification time of the version that replaces `old`.
    ///
    /// Some callers compare only times, so it is later than `old`'s even within one millisecond.
    /// A time from a clock that was ahead is not carried on.
    fn time_after(&self, old: Option<&Entry>) -> Timestamp {
        let Some(old) = old.filter(|old| !old.modified.is_ahead_of(self.time)) else {
            return self.time;
        };
        let is_from_earlier_step = old.version != self.seq();
        self.time.max(old.modified.plus(Duration::from_millis(is_from_earlier_step.into())))
    }

    /// Puts that very file at `path`, in place of whatever is there.
    pub fn place(&mut self, path: &FilePath, mut entry: Entry) -> Result<Arc<Entry>> {
        // A file changed twice in one step still gains only one edition.
        if entry.version != self.seq() || entry.edition == 0 {
            entry.edition = entry.edition.saturating_add(1);
        }
        entry.version = self.seq();
        let entry = Arc::new(entry);
        self.set(path, Some(entry.clone()))?;
        Ok(entry)
    }

    /// Returns `path` to the entry that it had before this draft.
    pub fn put_back(&mut self, path: &FilePath, entry: Arc<Entry>) -> Result<()> {
        self.set(path, Some(entry))
    }

    /// Gives `path` an earlier state. The file, which is at `now_at`, counts its editions on.
    pub(in crate::workspace) fn reinstate(
        &mut self,
        path: &FilePath,
        earlier: Option<&Entry>,
        now_at: &FilePath,
    ) -> Result<()> {
        let Some(earlier) = earlier else { return self.remove(path) };
        let now = self.base.files.get(now_at)?;
        let now = now.as_deref().filter(|now| now.id == earlier.id).unwrap_or(earlier);
        let modified =
            if now.hash == earlier.hash { earlier.modified } else { self.time_after(Some(now)) };
        self.place(path, Entry { edition: now.edition, modified, ..earlier.clone() }).map(drop)
    }

    /// Sets or removes a note.
    pub(in crate::workspace) fn set_note(
        &mut self,
        key: String,
        after: Option<Note>,
    ) -> Result<()> {
        let before = self.base.note(&key)?;
        self.notes.retain(|staged| staged.key != key);
        self.notes.extend((before != after).then_some(NoteChange { key, before, after }));
        Ok(())
    }

    /// Removes the one entry at `path`.
    pub fn remove(&mut self, path: &FilePath) -> Result<()> {
        self.set(path, None)
    }

    fn set(&mut self, path: &FilePath, after: Option<Arc<Entry>>) -> Result<()> {
        self.budget.check_room_for(1)?;
        self.budget.spent += 1;
        let now = self.files.get(path)?;
        self.files.replace(path, now.as_ref(), after.as_ref());
        let untouched = Touched { before: now, after: None, resume: 0 };
        self.touched.entry(path.clone()).or_insert(untouched).after = after;
        Ok(())
    }
}
