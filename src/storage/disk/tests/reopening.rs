use std::fs;

use super::{FIRST_PACK, Fixture, origin};
use crate::model::ErrorKind;
use crate::storage::contract::{append, apply, blob, delete, get, log, name, next, noise};
use crate::storage::disk::DiskStorage;
use crate::storage::disk::index::current::{Index, Origin};
use crate::storage::disk::index::tables::Tables;
use crate::storage::{Blob, Commit, Head, MemoryStorage, Storage};

/// Stores enough that closing moves the index into the tables.
fn fill_tables(storage: &DiskStorage) {
    let blobs = (0..300u32).map(|n| Blob { overwrite: true, ..blob(n.to_le_bytes()) });
    storage.put_blobs(blobs.collect()).unwrap();
}

#[test]
fn short_sessions_leave_sled_alone() {
    let store = Fixture::new();
    append(&store.open(), "a", "first");
    // sled pads its file the first time that it reopens it.
    drop(store.open());
    let before = store.read("index/db");
    for _ in 0..30 {
        append(&store.open(), "a", "more");
    }
    assert!(store.read("index/db") == before);
    assert_eq!(log(&store.open(), "a").len(), 31);
}

/// More namespaces than an excerpt holds, all of them in sled.
fn fill_sled(store: &Fixture) {
    let storage = store.open();
    for number in 0..70 {
        append(&storage, &format!("n{number}"), number.to_string());
    }
    fill_tables(&storage);
}

fn is_sled_closed(storage: &DiskStorage) -> bool {
    storage.index.read().is_sled_closed()
}

#[test]
fn a_small_sled_is_never_opened_and_a_reader_writes_nothing() {
    let store = Fixture::new();
    append(&store.open(), "a", "one");
    fill_tables(&store.open());
    append(&store.open(), "b", "two");
    let written = || fs::metadata(store.path("index.state")).unwrap().modified().unwrap();
    let (before, storage) = (written(), store.open());
    assert_eq!(storage.namespaces(None, 9).unwrap(), [name("a"), name("b")]);
    assert_eq!((log(&storage, "a"), storage.head(&name("c"))), (vec!["one".into()], Ok(None)));
    assert!(is_sled_closed(&storage));
    drop(storage);
    assert_eq!(written(), before);
}

#[test]
fn a_large_sled_is_opened_only_for_what_was_not_used_last() {
    let store = Fixture::new();
    fill_sled(&store);
    for is_known in [false, true] {
        let storage = store.open();
        assert_eq!(log(&storage, "n0"), ["0"]);
        assert_eq!((is_sled_closed(&storage), origin(&storage)), (is_known, Origin::Inherited));
    }
    // What the excerpt says is replaced along with sled's own entry.
    append(&store.open(), "n0", "more");
    fill_tables(&store.open());
    assert_eq!(log(&store.open(), "n0"), ["0", "more"]);
    assert_eq!(store.open().head(&name("erased-name")), Ok(None));
    assert!(memchr::memmem::find(&store.read("index.state"), b"erased-name").is_none());
}

/// sled splits a node that has grown too large when it next passes through it, even to read.
#[test]
fn a_reader_leaves_an_index_that_the_next_process_can_trust() {
    let store = Fixture::new();
    for round in 0..8 {
        let storage = store.open();
        for number in 0..40 {
            append(&storage, &format!("n{number}-{round}"), "one");
        }
        fill_tables(&storage);
        drop(storage);
        if round % 2 == 1 {
            store.forget_index();
            drop(store.open());
        }
        for _ in 0..2 {
            let storage = store.open();
            assert_eq!(storage.namespaces(None, 999).unwrap().len(), 40 * (round + 1));
            assert_eq!(origin(&storage), Origin::Inherited, "round {round}");
        }
    }
}

#[test]
fn sled_is_not_trusted_if_it_changed_before_it_was_opened() {
    let store = Fixture::new();
    append(&store.open(), "a", "one");
    let stale = store.read("index/db");
    fill_sled(&store);
    let storage = store.open();
    fs::write(store.path("index/db"), stale).unwrap();
    assert_eq!(storage.namespaces(None, 99).unwrap().len(), 71);
    assert_eq!(origin(&storage), Origin::Rebuilt);
}

#[test]
fn zeros_ahead_of_the_frames_last_only_while_the_store_is_open() {
    let store = Fixture::new();
    let storage = store.open();
    for _ in 0..20 {
        append(&storage, "a", "more");
    }
    let (end, while_open) = (super::end(&storage), store.read(FIRST_PACK));
    assert!(while_open.len() > end + 100_000);
    assert!(while_open[end..].iter().all(|byte| *byte == 0));
    drop(storage);
    assert!(store.read(FIRST_PACK) == while_open[..end]);

    store.edit(FIRST_PACK, |pack| *pack = while_open);
    store.forget_index();
    assert_eq!(log(&store.open(), "a").len(), 20);
    assert_eq!(store.read(FIRST_PACK).len(), end);
}

#[test]
fn random_work_with_reopening_matches_memory() {
    let seed = fastrand::u64(..);
    println!("seed {seed}");
    let mut rng = fastrand::Rng::with_seed(seed);
    let (store, model) = (Fixture::new(), MemoryStorage::default());
    let mut disk = store.open();
    let keys: Vec<_> = (0..40).map(|n| blob([n]).key).collect();
    for _ in 0..400 {
        let namespace = format!("n{}", rng.u8(..5));
        let blob = Blob {
            key: keys[rng.usize(..keys.len())],
            overwrite: rng.u8(..4) > 0,
            structural: rng.bool(),
            ..blob(noise(rng.u64(..), rng.usize(..20_000)))
        };
        let mut commit = next(&model, &namespace, noise(rng.u64(..), rng.usize(..700)));
        let head = commit.head.unwrap();
        match rng.u8(..40) {
            0..2 => {
                if rng.bool() {
                    fill_tables(&disk);
                }
                drop(disk);
                if rng.bool() {
                    store.forget_index();
                }
                disk = store.open();
            }
            2 => (commit.head, commit.records) = (None, vec![]),
            3 => commit.head = Some(Head { first: rng.u64(head.first..=head.last), ..head }),
            4..7 => commit.records.push((rng.u64(head.first..=head.last), "replaced".into())),
            7..15 => assert_eq!(disk.put_blobs(vec![blob.clone()]), model.put_blobs(vec![blob])),
            _ => commit.blobs.push(blob),
        }
        assert_eq!(disk.commit(&commit), model.commit(&commit));
        assert_eq!(log(&disk, &namespace), log(&model, &namespace));
        let (after, limit) = (rng.bool().then(|| name(&namespace)), rng.usize(..6));
        assert_eq!(disk.namespaces(after.as_ref(), limit), model.namespaces(after.as_ref(), limit));
        let some = &keys[rng.usize(..37)..][..3];
        assert!(disk.get_blobs(some) == model.get_blobs(some));
    }
    assert!(disk.tail.lock().manifest().sealed.len() >= 2);
}

#[test]
fn a_closed_index_is_inherited() {
    let store = Fixture::new();
    append(&store.open(), "a", "one");
    for _ in 0..20 {
        let storage = store.open();
        assert_eq!(log(&storage, "a"), ["one"]);
        assert_eq!(origin(&storage), Origin::Inherited);
    }
}

#[test]
fn a_dead_owners_index_is_inherited_and_caught_up() {
    let store = Fixture::new();
    append(&store.open(), "a", "one");
    let storage = store.open();
    // Sealing a pack moves the manifest past the index as well.
    apply(&storage, &Commit { blobs: vec![blob(noise(1, 1 << 20))], ..next(&storage, "a", "two") });
    append(&storage, "a", "three");
    // An owner that dies saves nothing.
    *storage.index.write() = Index::new(None, Origin::Broken);
    let marker = store.read("index.state");
    drop(storage);
    fs::write(store.path("index.state"), marker).unwrap();
    let storage = store.open();
    assert_eq!(log(&storage, "a"), ["one", "two", "three"]);
    assert_eq!(origin(&storage), Origin::Inherited);
}

#[test]
fn a_missing_stale_or_damaged_index_is_rebuilt() {
    let harms: [fn(&Fixture, Vec<u8>); 6] = [
        |store, _| fs::remove_dir_all(store.path("index")).unwrap(),
        |store, _| fs::remove_file(store.path("index.state")).unwrap(),
        |store, _| store.edit("index.state", |bytes| bytes[30] ^= 1),
        |store, stale| fs::write(store.path("index/db"), stale).unwrap(),
        |store, _| store.edit("index/db", |bytes| bytes.truncate(40)),
        |store, _| {
            let modified = fs::metadata(store.path("index/db")).unwrap().modified().unwrap();
            store.edit("index/db", |bytes| bytes[60] ^= 1);
            fs::File::open(store.path("index/db")).unwrap().set_modified(modified).unwrap();
        },
    ];
    for (number, harm) in harms.into_iter().enumerate() {
        let store = Fixture::new();
        append(&store.open(), "gone", "old");
        let stale = store.read("index/db");
        fill_tables(&store.open());
        append(&store.open(), "a", "one");
        delete(&store.open(), "gone");
        harm(&store, stale);
        let storage = store.open();
        assert_eq!(origin(&storage), Origin::Rebuilt, "harm {number}");
        assert_eq!(storage.namespaces(None, 9).unwrap(), [name("a")]);
        assert_eq!(log(&storage, "a"), ["one"]);
    }
}

#[test]
fn a_run_that_is_damaged_unnoticed_is_rebuilt_in_use() {
    let store = Fixture::new();
    fill_tables(&store.open());
    let modified = fs::metadata(store.path("index/1.run")).unwrap().modified().unwrap();
    store.edit("index/1.run", |bytes| bytes[5000] ^= 1);
    fs::File::open(store.path("index/1.run")).unwrap().set_modified(modified).unwrap();
    let storage = store.open();
    assert_eq!(origin(&storage), Origin::Inherited);
    for blob in (0..300u32).map(|n| blob(n.to_le_bytes())) {
        assert_eq!(get(&storage, blob.key).unwrap(), blob.bytes);
    }
    assert_eq!(origin(&storage), Origin::Rebuilt);
}

#[test]
fn an_index_that_lacks_a_record_is_rebuilt_in_use() {
    let (store, elsewhere) = (Fixture::new(), Fixture::new());
    let storage = store.open();
    append(&storage, "a", "one");
    let second = next(&storage, "a", "two");
    apply(&storage, &second);
    let incarnation = second.head.unwrap().incarnation;
    let at = storage.lookup(|index| index.records(&name("a"), incarnation, 2..=2));
    let at = at.unwrap().unwrap()[0];
    let mut lacking = Index::new(Tables::open(&elsewhere.path("")).ok(), Origin::Inherited);
    lacking.apply(storage.packs.log_step(at).unwrap().entry(at));
    *storage.index.write() = lacking;
    storage.put_blobs(vec![blob("staged")]).unwrap();
    assert_eq!(log(&storage, "a"), ["one", "two"]);
    assert_eq!(origin(&storage), Origin::Rebuilt);
    assert_eq!(get(&storage, blob("staged").key).unwrap(), "staged");
}

#[test]
fn the_store_works_where_sled_cannot_open() {
    let store = Fixture::new();
    append(&store.open(), "a", "one");
    store.forget_index();
    fs::write(store.path("index"), "a file is in the way").unwrap();
    append(&store.open(), "a", "two");
    assert_eq!(log(&store.open(), "a"), ["one", "two"]);
}

#[test]
fn many_blobs_move_out_of_memory_and_stay_readable() {
    let store = Fixture::new();
    let storage = store.open();
    let blobs: Vec<_> = (0..4200u32).map(|n| blob(n.to_le_bytes())).collect();
    for batch in blobs.chunks(100) {
        assert_eq!(storage.put_blobs(batch.to_vec()), Ok(vec![]));
    }
    assert!(!storage.index.read().has_many_staged() && storage.index.read().has_few_changes());
    assert!(blobs.iter().all(|blob| get(&storage, blob.key).unwrap() == blob.bytes));
}

#[test]
fn a_crash_before_the_next_manifest_leaves_the_sealed_pack_open() {
    let store = Fixture::new();
    let big = noise(1, 1 << 20);
    append(&store.open(), "a", &big);
    let (manifest, size) = (store.read("manifest"), store.read(FIRST_PACK).len());
    store.open().put_blobs(vec![]).unwrap();
    assert!(store.read(FIRST_PACK).len() > size, "the footer is written");
    drop(store.open());
    fs::write(store.path("manifest"), manifest).unwrap();
    // While the marker knows of a later manifest, this is a rollback and no crash.
    let refusal = DiskStorage::open(&store.path("")).err().unwrap();
    assert_eq!(refusal.kind(), ErrorKind::Damaged);
    store.forget_index();
    append(&store.open(), "a", "two");
    store.forget_index();
    assert!(log(&store.open(), "a") == [&big[..], b"two"]);
}
