//! One set of checks that every storage passes, and the builders that storage tests share.

use std::ops::RangeInclusive;

use bytes::Bytes;

use super::{Blob, Commit, GcRequest, Head, Holder, Outcome, Pin, Reply, Storage};
use crate::model::{Hash, Namespace};

/// Defines one test for each check. `$with_storage` calls its argument with an empty storage.
macro_rules! contract_tests {
    (#[$mark:meta] $with_storage:expr) => {
        $crate::storage::contract::contract_tests!(
            @each $mark, $with_storage;
            an_empty_storage_holds_nothing,
            a_log_is_read_by_range,
            a_stale_head_changes_nothing,
            taken_and_missing_keys_change_nothing,
            blobs_are_replaced_only_on_request,
            blobs_and_records_of_any_size_come_back,
            records_are_replaced_and_dropped,
            a_recreated_namespace_is_another_log,
            namespaces_are_paged_in_byte_order,
            racing_commits_lose_nothing,
            compaction_keeps_what_is_live_and_returns_the_rest,
            blobs_are_listed_until_they_are_removed,
            a_collection_removes_all_of_many_blobs_or_none,
            one_of_many_racers_gets_a_key
        );
    };
    (@each $mark:meta, $with_storage:expr; $($check:ident),*) => {
        $(#[test]
        #[$mark]
        fn $check() {
            $with_storage($crate::storage::contract::$check);
        })*
    };
    ($with_storage:expr) => {
        $crate::storage::contract::contract_tests!(#[cfg(test)] $with_storage);
    };
}
pub(crate) use contract_tests;

pub(crate) type Check = fn(&dyn Storage);

pub(crate) fn name(text: &str) -> Namespace {
    Namespace::parse(text).unwrap()
}

pub(crate) fn blob(bytes: impl AsRef<[u8]>) -> Blob {
    let bytes = Bytes::copy_from_slice(bytes.as_ref());
    Blob { key: Hash::of(&bytes), bytes, overwrite: false, structural: false }
}

/// Bytes that do not compress.
pub(crate) fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// A commit that adds `record` to the log as it stands.
pub(crate) fn next(storage: &dyn Storage, namespace: &str, record: impl AsRef<[u8]>) -> Commit {
    let expected = storage.head(&name(namespace)).unwrap();
    let fresh =
        Head { incarnation: fastrand::u64(..), rewrites: 0, first: 1, last: 1, checksum: 0 };
    let head = expected.map_or(fresh, |head| Head { last: head.last + 1, ..head });
    let head = Head { checksum: fastrand::u64(..), ..head };
    let records = vec![(head.last, Bytes::copy_from_slice(record.as_ref()))];
    let namespace = name(namespace);
    Commit { namespace, expected, head: Some(head), records, blobs: vec![], needs: vec![].into() }
}

pub(crate) fn apply(storage: &dyn Storage, commit: &Commit) {
    assert_eq!(storage.commit(commit), Ok(Outcome::Committed));
}

pub(crate) fn append(storage: &dyn Storage, namespace: &str, record: impl AsRef<[u8]>) {
    apply(storage, &next(storage, namespace, record));
}

pub(crate) fn delete(storage: &dyn Storage, namespace: &str) {
    apply(storage, &Commit { head: None, records: vec![], ..next(storage, namespace, "") });
}

/// Every record of a namespace; none if it does not exist.
pub(crate) fn log(storage: &dyn Storage, namespace: &str) -> Vec<Bytes> {
    let head = storage.head(&name(namespace)).unwrap();
    head.map_or(vec![], |head| read(storage, namespace, head.first..=head.last).unwrap())
}

pub(crate) fn get(storage: &dyn Storage, key: Hash) -> Option<Bytes> {
    storage.get_blobs(&[key]).unwrap().remove(0).unwrap()
}

fn read(storage: &dyn Storage, namespace: &str, range: RangeInclusive<u64>) -> Option<Vec<Bytes>> {
    let head = storage.head(&name(namespace)).unwrap().unwrap();
    storage.read_log(&name(namespace), head.incarnation, range).unwrap()
}

pub(crate) fn an_empty_storage_holds_nothing(storage: &dyn Storage) {
    assert_eq!(storage.head(&name("a")), Ok(None));
    assert_eq!(storage.read_log(&name("a"), 1, 1..=1), Ok(None));
    assert_eq!(storage.namespaces(None, 10), Ok(vec![]));
    assert_eq!(get(storage, blob("x").key), None);
    assert_eq!(storage.sync(), Ok(()));
}

pub(crate) fn a_log_is_read_by_range(storage: &dyn Storage) {
    for record in ["one", "two", "three"] {
        append(storage, "a", record);
    }
    append(storage, "b", "other");
    assert_eq!(log(storage, "a"), ["one", "two", "three"]);
    assert_eq!(read(storage, "a", 2..=2).unwrap(), ["two"]);
    assert_eq!(read(storage, "a", RangeInclusive::new(4, 3)), Some(vec![]));
    for outside in [0..=1, 3..=4, 1..=u64::MAX] {
        assert_eq!(read(storage, "a", outside), None);
    }
    let of_b = storage.head(&name("b")).unwrap().unwrap().incarnation;
    assert_eq!(storage.read_log(&name("a"), of_b, 1..=1), Ok(None));
}

pub(crate) fn a_stale_head_changes_nothing(storage: &dyn Storage) {
    for winner in ["creates", "appends"] {
        let stale = Commit { blobs: vec![blob("x")], ..next(storage, "a", "loses") };
        append(storage, "a", winner);
        assert_eq!(storage.commit(&stale), Ok(Outcome::Moved));
    }
    assert_eq!(log(storage, "a"), ["creates", "appends"]);
    assert_eq!(get(storage, blob("x").key), None);
}

pub(crate) fn taken_and_missing_keys_change_nothing(storage: &dyn Storage) {
    let (old, new, absent) = (blob("old"), blob("new"), blob("absent").key);
    storage.put_blobs(vec![old.clone()]).unwrap();
    let base = Commit { blobs: vec![new.clone()], ..next(storage, "a", "one") };
    let taking = Commit { blobs: vec![new.clone(), old.clone()], ..base.clone() };
    assert_eq!(storage.commit(&taking), Ok(Outcome::Taken(vec![old.key])));
    let needing = Commit { needs: vec![old.key, absent].into(), ..base.clone() };
    assert_eq!(storage.commit(&needing), Ok(Outcome::Missing(vec![absent])));
    assert_eq!((storage.head(&name("a")), get(storage, new.key)), (Ok(None), None));
    apply(storage, &Commit { needs: vec![old.key].into(), ..base });
    assert_eq!(get(storage, new.key), Some(new.bytes));
}

pub(crate) fn blobs_are_replaced_only_on_request(storage: &dyn Storage) {
    let key = blob("first").key;
    let under_key = |text, overwrite| Blob { key, overwrite, ..blob(text) };
    assert_eq!(storage.put_blobs(vec![blob("first"), under_key("twin", false)]), Ok(vec![key]));
    assert_eq!(storage.put_blobs(vec![under_key("second", false)]), Ok(vec![key]));
    assert_eq!(get(storage, key).unwrap(), "first");
    assert_eq!(storage.put_blobs(vec![under_key("third", true)]), Ok(vec![]));
    assert_eq!(get(storage, key).unwrap(), "third");
    apply(storage, &Commit { blobs: vec![under_key("fourth", true)], ..next(storage, "a", "") });
    assert_eq!(get(storage, key).unwrap(), "fourth");
}

pub(crate) fn blobs_and_records_of_any_size_come_back(storage: &dyn Storage) {
    let contents = [vec![], vec![0], noise(1, 513), vec![7; 100_000], noise(2, 3 << 20)];
    for (index, content) in contents.iter().enumerate() {
        let blobs = vec![Blob { structural: index % 2 == 0, ..blob(content) }];
        apply(storage, &Commit { blobs, ..next(storage, "a", content) });
    }
    assert!(log(storage, "a") == contents);
    let keys: Vec<_> = contents.iter().map(|content| Hash::of(content)).collect();
    let found = storage.get_blobs(&keys).unwrap().into_iter().map(|item| item.unwrap().unwrap());
    assert!(found.collect::<Vec<_>>() == contents);
}

pub(crate) fn records_are_replaced_and_dropped(storage: &dyn Storage) {
    for record in ["one", "two", "three", "four"] {
        append(storage, "a", record);
    }
    let mut commit = next(storage, "a", "five");
    commit.head = commit.head.map(|head| Head { rewrites: 1, first: 2, ..head });
    commit.records.insert(0, (3, "THREE".into()));
    apply(storage, &commit);
    assert_eq!(storage.head(&name("a")), Ok(commit.head));
    assert_eq!(log(storage, "a"), ["two", "THREE", "four", "five"]);
    assert_eq!(read(storage, "a", 1..=2), None);
}

pub(crate) fn a_recreated_namespace_is_another_log(storage: &dyn Storage) {
    append(storage, "a", "old");
    let stale = next(storage, "a", "late");
    delete(storage, "a");
    assert_eq!((storage.head(&name("a")), storage.namespaces(None, 9)), (Ok(None), Ok(vec![])));
    append(storage, "a", "new");
    assert_eq!(storage.commit(&stale), Ok(Outcome::Moved));
    assert_eq!(storage.read_log(&name("a"), stale.head.unwrap().incarnation, 1..=1), Ok(None));
    assert_eq!(log(storage, "a"), ["new"]);
}

pub(crate) fn namespaces_are_paged_in_byte_order(storage: &dyn Storage) {
    for namespace in ["é", "a/b", "gone", "a", "B", "ab"] {
        append(storage, namespace, "x");
    }
    delete(storage, "gone");
    assert_eq!(storage.namespaces(None, 3).unwrap(), ["B", "a", "a/b"].map(name));
    assert_eq!(storage.namespaces(Some(&name("a/b")), usize::MAX).unwrap(), ["ab", "é"].map(name));
    assert_eq!(storage.namespaces(Some(&name("b")), 1).unwrap(), [name("é")]);
    assert_eq!(storage.namespaces(None, 0).unwrap(), []);
}

pub(crate) fn racing_commits_lose_nothing(storage: &dyn Storage) {
    let records = |writer: u32| (0..20).map(move |step| format!("{writer}.{step}"));
    std::thread::scope(|scope| {
        for writer in 0..8 {
            scope.spawn(move || {
                for record in records(writer) {
                    append(storage, &format!("own{writer}"), &record);
                    let attempt = || storage.commit(&next(storage, "shared", &record)).unwrap();
                    while attempt() == Outcome::Moved {}
                }
            });
        }
    });
    let shared = log(storage, "shared");
    assert_eq!(shared.len(), 160);
    for writer in 0..8 {
        let expected: Vec<_> = records(writer).collect();
        assert_eq!(log(storage, &format!("own{writer}")), expected);
        assert!(expected.iter().all(|record| shared.iter().any(|kept| kept == record)));
    }
}

pub(crate) fn one_of_many_racers_gets_a_key(storage: &dyn Storage) {
    for round in 0..10 {
        let key = blob([round]).key;
        let start = std::sync::Barrier::new(8);
        let race = |racer: u8| {
            let blobs = vec![Blob { key, ..blob([racer]) }];
            let commit = Commit { blobs, ..next(storage, &format!("racer{racer}"), "x") };
            start.wait();
            (storage.commit(&commit).unwrap() == Outcome::Committed).then_some(racer)
        };
        let winners: Vec<u8> = std::thread::scope(|scope| {
            let racers: Vec<_> = (0..8).map(|racer| scope.spawn(move || race(racer))).collect();
            racers.into_iter().filter_map(|racer| racer.join().unwrap()).collect()
        });
        assert_eq!(get(storage, key).unwrap(), winners);
    }
}

pub(crate) fn blobs_are_listed_until_they_are_removed(storage: &dyn Storage) {
    let mut blobs: Vec<_> = (1..=5).map(|size| blob(noise(1, size))).collect();
    blobs.sort_by_key(|blob| blob.key);
    let listed: Vec<_> = blobs.iter().map(|blob| (blob.key, blob.bytes.len() as u64)).collect();
    apply(storage, &Commit { blobs: blobs[2..].to_vec(), ..next(storage, "a", "one") });
    storage.put_blobs(blobs[..2].to_vec()).unwrap();
    assert_eq!(storage.list_blobs(None, usize::MAX).unwrap(), listed);
    assert_eq!(storage.list_blobs(Some(listed[0].0), 2).unwrap(), listed[1..3]);
    let gone = [blobs[0].key, blobs[2].key];
    storage.remove_blobs(&[gone[0], gone[1], blob("absent").key]).unwrap();
    assert_eq!(storage.list_blobs(None, 2).unwrap(), [listed[1], listed[3]]);
    assert_eq!(get(storage, gone[0]), None);
    let needy = Commit { needs: gone.to_vec().into(), ..next(storage, "a", "two") };
    assert_eq!(storage.commit(&needy), Ok(Outcome::Missing(gone.to_vec())));
    assert_eq!(storage.put_blobs(vec![blobs[0].clone(), blobs[2].clone()]), Ok(vec![]));
    apply(storage, &needy);
    assert_eq!(storage.list_blobs(None, 9).unwrap(), listed);
    assert!(storage.stored_bytes().unwrap() >= 15);
}

pub(crate) fn a_collection_removes_all_of_many_blobs_or_none(storage: &dyn Storage) {
    let blobs: Vec<_> = (0..2500_u32).map(|n| blob(n.to_le_bytes())).collect();
    let mut dead: Vec<_> = blobs.iter().map(|blob| blob.key).collect();
    dead.sort_unstable();
    storage.put_blobs(blobs).unwrap();
    let listed = || storage.list_blobs(None, usize::MAX).unwrap().into_iter().map(|(key, _)| key);
    let delete = |dead: &[Hash]| storage.collect(1, &GcRequest::Delete(dead.to_vec().into()));
    assert!(matches!(storage.collect(1, &GcRequest::Begin), Ok(Reply::News(_))));
    let (holder, mut spared) = (Holder { process: 1, host: None, namespace: None }, Vec::new());
    for place in [2499, 1024, 0] {
        let key = dead[place];
        if place == 1024 {
            storage.pin(2, &holder, &[Pin::Blob(key)].into()).unwrap();
        } else {
            apply(storage, &Commit { needs: vec![key].into(), ..next(storage, "a", "") });
        }
        let Ok(Reply::News(news)) = delete(&dead) else { panic!("{place} was not spared") };
        assert!(news.touched.contains(&Pin::Blob(key)));
        assert_eq!(listed().count(), 2500);
        spared.insert(0, dead.remove(place));
    }
    append(storage, "a", "news that concerns no blob");
    assert_eq!(delete(&dead), Ok(Reply::Removed));
    assert_eq!(Vec::from_iter(listed()), spared);
    storage.release(1);
}

pub(crate) fn compaction_keeps_what_is_live_and_returns_the_rest(storage: &dyn Storage) {
    for thorough in [false, true] {
        let (kept, dead) = (blob(noise(thorough.into(), 100)), blob(noise(2, 500_000)));
        apply(
            storage,
            &Commit { blobs: vec![kept.clone(), dead.clone()], ..next(storage, "a", "one") },
        );
        let (records, before) = (log(storage, "a"), storage.stored_bytes().unwrap());
        storage.remove_blobs(&[dead.key]).unwrap();
        storage.compact(thorough).unwrap();
        assert!(storage.stored_bytes().unwrap() + 400_000 < before);
        assert_eq!((get(storage, kept.key), get(storage, dead.key)), (Some(kept.bytes), None));
        assert_eq!(log(storage, "a"), records);
    }
}

mod memory {
    contract_tests!(|check: super::Check| check(&crate::storage::MemoryStorage::default()));
}

mod disk {
    contract_tests!(|check: super::Check| {
        let dir = tempfile::tempdir().unwrap();
        check(&crate::storage::disk::DiskStorage::open(dir.path()).unwrap());
    });
}
