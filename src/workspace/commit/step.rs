//! Turns a draft into a record, and appends it if the head has not moved.

use std::sync::Arc;

use super::draft::Draft;
use super::options::Author;
use super::preconditions::Preconditions;
use super::proposal::Proposal;
use super::sent_changes::{SENT_AT_ONCE, SentChanges};
use crate::content::{Content, Difference, Staged, Tree};
use crate::model::{
    Changes, Entry, Error, FileKind, Hash, Note, Operation, Record, Result, State, StoredChange,
    StoredRecord, chain, codec, random_id,
};
use crate::storage::Head;
use crate::workspace::state::snapshot::Snapshot;

/// The trees are saved once this many records, or changed keys, would have to be replayed.
const REPLAYED_MAX: usize = 128;
/// A longer list of changes goes into a tree of its own.
pub(in crate::workspace) const LISTED_CHANGES_MAX: usize = 16;
const LISTED_BYTES_MAX: usize = 3 << 10;

/// A checked draft, ready to be committed.
pub(in crate::workspace) struct Step {
    base: Arc<Snapshot>,
    /// Its changes and state are filled in by the commit.
    header: StoredRecord,
    changes: Vec<StoredChange>,
    sent: Option<Box<SentChanges>>,
    content: Content,
    staged: Staged,
}

impl Draft {
    /// Moves the changes so far out of memory, if there are many and nothing will ask for them.
    ///
    /// The caller must not change any of those paths again, nor finish a rename that they began, nor
    /// remove something that is in their way.
    pub fn send_ahead(&mut self) -> Result<()> {
        let is_allowed =
            self.may_send_ahead && !self.returns_changes && !self.files.content().has_unsaved();
        if !is_allowed || self.touched.len() < SENT_AT_ONCE {
            return Ok(());
        }
        let changes = self.changes()?;
        self.check_reachable(&changes)?;
        if !changes.is_empty() {
            let sent = self.sent.get_or_insert_with(|| SentChanges::on(&self.base).into());
            sent.add(&changes, &mut self.staged)?;
            self.files = sent.files().clone();
        }
        self.touched.clear();
        Ok(())
    }

    /// `None` if the draft changes nothing.
    pub(in crate::workspace) fn seal(
        mut self,
        author: &Author,
        preconditions: Option<&Preconditions>,
    ) -> Result<Option<Step>> {
        let changes = self.changes()?;
        let is_empty = changes.is_empty() && self.sent.is_none() && self.notes.is_empty();
        if is_empty && !self.op.is_marker() {
            if self.staged.has_uploads() {
                self.base.log.content.storage().sync()?;
            }
            return Ok(None);
        }
        self.check_reachable(&changes)?;
        let (actor, turn) = (author.actor.as_deref(), author.turn.as_deref());
        for key in self.base.notes_for_next(&self.op, actor, turn)? {
            self.set_note(key, Some(Note::Turn(self.seq(), Default::default())))?;
        }
        if let Some((key, note)) =
            preconditions.and_then(|t| t.receipt(self.seq(), self.replacements))
        {
            self.set_note(key, Some(note))?;
        }
        let text = |text: &Option<Arc<str>>| {
            text.as_deref().filter(|text| !text.is_empty()).map(str::to_owned)
        };
        (self.details.message, self.details.command) =
            (text(&author.message), text(&author.command));
        let operation_id = random_id()?.to_le_bytes();
        let header = StoredRecord {
            seq: self.seq(),
            time: self.time,
            op: self.op,
            actor: author.actor.clone(),
            turn: author.turn.clone(),
            operation_id,
            checksum: chain(self.base.checksum, operation_id),
            details: self.details,
            changes: Changes::Listed(Vec::new()),
            notes: self.notes,
            undo_below: self.undo_below.unwrap_or(self.base.undo_top),
            redo_below: self.redo_below.unwrap_or(self.base.redo_top),
            state: State::Since(self.base.saved_at),
        };
        let content = self.files.content().clone();
        let Self { base, sent, staged, .. } = self;
        Ok(Some(Step { base, header, changes, sent, content, staged }))
    }

    /// What the draft changes, as a record that is not yet in the log.
    pub(in crate::workspace) fn preview(&self) -> Result<Option<Record>> {
        let changes = self.changes()?;
        self.check_reachable(&changes)?;
        let changes: Vec<_> = changes.iter().map(|change| change.difference.change()).collect();
        let record = Record::new(self.seq(), self.time, self.op.clone(), &self.details);
        Ok((!changes.is_empty()).then_some(Record { changes, ..record }))
    }

    fn changes(&self) -> Result<Vec<StoredChange>> {
        let mut differences: Vec<_> = self.touched_entries();
        Difference::link_moves(&mut differences);
        // These change an entry's stamps on purpose, whatever its state.
        let restamps =
            matches!(self.op, Operation::Touch | Operation::Undo { .. } | Operation::Redo { .. });
        let mut changes = Vec::with_capacity(differences.len());
        for (difference, touched) in differences.into_iter().zip(self.touched.values()) {
            let moved = difference.moved_from.is_some() || difference.moved_to.is_some();
            if restamps
                || moved
                || !Entry::same(difference.before.as_deref(), difference.after.as_deref())
            {
                let previous = match &difference.before {
                    Some(before) => before.version,
                    None => self.base.gone(&difference.path)?.map_or(0, |gone| gone.seq),
                };
                changes.push(StoredChange { difference, previous, resume: touched.resume });
            }
        }
        Ok(changes)
    }

    /// No step may leave a path that is both a file and a directory.
    fn check_reachable(&self, changes: &[StoredChange]) -> Result<()> {
        let (mut clashes, mut checked_parent) = (Vec::new(), None);
        for Difference { path, before, after, .. } in
            changes.iter().map(|change| &change.difference)
        {
            let Some(after) = after
                .as_ref()
                .filter(|after| before.as_ref().is_none_or(|old| old.kind != after.kind))
            else {
                continue;
            };
            if path.is_root()
                || (after.kind != FileKind::Directory && self.files.has_children(path)?)
            {
                clashes.push(path.as_str().to_owned());
            }
            let parent = path.parent();
            if parent != checked_parent {
                for ancestor in std::iter::successors(parent.clone(), |above| above.parent()) {
                    if self.files.leaf(ancestor.as_str())?.is_some() {
                        clashes.push(ancestor.as_str().to_owned());
                    }
                }
                checked_parent = parent;
            }
        }
        if clashes.is_empty() {
            return Ok(());
        }
        clashes.sort_unstable();
        clashes.dedup();
        Err(Error::conflict(
            "nothing changed, because these would be both a file and a directory",
            clashes,
        ))
    }
}

impl Step {
    pub fn proposal(&self) -> Proposal {
        Proposal::new(
            self.changes.iter().map(|change| change.difference.clone()).collect(),
            self.content.clone(),
            self.base.files.clone(),
        )
    }

    pub fn change_id(&self) -> Result<Hash> {
        super::change_id::of(&self.header.op, &self.changes, &self.content)
    }

    /// Its public form, whose list of changes takes several times the memory of the step itself.
    pub fn record(&self, with_changes: bool) -> Record {
        if with_changes {
            return self.header.public(&self.changes);
        }
        let sent = self.sent.as_ref().map_or(0, |sent| sent.count());
        Record { changes_omitted: sent + self.changes.len() as u64, ..self.header.public([]) }
    }

    /// The state after the step, or `None` if another writer came first.
    pub fn commit(self) -> Result<Option<Snapshot>> {
        let Self { base, header: mut record, changes, mut sent, content, mut staged } = self;
        let seq = record.seq;
        let written: Vec<_> = changes
            .iter()
            .filter_map(|change| change.difference.after.as_deref())
            .chain(record.notes.iter().filter_map(|note| note.after.as_ref()?.indexed()))
            // A transaction may have pinned content that it went on to replace.
            .flat_map(|entry| [Some(entry.hash), entry.pinned().map(|pinned| pinned.hash)])
            .flatten()
            .filter(|hash| content.is_unsaved(hash))
            .collect();

        if changes.len() > SENT_AT_ONCE {
            sent.get_or_insert_with(|| SentChanges::on(&base).into());
        }
        let mut next;
        if let Some(mut sent) = sent {
            sent.add(&changes, &mut staged)?;
            (next, record.changes) = sent.finish();
            next.apply(seq, &[], &record.notes);
        } else {
            next = Snapshot::clone(&base);
            next.apply(seq, &changes, &record.notes);
            record.changes = list_or_tree(changes, &content, &mut staged)?;
        }
        let replayed = (next.files.unsaved_keys() + next.notes.unsaved_keys())
            .max((seq - base.saved_at) as usize);
        let keeps_state = matches!(record.op, Operation::Checkpoint { .. } | Operation::Fork);
        if keeps_state || replayed >= REPLAYED_MAX || matches!(record.changes, Changes::Tree(..)) {
            let files = next.files.save(&mut staged)?;
            record.state = State::Saved { files, notes: next.notes.save(&content, &mut staged)? };
            next.saved_at = seq;
        }

        let checksum = record.checksum;
        let head = match base.log.head {
            Some(head) => Head { last: seq, checksum, ..head },
            None => {
                Head { incarnation: random_id()?, rewrites: 0, first: seq, last: seq, checksum }
            }
        };
        let records = vec![(seq, record.encode()?)];
        if !content.commit(
            &base.log.namespace,
            (base.log.head, Some(head)),
            records,
            staged,
            written,
        )? {
            return Ok(None);
        }
        next.log = base.log.extended_to(head);
        next.move_to(&record);
        next.log.remember(&Arc::new(record));
        Ok(Some(next))
    }
}

pub(in crate::workspace) fn list_or_tree(
    changes: Vec<StoredChange>,
    content: &Content,
    staged: &mut Staged,
) -> Result<Changes> {
    if changes.len() <= LISTED_CHANGES_MAX && codec::encode(&changes)?.len() <= LISTED_BYTES_MAX {
        return Ok(Changes::Listed(changes));
    }
    let (mut tree, count) = (Tree::open(None), changes.len() as u64);
    for change in changes {
        if tree.unsaved_keys() == SENT_AT_ONCE {
            tree.save(content, staged)?;
            staged.send_nodes(content)?;
        }
        tree.set(change.difference.path.shared(), Some(change));
    }
    let root = tree.save(content, staged)?;
    Ok(root.map_or(Changes::Listed(Vec::new()), |root| Changes::Tree(root, count)))
}
