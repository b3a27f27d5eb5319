use std::fs;
use std::ops::Range;

use super::{FIRST_PACK, Fixture, end};
use crate::model::{ErrorKind, Result};
use crate::storage::contract::{append, apply, blob, get, log, name, next, noise};
use crate::storage::disk::DiskStorage;
use crate::storage::disk::pack::frame::HEADER_SIZE;
use crate::storage::{Blob, Commit, Storage};

const MARK: usize = HEADER_SIZE as usize;

fn assert_damaged<T: std::fmt::Debug>(result: Result<T>) {
    assert_eq!(result.unwrap_err().kind(), ErrorKind::Damaged);
}

/// Commits a record with a blob of the same bytes, and gives the range of their frames.
fn step(storage: &DiskStorage, namespace: &str, text: &str) -> Range<usize> {
    let start = end(storage);
    apply(storage, &Commit { blobs: vec![blob(text)], ..next(storage, namespace, text) });
    start..end(storage) - MARK
}

/// Opens the store with `pack` as its first pack, and no index.
fn open_with(store: &Fixture, pack: &[u8]) -> DiskStorage {
    fs::write(store.path(FIRST_PACK), pack).unwrap();
    store.forget_index();
    store.open()
}

#[test]
fn a_tail_torn_anywhere_is_dropped_whole() {
    let store = Fixture::new();
    step(&store.open(), "a", "one");
    let second = step(&store.open(), "a", "two");
    let pack = store.read(FIRST_PACK);
    for cut in second.start - MARK..pack.len() {
        let mut torn = pack[..cut].to_vec();
        torn.resize(cut + cut % 2 * 5000, 0);
        let storage = open_with(&store, &torn);
        append(&storage, "a", "next");
        let is_whole = torn.get(..second.end) == pack.get(..second.end);
        let expected = if is_whole { vec!["one", "two", "next"] } else { vec!["one", "next"] };
        assert_eq!(log(&storage, "a"), expected, "cut at {cut}");
        assert_eq!(store.read(FIRST_PACK).len(), end(&storage));
    }
}

#[test]
fn a_mark_that_a_failed_sync_lost_does_not_tear_off_later_commits() {
    let store = Fixture::new();
    step(&store.open(), "a", "one");
    let second = step(&store.open(), "a", "two");
    let mut pack = store.read(FIRST_PACK)[..second.end].to_vec();
    pack[second.start - MARK..second.start].fill(0);
    assert_eq!(log(&open_with(&store, &pack), "a"), ["one", "two"]);
}

#[test]
fn a_commit_that_reached_the_disk_without_its_blob_is_dropped() {
    let store = Fixture::new();
    step(&store.open(), "a", "one");
    let second = step(&store.open(), "a", "two");
    let mut pack = store.read(FIRST_PACK)[..second.end].to_vec();
    pack[second.start..][..20].fill(0);
    assert_eq!(log(&open_with(&store, &pack), "a"), ["one"]);
    assert_eq!(store.read(FIRST_PACK).len(), second.start);
}

#[test]
fn a_flipped_byte_costs_at_most_one_plain_blob() {
    let store = Fixture::new();
    let storage = store.open();
    step(&storage, "a", "one");
    let blobs = vec![Blob { structural: true, ..blob("node") }];
    apply(&storage, &Commit { blobs, ..next(&storage, "a", "two") });
    drop(storage);
    let (pack, plain) = (store.read(FIRST_PACK), blob("one"));
    for offset in 0..pack.len() {
        let mut flipped = pack.clone();
        flipped[offset] ^= 0x11;
        let storage = open_with(&store, &flipped);
        assert_eq!(log(&storage, "a"), ["one", "two"], "byte {offset}");
        assert_eq!(get(&storage, blob("node").key).unwrap(), "node");
        let found = storage.get_blobs(&[plain.key]).unwrap().remove(0);
        match offset {
            // The checksum and the content; then the key.
            9..17 | 49..52 => assert_damaged(found),
            17..49 => assert_eq!(found, Ok(None)),
            _ => assert_eq!(found, Ok(Some(plain.bytes.clone())), "byte {offset}"),
        }
        assert!(store.read(FIRST_PACK).starts_with(&flipped[..pack.len() - MARK]));
    }
}

#[test]
fn a_damaged_blob_fails_alone_and_is_healed_by_writing_it_again() {
    let store = Fixture::new();
    let first = step(&store.open(), "a", "one");
    step(&store.open(), "a", "two");
    store.edit(FIRST_PACK, |pack| pack[first.start + MARK + 32] ^= 1);
    let storage = store.open();
    let mut found = storage.get_blobs(&[blob("one").key, blob("two").key]).unwrap();
    assert_eq!(found.pop(), Some(Ok(Some("two".into()))));
    assert_damaged(found.remove(0));
    storage.put_blobs(vec![Blob { overwrite: true, ..blob("one") }]).unwrap();
    drop(storage);
    store.forget_index();
    assert_eq!(get(&store.open(), blob("one").key).unwrap(), "one");
}

#[test]
fn losing_both_twins_is_never_a_rollback() {
    let store = Fixture::new();
    step(&store.open(), "a", "one");
    let lost = step(&store.open(), "a", "two");
    step(&store.open(), "b", "later");
    store.edit(FIRST_PACK, |pack| pack[lost].fill(0));
    let storage = store.open();
    let head = storage.head(&name("a")).unwrap().unwrap();
    assert_eq!(storage.read_log(&name("a"), head.incarnation, 1..=1).unwrap().unwrap(), ["one"]);
    assert_damaged(storage.read_log(&name("a"), head.incarnation, 2..=2));
    drop(storage);
    store.forget_index();
    // Found by the rebuild, then remembered by the index.
    for _ in 0..2 {
        let storage = store.open();
        assert_damaged(storage.head(&name("a")));
        assert_damaged(storage.namespaces(None, 9));
        assert_eq!(log(&storage, "b"), ["later"]);
    }
}

#[test]
fn mending_keeps_every_frame_that_the_old_index_could_read() {
    for sealed in [false, true] {
        let store = Fixture::new();
        let storage = store.open();
        let first = step(&storage, "a", "one");
        let second = step(&storage, "a", "two");
        step(&storage, "a", "three");
        // Three headers in a row: the blob's, and those of both copies of the record.
        store.edit(FIRST_PACK, |pack| {
            let record = second.start + MARK + 32 + "two".len();
            for header in [second.start, record, record.midpoint(second.end)] {
                pack[header..][..7].fill(0);
            }
            pack[first.end..second.start].fill(0);
        });
        if sealed {
            storage.put_blobs(vec![blob(noise(1, 1 << 20))]).unwrap();
            step(&storage, "b", "later");
        }
        let mut next = Some(0);
        while let Some(part) = next {
            let checked = storage.check(part, true).unwrap();
            assert!(checked.flaws.iter().all(|flaw| !flaw.loss), "{:?}", checked.flaws);
            next = checked.next;
        }
        drop(storage);
        store.forget_index();
        let storage = store.open();
        assert_eq!(get(&storage, blob("two").key).unwrap(), "two");
        assert_eq!(log(&storage, "a"), ["one", "two", "three"]);
        assert_eq!(storage.check(0, false).unwrap().flaws, []);
    }
}

#[test]
fn a_pack_shorter_than_the_index_says_is_damage_for_good() {
    let store = Fixture::new();
    step(&store.open(), "a", "one");
    let lost = step(&store.open(), "a", "two");
    store.edit(FIRST_PACK, |pack| pack.truncate(lost.start));
    let storage = store.open();
    let head = storage.head(&name("a")).unwrap().unwrap();
    assert_damaged(storage.read_log(&name("a"), head.incarnation, 2..=2));
    drop(storage);
    store.forget_index();
    assert_damaged(store.open().head(&name("a")));
}

#[test]
fn the_marker_keeps_damage_from_passing_for_a_torn_tail() {
    let store = Fixture::new();
    step(&store.open(), "a", "one");
    let last = step(&store.open(), "a", "two");
    store.edit(FIRST_PACK, |pack| {
        pack.truncate(last.end);
        pack[last.end - 1] ^= 1;
    });
    fs::remove_dir_all(store.path("index")).unwrap();
    assert_eq!(log(&store.open(), "a"), ["one", "two"]);
}

#[test]
fn a_sealed_pack_is_explained_by_its_footer_or_else_by_its_frames() {
    let store = Fixture::new();
    let storage = store.open();
    let first = step(&storage, "a", "one");
    storage.put_blobs(vec![blob(noise(1, 1 << 20))]).unwrap();
    step(&storage, "b", "later");
    let footer = storage.tail.lock().manifest().sealed[0].footer_offset as usize;
    drop(storage);
    let pack = store.read(FIRST_PACK);
    assert_eq!(log(&open_with(&store, &pack[..footer + 20]), "a"), ["one"]);

    let mut holed = pack;
    holed[first].fill(0);
    let head = open_with(&store, &holed).head(&name("a")).unwrap().unwrap();
    assert_damaged(store.open().read_log(&name("a"), head.incarnation, 1..=1));

    store.forget_index();
    fs::remove_file(store.path(FIRST_PACK)).unwrap();
    let storage = store.open();
    assert_damaged(storage.head(&name("a")));
    assert_eq!(log(&storage, "b"), ["later"]);
}
