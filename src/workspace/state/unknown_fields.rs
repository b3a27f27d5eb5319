//! Tests that what a later Cairn stores outlasts all that this one does to a store.

use std::sync::Arc;

use bytes::Bytes;

use crate::content::Stored;
use crate::model::{
    Entry, ErrorKind, Extensions, Field, FilePath, Hash, Note, Operation, State, Tombstone,
};
use crate::storage::{Commit, MemoryStorage, Storage, contract};
use crate::{PruneOptions, Store, Workspace};

/// The number of the record that a later Cairn wrote.
const LATER_STEP: u64 = 6;
/// What has an unknown field. Each field refers to content that is its owner's name.
const OWNERS: [&str; 6] = ["record", "entry", "/gone", "turn:t", "checkpoint:c", "new kind"];

fn fields_of(owner: &str) -> Extensions {
    let contents = vec![(Hash::of(owner.as_bytes()), owner.len() as u64)];
    Extensions(vec![Field { tag: 1000, value: Bytes::from_static(b"\xFF?"), contents }])
}

/// A handle with nothing cached.
fn open(storage: &Arc<MemoryStorage>) -> Workspace {
    Store::on(storage.clone()).workspace("n").unwrap()
}

/// `/secret` was once at `/gone`, and so was another file after it.
async fn store_of_a_later_cairn() -> Arc<MemoryStorage> {
    let storage = Arc::default();
    let files = open(&storage).with_turn("t");
    files.write("/gone", "secret").await.unwrap();
    files.rename("/gone", "/secret").await.unwrap();
    files.write("/gone", "other").await.unwrap();
    files.rename("/gone", "/kept").await.unwrap();
    files.checkpoint("c").await.unwrap();
    // A record of this kind saves its trees.
    let step = files.mutate(Operation::Checkpoint { name: "c".to_owned() }, |draft| {
        let upload = draft.files().content().upload();
        OWNERS
            .iter()
            .try_for_each(|owner| upload.writer(None).read_from(owner.as_bytes(), 0).map(drop))?;
        draft.stage(&upload.finish()?);

        draft.details.extensions = fields_of("record");
        let (kept, secret) = (FilePath::parse("/kept")?, FilePath::parse("/secret")?);
        let mut entry = Entry::clone(&draft.files().get(&kept)?.unwrap());
        entry.change_attributes(|attributes| attributes.extensions = fields_of("entry"));
        draft.put(&kept, entry)?;
        let entry = Entry::clone(&draft.files().get(&secret)?.unwrap());
        draft.put(&secret, Entry { executable: true, ..entry })?;
        for key in &OWNERS[2..] {
            let extensions = fields_of(key);
            let note = match draft.base.note(key)? {
                Some(Note::Gone(gone)) => Note::Gone(Tombstone { extensions, ..gone }),
                Some(Note::Turn(seq, _)) => Note::Turn(seq, extensions),
                Some(Note::Checkpoint(mut state)) => {
                    state.extensions = extensions;
                    Note::Checkpoint(state)
                }
                _ => Note::Unknown(extensions),
            };
            draft.set_note((*key).to_owned(), Some(note))?;
        }
        Ok(())
    });
    assert_eq!(step.await.unwrap().1.unwrap().seq, LATER_STEP);
    files.append("/kept", " and more").await.unwrap();
    storage
}

/// The owners that still have their field, with its content, after a collection.
async fn survivors(storage: &Arc<MemoryStorage>) -> Vec<&'static str> {
    let store = open(storage).store;
    store.gc().await.unwrap();
    assert_eq!(store.verify().await.unwrap().damage, []);
    let now = store.shared.latest(&contract::name("n")).unwrap();
    let has_field = |owner: &&str| {
        let fields = match *owner {
            "record" => now.log.get(LATER_STEP).ok().map(|step| step.details.extensions.clone()),
            "entry" => {
                let entry = now.files.leaf("/kept").unwrap().unwrap();
                entry.attributes.as_ref().map(|attributes| attributes.extensions.clone())
            }
            key => now.note(key).unwrap().and_then(|note| note.extensions().cloned()),
        };
        let content = now.log.content.read_stored(Stored::of(owner.as_bytes()));
        fields == Some(fields_of(owner)) && content.is_ok()
    };
    OWNERS.into_iter().filter(has_field).collect()
}

fn replace_record(storage: &MemoryStorage, seq: u64, bytes: Vec<u8>) {
    let commit = contract::next(storage, "n", "");
    let records = vec![(seq, bytes.into())];
    contract::apply(storage, &Commit { head: commit.expected, records, ..commit });
}

#[tokio::test]
async fn they_outlast_writes_and_collection() {
    let storage = store_of_a_later_cairn().await;
    let files = open(&storage);
    files.write("/kept", "replaced").await.unwrap();
    files.undo().await.unwrap();
    files.checkpoint("saves the trees").await.unwrap();
    assert_eq!(survivors(&storage).await, OWNERS);
}

#[tokio::test]
async fn a_prune_drops_only_those_of_the_history_that_it_discards() {
    let storage = store_of_a_later_cairn().await;
    let prune = async |kept| open(&storage).prune(PruneOptions::new().keep_last(kept)).await;
    assert_eq!(prune(4).await.unwrap().discarded, 3);
    assert_eq!(survivors(&storage).await, OWNERS);
    prune(0).await.unwrap();
    assert_eq!(survivors(&storage).await, ["entry", "turn:t", "checkpoint:c", "new kind"]);
}

#[tokio::test]
async fn they_outlast_a_purge_that_rewrites_their_record() {
    let storage = store_of_a_later_cairn().await;
    let before = contract::log(&*storage, "n");
    open(&storage).purge("/secret").await.unwrap();
    let later = LATER_STEP as usize - 1;
    assert_ne!(contract::log(&*storage, "n")[later], before[later]);
    assert_eq!(survivors(&storage).await, OWNERS);
}

#[tokio::test]
async fn a_backup_copies_them_with_their_content() {
    let (storage, copy) = (store_of_a_later_cairn().await, Arc::default());
    assert!(open(&storage).store.backup(&open(&copy).store).await.unwrap().is_complete());
    assert_eq!(survivors(&copy).await, OWNERS);
}

#[tokio::test]
async fn a_repair_rebuilds_lost_trees_with_them() {
    let storage = store_of_a_later_cairn().await;
    let now = open(&storage).store.shared.latest(&contract::name("n")).unwrap();
    let State::Saved { files, notes } = now.log.get(LATER_STEP).unwrap().state else { panic!() };
    storage.remove_blobs(&[files.root.unwrap(), notes.unwrap()]).unwrap();
    replace_record(&storage, 3, vec![1]);

    let report = open(&storage).store.repair().await.unwrap();
    assert_eq!(Vec::from_iter(report.rebuilt.iter().map(|record| record.seq)), [3, LATER_STEP]);
    assert_eq!(survivors(&storage).await, OWNERS);
}

#[tokio::test]
async fn a_record_that_cannot_be_passed_over_is_refused_and_never_repaired_or_collected() {
    let storage = store_of_a_later_cairn().await;
    let known = contract::log(&*storage, "n")[2].to_vec();
    for unknown in [[&[3], &known[1..]].concat(), [&known[..], &[0]].concat()] {
        replace_record(&storage, 3, unknown);
        let stored = || (contract::log(&*storage, "n"), storage.list_blobs(None, usize::MAX));
        let (before, store) = (stored(), open(&storage).store);
        for error in
            [store.verify().await.err(), store.repair().await.err(), store.gc().await.err()]
        {
            let error = error.unwrap();
            assert_eq!(error.kind(), ErrorKind::Unavailable);
            assert!(error.to_string().contains("upgrade Cairn"), "{error}");
        }
        assert_eq!(stored(), before);
    }
}
