use std::sync::Arc;

use bytes::Bytes;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::fuzzing::check_structures;
use crate::model::*;

fn unknown_fields() -> Extensions {
    let contents = vec![(Hash::of(b"content"), 7)];
    Extensions(vec![Field { tag: 99, value: Bytes::from_static(b"?"), contents }])
}

fn entry() -> Entry {
    let attributes = Attributes {
        mode: Some(0o600),
        ignored: Some(Ignored::Generated),
        extensions: unknown_fields(),
        ..Attributes::default()
    };
    Entry {
        kind: FileKind::File,
        id: 1,
        hash: Hash::of(b""),
        size: 0,
        executable: false,
        created: Timestamp::default(),
        modified: Timestamp::default(),
        version: 9,
        edition: 1,
        attributes: Some(Arc::new(attributes)),
    }
}

/// It has every optional field.
fn record() -> StoredRecord {
    let difference = Difference::new(FilePath::from_key("/a"), None, Some(Arc::new(entry())));
    let (before, after) = (Note::Turn(1, unknown_fields()), Note::Unknown(unknown_fields()));
    StoredRecord {
        seq: 9,
        time: Timestamp::default(),
        op: Operation::Revert,
        actor: Some("agent".into()),
        turn: None,
        operation_id: *b"12345678",
        checksum: 77,
        details: Details {
            message: Some("why".to_owned()),
            command: Some("make".to_owned()),
            exit_code: Some(-2),
            took_back: Some(TakenBack::new([2..=4, 7..=7], Some("t".to_owned()))),
            only_a_hunk: false,
            merged: Some("fork".to_owned()),
            origin: Some("thread".to_owned()),
            moves: vec![DirectoryMove { from: "/d".to_owned(), to: "/e".to_owned() }],
            pruned_checksums: vec![5, 6],
            git: Some(GitState {
                commit: Some("abc".to_owned()),
                branch: Some("main".to_owned()),
                previous_branch: Some("old".to_owned()),
                operation: Some(GitOperation::Checkout),
            }),
            shared_by: vec![Contributor { actor: "a".to_owned(), turn: Some("t".to_owned()) }],
            first_save: true,
            only_source: true,
            extensions: unknown_fields(),
        },
        changes: Changes::Listed(vec![StoredChange { difference, previous: 0, resume: 0 }]),
        notes: vec![NoteChange { key: "k".to_owned(), before: Some(before), after: Some(after) }],
        undo_below: 8,
        redo_below: 0,
        state: State::Since(0),
    }
}

const HEAD: Head = Head { incarnation: 7, rewrites: 1, first: 2, last: 9, checksum: 77 };

fn samples() -> [Vec<u8>; 6] {
    let base = SavedState {
        seq: 3,
        noted_at: 4,
        time: Timestamp::default(),
        path: FilePath::root(),
        files: SavedFiles::default(),
        namespace: Some("fork".to_owned()),
        extensions: unknown_fields(),
    };
    [
        codec::encode(&Note::Base(base)).unwrap(),
        record().encode().unwrap().to_vec(),
        record().encode_in_format_1().to_vec(),
        codec::encode(&entry()).unwrap(),
        codec::encode(&Note::Turn(1, unknown_fields())).unwrap(),
        codec::encode(&HEAD).unwrap(),
    ]
}

#[test]
fn a_record_comes_back_with_every_field() {
    assert_eq!(StoredRecord::decode(&record().encode().unwrap()).unwrap(), record());
}

#[test]
fn a_head_without_a_checksum_keeps_the_bytes_of_format_1() {
    assert_eq!(codec::encode(&Head { checksum: 0, ..HEAD }).unwrap(), [1, 7, 1, 2, 9]);
    assert_eq!(codec::encode(&HEAD).unwrap(), [1, 7, 1, 0, 2, 9, 77]);
}

#[test]
fn bytes_after_a_record_are_damage_in_format_1_and_a_later_addition_in_format_2() {
    let kind =
        |bytes: Bytes| StoredRecord::decode(&[&bytes[..], &[0]].concat()).unwrap_err().kind();
    assert_eq!(kind(record().encode_in_format_1()), ErrorKind::Damaged);
    assert_eq!(kind(record().encode().unwrap()), ErrorKind::Unavailable);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_is_read_can_be_written_back(
        sample: Index,
        // Tags, lengths and variants are small numbers.
        edits in prop::collection::vec((any::<Index>(), prop_oneof![0..9_u8, any::<u8>()]), 0..4),
    ) {
        let mut bytes = sample.get(&samples()).clone();
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        check_structures(&bytes);
    }
}
