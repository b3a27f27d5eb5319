//! A note, as the notes tree and each record hold it.

use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::{
    Entry, Extensions, Field, FilePath, Note, NoteChange, Receipt, SavedFiles, SavedState,
    Timestamp, Tombstone,
};

/// The tag of a merge base's one optional field: the other namespace's name, as UTF-8.
const NAMESPACE: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(remote = "NoteChange")]
struct NoteChangeLayout {
    key: String,
    before: Option<Note>,
    after: Option<Note>,
}
stored_as!(NoteChange, NoteChangeLayout);

/// Format 1's kinds of note, and one more variant that format 2 added.
#[derive(Serialize, Deserialize)]
enum NoteLayout<More> {
    Gone { seq: u64, id: u64, moved_to: Option<FilePath> },
    Turn(u64),
    Checkpoint(SavedStateLayout),
    Base(SavedStateLayout),
    Indexed(Arc<Entry>),
    Receipt { seq: u64, request: [u8; 8], replacements: u64 },
    Extended(More),
}

/// A note with optional fields. Without the plain note, the fields are a new kind of note.
#[derive(Serialize, Deserialize)]
struct Extended(Option<NoteLayout<Never>>, Extensions);

/// Has no value, so extended notes cannot nest.
#[derive(Serialize, Deserialize)]
enum Never {}

#[derive(Serialize, Deserialize)]
struct SavedStateLayout {
    seq: u64,
    noted_at: u64,
    time: Timestamp,
    path: FilePath,
    files: SavedFiles,
}

impl Serialize for Note {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut extensions = self.extensions().cloned().unwrap_or_default();
        if let Some(name) = self.saved_state().and_then(|saved| saved.namespace.clone()) {
            extensions
                .0
                .insert(0, Field { tag: NAMESPACE, value: name.into(), contents: Vec::new() });
        }
        match NoteLayout::plain(self) {
            Some(plain) if extensions.is_empty() => plain.serialize(serializer),
            plain => NoteLayout::Extended(Extended(plain, extensions)).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Note {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match NoteLayout::deserialize(deserializer)? {
            NoteLayout::Extended(Extended(Some(NoteLayout::Indexed(_)), _)) => {
                return Err(D::Error::custom("an indexed text's fields belong in its entry"));
            }
            NoteLayout::Extended(Extended(Some(plain), extensions)) => plain.with(extensions),
            NoteLayout::Extended(Extended(None, extensions)) => Self::Unknown(extensions),
            plain => plain.with(Extensions::default()),
        })
    }
}

impl NoteLayout<Never> {
    /// `note` without its extensions.
    fn plain(note: &Note) -> Option<Self> {
        let state = |&SavedState { seq, noted_at, time, ref path, files, .. }: &SavedState| {
            SavedStateLayout { seq, noted_at, time, path: path.clone(), files }
        };
        Some(match note {
            Note::Gone(gone) => {
                Self::Gone { seq: gone.seq, id: gone.id, moved_to: gone.moved_to.clone() }
            }
            Note::Turn(seq, _) => Self::Turn(*seq),
            Note::Checkpoint(saved) => Self::Checkpoint(state(saved)),
            Note::Base(saved) => Self::Base(state(saved)),
            Note::Indexed(entry) => Self::Indexed(entry.clone()),
            &Note::Receipt(Receipt { seq, request, replacements, .. }) => {
                Self::Receipt { seq, request, replacements }
            }
            Note::Unknown(_) => return None,
        })
    }
}

impl<More> NoteLayout<More> {
    fn with(self, extensions: Extensions) -> Note {
        match self {
            Self::Gone { seq, id, moved_to } => {
                Note::Gone(Tombstone { seq, id, moved_to, extensions })
            }
            Self::Turn(seq) => Note::Turn(seq, extensions),
            Self::Checkpoint(saved) => Note::Checkpoint(saved.with(extensions)),
            Self::Base(saved) => Note::Base(saved.with(extensions)),
            Self::Indexed(entry) => Note::Indexed(entry),
            Self::Receipt { seq, request, replacements } => {
                Note::Receipt(Receipt { seq, request, replacements, extensions })
            }
            Self::Extended(_) => Note::Unknown(extensions),
        }
    }
}

impl SavedStateLayout {
    fn with(self, mut extensions: Extensions) -> SavedState {
        let Self { seq, noted_at, time, path, files } = self;
        // A field that is anything more than a name stays among the unknown ones, whole.
        let first = extensions.0.first();
        let named = first.filter(|field| field.tag == NAMESPACE && field.contents.is_empty());
        let namespace = named.and_then(|field| String::from_utf8(field.value.to_vec()).ok());
        if namespace.is_some() {
            extensions.0.remove(0);
        }
        SavedState { seq, noted_at, time, path, files, namespace, extensions }
    }
}
