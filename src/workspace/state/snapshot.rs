//! The state of a namespace after one record: its last saved trees plus the records since.

use std::sync::Arc;

use super::log::Log;
use crate::content::{Files, SavedFiles, Tree};
use crate::model::{
    Changes, Error, FilePath, Hash, Note, NoteChange, Result, Revision, State, StoredChange,
    StoredRecord, Tombstone,
};

#[derive(Clone)]
pub(crate) struct Snapshot {
    pub files: Files,
    pub(in crate::workspace) notes: Tree<Note>,
    pub(in crate::workspace) log: Log,
    pub(in crate::workspace) seq: u64,
    /// The checksum of record `seq`; 0 if the log does not hold it.
    pub(in crate::workspace) checksum: u64,
    /// The record whose trees `files` and `notes` were opened from.
    pub(in crate::workspace) saved_at: u64,
    pub(in crate::workspace) undo_top: u64,
    pub(in crate::workspace) redo_top: u64,
}

impl Snapshot {
    pub(in crate::workspace) fn saved(
        log: Log,
        seq: u64,
        files: SavedFiles,
        notes: Option<Hash>,
    ) -> Self {
        let (files, notes) = (Files::open(log.content.clone(), files), Tree::open(notes));
        Self { files, notes, log, seq, checksum: 0, saved_at: seq, undo_top: 0, redo_top: 0 }
    }

    /// The state after record `seq`. If `earlier` is from the same history and no trees were
    /// saved since, only the records between the two are replayed.
    pub(in crate::workspace) fn load(log: Log, seq: u64, earlier: Option<&Self>) -> Result<Self> {
        if seq == 0 && log.first() == 1 {
            return Ok(Self::saved(log, 0, SavedFiles::default(), None));
        }
        let (log, earlier) = match earlier.and_then(|earlier| log.continuing(&earlier.log)) {
            Some(log) => (log, earlier),
            None => (log, None),
        };
        let newest = log.get(seq)?;
        let saved_at = match newest.state {
            State::Since(saved_at) => saved_at.min(seq),
            State::Saved { .. } => seq,
        };
        let close = earlier.filter(|earlier| (saved_at..seq).contains(&earlier.seq));
        let (mut snapshot, from) = match close {
            Some(earlier) => (Self { log, ..earlier.clone() }, earlier.seq + 1),
            None => {
                // The oldest record kept has saved trees, unless it is the very first.
                let from = saved_at.max(log.first());
                (Self::saved(log, 0, SavedFiles::default(), None), from)
            }
        };
        for record in snapshot.log.read(from..=seq - 1)?.iter().chain([&newest]) {
            snapshot.advance(record)?;
        }
        Ok(snapshot)
    }

    pub(in crate::workspace) fn advance(&mut self, record: &StoredRecord) -> Result<()> {
        match (record.state, &record.changes) {
            (State::Saved { files, notes }, _) => {
                *self = Self::saved(self.log.clone(), record.seq, files, notes);
            }
            (State::Since(_), Changes::Listed(changes)) if record.seq == self.seq + 1 => {
                self.apply(record.seq, changes, &record.notes);
            }
            _ => {
                return Err(Error::damaged(format_args!(
                    "record {} cannot be replayed",
                    record.seq
                )));
            }
        }
        self.move_to(record);
        Ok(())
    }

    /// Makes `record` the newest. Its changes must have been applied.
    pub(in crate::workspace) fn move_to(&mut self, record: &StoredRecord) {
        (self.seq, self.checksum) = (record.seq, record.checksum);
        (self.undo_top, self.redo_top) = (record.undo_top(), record.redo_top());
    }

    pub(in crate::workspace) fn apply(
        &mut self,
        seq: u64,
        changes: &[StoredChange],
        notes: &[NoteChange],
    ) {
        for note in notes {
            self.notes.set(note.key.as_str(), note.after.clone());
        }
        for StoredChange { difference, previous, .. } in changes {
            let path = &difference.path;
            self.files.replace(path, difference.before.as_ref(), difference.after.as_ref());
            match (&difference.before, &difference.after) {
                (Some(before), None) => {
                    let gone = Tombstone::new(seq, before.id, difference.moved_to.clone());
                    self.notes.set(path.as_str(), Some(Note::Gone(gone)));
                }
                (None, Some(_)) if *previous != 0 => self.notes.set(path.as_str(), None),
                _ => {}
            }
        }
    }

    /// Equal for two snapshots only if they hold the same files. The first number stands for the
    /// log and changes when that is rewritten; the others are the record's checksum and number.
    pub fn identity(&self) -> (u64, u64, u64) {
        (self.log.head.map_or(0, |head| head.incarnation ^ head.rewrites), self.checksum, self.seq)
    }

    /// Whether its head alone names its history. One that format 1 wrote has no checksum, so it
    /// would equal the head of any other history with the same numbers.
    pub(in crate::workspace) fn is_named_by_head(&self) -> bool {
        self.log.head.is_none_or(|head| head.checksum != 0)
    }

    pub fn seq(&self) -> u64 {
        self.seq
    }

    pub fn at(&self, revision: &Revision) -> Result<Arc<Self>> {
        match revision {
            // A fork's first record holds the files of the step that the fork was made at.
            Revision::Seq(seq) if self.log.is_forked_at(*seq)? => self.at(&(seq + 1).into()),
            Revision::Seq(seq) => Self::load(self.log.clone(), *seq, Some(self)).map(Arc::new),
            Revision::Checkpoint(name) => match self.checkpoint(name)? {
                kept if self.log.holds(kept.seq) => self.at(&kept.seq.into()),
                pruned => {
                    Ok(Arc::new(Self::saved(self.log.clone(), pruned.seq, pruned.files, None)))
                }
            },
        }
    }

    pub(in crate::workspace) fn gone(&self, path: &FilePath) -> Result<Option<Tombstone>> {
        Ok(self.note(path.as_str())?.and_then(Note::into_gone))
    }

    pub(in crate::workspace) fn note(&self, key: &str) -> Result<Option<Note>> {
        self.notes.get(&self.log.content, key)
    }

    /// The record that last changed exactly `path`; 0 if none did.
    pub(in crate::workspace) fn last_change(&self, path: &FilePath) -> Result<u64> {
        match self.files.get(path)? {
            Some(entry) => Ok(entry.version),
            None => Ok(self.gone(path)?.map_or(0, |gone| gone.seq)),
        }
    }

    /// Every path strictly inside `directory` that holds or once held something, with its last change.
    pub(in crate::workspace) fn changed_inside(
        &self,
        directory: &FilePath,
    ) -> Result<Vec<(FilePath, u64)>> {
        let prefix = directory.dir_prefix();
        let present = self.files.scan(&prefix, &format!("{prefix}\0"));
        let present =
            present.map(|item| item.map(|(key, entry)| (FilePath::from_key(&key), entry.version)));
        let gone = self.notes.scan(&self.log.content, &prefix, "");
        let gone = gone.filter_map(|item| {
            item.map(|(key, note)| Some((FilePath::from_key(&key), note.into_gone()?.seq)))
                .transpose()
        });
        present.chain(gone).collect()
    }
}
