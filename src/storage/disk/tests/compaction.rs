use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use bytes::Bytes;
use fastrand::Rng;

use super::{FIRST_PACK, Fixture, end};
use crate::model::ErrorKind;
use crate::storage::contract::{append, apply, blob, delete, get, log, name, next, noise};
use crate::storage::disk::DiskStorage;
use crate::storage::disk::simulated::{Behaviour, Cut, Failure, Image, Machine, Sled};
use crate::storage::{Blob, Commit, Head, Storage};

fn seal(storage: &DiskStorage) {
    storage.sync().unwrap();
    storage.tail.lock().roll().unwrap();
}

fn holds(path: &Path, text: &str) -> bool {
    match fs::read_dir(path) {
        Ok(mut entries) => entries.any(|entry| holds(&entry.unwrap().path(), text)),
        Err(_) => memchr::memmem::find(&fs::read(path).unwrap(), text.as_bytes()).is_some(),
    }
}

/// Three packs with every kind of garbage, all of which says "secret". The first is mostly live.
fn litter(storage: &DiskStorage) {
    let twinned = Blob { structural: true, ..blob(noise(1, 2000)) };
    apply(storage, &Commit { blobs: vec![twinned], ..next(storage, "secret-name", "secret 0") });
    for record in ["secret 1", "secret 2", "three"] {
        append(storage, "a", record);
    }
    seal(storage);
    let stale = Blob { key: blob("fresh").key, ..blob("secret 3") };
    storage.put_blobs(vec![stale, blob("secret 4".repeat(200))]).unwrap();
    delete(storage, "secret-name");
    seal(storage);
    storage.put_blobs(vec![Blob { overwrite: true, ..blob("fresh") }]).unwrap();
    let old = next(storage, "a", "");
    let head = old.expected.map(|head| Head { first: 2, rewrites: 1, ..head });
    apply(storage, &Commit { head, records: vec![(2, Bytes::from("two"))], ..old });
}

fn sweep(storage: &DiskStorage, thorough: bool) -> crate::model::Result<()> {
    storage.remove_blobs(&[blob("secret 4".repeat(200)).key])?;
    storage.compact(thorough)
}

fn assert_whole(storage: &DiskStorage, context: &str) {
    assert_eq!(storage.namespaces(None, 9), Ok(vec![name("a")]), "{context}");
    assert_eq!(log(storage, "a"), ["two", "three"], "{context}");
    for kept in [blob("fresh"), blob(noise(1, 2000))] {
        assert_eq!(get(storage, kept.key), Some(kept.bytes), "{context}");
    }
    for (key, _) in storage.list_blobs(None, 9).unwrap() {
        assert!(get(storage, key).is_some(), "{context}");
    }
}

#[test]
fn a_thorough_compaction_leaves_no_trace_and_then_has_nothing_to_do() {
    let store = Fixture::new();
    litter(&store.open());
    let storage = store.open();
    sweep(&storage, true).unwrap();
    assert!(!holds(&store.path(""), "secret"));
    assert!(storage.index.read().blob(&blob(noise(1, 2000)).key).unwrap().unwrap().twinned);
    let settled = storage.tail.lock().end();
    storage.compact(true).unwrap();
    assert_eq!(storage.tail.lock().end(), settled);
    let mut part = Some(0);
    while let Some(checked) = part.map(|part| storage.check(part, false).unwrap()) {
        assert_eq!(checked.flaws, []);
        part = checked.next;
    }
    drop(storage);
    store.forget_index();
    assert_whole(&store.open(), "rebuilt");
    assert_eq!(store.open().list_blobs(None, 9).unwrap().len(), 2);
    fs::remove_file(store.path("manifest")).unwrap();
    assert_eq!(DiskStorage::open(&store.path("")).err().unwrap().kind(), ErrorKind::Damaged);
}

#[test]
fn a_deletion_outlives_its_pack_while_an_older_one_names_the_namespace() {
    let store = Fixture::new();
    let storage = store.open();
    litter(&storage);
    sweep(&storage, false).unwrap();
    drop(storage);
    assert!(store.path(FIRST_PACK).exists() && !store.path("packs/00000002.pack").exists());
    assert_whole(&store.open(), "inherited");
    store.forget_index();
    assert_whole(&store.open(), "rebuilt");
}

#[test]
fn an_index_that_missed_a_removed_pack_is_not_trusted() {
    let store = Fixture::new();
    append(&store.open(), "gone", "one");
    let storage = store.open();
    let marker = store.read("index.state");
    delete(&storage, "gone");
    storage.compact(false).unwrap();
    drop(storage);
    fs::write(store.path("index.state"), marker).unwrap();
    assert_eq!(store.open().namespaces(None, 9), Ok(vec![]));
}

/// A store with one commit, one deleted namespace, and `damaged` bytes.
fn damaged_at(damaged: std::ops::Range<usize>) -> (Fixture, DiskStorage) {
    let store = Fixture::new();
    let storage = store.open();
    apply(&storage, &Commit { blobs: vec![blob([7; 100])], ..next(&storage, "a", "one") });
    append(&storage, "b", "secret");
    delete(&storage, "b");
    store.edit(FIRST_PACK, |bytes| bytes[damaged].iter_mut().for_each(|b| *b ^= 1));
    (store, storage)
}

#[test]
fn a_lost_log_frame_is_reported_and_its_pack_is_kept() {
    let (store, storage) = damaged_at(155..260);
    assert_eq!(storage.compact(true).unwrap_err().kind(), ErrorKind::Damaged);
    assert!(store.path(FIRST_PACK).exists());
}

#[test]
fn what_is_left_of_a_damaged_blob_moves_and_keeps_nothing_dead() {
    // In its key, then in its bytes.
    for (damaged, sevens) in [(20..21, 100), (60..61, 99)] {
        let (store, storage) = damaged_at(damaged);
        storage.compact(true).unwrap();
        assert!(!holds(&store.path(""), "secret"));
        let remains = get(&storage, blob([7; 100]).key).unwrap();
        assert_eq!((remains[0], remains.iter().filter(|byte| **byte == 7).count()), (0, sevens));
    }
}

#[test]
fn small_commits_are_joined() {
    let dir = crate::storage::disk::simulated::scratch();
    let storage = DiskStorage::open(dir.path()).unwrap();
    let record = |n| [&noise(n, 72)[..], &[0; 100]].concat();
    for n in 0..1000 {
        let blobs = vec![blob(noise(n, 120))];
        apply(&storage, &Commit { blobs, ..next(&storage, "a", record(n)) });
    }
    let before = end(&storage);
    storage.compact(true).unwrap();
    let size = storage.stored_bytes().unwrap();
    println!("{before} bytes of pack became {}, in a store of {size}", end(&storage));
    assert!(size < 600 << 10, "{size}");
    assert_eq!(log(&storage, "a"), (0..1000).map(record).collect::<Vec<_>>());
}

#[test]
fn readers_and_writers_go_on_beside_it() {
    let dir = crate::storage::disk::simulated::scratch();
    let (storage, done) = (DiskStorage::open(dir.path()).unwrap(), AtomicBool::new(false));
    litter(&storage);
    let written = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(SeqCst) {
                assert_eq!(log(&storage, "a"), ["two", "three"]);
                assert_eq!(get(&storage, blob("fresh").key).unwrap(), "fresh");
            }
        });
        let compactor = scope.spawn(|| {
            for round in 0..20 {
                let garbage = blob(noise(round, 50_000));
                storage.put_blobs(vec![garbage.clone()]).unwrap();
                storage.remove_blobs(&[garbage.key]).unwrap();
                storage.compact(round % 5 == 0).unwrap();
            }
        });
        let mut written = Vec::new();
        while !compactor.is_finished() && written.len() < 300 {
            written.push(written.len().to_string());
            append(&storage, "b", written.last().unwrap());
        }
        let compacted = compactor.join();
        done.store(true, SeqCst);
        compacted.map(|()| written).unwrap()
    });
    assert_eq!(log(&storage, "b"), written);
    storage.writer().rebuild_index().unwrap();
    assert_eq!(log(&storage, "b"), written);
}

#[test]
fn the_index_is_renewed_beside_writers_and_leaves_no_trace() {
    let store = Fixture::new();
    let storage = store.open();
    apply(&storage, &Commit { blobs: vec![blob(noise(1, 9000))], ..next(&storage, "a", "kept") });
    seal(&storage);
    append(&storage, "secret-name", "one");
    storage.put_blobs((0..300_u32).map(|n| blob(n.to_le_bytes())).collect()).unwrap();
    drop(storage);
    assert!(holds(&store.path("index"), "secret"));
    // A process that was killed while it renewed the index left this.
    fs::create_dir(store.path("index.next")).unwrap();
    fs::write(store.path("index.next/db"), "secret").unwrap();
    let (storage, mut written) = (store.open(), Vec::new());
    delete(&storage, "secret-name");
    std::thread::scope(|scope| {
        let compactor = scope.spawn(|| (0..3).try_for_each(|_| storage.compact(true)));
        while written.is_empty() || !compactor.is_finished() && written.len() < 2000 {
            written.push(written.len().to_string());
            append(&storage, "b", written.last().unwrap());
        }
        compactor.join().unwrap().unwrap();
    });
    assert_eq!(log(&storage, "b"), written);
    drop(storage);
    assert!(!holds(&store.path(""), "secret") && !store.path("index.next").exists());
    let storage = store.open();
    assert_eq!(log(&storage, "b"), written);
    assert_eq!(storage.list_blobs(None, 999).unwrap().len(), 301);
}

fn littered(rng: &mut Rng) -> Image {
    let mut blank = Image::blank(0);
    blank.sled = Sled::Unwritable;
    let machine = Machine::start(&blank, Behaviour::default(), rng.fork());
    litter(&machine.open_store().unwrap());
    machine.take_moments().pop().unwrap().cut_power(Cut::KeepAll, Sled::Unwritable, rng)
}

#[test]
fn a_power_cut_at_any_point_loses_nothing() {
    let seed = fastrand::u64(..);
    println!("seed {seed}");
    let rng = &mut Rng::with_seed(seed);
    let behaviour = Behaviour { keeps_moments: true, ..Behaviour::default() };
    let mut image = littered(rng);
    image.sled = Sled::Missing;
    let machine = Machine::start(&image, behaviour, rng.fork());
    sweep(&machine.open_store().unwrap(), true).unwrap();
    for moment in machine.take_moments() {
        let kept = if moment.call % 3 == 0 { Sled::Intact } else { Sled::Unwritable };
        for (cut, sled) in [(Cut::DropAll, Sled::Unwritable), (Cut::Scramble, kept)] {
            let image = moment.cut_power(cut, sled, rng);
            let storage = Machine::start(&image, Behaviour::default(), rng.fork()).open_store();
            let (storage, context) = (storage.unwrap(), format!("{cut:?} at {}", moment.call));
            assert_whole(&storage, &context);
            sweep(&storage, true).unwrap();
            assert_whole(&storage, &context);
            assert!(!holds(&storage.packs.dir.root, "secret"), "{context}");
        }
    }
}

#[test]
fn a_failure_at_any_call_loses_nothing() {
    let rng = &mut Rng::with_seed(1);
    let image = littered(rng);
    for call in 0.. {
        let behaviour = Behaviour { failure: Some(Failure::Once(call)), ..Behaviour::default() };
        let machine = Machine::start(&image, behaviour, rng.fork());
        let Ok(storage) = machine.open_store() else { continue };
        let swept = sweep(&storage, true);
        if machine.calls() <= call {
            return swept.unwrap();
        }
        machine.stop_failing();
        append(&storage, "a", "four");
        let after = machine.take_moments().pop().unwrap().cut_power(Cut::Scramble, image.sled, rng);
        let storage =
            Machine::start(&after, Behaviour::default(), rng.fork()).open_store().unwrap();
        assert_eq!(log(&storage, "a"), ["two", "three", "four"], "call {call}");
        assert_eq!(storage.namespaces(None, 9), Ok(vec![name("a")]), "call {call}");
        assert_eq!(get(&storage, blob("fresh").key).unwrap(), "fresh");
    }
}
